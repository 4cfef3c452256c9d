"""Which part of the past a loop closure is for. Each possible reading is tried on all the pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.loop_closure.deformation import blended, relaxed
from agent3d_ros.tracking.loop_closure.pose_graph import refined
from agent3d_ros.tracking.loop_closure.submaps import LoopFinder, SubmapPath, neighbour_pairs
from agent3d_ros.tracking.tuning import CorrectionFollowing

SHORT_DRIFTS_M = (10.0, 3.0, 1.0)  # a localiser that had lost its way for a while
REFINED_READINGS = 2


@dataclass(frozen=True, eq=False)
class ClosureHypothesis:
    """`path` has a pose for every piece. Those in `bent` are not known exactly."""

    name: str
    path: Array
    bent: range


def best_reading(
    past: SubmapPath, anchor: int, closed_at_m: float, tuning: CorrectionFollowing
) -> ClosureHypothesis | None:
    """Of the correction since `anchor`; None if the past fits best as it is. `closed_at_m` is the last closure."""
    pieces, placed = past.pieces, past.placed()
    own, correction = range(past.first, len(pieces)), pieces[-1].map_from_odom
    settled = np.array([piece.given for piece in pieces])
    settled[anchor + 1 :] = correction @ np.array([piece.odom_from_camera for piece in pieces[anchor + 1 :]])
    jump = correction @ poses.invert(pieces[anchor].map_from_odom)

    finder = LoopFinder(pieces, placed, tuning.loop_m)
    closing = finder.pairs(range(anchor + 1, len(pieces)), settled)
    met_m = [max(pieces[earlier].travelled_m, 0) for _, earlier in closing if earlier < anchor] or [0.0]
    starts_m = [max(min(met_m), closed_at_m), max(met_m), closed_at_m, 0.0]
    loops = sorted(closing | finder.pairs(own, placed))
    pairs = loops + neighbour_pairs(own, past.first)

    def fit(reading: ClosureHypothesis) -> float:
        return past.agreement(pairs, reading.path, reading.path)

    fits = {reading: fit(reading) for reading in _readings(past, anchor, settled, jump, starts_m, tuning)}
    bendable = [reading for reading in fits if reading.bent]
    for reading in dict.fromkeys([*bendable[:1], *sorted(bendable, key=lambda each: -fits[each])[:REFINED_READINGS]]):
        better = ClosureHypothesis(
            reading.name, refined(pieces, reading.path, reading.bent, loops, tuning), reading.bent
        )
        if (better_fit := fit(better)) > fits[reading]:
            fits = {better if each is reading else each: value for each, value in fits.items()} | {better: better_fit}

    best, best_fit = None, past.agreement(pairs, placed, placed)
    for reading, value in fits.items():
        if value > best_fit + tuning.least_gain:  # a later reading is less likely, and must fit clearly better
            best, best_fit = reading, value
    return best


def _readings(
    past: SubmapPath, anchor: int, settled: Array, jump: Array, starts_m: list[float], tuning: CorrectionFollowing
) -> Iterator[ClosureHypothesis]:
    """The most likely first. `starts_m` are the places on the path from which odometry may have drifted."""
    before = slice(past.first, anchor + 1)
    travelled_m = np.array([piece.travelled_m for piece in past.pieces[before]])

    def with_past(moved: Array) -> Array:
        return np.concatenate([settled[: past.first], moved, settled[anchor + 1 :]])

    for start_m in dict.fromkeys([*starts_m, *(travelled_m[-1] - length_m for length_m in SHORT_DRIFTS_M)]):
        start_m = max(start_m, travelled_m[0]) if start_m >= 0 else np.inf
        if start_m < travelled_m[-1]:
            shares = ((travelled_m - start_m) / (travelled_m[-1] - start_m)).clip(0)
            bent = range(past.first + int(np.argmax(shares > 0)), len(settled) - 1)
            name = "odometry had drifted"
            yield ClosureHypothesis(name, with_past(relaxed(settled[before], shares, jump, tuning.yaw_variance)), bent)
            yield ClosureHypothesis(name, with_past(blended(settled[before], shares, jump)), bent)
    yield ClosureHypothesis("the whole map has moved", with_past(jump @ settled[before]), range(0))
