"""Telling a loop closure from a localiser's ordinary steps, by the recent pictures alone."""

from functools import cache

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.loop_closure.submaps import (
    NEIGHBOURS,
    RECENT_SUBMAPS,
    LoopFinder,
    SubmapPath,
    neighbour_pairs,
)

# Chosen on drives through the demo flat, under the simulator's faults.
LEAST_CLOSURE_M = 0.06  # beyond the jitter
JITTER_FACTOR = 3.0  # the jitter is this many times the localiser's usual step
MOST_JITTER_M = 0.3
MOST_DRIFT = 0.15  # metres a metre: a correction that grows more slowly may only follow the odometry
EASING_S = 120.0  # the longest that one closure may take to arrive
LEAST_GAIN = 0.1  # in pairs of pictures that agree fully
LEAST_LOOP_GAIN = 0.3  # as a share of the loop's present agreement
LEAST_LOOP_PAIRS = 2.5
TESTED_STARTS = 6
TESTED_SUBMAPS = 12
JITTER_SUBMAPS = 100
LEAST_STEPS = 4
YOUNG_M = 3.0  # of driving and turning, before which the jitter is not known


def closure_start(past: SubmapPath) -> int | None:
    """The anchor of a closure, which is the last submap before it. None if there is no closure."""
    submaps = past.submaps
    loop_finder = cache(lambda: LoopFinder(past))  # slow in a large map, and most steps do not need it
    gains = {}
    for anchor in _possible_anchors(past):
        beyond_jitter_m = past.shift_m(submaps[anchor].map_from_odom) - jitter_m(past, anchor)
        if beyond_jitter_m >= LEAST_CLOSURE_M:
            could_be_drift = beyond_jitter_m < MOST_DRIFT * (past.travelled_m - submaps[anchor].travelled_m)
            gains[anchor] = _gain(past, anchor, loop_finder(), could_be_drift)
    best = max(gains, key=gains.__getitem__, default=None)
    if best is None or gains[best] < LEAST_GAIN:
        return None
    shift_m = past.shift_m(submaps[best].map_from_odom)
    while best < len(submaps) - 2 and past.shift_m(submaps[best + 1].map_from_odom) > shift_m - 0.005:
        best += 1  # the correction had not begun to change yet
    return best


def jitter_m(past: SubmapPath, anchor: int) -> float:
    """How much of a shift since `anchor` may be the localiser's own noise.

    That shows in the size of the steps before, and in the differences between one step and the next.
    """
    if past.submaps[anchor].travelled_m < YOUNG_M and past.travelled_m < 3 * YOUNG_M:
        return MOST_JITTER_M

    def steps_until(end: int) -> np.ndarray:
        submaps = past.submaps[max(end - JITTER_SUBMAPS, 0) : end]
        return np.reshape([submap.step for submap in submaps if submap.step is not None], (-1, 6))

    changes = np.diff(steps_until(len(past.submaps)), axis=0) / 3**0.5
    samples = [steps_until(anchor + 1), changes if len(changes) >= LEAST_STEPS else changes[:0]]
    sizes = [np.linalg.norm(each, axis=1) for each in samples if len(each)]
    return min(JITTER_FACTOR * float(max(map(np.median, sizes), default=0)), MOST_JITTER_M)


def _possible_anchors(past: SubmapPath) -> list[int]:
    """Submaps just before a step of the correction: the last one, and older ones at growing intervals."""
    submaps = past.submaps
    recent = range(len(submaps) - 2, max(past.first, len(submaps) - RECENT_SUBMAPS) - 1, -1)
    stepped = [i for i in recent if submaps[i + 1].step is not None]
    stepped = [i for i in stepped if abs(submaps[-1].time_s - submaps[i + 1].time_s) <= EASING_S]
    ranks = np.unique(np.geomspace(1, len(stepped), TESTED_STARTS).round().astype(int))
    return [stepped[rank - 1] for rank in ranks]


def _gain(past: SubmapPath, anchor: int, loops: LoopFinder, could_be_drift: bool) -> float:
    """How much better the pictures agree if the submaps around `anchor` move with the correction.

    Smooth odometry makes neighbours agree better under any localiser. So a correction that may only have followed
    the drift counts for nothing, unless it also brings this pass onto an earlier one.
    """
    submaps = past.submaps
    first = max(past.first, anchor - max(NEIGHBOURS))
    sources = np.unique(np.linspace(first, len(submaps) - 1, TESTED_SUBMAPS).astype(int)).tolist()
    correction = submaps[-1].map_from_odom
    jump = correction @ poses.invert(submaps[anchor].map_from_odom)
    neighbours = neighbour_pairs(sources, first)
    moved = {
        i: jump @ submaps[i].given if i <= anchor else correction @ submaps[i].odom_from_camera
        for i in {*sources, *(earlier for _, earlier in neighbours)}
    }
    near = loops.pairs(sources, moved) | loops.pairs(sources, {i: submaps[i].placed for i in sources})
    across = [(later, earlier) for later, earlier in near if earlier <= anchor]
    placed = {i: submaps[i].placed for pair in (*neighbours, *across) for i in pair}

    loop_now = past.agreement(across, placed, placed)
    loop_gain = past.agreement(across, moved, placed) - loop_now
    if could_be_drift and loop_gain < max(LEAST_LOOP_GAIN * loop_now, LEAST_LOOP_PAIRS):
        return 0.0
    return max(loop_gain, 0) + past.agreement(neighbours, moved, moved) - past.agreement(neighbours, placed, placed)
