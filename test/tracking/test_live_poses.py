import time
from contextlib import closing

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.live.poses import Listener, LivePoses
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.odometry import path_error_m
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.wild_poses import without_wild_poses
from agent3d_ros.tracking.odometry.live_odometry import LiveOdometry
from agent3d_ros.tracking.validation.live_check import LiveCheck
from support.footage import raw, walk


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def test_a_live_mistake_voids_the_frames_before_it_and_the_later_ones_are_right():
    kept, settings = [], load_settings()
    with closing(LivePoses(settings, Drops(), Listener(kept.append, kept.clear))) as live:
        for frame in walk()[:20]:
            live.submit(raw(frame, poses.invert(frame.map_from_camera)))
        until(lambda: live.message and not kept)
        for frame in walk()[20:]:
            live.submit(raw(frame, poses.invert(frame.map_from_camera)))
    assert "pose_direction:=world-to-camera" in live.message
    assert np.allclose([capture.map_from_camera for capture in kept], [f.map_from_camera for f in walk()[20:]])


def test_poses_that_go_wrong_later_are_refused_until_they_agree_again_and_void_nothing():
    check, rng, results, voids = LiveCheck(load_settings()), np.random.default_rng(0), [], []
    for noise in (0, 0.3, 0):
        voids += [check.add(raw(f, f.map_from_camera @ poses.from_twist(noise * rng.normal(size=6)))) for f in walk()]
        results.append(check.verdict.result)
    assert results == ["agree", "disagree", "agree"]
    assert not any(voids)


def test_live_odometry_is_level_and_its_odom_frame_is_smooth():
    odometry, kept = LiveOdometry(load_settings()), {}
    for frame in walk():
        estimate = odometry.estimate(raw(frame))
        kept = ({} if estimate.starts_anew else kept) | {capture.stamp_s: capture for capture in estimate.captures}
    true = np.array([frame.map_from_camera for frame in walk() if frame.stamp_s in kept])
    for found in (
        np.array([getattr(each, name) for each in kept.values()]) for name in ("map_from_camera", "odom_from_camera")
    ):
        assert path_error_m(found[:, :3, 3], true[:, :3, 3]) < 0.03
        assert np.abs(found[:, 2, :3] - true[:, 2, :3]).max() < np.radians(3)


@pytest.mark.parametrize("wild", [[0], [1], [20], [20, 21, 22], [47]])
def test_wild_poses_are_dropped_wherever_they_come(wild):
    away, drops, settings = poses.from_euler([30, 0, 0]), Drops(), load_settings()
    given = [away @ f.map_from_camera if i in wild else f.map_from_camera for i, f in enumerate(walk())]
    captures = (raw(frame, pose).capture(settings) for frame, pose in zip(walk(), given, strict=True))
    kept = [capture.stamp_s for capture in without_wild_poses(captures, drops)]
    assert kept == [frame.stamp_s for i, frame in enumerate(walk()) if i not in wild]
    assert drops.counts == {"a wild pose": len(wild)}


def test_a_path_that_stays_where_it_leapt_is_kept():
    away, settings = poses.from_euler([3, 0, 0]), load_settings()
    captures = (
        raw(f, away @ f.map_from_camera if i > 20 else f.map_from_camera).capture(settings)
        for i, f in enumerate(walk())
    )
    assert len(list(without_wild_poses(captures, Drops()))) == 48


def test_unrelated_photos_that_stand_in_rows_are_all_kept():
    places = [poses.from_euler([16 * (i % 10), 16 * (i // 10), 0]) for i in range(41)]
    captures = (raw(frame, place).capture(load_settings()) for frame, place in zip(walk(), places, strict=False))
    assert len(list(without_wild_poses(captures, Drops()))) == 41
