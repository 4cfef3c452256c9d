"""What a change of `map` → `odom` means for the map so far.

A localiser changes it all the time, and the map stays put. A loop closure changes it too, at once or in many small
steps, and then the earlier poses were wrong. tf does not say which it is, so the pictures decide.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from agent3d_ros.tracking.loop_closure.detection import closure_start, jitter_m
from agent3d_ros.tracking.loop_closure.hypotheses import best_hypothesis
from agent3d_ros.tracking.loop_closure.submaps import RECENT_SUBMAPS, Submap, SubmapPath
from agent3d_ros.tracking.registration.depth_maps import DepthMap

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorrectionFollowing:
    """How long to wait for the rest of a closure. Chosen on simulated drives."""

    least_rest_m: float = 0.03  # a further step of a closure
    quiet_s: float = 1.5  # with no such step, after which the map is moved
    longest_wait_s: float = 15.0
    pause_m: float = 3.0  # a closure has ended once the robot has gone this far with no further step


@dataclass
class _Closure:
    """It began after the submap `anchor`. The other fields are as of its last real step."""

    anchor: Submap
    correction: Array
    travelled_m: float
    stepped_s: float
    waiting_since_s: float | None  # None once the map has been moved for it
    is_accepted: bool = False
    refusals: int = 0


class Corrections:
    """Small steps are gathered until they stop, since moving a large map takes time and half a closure fits nothing.

    A closure then stays open for a while. If it goes on, it is worked out afresh from the poses as they came.
    """

    def __init__(self, fixed: list[Submap], waiting: CorrectionFollowing) -> None:
        self.past = SubmapPath(fixed)
        self._waiting = waiting
        self._open: _Closure | None = None
        self._closed_at_m = 0.0

    def follow(
        self, depth: DepthMap, map_from_camera: Array, map_from_odom: Array, time_s: float
    ) -> Deformation | None:
        """Take in a frame before it is fused. The result is how the map must move, if it must."""
        past = self.past
        has_stepped = past.extend(depth, poses.rigid(map_from_camera), map_from_odom, time_s)
        if self._open:
            return self._continue(self._open, time_s)
        anchor = closure_start(past) if has_stepped else None
        if anchor is None:
            return None
        self._open = _Closure(past.submaps[anchor], map_from_odom, past.travelled_m, time_s, time_s)
        is_sudden = anchor == len(past.submaps) - 2
        return self.settle() if is_sudden else None

    def settle(self) -> Deformation | None:
        """Stop waiting for further steps."""
        closure = self._open
        if closure is None or closure.waiting_since_s is None:
            return None
        newest = self.past.submaps[-1]
        closure.waiting_since_s = None
        closure.correction = newest.map_from_odom
        hypothesis = best_hypothesis(self.past, self.past.submaps.index(closure.anchor), self._closed_at_m)
        if hypothesis is None:
            closure.refusals += 1
            return None
        if not closure.is_accepted:
            metres, radians = poses.separation(newest.given, closure.anchor.map_from_odom @ newest.odom_from_camera)
            message = "SLAM has corrected the pose by %.2f m and %.1f°: %s. The map is moved to match."
            log.warning(message, metres, math.degrees(radians), hypothesis.name)
        closure.is_accepted = True
        closure.refusals = 0
        return self._move(hypothesis.path)

    def _continue(self, closure: _Closure, time_s: float) -> Deformation | None:
        past = self.past
        waiting = self._waiting
        anchor = past.submaps.index(closure.anchor)
        if past.shift_m(closure.correction) > max(waiting.least_rest_m, jitter_m(past, anchor)):
            closure.correction = past.submaps[-1].map_from_odom
            closure.travelled_m = past.travelled_m
            closure.stepped_s = time_s
            closure.waiting_since_s = time_s if closure.waiting_since_s is None else closure.waiting_since_s

        is_over = past.travelled_m - closure.travelled_m > waiting.pause_m or closure.refusals > 1
        is_over |= len(past.submaps) - anchor >= RECENT_SUBMAPS - 1
        is_quiet = abs(time_s - closure.stepped_s) > waiting.quiet_s
        is_late = closure.waiting_since_s is not None and abs(time_s - closure.waiting_since_s) > waiting.longest_wait_s
        deformation = self.settle() if is_over or is_quiet or is_late else None
        if is_over:
            self._finish(closure)
        return deformation

    def _move(self, path: Array) -> Deformation:
        past = self.past
        moves = path @ np.linalg.inv(past.placed())
        for submap, pose in zip(past.submaps, path, strict=True):
            submap.placed = pose
        starts_m = [-np.inf, *(submap.odometer_m for submap in past.submaps[past.first :])]
        return Deformation(np.array(starts_m), np.concatenate([[np.eye(4)], moves[past.first :]]))

    def _finish(self, closure: _Closure) -> None:
        self._open = None
        if closure.is_accepted:
            self._closed_at_m = closure.travelled_m
            for submap in self.past.submaps:
                submap.given = submap.placed
                if closure.anchor.travelled_m <= submap.travelled_m <= closure.travelled_m:
                    submap.step = None
