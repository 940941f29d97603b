"""Letting go of an open drawer, then moving objects out of it or into it."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from evis_workers.errors import SetupError
from evis_workers.robocasa.frame import Array, Pose
from evis_workers.robocasa.skills.motion import Motion
from evis_workers.robocasa.skills.senses import CLOSED, OPEN, length, steer

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

# Pointing down, the fingers closing across the drawer.
DOWN = np.diag([-1.0, 1, -1])
# Heights above the handle, in metres. Counter tops are 0.135 above it in most kitchens.
TRAVEL_HEIGHT = 0.24
WIDE_OPEN = 0.07
STEPS = ("hover", "descend", "grasp", "lift", "carry", "lower", "leave")
SHARED = {"to_handle": 3, "height": 1, "turn_down": 3, "finger_gap": 1, "finger_speed": 1}
PER_OBJECT = ("to_object", "turn", "to_place")


def _subtasks(count: int) -> tuple[str, ...]:
    return ("release", "rise", *(f"{step}-{n}" for n in range(1, count + 1) for step in STEPS))


def _layout(count: int) -> dict[str, int]:
    return SHARED | {f"{part}-{n}": 3 for n in range(1, count + 1) for part in PER_OBJECT}


def _sees(count: int) -> dict[str, tuple[str, ...]]:
    sees: dict[str, tuple[str, ...]] = {
        "release": ("to_handle", "finger_gap"),
        "rise": ("to_handle", "turn_down"),
    }
    for n in range(1, count + 1):
        at_object, to_place = (f"to_object-{n}", f"turn-{n}"), f"to_place-{n}"
        sees |= {
            f"hover-{n}": (*at_object, "height"),
            f"descend-{n}": at_object,
            f"grasp-{n}": (*at_object, "finger_gap", "finger_speed"),
            f"lift-{n}": ("height", "turn_down"),
            f"carry-{n}": (to_place, "height", "turn_down"),
            f"lower-{n}": (to_place, "turn_down"),
            f"leave-{n}": (f"to_object-{n}", "turn_down", "finger_gap"),
        }
    return sees


class Transfer(Motion):
    """Pick each object from above and put it down at its place."""

    def __init__(self, scene: "BaseScene") -> None:
        super().__init__(scene)
        if scene.kitchen.setup.environment != self.environment:
            raise SetupError(
                f"{self.name} is a skill for {self.environment}, "
                f"not for {scene.kitchen.setup.environment}."
            )
        data, env = self.robot.data, scene.env
        self.bodies = [data.body(env.obj_body_id[name]) for name in self.objects()]
        self.heights = [env.objects[name].size[2] for name in self.objects()]
        self._finger = data.joint(env.robots[0].gripper_joints["right"][0])

    @abstractmethod
    def objects(self) -> list[str]:
        """RoboCasa's names for what is to be moved, in order."""

    @abstractmethod
    def place(self, index: int) -> Array:
        """Where the hand lets go of an object."""

    def features(self) -> dict[str, float]:
        across, back, _ = np.mean([self.frame.local(body.xpos) for body in self.bodies], axis=0)
        return {"object_x": across, "object_y": -back}

    def sense(self) -> Array:
        hand = self.hand()
        fingers = np.array([self.finger_gap(), self._finger.qvel[0]])
        parts = [self.handle() - hand, hand[2:], self.turn_to(DOWN, 0), fingers]
        for index, body in enumerate(self.bodies):
            parts += [self.frame.local(body.xpos) - hand, self.turn_to(DOWN, self.yaw_of(body))]
            parts.append(self.place(index) - hand)
        return np.concatenate(parts)

    def rule(self, subtask: int, state: dict[str, Array]) -> tuple[Array, bool]:
        step, _, number = self.subtasks[subtask].partition("-")
        down, gap = state["turn_down"], state["finger_gap"][0]
        if step == "release":
            back = state["to_handle"] - [0, 0.07 if gap > 0.05 else 0, 0]
            return steer(back, np.zeros(3), OPEN), state["to_handle"][1] > 0.04
        if step == "rise":
            height = -state["to_handle"][2]
            # Turn and come forward only once the hand is clear of the drawer's front.
            clear = min(1, max(0, (height - 0.06) / 0.1))
            move = state["to_handle"] + [0, 0.15 * clear - 0.05, TRAVEL_HEIGHT]
            return steer(move, down * clear, OPEN), height > 0.17 and length(down) < 0.8

        offset, turn, to_place = (state[f"{part}-{number}"] for part in PER_OBJECT)
        climb = TRAVEL_HEIGHT - state["height"][0]
        match step:
            case "hover":
                move = np.array([offset[0], offset[1], climb])
                return steer(move, turn, OPEN), length(offset[:2]) < 0.025 and length(turn) < 0.2
            case "descend":
                move = offset * [2, 2, 1]
                return steer(move, turn, OPEN), length(offset) < 0.014
            case "grasp":
                stopped = gap < WIDE_OPEN and abs(state["finger_speed"][0]) < 0.02
                return steer(offset, turn, CLOSED), stopped
            case "lift":
                return steer(np.array([0, 0, climb + 0.03]), down / 4, CLOSED), climb < 0.03
            case "carry":
                move = np.array([to_place[0], to_place[1], climb])
                return steer(move, down, CLOSED), length(to_place[:2]) < 0.03
            case "lower":
                return steer(to_place, down, CLOSED), length(to_place) < 0.025
            case _:
                # RoboCasa wants the hand 0.25 m from the object.
                away = np.array([0, -0.01, 0.04]) if gap > 0.062 else np.zeros(3)
                return steer(away, down / 4, OPEN), length(offset) > 0.28


