"""Submaps, and the bending of their path."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.loop_closure.deformation import Deformation, blended, relaxed
from agent3d_ros.tracking.loop_closure.detection import MOST_JITTER_M, jitter_m
from agent3d_ros.tracking.loop_closure.pose_graph import refined
from agent3d_ros.tracking.loop_closure.submaps import LoopFinder, Submap, SubmapPath, neighbour_pairs
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from support.box_room import AT_A_CORNER, are_near, box_frame
from support.strategies import rigid, seeds

SAME = np.eye(4)
DEPTH = DepthMap.of(box_frame(AT_A_CORNER))


def along_x(metres):
    return poses.from_euler([metres, 0, 0])


def path_through(places_m, corrections_m=None):
    """Odometry goes along x, and so does its correction."""
    past = SubmapPath([])
    for i, place_m in enumerate(places_m):
        correction = along_x(corrections_m[i]) if corrections_m else SAME
        past.extend(DEPTH, correction @ along_x(place_m), correction, float(i))
    return past


def test_a_submap_starts_every_third_of_a_metre_and_has_the_pose_of_its_last_frame():
    past = path_through(np.arange(8) / 8)
    assert [submap.odometer_m for submap in past.submaps] == [0, 3 / 8, 6 / 8]
    assert past.placed()[:, 0, 3].tolist() == [2 / 8, 5 / 8, 7 / 8]
    assert past.submaps_from(0.5, 5) == past.submaps[1:]


def test_a_step_of_the_correction_starts_a_submap_and_is_no_travel():
    past = path_through([0, 0, 0], [0, 0.01, 0.1])
    assert [submap.step is not None for submap in past.submaps] == [False, True]
    assert past.submaps[1].step == pytest.approx([0.1, 0, 0, 0, 0, 0])
    assert (past.travelled_m, past.odometer_m, past.shift_m(SAME)) == pytest.approx((0, 1, 0.1))


def test_a_long_path_merges_its_old_submaps_and_keeps_the_recent_and_the_stored_ones():
    stored = Submap.fixed(SAME, DEPTH)
    past = SubmapPath([stored])
    for i in range(1700):
        past.extend(DEPTH, along_x(i), SAME, float(i))
    assert len(past.submaps) <= 1501
    assert past.submaps[0] is stored
    assert past.placed()[-400:, 0, 3].tolist() == list(range(1300, 1700))


def test_neighbours_never_reach_into_a_stored_map():
    assert neighbour_pairs([5], first=3) == [(5, 4), (5, 3)]


def test_a_loop_needs_the_same_place_and_a_long_way_between():
    past = path_through([0, 3, 6, 3.1, 0.1, 1.0])
    assert LoopFinder(past).pairs(range(6), past.placed()) == {(3, 1), (4, 0), (5, 0)}


@pytest.mark.parametrize(("step_m", "jitter"), [(0, 0), (0.02, 0.06 * 2 / 3**0.5), (1, MOST_JITTER_M)])
def test_the_jitter_follows_the_usual_step_of_a_localiser(step_m, jitter):
    assert jitter_m(path_through(range(10), [0, step_m] * 5), anchor=5) == pytest.approx(jitter)


def test_the_jitter_is_the_most_until_the_robot_has_moved():
    assert jitter_m(path_through([0] * 10, [0, 0.02] * 5), anchor=5) == MOST_JITTER_M


@given(seeds, st.sampled_from([blended, relaxed]))
def test_a_closure_that_changes_nothing_bends_nothing(seed, bend):
    path = np.array([poses.from_twist(twist) for twist in np.random.default_rng(seed).normal(size=(8, 6))])
    assert np.allclose(bend(path, np.linspace(0, 1, 8), SAME), path)


@given(rigid)
def test_a_blended_path_goes_its_share_of_the_way(jump):
    start, middle, end = blended(np.array([SAME] * 3), np.array([0, 0.5, 1]), jump)
    assert np.allclose([start, end], [SAME, jump])
    assert np.allclose(poses.separation(SAME, middle), np.divide(poses.separation(SAME, jump), 2), atol=1e-6)


def test_a_relaxed_path_explains_a_sideways_shift_by_its_heading():
    path = np.array([along_x(x) for x in range(21)])
    bent = relaxed(path, np.linspace(0, 1, 21), poses.from_euler([0, 1, 0]))
    assert np.allclose(bent[-1], poses.from_euler([20, 1, 0]))
    assert bent[10, 1, 0] == pytest.approx(1.5 / 20, rel=0.15)  # the steepest slope of an S-curve


def test_points_move_with_the_submap_that_saw_them_though_voxels_round_the_odometer():
    deformation = Deformation(np.array([-np.inf, 0.7, 5]), np.array([SAME, along_x(1), along_x(2)]))
    moved = deformation.apply(np.zeros((4, 3)), np.array([-100, 0.7, 4.9, 5], np.float32))
    assert moved[:, 0].tolist() == [0, 1, 1, 2]


@settings(max_examples=8)
@given(*[st.floats(-0.06, 0.06)] * 3)
def test_the_pose_graph_pulls_a_later_pass_onto_the_surfaces_of_an_earlier_one(x, y, yaw):
    submaps = [Submap(0, travelled_m, 0, SAME, SAME, SAME, DEPTH) for travelled_m in (0, 100, 200)]
    path = np.array([AT_A_CORNER, poses.from_euler([x, y, 0], yaw=yaw / 2) @ AT_A_CORNER, AT_A_CORNER])
    found = refined(submaps, path, range(1, 2), [(1, 0)])
    assert are_near(found[1], AT_A_CORNER, 0.005, 0.003)
    assert np.array_equal(found[::2], path[::2])
