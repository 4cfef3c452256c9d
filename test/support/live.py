"""Feeding a live mapper, and waiting for its threads."""

import threading
import time
from functools import partial

from agent3d_ros import load_map
from agent3d_ros.sources.recording import Capture
from support.frames import overlap, points_of
from support.mappers import SAME


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def play(mapper, frames, moved=SAME):
    for frame in frames:
        stamp_s = mapper.fused_stamp_s + 1
        pictures = (frame.color, frame.depth_m, frame.intrinsics)
        mapper.submit(Capture(stamp_s, moved @ frame.map_from_camera, partial(tuple, pictures), moved))
        until(lambda stamp_s=stamp_s: mapper.fused_stamp_s == stamp_s)


def holds(folder, frames):
    return (folder / "manifest.json").exists() and overlap(load_map(folder).points, points_of(frames)) > 0.97


class Gate:
    """Holds up the first call of a function until the test lets it go on."""

    def __init__(self, monkeypatch, owner, name):
        self.entered = threading.Event()
        self.opened = threading.Event()
        work = getattr(owner, name)

        def held(*arguments, **options):
            self.entered.set()
            assert self.opened.wait(60)
            return work(*arguments, **options)

        monkeypatch.setattr(owner, name, held)


def settle(mapper):
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
