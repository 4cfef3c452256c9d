from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.geometry.depth_filter import FilteredFrame, filtered
from agent3d_ros.mapping.geometry.integration import Integrator
from agent3d_ros.mapping.geometry.voxel_fusion import fuse
from agent3d_ros.sources.recording import Unusable
from support.made_up import GREY, square, wall_frame


def fused(geometry, frame, odometer_m=0.0):
    exact = FilteredFrame(frame, np.zeros_like(frame.depth_m))
    return fuse(geometry, exact, frame.depth_m > 0, frame.stamp_s, odometer_m)


def integrated(*frames, max_depth_m=5.0):
    integrator = Integrator(max_depth_m)
    for frame in frames:
        integrator.integrate(frame)
    return integrator


def test_the_depth_filter_averages_noise_away_and_keeps_an_edge():
    frame = wall_frame(front_m=2)
    noise_m = np.random.default_rng(0).normal(0, 0.01, frame.depth_m.shape) * frame.depth_m**2
    smooth = filtered(replace(frame, depth_m=frame.depth_m + noise_m), step=1, noise=0.01)
    error_m = smooth.frame.depth_m - frame.depth_m
    assert error_m.std() < noise_m.std() / 2
    assert np.abs(error_m[14:34]).max() < 0.2
    assert smooth.noise_m[24, 10] == pytest.approx(0.01 * 3**2 / 3.5, rel=0.1)


def test_the_depth_filter_invents_no_depth():
    frame = wall_frame()
    frame.depth_m[10, 10] = 0
    assert filtered(frame, step=2, noise=0.01).frame.depth_m[5, 4:7] == pytest.approx([3, 0, 3])


def test_a_frame_becomes_voxels_with_its_place_colour_and_time():
    rows = fused(VoxelMap(), wall_frame(stamp_s=7.0), odometer_m=2.0).geometry.rows
    assert rows["x"] == pytest.approx(3)
    assert set(rows[["red", "green", "blue"]].tolist()) == {GREY}
    assert set(rows[["first_s", "last_s", "odometer_m", "evidence", "label"]].tolist()) == {(7, 7, 2, 1, -1)}


@pytest.mark.parametrize(("evidence", "frames_needed"), [(1, 1), (4, 2), (9, 3)])
def test_a_voxel_is_cleared_after_three_looks_through_it_at_most(evidence, frames_needed):
    geometry = VoxelMap.of(square(evidence=evidence))
    cleared = []
    for _ in range(frames_needed):
        result = fused(geometry, wall_frame())
        geometry = result.geometry
        cleared.append(result.cleared)
    assert cleared == [0] * (frames_needed - 1) + [len(square())]
    assert geometry.points[:, 0].min() == pytest.approx(3)


def test_a_hidden_voxel_stays_as_it_is():
    before = VoxelMap.of(square())
    after = fused(before, wall_frame(wall_m=1)).geometry
    assert np.array_equal(after.rows[after.index_at(before.points)], before.rows)


def test_two_measurements_of_a_surface_meet_between_them():
    first = fused(VoxelMap(), wall_frame(3.0)).geometry
    x = fused(first, wall_frame(3.02)).geometry.points[:, 0]
    assert 3.009 < np.median(x) < 3.016


@pytest.mark.parametrize(("odometer_m", "is_kept"), [(1.0, False), (2.0, True)])
def test_what_a_later_pass_clears_is_kept_aside(odometer_m, is_kept):
    result = fused(VoxelMap.of(square(odometer_m=0)), wall_frame(), odometer_m)
    assert len(result.overwritten) == (len(square()) if is_kept else 0)


def test_depth_beyond_the_range_adds_nothing():
    assert integrated(wall_frame(front_m=2), max_depth_m=2.5).geometry.points[:, 0] == pytest.approx(2)


def test_what_steps_into_empty_space_is_a_person_until_it_has_stood_for_a_while():
    integrator = integrated(wall_frame(), wall_frame(front_m=2, stamp_s=0.5))
    assert integrator.people[:, 0].min() == pytest.approx(2)
    assert integrator.geometry.points[:, 0].min() == pytest.approx(3)
    integrator.integrate(wall_frame(front_m=2, stamp_s=4.0))
    assert len(integrator.people) == 0
    assert integrator.geometry.points[:, 0].min() == pytest.approx(2)


def test_a_camera_that_stands_still_adds_a_waypoint_only_now_and_then():
    waypoints = integrated(*(wall_frame(stamp_s=100 + i / 4) for i in range(5))).waypoints
    assert waypoints["time_s"].tolist() == [0, 0.5, 1]
    assert waypoints["is_start"].tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("wall_m", "x", "reason"),
    [(3, np.nan, "from the origin"), (3, 1e6, "from the origin"), (3, 1e4, "from the others"), (9, 0, "out of range")],
)
def test_an_unusable_frame_changes_nothing(wall_m, x, reason):
    integrator = integrated(wall_frame())
    before = integrator.geometry
    with pytest.raises(Unusable, match=reason):
        integrator.integrate(replace(wall_frame(wall_m), map_from_camera=poses.look([x, 0, 1], 0)))
    assert integrator.geometry is before
    assert integrator.frames_used == 1
