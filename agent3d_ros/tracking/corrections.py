"""What a change of `map` → `odom` means for the past.

A localiser changes it all the time, and the map stays put. A loop closure changes it too, at once or in many small
steps, and then the past was wrong. tf does not say which it is, so the pictures decide.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.settings.tuning import CorrectionFollowing
from agent3d_ros.tracking.deformation import Deformation, blended, relaxed
from agent3d_ros.tracking.depth_maps import DepthMap
from agent3d_ros.tracking.pieces import LoopFinder, Pair, Piece, agreement, neighbour_pairs

log = logging.getLogger(__name__)
MAX_PIECES = 2000
RECENT_PIECES = 400  # these are never merged, and only they can be part of a closure that is still arriving
CORRECTION_WEIGHT = 10.0  # on the odometer, so that what is seen across a jump counts as an earlier pass
TESTED_PIECES = 24
SHORT_DRIFTS_M = (10.0, 3.0, 1.0)  # a localiser that lost its way for a while


@dataclass(frozen=True)
class _Closure:
    """It began after the piece `anchor`. `correction` is the one that the map has been moved for."""

    anchor: Piece
    correction: Array
    travelled_m: float


class Corrections:
    def __init__(self, fixed: list[Piece], tuning: CorrectionFollowing) -> None:
        self.pieces, self._first, self._tuning = list(fixed), len(fixed), tuning
        self.odometer_m = self._travelled_m = 0.0
        self.closures = 0
        self._piece_start = 0.0, np.eye(4)  # the distance travelled, and the correction
        self._open: _Closure | None = None
        self._closed_at_m = 0.0

    def follow(
        self, depth: DepthMap, map_from_camera: Array, map_from_odom: Array, time_s: float
    ) -> Deformation | None:
        """Take in a frame before it is fused. The result is how the past must move, if it must."""
        step_m = self._extend(depth, map_from_camera, map_from_odom, time_s)
        if self._open and self._travelled_m - self._open.travelled_m > self._tuning.pause_m:
            self._finish_closure()
        if not step_m or (anchor := self._closure_start()) is None:
            return None
        return self._close(anchor)

    def pieces_from(self, odometer_m: float, count: int) -> list[Piece]:
        """The piece that holds a reading of the odometer, and the next ones."""
        first = int(np.searchsorted([piece.odometer_m for piece in self.pieces], odometer_m, side="right")) - 1
        return self.pieces[max(first, 0) :][:count]

    def _extend(self, depth: DepthMap, pose: Array, map_from_odom: Array, time_s: float) -> float:
        """Add the frame to the last piece, or start a new one. The result is the correction's step, if it made one."""
        odom_from_camera, step_m = poses.invert(map_from_odom) @ pose, 0.0
        is_first = len(self.pieces) == self._first
        if not is_first:
            # Odometry drifts with turning as well as with distance.
            moved_m = sum(poses.separation(self.pieces[-1].odom_from_camera, odom_from_camera))
            step_m = self._gap_m(self._piece_start[1] @ odom_from_camera, pose)
            step_m = step_m if step_m >= self._tuning.piece_correction_m else 0.0
            self._travelled_m += moved_m
            self.odometer_m += moved_m + CORRECTION_WEIGHT * step_m

        piece = Piece(self.odometer_m, self._travelled_m, time_s, pose, pose, odom_from_camera, depth, step_m)
        if is_first or step_m or self._travelled_m - self._piece_start[0] >= self._tuning.piece_m:
            self._piece_start = self._travelled_m, map_from_odom if is_first or step_m else self._piece_start[1]
            self.pieces.append(piece)
            self._thin()
        else:
            piece.odometer_m, piece.step_m = self.pieces[-1].odometer_m, self.pieces[-1].step_m
            self.pieces[-1] = piece
        return step_m

    def _thin(self) -> None:
        """Old pieces join their predecessors, the shortest first, so that memory has a bound."""
        if len(self.pieces) - self._first > MAX_PIECES:
            old = self.pieces[self._first : -RECENT_PIECES]
            lengths_m = np.diff([piece.travelled_m for piece in old[::2]])
            joining = {id(old[2 * i + 1]) for i in np.argsort(lengths_m)[: MAX_PIECES // 10]}
            self.pieces = [piece for piece in self.pieces if id(piece) not in joining]

    def _gap_m(self, a: Array, b: Array) -> float:
        metres, radians = poses.separation(a, b)
        return metres + self._tuning.lever_m * radians

    def _shift_m(self, correction: Array) -> float:
        """How far the camera is from where another correction would put it."""
        now = self.pieces[-1]
        return self._gap_m(correction @ now.odom_from_camera, now.given)

    def _jitter_m(self, before: int) -> float:
        """The least closure that stands out from the localiser's own steps."""
        steps = [piece.step_m for piece in self.pieces[max(before - 100, 0) : before + 1] if piece.step_m]
        usual_m = float(np.median(steps)) if len(steps) >= 4 else 0.0
        return min(self._tuning.jitter_factor * usual_m, self._tuning.most_jitter_m)

    def _closure_start(self) -> int | None:
        """The last piece before a closure, if the recent pictures say that there is one. Only they are compared."""
        pieces, tuning = self.pieces, self._tuning
        if self._open and self._open.anchor in pieces[-RECENT_PIECES:]:
            anchor = pieces.index(self._open.anchor)
            goes_on = self._shift_m(self._open.correction) > self._jitter_m(anchor)
            return anchor if goes_on else None
        self._finish_closure()

        anchors = [
            anchor
            for anchor in self._possible_anchors()
            if self._shift_m(pieces[anchor].map_from_odom) >= max(tuning.least_closure_m, self._jitter_m(anchor))
        ]
        loops = LoopFinder(pieces, tuning.loop_m) if anchors else None
        gains = {anchor: self._gain(anchor, loops) for anchor in anchors if loops}
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or gains[best] < tuning.least_gain:
            return None
        shift_m = self._shift_m(pieces[best].map_from_odom)
        while self._shift_m(pieces[best + 1].map_from_odom) > shift_m - 0.005:
            best += 1
        return best

    def _possible_anchors(self) -> list[int]:
        """Pieces that a step of the correction came after: all of the last few, and ever fewer of those before."""
        pieces = self.pieces
        recent = range(len(pieces) - 2, max(self._first, len(pieces) - RECENT_PIECES) - 1, -1)
        since_s = pieces[-1].time_s - self._tuning.easing_s
        stepped = [i for i in recent if pieces[i + 1].step_m and pieces[i + 1].time_s >= since_s]
        ranks = np.unique(np.geomspace(1, len(stepped), 8).round().astype(int))
        return [stepped[rank - 1] for rank in ranks]

    def _gain(self, anchor: int, loops: LoopFinder) -> float:
        """How much better the pictures agree if the pieces around `anchor` move with the correction."""
        pieces, tuning, now = self.pieces, self._tuning, self.pieces[-1]
        first = max(self._first, anchor - 8)
        sources = np.unique(np.linspace(first, len(pieces) - 1, TESTED_PIECES).astype(int)).tolist()
        neighbours = neighbour_pairs(sources, first)
        correction = now.map_from_odom
        jump = correction @ poses.invert(pieces[anchor].map_from_odom)
        moved = {
            i: jump @ pieces[i].given if i <= anchor else correction @ pieces[i].odom_from_camera
            for i in {*sources, *(earlier for _, earlier in neighbours)}
        }
        across = {pair for i in sources for pose in (pieces[i].placed, moved[i]) for pair in loops.pairs(i, pose)}
        placed = {i: pieces[i].placed for pair in (*neighbours, *across) for i in pair}

        loop_now = agreement(pieces, across, placed, placed)
        loop_gain = agreement(pieces, across, moved, placed) - loop_now
        meets_an_earlier_pass = loop_gain > max(tuning.least_loop_gain * loop_now, 3 * tuning.least_gain)
        could_be_drift_m = tuning.most_drift * (now.travelled_m - pieces[anchor].travelled_m)
        too_fast_for_drift = self._shift_m(pieces[anchor].map_from_odom) > could_be_drift_m
        if not (meets_an_earlier_pass or too_fast_for_drift):
            return 0.0
        seam_gain = agreement(pieces, neighbours, moved, moved) - agreement(pieces, neighbours, placed, placed)
        return seam_gain + max(loop_gain, 0)

    def _close(self, anchor: int) -> Deformation | None:
        """Move the past as the reading says that fits all pictures best."""
        pieces, now = self.pieces, self.pieces[-1]
        placed = np.array([piece.placed for piece in pieces])
        settled = np.array([piece.given for piece in pieces])
        settled[anchor + 1 :] = now.map_from_odom @ np.array([piece.odom_from_camera for piece in pieces[anchor + 1 :]])
        jump = now.map_from_odom @ poses.invert(pieces[anchor].map_from_odom)

        loops, own = LoopFinder(pieces, self._tuning.loop_m), range(self._first, len(pieces))
        closing = [pair for i in own[anchor + 1 - self._first :] for pair in loops.pairs(i, settled[i])]
        pairs = {
            *closing,
            *neighbour_pairs(own, self._first),
            *(pair for i in own for pair in loops.pairs(i, placed[i])),
        }
        best, best_fit, reading = placed, agreement(pieces, pairs, placed, placed), ""
        for name, path in self._readings(settled, anchor, jump, closing):
            # A later reading is less likely, and must fit clearly better.
            margin = self._tuning.least_gain if reading else 0.0
            if (fit := agreement(pieces, pairs, path, path)) > best_fit + margin:
                best, best_fit, reading = path, fit, name
        if not reading:
            return None

        if self._open is None:
            self.closures += 1
            metres, radians = poses.separation(now.given, jump @ now.given)
            log.warning(
                "SLAM has corrected the pose by %.2f m and %.1f°: %s. The map is moved to match.",
                *(metres, math.degrees(radians), reading),
            )
        self._open = _Closure(pieces[anchor], now.map_from_odom, now.travelled_m)
        for piece, pose in zip(pieces, best, strict=True):
            piece.placed = pose
        moves = best @ np.linalg.inv(placed)
        starts_m = [-np.inf, *(piece.odometer_m for piece in pieces[self._first :])]
        return Deformation(np.array(starts_m), np.concatenate([[np.eye(4)], moves[self._first :]]))

    def _readings(self, settled: Array, anchor: int, jump: Array, closing: list[Pair]) -> Iterator[tuple[str, Array]]:
        """The paths that the correction may stand for, the most likely first."""
        own = slice(self._first, anchor + 1)
        travelled_m = np.array([piece.travelled_m for piece in self.pieces[own]])
        met_m = [max(self.pieces[earlier].travelled_m, 0) for _, earlier in closing] or [0.0]
        starts_m = [max(min(met_m), self._closed_at_m), max(met_m), self._closed_at_m, 0.0]
        starts_m += [travelled_m[-1] - length_m for length_m in SHORT_DRIFTS_M]

        def with_past(past: Array) -> Array:
            return np.concatenate([settled[: self._first], past, settled[anchor + 1 :]])

        for start_m in dict.fromkeys(starts_m):
            if 0 <= start_m < travelled_m[-1]:
                shares = ((travelled_m - start_m) / (travelled_m[-1] - start_m)).clip(0)
                name = f"odometry had drifted for {travelled_m[-1] - start_m:.0f} m"
                yield name, with_past(relaxed(settled[own], shares, jump, self._tuning.yaw_variance))
                yield name, with_past(blended(settled[own], shares, jump))
        yield "the whole map has moved", with_past(jump @ settled[own])

    def _finish_closure(self) -> None:
        if self._open is None:
            return
        for piece in self.pieces:
            piece.given = piece.placed
            if self._open.anchor.travelled_m <= piece.travelled_m <= self._open.travelled_m:
                piece.step_m = 0.0
        self._closed_at_m, self._open = self._open.travelled_m, None
