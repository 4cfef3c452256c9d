"""From two frames to the motion between them: pyramids, direct alignment, features and place recognition."""

import numpy as np
import pytest
from hypothesis import given, settings

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.odometry import place_recognition
from agent3d_ros.tracking.odometry.direct_alignment import agreement, align, misalignment_rad
from agent3d_ros.tracking.odometry.features import Features, match
from agent3d_ros.tracking.odometry.frame_motion import measure_motion
from agent3d_ros.tracking.odometry.place_recognition import PlaceIndex
from agent3d_ros.tracking.odometry.pyramids import Pyramid
from agent3d_ros.tracking.odometry.visual_odometry import LEAST_FIRMNESS
from support.box_room import AT_A_CORNER, AT_A_WALL, CAMERA, are_near, box_image
from support.strategies import motions

SAME = np.eye(4)
CORNER = box_image(AT_A_CORNER)


def test_every_level_of_a_pyramid_lies_on_the_surface():
    pyramid = box_image(AT_A_WALL).pyramid
    assert [level.contrast.shape for level in pyramid.levels] == [(120, 160), (60, 80), (30, 40)]
    assert pyramid.median_depth_m == pytest.approx(1)
    for level in pyramid.levels:
        assert np.allclose(level.points[:, 2], 1)


def test_a_pyramid_puts_no_point_between_two_surfaces_or_in_a_hole():
    depth_m = np.ones((120, 160), np.float32)
    depth_m[:, 81:] = 2
    depth_m[:40] = 0
    coarsest = Pyramid.of(np.zeros((120, 160)), depth_m, CAMERA).levels[-1]
    assert set(coarsest.points[:, 2]) == {1, 2}
    assert len(coarsest.points) == 20 * 39


@settings(max_examples=12)
@given(motions(0.04))
def test_direct_alignment_finds_a_small_motion(true):
    found = align(box_image(AT_A_CORNER @ true).pyramid, CORNER.pyramid, SAME)
    assert are_near(found.target_from_source, true, 0.002, 0.001)
    assert found.agreement.score > 0.9


@pytest.mark.parametrize(
    ("pose", "is_blank", "is_firm"), [(AT_A_WALL, True, False), (AT_A_WALL, False, True), (AT_A_CORNER, True, True)]
)
def test_a_motion_is_fixed_by_texture_or_by_shape(pose, is_blank, is_firm):
    pyramid = box_image(pose, is_blank).pyramid
    assert (align(pyramid, pyramid, SAME).firmness > LEAST_FIRMNESS) == is_firm


def test_a_direction_that_a_blank_wall_leaves_open_stays_at_the_guess():
    wall = box_image(AT_A_WALL, is_blank=True).pyramid
    found = align(wall, wall, poses.from_euler([0.05, 0, 0.02]))
    assert found.target_from_source[:3, 3] == pytest.approx([0.05, 0, 0], abs=0.002)


def test_a_slide_along_a_wall_shows_in_colour_and_a_step_towards_it_in_depth():
    wall = box_image(AT_A_WALL).pyramid
    slid = agreement(wall, wall, poses.from_euler([0.42, 0, 0]))
    assert 0.7 < slid.overlap < 0.75  # a quarter has slid out, and the border does not count
    assert slid.depth == 1
    assert abs(slid.color) < 0.3
    assert agreement(wall, wall, poses.from_euler([0, 0, 0.1])).depth == 0


def test_the_misalignment_of_a_turn_is_about_its_angle():
    assert misalignment_rad(CORNER.pyramid, SAME, poses.from_euler([0, 0, 0], pitch=0.1)) == pytest.approx(0.095, 0.05)


@pytest.mark.parametrize("guess", [None, SAME], ids=["no guess", "a poor guess"])
def test_features_find_a_motion_that_is_too_large_for_direct_alignment(guess):
    true = poses.from_euler([0.2, 0, 0.1], pitch=0.3, yaw=1.5)
    moved = box_image(AT_A_CORNER @ true)
    assert not align(moved.pyramid, CORNER.pyramid, SAME).agreement.is_good
    assert are_near(match(moved.features, CORNER.features).target_from_source, true, 0.05, 0.03)
    assert are_near(measure_motion(moved, CORNER, guess).target_from_source, true, 0.002, 0.001)


def test_frames_of_different_places_give_no_motion():
    assert measure_motion(box_image(poses.look([2, 1.5, 1.2], 3.9, 0.35)), CORNER, SAME) is None
    assert match(box_image(AT_A_WALL, is_blank=True).features, CORNER.features) is None


def random_features(seed):
    descriptors = 255 * np.random.default_rng(seed).random((50, 128)) ** 8
    return Features(np.zeros((50, 3)), np.zeros(50), descriptors.astype(np.uint8))


@pytest.mark.parametrize("number", [3, place_recognition.UNINDEXED + 2], ids=["in the trees", "not yet"])
def test_a_place_gets_the_votes_of_its_own_features(number):
    index = PlaceIndex()
    for seed in range(place_recognition.UNINDEXED + 4):
        index.add(random_features(seed))
    votes = index.votes(random_features(number))
    assert votes[number] == votes.sum() == 50
    assert not index.votes(random_features(999)).any()
