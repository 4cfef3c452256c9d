"""Leaving out poses that leap away from the path and come straight back."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.recording import Capture, Drops

LEAST_LEAP = np.array([0.5, math.radians(45)])  # metres and radians, from one frame to the next
LEAP_STEPS = 6.0  # and this many times the usual step
LONGEST_LEAP = 5  # frames. A path that stays away for longer has been corrected.
LONGEST_USUAL_STEP_M = 3.0  # photos that usually stand further apart follow no path
WILD = ("a wild pose", "It leaps away from the path, and the path goes on where it was. Check what gives the poses.")
LOST = ("tracking was lost", "The pose source gave a null pose, or its origin, in place of the camera's.")


class WildPoseFilter:
    """It holds captures back only after a leap."""

    def __init__(self, drops: Drops, usual_steps: Iterable[np.ndarray] = ()) -> None:
        self._drops, self._steps = drops, deque(usual_steps, maxlen=15)
        self._last: Capture | None = None
        self._held: list[Capture] = []

    def passed(self, capture: Capture) -> list[Capture]:
        if self._last is None or not self.is_leap(self._last, capture):
            for _ in self._held:
                self._drops.add(*WILD)
            self._held = [capture]
            return self.released()
        if np.array_equal(
            capture.map_from_base if capture.map_from_base is not None else capture.map_from_camera, np.eye(4)
        ):
            self._drops.add(*LOST)
            return []
        self._held.append(capture)
        return self.released() if len(self._held) > LONGEST_LEAP else []

    def released(self) -> list[Capture]:
        """Those that are held, taken to be right."""
        held, self._held = self._held, []
        for capture in held:
            if self._last:
                self._steps.append(_step(self._last, capture))
            self._last = capture
        return held

    def is_leap(self, before: Capture, after: Capture) -> bool:
        if len(self._steps) < 3:
            return False
        usual = np.median(self._steps, axis=0)
        is_long = _step(before, after) > np.maximum(LEAST_LEAP, LEAP_STEPS * usual)
        return bool(usual[0] <= LONGEST_USUAL_STEP_M and is_long.any())

    @property
    def holds_one(self) -> bool:
        return len(self._held) == 1


def without_wild_poses(captures: Iterator[Capture], drops: Drops) -> Iterator[Capture]:
    """The first and the last pose have one neighbour, and are wild if they leap from it."""
    start = [capture for _, capture in zip(range(8), captures, strict=False)]
    guard = WildPoseFilter(drops, map(_step, start[1:], start[2:]))
    if (
        len(start) > 1
        and guard.is_leap(start[0], start[1])
        and all(guard.is_leap(start[0], each) for each in start[2:])
    ):
        drops.add(*WILD)
        del start[0]
    for part in (start, captures):
        for capture in part:
            yield from guard.passed(capture)
    if guard.holds_one:
        drops.add(*WILD)
    else:
        yield from guard.released()


def _step(before: Capture, after: Capture) -> np.ndarray:
    """By odometry, which SLAM's corrections do not move."""
    return np.array(poses.separation(before.odom_from_camera, after.odom_from_camera))
