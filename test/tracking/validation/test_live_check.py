import time
from contextlib import closing

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.recording import Drops
from agent3d_ros.tracking.live_poses import Listener, LivePoses
from agent3d_ros.tracking.validation.live_check import LiveCheck
from support.footage import raw, walk

pytestmark = pytest.mark.slow


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def test_a_live_mistake_voids_the_frames_before_it_and_the_later_ones_are_right():
    kept = []
    settings = load_settings()
    with closing(LivePoses(settings, Drops(), Listener(kept.append, kept.clear))) as live:
        for frame in walk()[:20]:
            live.submit(raw(frame, poses.invert(frame.map_from_camera)))
        until(lambda: live.message and not kept)
        for frame in walk()[20:]:
            live.submit(raw(frame, poses.invert(frame.map_from_camera)))
    assert "pose_direction:=world-to-camera" in live.message
    assert np.allclose([capture.map_from_camera for capture in kept], [f.map_from_camera for f in walk()[20:]])


def test_poses_that_go_wrong_later_are_refused_until_they_agree_again_and_void_nothing():
    check = LiveCheck(load_settings())
    rng = np.random.default_rng(0)
    results = []
    voids = []
    for noise, frames in ((0, walk()[:16]), (0.3, walk()[16:40]), (0, walk())):
        voids += [check.add(raw(f, f.map_from_camera @ poses.from_twist(noise * rng.normal(size=6)))) for f in frames]
        results.append(check.verdict.result)
    assert results == ["agree", "disagree", "agree"]
    assert not any(voids)
