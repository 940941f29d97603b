"""Drive to an EVIS start with Nav2's simple commander.

This has run only against stand-ins for the ROS modules, and never on a robot or under ROS.
Tighten your goal checker first: docs/robots.md says why.
"""

import math

from geometry_msgs.msg import PoseStamped
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult

from evis import MapPose


def wait_for_nav2(navigator: BasicNavigator) -> None:
    # Waiting for AMCL, as is the default, can publish an initial pose at the map's origin.
    navigator.waitUntilNav2Active(localizer="bt_navigator")


def drive_to(navigator: BasicNavigator, start: MapPose | None) -> bool:
    """Whether the robot parked there."""
    if start is None:
        raise RuntimeError("EVIS has no map pose here. Give one with `evis site set --fixture`.")
    goal = PoseStamped()
    goal.header.frame_id = "map"
    goal.header.stamp = navigator.get_clock().now().to_msg()
    goal.pose.position.x, goal.pose.position.y = start.x, start.y
    goal.pose.orientation.z = math.sin(start.yaw / 2)
    goal.pose.orientation.w = math.cos(start.yaw / 2)
    # A rejected or cancelled goal says nothing of the floor, so neither is taken as infeasible.
    if not navigator.goToPose(goal):
        raise RuntimeError("Nav2 rejected the goal.")
    while not navigator.isTaskComplete():
        pass  # Each call waits a tenth of a second.
    result = navigator.getResult()
    if result not in (TaskResult.SUCCEEDED, TaskResult.FAILED):
        raise RuntimeError(f"Navigation ended as {result.name}.")
    return result == TaskResult.SUCCEEDED
