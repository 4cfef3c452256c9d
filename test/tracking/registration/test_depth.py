"""Points against depth pictures. The wall is 1 m in front of the camera."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.tracking.registration.depth_maps import ON_SURFACE, SEEN_THROUGH, UNSEEN, DepthMap
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, DepthTest, DepthTolerance
from support.box_room import AT_A_CORNER, AT_A_WALL, box_frame
from support.strategies import motions, rigid

WALL = box_frame(AT_A_WALL, is_blank=True)
CORNER = DepthMap.of(box_frame(AT_A_CORNER))
TOLERANCE = DepthTolerance(aside_m=0.02, aside_rad=0.01, along_m=0.05, along_per_m2=0.0, farthest_m=3.0)
GREY = (180, 180, 180)
RED = (200, 30, 30)


def state_of(view, in_camera, color=GREY):
    points = poses.apply(AT_A_WALL, np.array([in_camera], float))
    return DepthTest(view).at(points, np.array([color]), TOLERANCE)[0]


def with_patch(depth_m, columns):
    changed = WALL.depth_m.copy()
    changed[:, columns] = depth_m
    return replace(WALL, depth_m=changed)


@given(rigid)
def test_a_point_is_on_the_surface_seen_through_or_unseen_wherever_the_camera_is(pose):
    in_camera = np.array([(0, 0, 1), (0, 0, 0.5), (0, 0, 2), (0, 0, -1), (5, 0, 1)])
    states, _ = DepthMap.of(WALL).compare(poses.apply(pose, in_camera), pose)
    assert states.tolist() == [ON_SURFACE, SEEN_THROUGH, UNSEEN, UNSEEN, UNSEEN]


def test_a_thin_pole_between_the_kept_pixels_is_not_seen_through():
    depth = DepthMap.of(with_patch(0.5, 81))
    assert depth.depth_m.min() == pytest.approx(1)
    assert depth.compare(np.array([(0, 0, 0.5)]), np.eye(4))[0] == UNSEEN


def test_the_points_of_a_picture_fall_on_their_own_pixels():
    states, pixels = CORNER.compare(CORNER.points(AT_A_CORNER), AT_A_CORNER)
    own = np.arange(CORNER.depth_m.size).reshape(CORNER.depth_m.shape)[1:-1, 1:-1].ravel()
    assert (states[own] == ON_SURFACE).all()
    assert np.array_equal(pixels[own], own)


@settings(max_examples=15)
@given(motions(0.15))
def test_two_pictures_agree_at_their_true_poses_only(true):
    other = DepthMap.of(box_frame(AT_A_CORNER @ true))
    assert CORNER.agreement(other, true) > 0.8
    assert CORNER.agreement(other, true @ poses.from_euler([0, 0, 0.3])) < 0.2


@given(*[st.floats(-0.02, 0.02)] * 3)
def test_one_step_of_icp_undoes_a_small_error(x, y, yaw):
    wrong = poses.from_euler([0, 0, 0], yaw=yaw) @ AT_A_CORNER
    wrong[:3, 3] = AT_A_CORNER[:3, 3] + (x, y, 0)
    curvature, slope = CORNER.pull(CORNER, AT_A_CORNER, wrong, reach_m=0.3)
    assert np.linalg.solve(curvature, slope) == pytest.approx([x, y, yaw], abs=0.003)


@pytest.mark.parametrize(
    ("in_camera", "color", "state"),
    [
        ((0, 0, 1), GREY, SHOWN),
        ((0, 0, 0.96), GREY, SHOWN),
        ((0, 0, 1), (110, 110, 110), SHOWN),  # in dimmer light
        ((0, 0, 1), (40, 40, 40), UNLIKE),
        ((0, 0, 1), RED, UNLIKE),
        ((0, 0, 0.9), GREY, THROUGH),
        ((0, 0, 1.1), GREY, UNSEEN),
        ((0, 0, 0.1), GREY, UNSEEN),
        ((0.83, 0, 1), GREY, UNSEEN),  # at the picture's edge
    ],
)
def test_the_depth_test_tells_what_became_of_a_point(in_camera, color, state):
    assert state_of(View.of(WALL), in_camera, color) == state


def test_a_view_with_no_photo_judges_by_depth_alone():
    assert state_of(View.of(WALL).without_photo(), (0, 0, 1), RED) == SHOWN


def test_a_point_is_not_given_up_beside_a_hole_or_a_nearer_thing():
    assert state_of(View.of(with_patch(0, 81)), (0, 0, 0.9)) == UNSEEN
    assert state_of(View.of(with_patch(0.5, 81)), (0, 0, 0.9)) == UNSEEN
    assert state_of(View.of(with_patch(0.5, 81)), (0, 0, 1), RED) == UNSEEN
    assert state_of(View.of(with_patch(0.9, 81)), (0, 0, 0.9)) == SHOWN  # the pose may be a little off
