"""Telling a loop closure from a localiser's ordinary steps, by the recent pictures alone."""

from functools import cache

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.loop_closure.submaps import NEIGHBOURS, RECENT_PIECES, LoopFinder, SubmapPath, neighbour_pairs
from agent3d_ros.tracking.tuning import CorrectionFollowing

TESTED_STARTS = 6
TESTED_PIECES = 12
REMEMBERED_PIECES = 100
LEAST_STEPS = 4


def closure_start(past: SubmapPath, tuning: CorrectionFollowing) -> int | None:
    """The last piece before a closure, if there is one."""
    pieces = past.pieces

    @cache
    def loops() -> LoopFinder:
        return LoopFinder(pieces, past.placed(), tuning.loop_m)

    gains = {}
    for anchor in _possible_anchors(past, tuning):
        beyond_jitter_m = past.shift_m(pieces[anchor].map_from_odom) - jitter_m(past, anchor, tuning)
        if beyond_jitter_m >= tuning.least_closure_m:
            could_be_drift = beyond_jitter_m < tuning.most_drift * (past.travelled_m - pieces[anchor].travelled_m)
            gains[anchor] = _gain(past, anchor, loops(), could_be_drift, tuning)
    best = max(gains, key=gains.__getitem__, default=None)
    if best is None or gains[best] < tuning.least_gain:
        return None
    shift_m = past.shift_m(pieces[best].map_from_odom)
    while best < len(pieces) - 2 and past.shift_m(pieces[best + 1].map_from_odom) > shift_m - 0.005:
        best += 1
    return best


def jitter_m(past: SubmapPath, anchor: int, tuning: CorrectionFollowing) -> float:
    """How much of a shift since `anchor` may be the localiser's own noise.

    That shows in the size of the steps before, and in steps that go now this way and now that.
    """

    def steps_until(end: int) -> np.ndarray:
        pieces = past.pieces[max(end - REMEMBERED_PIECES, 0) : end]
        return np.reshape([piece.step for piece in pieces if piece.step is not None], (-1, 6))

    changes = np.diff(steps_until(len(past.pieces)), axis=0) / 3**0.5
    witnesses = [steps_until(anchor + 1), changes if len(changes) >= LEAST_STEPS else changes[:0]]
    sizes = [np.linalg.norm(each, axis=1) for each in witnesses if len(each)]
    return min(tuning.jitter_factor * float(max(map(np.median, sizes), default=0)), tuning.most_jitter_m)


def _possible_anchors(past: SubmapPath, tuning: CorrectionFollowing) -> list[int]:
    """Pieces that a step of the correction came after: the last, and ever fewer of those before."""
    pieces = past.pieces
    recent = range(len(pieces) - 2, max(past.first, len(pieces) - RECENT_PIECES) - 1, -1)
    stepped = [i for i in recent if pieces[i + 1].step is not None]
    stepped = [i for i in stepped if abs(pieces[-1].time_s - pieces[i + 1].time_s) <= tuning.easing_s]
    ranks = np.unique(np.geomspace(1, len(stepped), TESTED_STARTS).round().astype(int))
    return [stepped[rank - 1] for rank in ranks]


def _gain(past: SubmapPath, anchor: int, loops: LoopFinder, could_be_drift: bool, tuning: CorrectionFollowing) -> float:
    """How much better the pictures agree if the pieces around `anchor` move with the correction.

    Smooth odometry makes neighbours agree better under any localiser. So a correction that may only have followed
    the drift counts for nothing, unless it also brings this pass onto an earlier one.
    """
    pieces, first = past.pieces, max(past.first, anchor - max(NEIGHBOURS))
    sources = np.unique(np.linspace(first, len(pieces) - 1, TESTED_PIECES).astype(int)).tolist()
    correction = pieces[-1].map_from_odom
    jump = correction @ poses.invert(pieces[anchor].map_from_odom)
    neighbours = neighbour_pairs(sources, first)
    moved = {
        i: jump @ pieces[i].given if i <= anchor else correction @ pieces[i].odom_from_camera
        for i in {*sources, *(earlier for _, earlier in neighbours)}
    }
    near = loops.pairs(sources, moved) | loops.pairs(sources, {i: pieces[i].placed for i in sources})
    across = [(later, earlier) for later, earlier in near if earlier <= anchor]
    placed = {i: pieces[i].placed for pair in (*neighbours, *across) for i in pair}

    loop_now = past.agreement(across, placed, placed)
    loop_gain = past.agreement(across, moved, placed) - loop_now
    if could_be_drift and loop_gain < max(tuning.least_loop_gain * loop_now, tuning.least_loop_pairs):
        return 0.0
    return max(loop_gain, 0) + past.agreement(neighbours, moved, moved) - past.agreement(neighbours, placed, placed)
