import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses
from agent3d_ros.scene.boxes import OrientedBox
from agent3d_ros.scene.objects import shaped

YAWS = st.floats(-math.pi, math.pi)
PLACES = st.tuples(*[st.floats(-50, 50)] * 3)
SIZES = st.tuples(st.floats(1.0, 2.5), st.floats(0.1, 0.8), st.floats(0.1, 2))


def faces(size, axes):
    """Points on one face of a box for each of the axes."""
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (len(axes), 600, 3))
    for own, axis in zip(points, axes, strict=True):
        own[:, axis] = 0.5
    return points.reshape(-1, 3) * size


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 1)], ids=["three faces", "no top"])
@given(SIZES, YAWS, PLACES)
def test_a_box_is_found_from_the_faces_that_one_camera_sees(axes, size, yaw, place):
    box = OrientedBox.around(poses.apply(poses.from_euler(place, yaw=yaw), faces(size, axes)), 0.01)
    assert box.size == pytest.approx(size, abs=0.05)
    assert box.center == pytest.approx(place, abs=0.03)
    assert abs(math.sin(box.yaw - yaw)) < 0.03
    assert -math.pi / 2 - 0.001 <= box.yaw <= math.pi / 2 + 0.001


@given(SIZES, YAWS, PLACES)
def test_a_footprint_gives_its_box_back(size, yaw, place):
    box = OrientedBox.on(np.array(OrientedBox(place, size, yaw).footprint), place[2], size[2])
    assert box.size == pytest.approx(size, abs=0.003)
    assert abs(math.sin(box.yaw - yaw)) < 0.003


def test_a_stray_point_does_not_stretch_a_box():
    points = np.vstack([faces((1.0, 0.5, 0.4), (0, 1, 2)), (3, 0, 0)])
    assert shaped(0, "desk", 1, (), points, 0.04).box.size == pytest.approx((1.0, 0.5, 0.4), abs=0.02)


def test_what_stands_reaches_down_to_the_floor():
    top = faces((1.0, 0.5, 0.04), (2,)) + np.array([0, 0, 0.73])
    assert shaped(0, "desk", 1, (), top, 0.04, floor_z=0.0).size[2] == pytest.approx(0.75)
