from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.geometry import flat_drive, map_geometry
from agent3d_ros.evaluation.metrics import percent_near
from agent3d_ros.evaluation.truth.drives import localised, loop_closed
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.tracking.loop_closure import submaps
from agent3d_ros.tracking.loop_closure.deformation import blended, relaxed
from support.bags import record, tf, write_bag
from support.frames import overlap, points_of, room_frames, shoot
from support.mappers import LABELS, SAME, add, in_a_row, is_red, label_all, mapper_of, naming_red, small_room_frames
from support.scenes import SOFA_AT

JUMP = poses.from_euler([0.4, -0.3, 0], yaw=0.12)
FAULTS = load_settings(faults=True)


def sofa_voxels(mapper):
    return np.sum(is_red(mapper.geometry.colors))


@pytest.mark.slow
def test_a_sofa_that_was_moved_leaves_no_ghost_even_after_a_correction():
    mapper = mapper_of(room_frames()[:1] * 20)
    before = sofa_voxels(mapper)
    empty = shoot(room_frames()[0].map_from_camera, sofa=False)
    for _ in range(4):
        add(mapper, empty)
    assert before > 1000
    assert sofa_voxels(mapper) < 0.02 * before
    add(mapper, empty, JUMP, JUMP)
    assert sofa_voxels(mapper) < 0.02 * before


@pytest.mark.parametrize("error", [JUMP, SAME], ids=["the map moved", "odometry jumped"])
def test_a_jump_in_the_correction_does_not_double_the_walls(error):
    mapper = mapper_of(room_frames())
    add(mapper, room_frames()[0], error, JUMP)
    built = mapper.snapshot()
    assert overlap(built.points, poses.apply(error, points_of(room_frames()))) > 0.98
    assert np.allclose(built.trajectory["position"][0], (error @ room_frames()[0].map_from_camera)[:3, 3])
    assert built.provenance.poses == ("given" if error is SAME else "corrected")


def drifted(observer=naming_red, **options):
    mapper = mapper_of([], observer, **options)
    frames = room_frames(32)
    drift = [poses.from_euler([0.5 * i / 31, 0.3 * i / 31, 0]) for i in range(32)]
    for frame, error in zip(frames, drift, strict=True):
        add(mapper, frame, error)
    return mapper, frames, drift[-1]


@pytest.mark.parametrize("steps", [1, 40])
@pytest.mark.slow
def test_a_loop_closure_takes_the_drift_out_however_it_arrives(steps):
    mapper, frames, error = drifted()
    assert overlap(mapper.geometry.points, points_of(frames)) < 0.85
    for step in range(1, steps + 1):
        correction = poses.interpolate(SAME, poses.invert(error), step / steps)
        pose = correction @ error @ frames[0].map_from_camera
        mapper.integrate(replace(frames[0], map_from_camera=pose, stamp_s=32 + step / 10, map_from_odom=correction))
    mapper.settle()
    assert overlap(mapper.geometry.points, points_of(frames)) > 0.97


@pytest.mark.parametrize("off", ["off", False], ids=["typed", "as ROS reads it"])
@pytest.mark.slow
def test_with_corrections_off_the_past_stays(off):
    mapper, frames, error = drifted(corrections=off)
    add(mapper, frames[0], SAME, poses.invert(error))
    assert overlap(mapper.geometry.points, points_of(frames)) < 0.85


@pytest.mark.slow
def test_objects_and_views_move_with_the_map_and_keep_their_ids():
    mapper = mapper_of(room_frames(), naming_red)
    before = label_all(mapper)
    add(mapper, room_frames()[0], JUMP, JUMP)
    after = label_all(mapper)
    assert [(thing.id, thing.label) for thing in after.objects] == [(before.objects[0].id, "sofa")]
    assert after.objects[0].center[:2] == pytest.approx(poses.apply(JUMP, np.array([*SOFA_AT, 0]))[:2], abs=0.15)
    assert np.allclose(after.observations[0].view.map_from_camera, JUMP @ before.observations[0].view.map_from_camera)


