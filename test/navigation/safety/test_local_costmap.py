from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.navigation.safety.local_costmap import REMEMBERED_S, LocalCostmap
from agent3d_ros.simulators.mesh_robot import GATE_CAMERA
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support.robots import MOUNT, base_at

WHITE = (1, 1, 1)
FLOOR = shapes.box((-9, 9), (-9, 9), (-0.1, 0), WHITE)


def show(costmap, *meshes, yaw=0.0, now_s=0.0):
    frame = Renderer(merge(list(meshes))).render(base_at(0, 0, yaw) @ MOUNT, GATE_CAMERA)
    costmap.add(frame, frame.map_from_camera, 0.0, now_s)
    return frame


@pytest.mark.parametrize(("yaw", "now_s", "is_kept"), [(3, 1, True), (3, REMEMBERED_S + 1, False), (0, 1, False)])
def test_an_obstacle_is_remembered_out_of_sight_until_its_place_is_seen_empty(yaw, now_s, is_kept):
    costmap = LocalCostmap(load_settings())
    show(costmap, FLOOR, shapes.box((1.5, 1.6), (-0.2, 0.2), (0, 0.4), WHITE))
    assert costmap.obstacles.min(axis=0)[:2] == pytest.approx((1.5, -0.2), abs=0.03)
    show(costmap, FLOOR, yaw=yaw, now_s=now_s)
    assert bool(len(costmap.obstacles)) == is_kept


def test_a_drop_is_missing_floor_and_is_kept_for_good():
    costmap = LocalCostmap(load_settings())
    upper = shapes.box((-9, 1.5), (-9, 9), (-0.1, 0), WHITE)
    lower = shapes.box((1.5, 9), (-9, 9), (-0.6, -0.5), WHITE)
    show(costmap, upper, lower)
    show(costmap, upper, lower, yaw=3, now_s=1000)
    assert costmap.missing_floor[:, 0].min() == pytest.approx(1.5, abs=0.08)
    assert not len(costmap.obstacles)


def test_a_covered_camera_is_blind():
    costmap = LocalCostmap(load_settings())
    frame = show(costmap, FLOOR)
    assert not costmap.is_blind
    costmap.add(replace(frame, depth_m=np.zeros_like(frame.depth_m)), frame.map_from_camera, 0.0, 0.1)
    assert costmap.is_blind
