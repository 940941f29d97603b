"""A search with a map that is drawn from its own kitchen, where a wall stands beside the drawer."""

import math

import numpy as np
import pytest
import shapely
from scipy import ndimage

from evis import ContextSpec, SiteSpec
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner
from support.kitchens import work
from support.robocasa import shipped
from support.sites import FREE, OCCUPIED, as_map

KITCHEN = {"layout": 4, "seed": 0, "assets": "stand-in"}
CELL, REACH = 0.02, 2.5
CORNERS = np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, -1).T


def outlines(robot, own):
    """From above, each solid part of the robot or of the room that reaches the base's height."""
    model, data = robot.model, robot.data
    is_solid = (model.geom_contype | model.geom_conaffinity) > 0
    for geom in np.flatnonzero(is_solid & (robot._own_geoms == own)):
        centre, half = model.geom_aabb[geom].reshape(2, 3)
        points = (
            data.geom_xpos[geom] + (centre + half * CORNERS) @ data.geom(geom).xmat.reshape(3, 3).T
        )
        if points[:, 2].max() > 0.05 and points[:, 2].min() < 0.6:
            yield shapely.MultiPoint(points[:, :2]).convex_hull


def site_of(scene):
    scene.place(Pose(0, 0.9, 0), 0)
    robot, (x, y, _) = scene.robot, scene.frame.origin
    base = shapely.union_all([*outlines(robot, own=True)]).convex_hull
    corners = (shapely.get_coordinates(base)[1:] - robot.base_position[:2]) @ robot.base_axes[
        :2, :2
    ]
    steps = np.arange(-REACH, REACH, CELL) + CELL / 2
    xs, ys = np.meshgrid(x + steps, y + steps[::-1])
    is_taken = shapely.contains_xy(shapely.union_all([*outlines(robot, own=False)]), xs, ys)
    # As in a map made by driving about, what lies behind a wall is not free.
    regions = ndimage.label(~is_taken)[0]
    here = np.hypot(xs - robot.base_position[0], ys - robot.base_position[1]).argmin()
    pixels = np.where(regions == regions.flat[here], FREE, OCCUPIED).astype(np.uint8)
    return SiteSpec(
        map=as_map(pixels, resolution=CELL, origin=[x - REACH, y - REACH, 0]),
        fixture={"x": x, "y": y, "heading": scene.frame.turn + math.pi / 2},
        footprint=corners.tolist(),
    )


def test_a_mapped_search_avoids_the_wall_and_its_map_pose_is_the_simulators(sqlite_client):
    client, task, runner = sqlite_client, shipped("open-drawer"), RoboCasaRunner()
    task.setup |= {"parking_error": {"position": 0, "yaw": 0}}
    client.put_task("drawer", task)
    client.put_context("kitchen", ContextSpec(attributes=KITCHEN))
    scene = runner.scene(task.setup, KITCHEN)

    def park(lease):
        parked = scene.place(Pose.of(lease.configuration), lease.seed)
        if lease.map_pose:
            goal, robot = lease.map_pose, scene.robot
            assert [goal.x, goal.y] == pytest.approx(robot.base_position[:2], abs=1e-6)
            assert math.remainder(goal.yaw - robot.heading, math.tau) == pytest.approx(0, abs=1e-6)
        return "failure" if parked else "infeasible"

    def blocked_of_a_hundred():
        client.start_collection("drawer", "kitchen", poses=100)
        work(client, park)
        client.context_changed("kitchen")
        return [each.outcome for each in client.rollouts()][-100:].count("infeasible")

    assert blocked_of_a_hundred() > 30
    client.put_site("drawer", "kitchen", site_of(scene))
    assert blocked_of_a_hundred() <= 3
    search = client.start_search("drawer", "kitchen")
    work(client, lambda lease: runner(lease).outcome)
    search = client.search(search.id)
    assert (search.status, search.cost.infeasible) == ("accepted", 0)
    runner.close()