@pytest.mark.slow
def test_a_small_correction_in_a_building_loses_nothing(monkeypatch):
    monkeypatch.setattr(submaps, "MAX_SUBMAPS", 60)
    monkeypatch.setattr(submaps, "RECENT_SUBMAPS", 20)
    frames = in_a_row(small_room_frames(), 6)
    shift = poses.from_euler([0.07, 0, 0])
    mapper = mapper_of(frames)
    before = mapper.geometry.points
    assert add(mapper, frames[-1], shift, shift).deformation
    assert len(mapper.geometry) > 0.99 * len(before)
    assert overlap(mapper.geometry.points, before, 0.1) > 0.999


def test_what_a_drifted_pass_wiped_out_comes_back():
    """The second lap believes itself 40 cm nearer to the sofa's wall than it is, and looks only at that."""
    frames = room_frames()
    error = poses.from_euler([0, -0.4, 0])
    mapper = mapper_of(frames)
    before = mapper.geometry.points
    for frame in frames[4:12]:
        add(mapper, frame)
    for i, frame in enumerate(frames[12:] + frames[:1] * 6):
        add(mapper, frame, poses.interpolate(SAME, error, min(1, (i + 1) / 4)))
    assert percent_near(before, mapper.geometry.points, 0.05) < 95
    add(mapper, frames[0], SAME, poses.invert(error))
    assert percent_near(before, mapper.geometry.points, 0.05) > 99


def test_a_stored_map_is_not_moved():
    stored = mapper_of(room_frames()).snapshot()
    mapper = Mapper(load_settings(), LABELS, start=stored)
    for frame in room_frames()[:4]:
        add(mapper, frame, JUMP)
    add(mapper, room_frames()[4], SAME, poses.invert(JUMP))
    assert overlap(mapper.geometry.points, stored.points) > 0.97


@pytest.mark.slow
def test_a_bag_whose_closure_is_still_arriving_at_its_end_is_repaired(tmp_path):
    frames = small_room_frames() + small_room_frames()[:1] * 30
    entries = record(frames)
    shares = iter(np.linspace(-0.5, 1, len(frames)).clip(0))
    entries = [
        tf("/tf", "map", "odom", entry[0], poses.interpolate(SAME, JUMP, next(shares)))
        if entry[1] == "/tf" and entry[3]["transforms"][0]["child_frame_id"] == "odom"
        else entry
        for entry in entries
    ]
    built = build_map(write_bag(tmp_path / "bag", entries), settings=load_settings(labeller="none", views=1))
    assert overlap(built.points, poses.apply(JUMP, points_of(frames)), 0.1) > 0.95
    assert "SLAM has corrected" in built.provenance.warnings[0]


@cache
def drive():
    _, frames, back = flat_drive(3, FAULTS)
    frames = [frame.strided(2) for frame in frames]
    return frames, back, map_geometry(frames[::3], FAULTS).points


@pytest.mark.slow
def test_a_noisy_localiser_over_drifting_odometry_leaves_the_map_alone():
    frames, _, clean = drive()
    built = map_geometry(localised(frames, FAULTS, 3), FAULTS)
    assert built.provenance.poses == "given"
    assert percent_near(built.points, clean, 0.1) > 95


@pytest.mark.slow
def test_an_eased_closure_of_a_whole_flat_does_as_well_as_a_sudden_one():
    frames, back, clean = drive()
    slam = load_settings(odometry_drift=0.01)
    sudden, eased = (
        percent_near(map_geometry(loop_closed(frames, slam, 3, back, steps), FAULTS).points, clean, 0.1)
        for steps in (1, 40)
    )
    assert sudden > 90
    assert eased > sudden - 2


@given(st.integers(0, 1000), st.floats(-1, 1), st.floats(-1, 1), st.floats(-0.3, 0.3))
def test_a_bent_path_keeps_its_start_and_ends_where_the_closure_says(seed, x, y, yaw):
    rng = np.random.default_rng(seed)
    jump = poses.from_euler([x, y, 0], yaw=yaw)
    path = np.array([poses.look([*spot, 1], rng.uniform(-3, 3)) for spot in rng.normal(0, 0.5, (30, 2)).cumsum(axis=0)])
    shares = np.linspace(0, 1, len(path))
    for bent in (blended(path, shares, jump), relaxed(path, shares, jump, 0.25)):
        assert np.allclose(bent[0], path[0])
        assert np.allclose(bent[-1], jump @ path[-1], atol=1e-6)
