"""The pose graph, the map of keyframes that it solves, and levelling."""

import numpy as np
import pytest
from hypothesis import given, settings

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.odometry.keyframe_graph import Edge, adjoint, optimised
from agent3d_ros.tracking.odometry.keyframe_map import KeyframeMap
from agent3d_ros.tracking.odometry.levelling import level_of
from support.box_room import AT_A_CORNER, are_near, box_image
from support.strategies import motions, rigid, seeds

SAME = np.eye(4)
SURE = 1e5 * np.eye(6)
CORNER = box_image(AT_A_CORNER)


def along_x(metres):
    return poses.from_euler([metres, 0, 0])


@given(rigid, seeds)
def test_the_adjoint_carries_a_small_motion_into_another_frame(a_from_b, seed):
    twist = 1e-6 * np.random.default_rng(seed).normal(size=6)
    in_a = a_from_b @ poses.from_twist(twist) @ poses.invert(a_from_b)
    assert np.allclose(poses.from_twist(adjoint(a_from_b) @ twist), in_a, rtol=0, atol=1e-8)


@settings(max_examples=15)
@given(seeds)
def test_the_graph_closes_a_drifted_loop_and_ignores_one_false_edge(seed):
    rng = np.random.default_rng(seed)
    true = np.array([poses.look([3 * np.cos(a), 3 * np.sin(a), 1], a) for a in np.linspace(0, 6, 30)])
    pairs = [(a, b) for a in range(30) for b in range(a + 1, 30) if b - a in (1, 2, 29)]
    edges = [Edge(a, b, poses.invert(true[a]) @ true[b], SURE) for a, b in pairs]
    edges.append(Edge(4, 20, poses.invert(true[4]) @ true[20] @ along_x(0.5), SURE))
    drift = np.cumsum(np.vstack([np.zeros(6), 0.01 * rng.normal(size=(29, 6))]), axis=0)
    found = optimised(np.array(list(map(poses.from_twist, drift))) @ true, edges)
    assert np.abs(found - true).max() < 0.02


def test_edges_count_by_their_information_and_each_segment_keeps_its_first_pose():
    edges = [Edge(0, 1, along_x(1.0), 3 * np.eye(6)), Edge(0, 1, along_x(1.04), np.eye(6))]
    edges.append(Edge(2, 3, along_x(1), SURE))
    found = optimised(np.array([along_x(x) for x in (0, 1.2, 7, 9)]), edges)
    assert found[:, 0, 3] == pytest.approx([0, 1.01, 7, 8], abs=1e-3)


@settings(max_examples=10)
@given(motions(1.0))
def test_a_younger_segment_moves_into_the_frame_of_the_older_whichever_way_the_edge_points(old_from_young):
    for edge in (Edge(0, 1, old_from_young, SURE), Edge(1, 0, poses.invert(old_from_young), SURE)):
        keyframes = KeyframeMap()
        keyframes.add(CORNER, SAME, beside=None)
        keyframes.add(CORNER, SAME, beside=None)
        keyframes.add(CORNER, along_x(1), beside=1)
        keyframes.link(edge)
        assert [each.segment for each in keyframes.keyframes] == [0, 0, 0]
        assert np.allclose(keyframes.path, [SAME, old_from_young, old_from_young @ along_x(1)])


@pytest.mark.parametrize(("travelled_m", "loops"), [(1, []), (20, [0])])
def test_a_place_that_looks_the_same_closes_a_loop_only_if_drift_could_explain_the_gap(travelled_m, loops):
    keyframes = KeyframeMap()
    keyframes.add(CORNER, SAME, beside=None)
    for _ in range(4):
        current = keyframes.add(box_image(AT_A_CORNER, is_blank=True), along_x(2), beside=0)
    keyframes.travelled_m = travelled_m
    assert list(keyframes.loop_closures(CORNER, along_x(2), current, [])) == loops


def test_a_near_keyframe_is_aligned_with_though_the_pose_is_off():
    keyframes = KeyframeMap()
    keyframes.add(CORNER, SAME, beside=None)
    keyframes.add(CORNER, along_x(50), beside=0)
    current = keyframes.add(CORNER, SAME, beside=0)
    found = keyframes.neighbours(box_image(AT_A_CORNER @ along_x(0.1)), along_x(0.14), current)
    assert list(found) == [0]
    assert are_near(found[0].target_from_source, along_x(0.1), 0.002, 0.001)


@pytest.mark.parametrize(
    "ups",
    [[], [AT_A_CORNER[2, :3]], [np.array([1.0, 0, 0]), np.array([0, 0, 1.0])]],
    ids=["no IMU", "steady", "shaken"],
)
def test_up_is_found_for_a_camera_that_looks_down(ups):
    keyframes = KeyframeMap()
    keyframes.add(CORNER, SAME, beside=None)
    assert level_of(keyframes, 0, ups)[2, :3] == pytest.approx(AT_A_CORNER[2, :3], abs=0.01)
