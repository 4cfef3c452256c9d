import numpy as np
import pytest

from agent3d_ros.core import poses
from agent3d_ros.mapping import keyframes
from agent3d_ros.mapping.mapper import MapBuilder
from agent3d_ros.sources.recording import Capture
from support.frames import overlap, points_of, room_frames, shoot

JUMP = poses.from_euler([0.4, -0.3, 0], yaw=0.12)
SAME = np.eye(4)


def add(builder, frame, error=SAME, map_from_odom=SAME):
    pictures = (frame.color, frame.depth_m, frame.intrinsics)
    builder.add(Capture(float(builder.frames_used), error @ frame.map_from_camera, lambda: pictures, map_from_odom))


def built_of(frames):
    builder = MapBuilder(6.0)
    for frame in frames:
        add(builder, frame)
    return builder


def sofa_voxels(builder):
    return np.sum(builder.geometry.colors[:, 0] > 3 * builder.geometry.colors[:, 1].astype(int))


def test_a_sofa_that_was_moved_leaves_no_ghost_even_after_fusing_again():
    builder = built_of(room_frames()[:1] * 20)
    before, empty = sofa_voxels(builder), shoot(room_frames()[0].map_from_camera, sofa=False)
    for _ in range(4):
        add(builder, empty)
    assert before > 1000
    assert sofa_voxels(builder) < 0.02 * before
    add(builder, empty, JUMP, JUMP)
    assert sofa_voxels(builder) < 0.02 * before


@pytest.mark.parametrize("error", [JUMP, SAME], ids=["the map moved", "odometry jumped"])
def test_a_jump_in_the_correction_does_not_double_the_walls(error):
    builder = built_of(room_frames())
    add(builder, room_frames()[0], error, JUMP)
    assert overlap(builder.geometry.points, poses.apply(error, points_of(room_frames()))) > 0.98
    assert np.allclose(builder.trajectory[0, 1:4], (error @ room_frames()[0].map_from_camera)[:3, 3])


def test_a_loop_closure_takes_the_drift_out():
    builder, frames = MapBuilder(6.0), room_frames(32)
    drift = [poses.from_euler([0.5 * i / 31, 0.3 * i / 31, 0]) for i in range(32)]
    for frame, error in zip(frames, drift, strict=True):
        add(builder, frame, error)
    assert overlap(builder.geometry.points, points_of(frames)) < 0.85
    add(builder, frames[0], SAME, poses.invert(drift[-1]))
    assert overlap(builder.geometry.points, points_of(frames)) > 0.97


def test_keyframes_stop_growing_once_the_room_is_seen():
    rng = np.random.default_rng(0)
    wandering = [shoot(poses.look([*rng.uniform(1.5, 3, 2), 1.3], rng.uniform(-3.2, 3.2), 0.3)) for _ in range(200)]
    half, whole = (len(built_of(wandering[:count]).keyframes.kept) for count in (100, 200))
    assert whole < 1.4 * half
    assert whole < 80


def test_the_number_of_keyframes_is_capped(monkeypatch):
    monkeypatch.setattr(keyframes, "MAX_KEYFRAMES", 5)
    assert len(built_of(room_frames()).keyframes.kept) == 5