class TakeCup(Transfer):
    """The measuring cup that the instruction asks for, from the drawer to the counter above."""

    name = "take-cup"
    environment = "ChooseMeasuringCup"
    horizon = 240
    subtasks, layout, sees = _subtasks(1), _layout(1), _sees(1)

    def __init__(self, scene: "BaseScene") -> None:
        super().__init__(scene)
        counter = scene.env.counter
        top = counter.pos[2] + counter.size[2] / 2 - self.frame.origin[2]
        self._place = np.array([0, 0.11, top + self.heights[0] / 2 + 0.005])

    def objects(self) -> list[str]:
        return ["measuring_cup_large" if self.scene.env.use_tablespoon else "measuring_cup_small"]

    def place(self, index: int) -> Array:
        return self._place

    def is_possible(self) -> bool:
        # Further back the cup stays under the counter; nearer a side, the hand does not fit.
        across, back, _ = self.frame.local(self.bodies[0].xpos)
        return bool(back < 0.28 and abs(across) < self.scene.fixture.size[0] / 2 - 0.16)


class StowUtensils(Transfer):
    """Two utensils, from the counter into the drawer."""

    name = "stow-utensils"
    environment = "DrawerUtensilSort"
    horizon = 400
    starts = Pose(-0.5, 0.35, -0.4), Pose(0.5, 0.48, 0.4)
    subtasks, layout, sees = _subtasks(2), _layout(2), _sees(2)

    def objects(self) -> list[str]:
        return ["utensil1", "utensil2"]

    def place(self, index: int) -> Array:
        place: Array = self.handle() + np.array([0.06 * index - 0.03, 0.21, 0.1])
        return place

    def is_possible(self) -> bool:
        # The arm reaches no further over the counter.
        places = [self.frame.local(body.xpos) for body in self.bodies]
        return all(back < 0.25 and abs(across) < 0.3 for across, back, _ in places)

    def is_promising(self) -> bool:
        # Any further and the elbow locks straight.
        base = self.robot.base_position
        return all(length((body.xpos - base)[:2]) < 0.72 for body in self.bodies)
