"""What a change of `map` → `odom` means for the past.

A localiser changes it all the time, and the map stays put. A loop closure changes it too, at once or in many small
steps, and then the past was wrong. tf does not say which it is, so the pictures decide.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from agent3d_ros.tracking.loop_closure.detection import closure_start, jitter_m
from agent3d_ros.tracking.loop_closure.hypotheses import ClosureHypothesis, best_reading
from agent3d_ros.tracking.loop_closure.submaps import RECENT_PIECES, Submap, SubmapPath
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from agent3d_ros.tracking.tuning import CorrectionFollowing

log = logging.getLogger(__name__)


@dataclass
class _Closure:
    """It began after the piece `anchor`. The other fields are as of its last real step."""

    anchor: Submap
    correction: Array
    travelled_m: float
    stepped_s: float
    waiting_since_s: float | None  # None once the map has been moved for it
    is_told: bool = False
    refusals: int = 0


class Corrections:
    """Small steps are gathered until they stop, since moving a large map takes time and half a closure fits nothing.

    A closure then stays open for a while. If it goes on, it is worked out afresh from the poses as they came.
    """

    def __init__(self, fixed: list[Submap], tuning: CorrectionFollowing) -> None:
        self.past, self._tuning = SubmapPath(fixed, tuning), tuning
        self._open: _Closure | None = None
        self._closed_at_m = 0.0

    def follow(
        self, depth: DepthMap, map_from_camera: Array, map_from_odom: Array, time_s: float
    ) -> Deformation | None:
        """Take in a frame before it is fused. The result is how the past must move, if it must."""
        past = self.past
        has_stepped = past.extend(depth, poses.rigid(map_from_camera), map_from_odom, time_s)
        if self._open:
            return self._go_on(self._open, time_s)
        if not has_stepped or (anchor := closure_start(past, self._tuning)) is None:
            return None
        self._open = _Closure(past.pieces[anchor], map_from_odom, past.travelled_m, time_s, time_s)
        is_sudden = anchor == len(past.pieces) - 2
        return self.settle() if is_sudden else None

    def settle(self) -> Deformation | None:
        """Stop waiting for further steps."""
        closure, past = self._open, self.past
        if closure is None or closure.waiting_since_s is None:
            return None
        closure.waiting_since_s, closure.correction = None, past.pieces[-1].map_from_odom
        reading = best_reading(past, past.pieces.index(closure.anchor), self._closed_at_m, self._tuning)
        closure.refusals = 0 if reading else closure.refusals + 1
        if reading and not closure.is_told:
            closure.is_told = True
            _tell(past.pieces[-1], closure.anchor, reading)
        return self._move(reading) if reading else None

    def _go_on(self, closure: _Closure, time_s: float) -> Deformation | None:
        past, tuning = self.past, self._tuning
        anchor = past.pieces.index(closure.anchor)
        if past.shift_m(closure.correction) > max(tuning.least_rest_m, jitter_m(past, anchor, tuning)):
            closure.correction = past.pieces[-1].map_from_odom
            closure.travelled_m, closure.stepped_s = past.travelled_m, time_s
            closure.waiting_since_s = time_s if closure.waiting_since_s is None else closure.waiting_since_s

        is_over = past.travelled_m - closure.travelled_m > tuning.pause_m or closure.refusals > 1
        is_over |= len(past.pieces) - anchor >= RECENT_PIECES - 1
        is_quiet = abs(time_s - closure.stepped_s) > tuning.quiet_s
        is_late = closure.waiting_since_s is not None and abs(time_s - closure.waiting_since_s) > tuning.longest_wait_s
        deformation = self.settle() if is_over or is_quiet or is_late else None
        if is_over:
            self._finish(closure)
        return deformation

    def _move(self, reading: ClosureHypothesis) -> Deformation:
        past = self.past
        moves = reading.path @ np.linalg.inv(past.placed())
        for piece, pose in zip(past.pieces, reading.path, strict=True):
            piece.placed = pose
        starts_m = [-np.inf, *(piece.odometer_m for piece in past.pieces[past.first :])]
        return Deformation(np.array(starts_m), np.concatenate([[np.eye(4)], moves[past.first :]]))

    def _finish(self, closure: _Closure) -> None:
        self._open = None
        if closure.is_told:
            self._closed_at_m = closure.travelled_m
            for piece in self.past.pieces:
                piece.given = piece.placed
                if closure.anchor.travelled_m <= piece.travelled_m <= closure.travelled_m:
                    piece.step = None


def _tell(now: Submap, anchor: Submap, reading: ClosureHypothesis) -> None:
    metres, radians = poses.separation(now.given, anchor.map_from_odom @ now.odom_from_camera)
    message = "SLAM has corrected the pose by %.2f m and %.1f°: %s. The map is moved to match."
    log.warning(message, metres, math.degrees(radians), reading.name)
