"""Rejecting outliers among poses: those that jump away from the path and come straight back."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.recording import Capture, Drops

LEAST_JUMP = np.array([0.5, math.radians(45)])  # metres and radians, from one frame to the next
JUMP_STEPS = 6.0  # and this many times the usual step
LONGEST_JUMP = 5  # frames. A path that stays away for longer has been corrected.
LONGEST_USUAL_STEP_M = 3.0  # photos that usually stand further apart follow no path
OUTLIER = ("a wild pose", "It leaps away from the path, and the path goes on where it was. Check what gives the poses.")
LOST = ("tracking was lost", "The pose source gave a null pose, or its origin, in place of the camera's.")


class PoseOutlierFilter:
    """After a jump, captures are held back until it is clear whether the path comes back."""

    def __init__(self, drops: Drops, usual_steps: Iterable[np.ndarray] = ()) -> None:
        self._drops = drops
        self._steps = deque(usual_steps, maxlen=15)
        self._last: Capture | None = None
        self._held: list[Capture] = []

    def passed(self, capture: Capture) -> list[Capture]:
        """The captures that can be used now that this one has come."""
        if self._last is None or not self.is_jump(self._last, capture):
            for _ in self._held:
                self._drops.add(*OUTLIER)
            self._held = [capture]
            return self.released()
        pose = capture.map_from_camera if capture.map_from_base is None else capture.map_from_base
        if np.array_equal(pose, np.eye(4)):
            self._drops.add(*LOST)
            return []
        self._held.append(capture)
        return self.released() if len(self._held) > LONGEST_JUMP else []

    def released(self) -> list[Capture]:
        """Accept the captures that are held back."""
        held = self._held
        self._held = []
        for capture in held:
            if self._last:
                self._steps.append(_step(self._last, capture))
            self._last = capture
        return held

    def is_jump(self, before: Capture, after: Capture) -> bool:
        if len(self._steps) < 3:
            return False
        usual = np.median(self._steps, axis=0)
        is_long = _step(before, after) > np.maximum(LEAST_JUMP, JUMP_STEPS * usual)
        return bool(usual[0] <= LONGEST_USUAL_STEP_M and is_long.any())

    @property
    def holds_one(self) -> bool:
        return len(self._held) == 1


def without_pose_outliers(captures: Iterator[Capture], drops: Drops) -> Iterator[Capture]:
    """The first and the last pose have one neighbour, and are outliers if they jump from it."""
    start = list(islice(captures, 8))
    outliers = PoseOutlierFilter(drops, map(_step, start[1:], start[2:]))
    if len(start) > 1 and all(outliers.is_jump(start[0], later) for later in start[1:]):
        drops.add(*OUTLIER)
        del start[0]
    for capture in chain(start, captures):
        yield from outliers.passed(capture)
    if outliers.holds_one:
        drops.add(*OUTLIER)
    else:
        yield from outliers.released()


def _step(before: Capture, after: Capture) -> np.ndarray:
    """Metres and radians, by odometry, which SLAM's corrections do not move."""
    return np.array(poses.separation(before.odom_from_camera, after.odom_from_camera))
