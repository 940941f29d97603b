"""A worker on a Nav2 robot. It has run only against stand-ins for the ROS modules.

python examples/nav2/worker.py TASK CONTEXT my_robot:open_drawer

The last argument names your function that runs the skill and returns whether it succeeded.
"""

import pkgutil
import sys

import rclpy
from nav2_simple_commander.robot_navigator import BasicNavigator
from navigation import drive_to, wait_for_nav2

from evis import Lease, Report
from evis_workers import run_worker, unrelated_errors

task, context, skill = sys.argv[1:]
run_skill = pkgutil.resolve_name(skill)
rclpy.init()
navigator = BasicNavigator()
wait_for_nav2(navigator)


def rollout(lease: Lease) -> Report:
    with unrelated_errors():  # The skill has not run yet, so these hide no failure of it.
        has_parked = drive_to(navigator, lease.map_pose)
    if not has_parked:
        return Report(outcome="infeasible")
    return Report(outcome="success" if run_skill() else "failure")


run_worker(rollout, tasks=[task], contexts=[context])
