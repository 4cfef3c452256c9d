"""Which submaps a loop closure should move, and how far. Each hypothesis is tested on all the pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.loop_closure.deformation import blended, relaxed
from agent3d_ros.tracking.loop_closure.detection import LEAST_GAIN
from agent3d_ros.tracking.loop_closure.pose_graph import refined
from agent3d_ros.tracking.loop_closure.submaps import LoopFinder, SubmapPath, neighbour_pairs

SHORT_DRIFTS_M = (10.0, 3.0, 1.0)  # a localiser that had lost its way for a while
REFINED_HYPOTHESES = 2


@dataclass(frozen=True, eq=False)
class ClosureHypothesis:
    """`path` has a pose for every submap. `bent` numbers those over which the drift was spread."""

    name: str
    path: Array
    bent: range


def best_hypothesis(past: SubmapPath, anchor: int, closed_at_m: float) -> ClosureHypothesis | None:
    """For the correction since `anchor`. None if the past fits best as it is. `closed_at_m` is the last closure."""
    submaps = past.submaps
    placed = past.placed()
    correction = submaps[-1].map_from_odom
    jump = correction @ poses.invert(submaps[anchor].map_from_odom)
    settled = np.array([submap.given for submap in submaps])
    settled[anchor + 1 :] = correction @ np.array([submap.odom_from_camera for submap in submaps[anchor + 1 :]])

    finder = LoopFinder(past)
    closing = finder.pairs(range(anchor + 1, len(submaps)), settled)
    met_m = [max(submaps[earlier].travelled_m, 0) for _, earlier in closing if earlier < anchor] or [0.0]
    starts_m = [max(min(met_m), closed_at_m), max(met_m), closed_at_m, 0.0]
    movable = range(past.first, len(submaps))
    loops = sorted(closing | finder.pairs(movable, placed))
    pairs = loops + neighbour_pairs(movable, past.first)

    hypotheses = list(_hypotheses(past, anchor, settled, jump, starts_m))
    fits = [past.agreement(pairs, each.path, each.path) for each in hypotheses]
    bendable = [i for i, each in enumerate(hypotheses) if each.bent]
    # Refining is slow, so only the likeliest and those that fit best get it.
    for i in {*bendable[:1], *sorted(bendable, key=lambda i: -fits[i])[:REFINED_HYPOTHESES]}:
        path = refined(submaps, hypotheses[i].path, hypotheses[i].bent, loops)
        if (fit := past.agreement(pairs, path, path)) > fits[i]:
            hypotheses[i] = replace(hypotheses[i], path=path)
            fits[i] = fit

    best = None
    best_fit = past.agreement(pairs, placed, placed)
    for hypothesis, fit in zip(hypotheses, fits, strict=True):
        if fit > best_fit + LEAST_GAIN:  # a later hypothesis is less likely, and must fit clearly better
            best = hypothesis
            best_fit = fit
    return best


def _hypotheses(
    past: SubmapPath, anchor: int, settled: Array, jump: Array, starts_m: list[float]
) -> Iterator[ClosureHypothesis]:
    """The most likely first. `starts_m` are the places on the path from which odometry may have drifted."""
    before = slice(past.first, anchor + 1)
    travelled_m = np.array([submap.travelled_m for submap in past.submaps[before]])

    def with_past(moved: Array) -> Array:
        return np.concatenate([settled[: past.first], moved, settled[anchor + 1 :]])

    for start_m in dict.fromkeys([*starts_m, *(travelled_m[-1] - length_m for length_m in SHORT_DRIFTS_M)]):
        start_m = max(start_m, travelled_m[0]) if start_m >= 0 else np.inf
        if start_m < travelled_m[-1]:
            shares = ((travelled_m - start_m) / (travelled_m[-1] - start_m)).clip(0)
            bent = range(past.first + int(np.argmax(shares > 0)), len(settled) - 1)
            for bend in (relaxed, blended):
                yield ClosureHypothesis("odometry had drifted", with_past(bend(settled[before], shares, jump)), bent)
    yield ClosureHypothesis("the whole map has moved", with_past(jump @ settled[before]), range(0))
