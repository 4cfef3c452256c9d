"""Prints how alike the descriptors of one true thing are, and those of two, with the curve for scene/identity.py.

    python scripts/fit_identity.py DATA OUTPUT

It uses the two real recordings of confidence_places.py. OUTPUT keeps their maps.
"""

import sys
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from confidence_places import Place, places
from scipy.optimize import minimize

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import unit_vector
from agent3d_ros.scene.identity import look_odds

PURE = 0.8  # of a region's pixels lie in its thing's box
MARGIN_M = 0.04


def looks_in(place: Place, is_small: bool) -> list[list[Array]]:
    """For each true thing, its descriptor in each view, weighted by its pixels."""
    boxes = sorted(place.boxes, key=lambda box: np.prod(np.ptp(box.bounds, axis=0)))
    looks: list[list[Array]] = [[] for _ in boxes]
    for observation in place.built.observations:
        points, is_measured = observation.view.points()
        points = poses.apply(place.aligned_from_map, points)
        regions = observation.regions[is_measured] + 1
        sizes = np.bincount(regions, minlength=observation.region_count + 1)[1:]
        is_free = (observation.detected["is_small"] == is_small) & (sizes > 0)
        for box, own in zip(boxes, looks, strict=True):
            is_inside = ((points > box.bounds[0] - MARGIN_M) & (points < box.bounds[1] + MARGIN_M)).all(axis=1)
            is_own = is_free & (np.bincount(regions[is_inside], minlength=len(sizes) + 1)[1:] >= PURE * sizes)
            is_free &= ~is_own
            if is_own.any() and (np.ptp(box.bounds, axis=0).max() < 0.6) == is_small:
                own.append((sizes * is_own) @ observation.descriptors)
    return [own for own in looks if own]


def report(title: str, rooms: list[list[list[Array]]]) -> None:
    """Pairs of one thing and pairs of two count equally, so that the curve gives a likelihood ratio."""
    same = [pair for room in rooms for own in room for pair in combinations(own, 2)]
    other = [(a, b) for room in rooms for one, two in combinations(room, 2) for a in one[:4] for b in two[:4]]
    cosines = [np.array([unit_vector(a) @ unit_vector(b) for a, b in pairs]) for pairs in (same, other)]

    def loss(curve: Array) -> float:
        odds = [curve[1] * (each - curve[0]) for each in cosines]
        return float(np.logaddexp(0, -odds[0]).mean() + np.logaddexp(0, odds[1]).mean())

    even, slope = minimize(loss, [0.6, 10]).x
    print(f"{title}: even at {even:.2f}, {slope:.1f} for each unit of cosine")
    for name, pairs, values in zip(("one thing", "two things"), (same, other), cosines, strict=True):
        alike = np.mean([look_odds(a, b) > 0 for a, b in pairs])
        spread = np.percentile(values, [1, 5, 25, 50, 75, 95, 99]).round(2)
        print(f"  {name}: {len(pairs)} pairs, {alike:.0%} taken for alike, percentiles 1 to 99 {spread}")


def main(data: Path, output: Path) -> None:
    recordings = list(islice(places(data, output), 2))
    for size, is_small in (("small", True), ("large", False)):
        rooms = [looks_in(place, is_small) for place in recordings]
        report(f"{size}, single views", rooms)
        halves = [[np.array_split(own, 2) for own in room if len(own) > 1] for room in rooms]
        report(f"{size}, half of the views each", [[[a.sum(0), b.sum(0)] for a, b in room] for room in halves])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
