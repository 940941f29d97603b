"""One job on a Nav2 robot. It has run only against stand-ins for the ROS modules.

python examples/nav2/start_up.py TASK CONTEXT my_robot:open_drawer

It gets the qualified start, drives there, runs your function, and reports how that went.
"""

import pkgutil
import sys

import rclpy
from nav2_simple_commander.robot_navigator import BasicNavigator
from navigation import drive_to, wait_for_nav2

import evis

task, context, skill = sys.argv[1:]
run_skill = pkgutil.resolve_name(skill)
rclpy.init()
navigator = BasicNavigator()
wait_for_nav2(navigator)

client = evis.Client()
answer = client.qualified_answer(task, context)
outcome = "infeasible"
if drive_to(navigator, answer.map_pose):
    outcome = "success" if run_skill() else "failure"
client.report_run(task, context, answer.configuration, outcome)
print(outcome)
