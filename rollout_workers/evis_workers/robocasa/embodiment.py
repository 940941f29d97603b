"""The PandaOmron's action and cameras, as RoboCasa's gym environment has them."""

# The parts of an action. The hand moves in the base's frame.
ACTION_SIZE = 12
ARM = slice(0, 6)
GRIPPER = 6
BASE = slice(7, 10)
TORSO = 10
MODE = 11

CAMERAS = LEFT, RIGHT, WRIST = (
    "robot0_agentview_left",
    "robot0_agentview_right",
    "robot0_eye_in_hand",
)
IMAGE_SIZE = 256
