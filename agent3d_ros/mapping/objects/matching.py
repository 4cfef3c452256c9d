"""Which known object each newly fused one is, going by the space that they share. Labels only help."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.mapping.changes.traces import Shape

MOST_POINTS = 400
MOST, SOME = 0.5, 0.3  # shares of an object's points
SAME_SPOT_M = 0.15  # between the centres of two small things of one label


@dataclass(frozen=True)
class Overlap:
    """`of_new` is the share of the new one's points that lie on the known one, and `of_known` the reverse."""

    known: int
    of_new: float
    of_known: float


def share_on(shape: Shape, other: Shape) -> float:
    return float(other.is_near(shape.points[:: 1 + len(shape.points) // MOST_POINTS]).mean())


def share_on_any(shape: Shape, others: Iterable[Shape]) -> float:
    is_on = np.zeros(len(shape.points), bool)
    for other in others:
        if other.reaches(shape.bounds):
            is_on |= other.is_near(shape.points)
    return float(is_on.mean())


def match(new: Sequence[tuple[Shape, int]], known: Mapping[int, tuple[Shape, int | None]]) -> dict[int, Overlap]:
    """By the index of the new one. Each entry is a shape and its label, and no known object is given twice."""
    numbers, offers = list(known), []
    bounds = np.reshape([shape.bounds for shape, _ in known.values()], (-1, 2, 3))
    for index, (shape, label) in enumerate(new):
        is_near = (bounds[:, 0] < shape.bounds[1] + SAME_SPOT_M) & (bounds[:, 1] > shape.bounds[0] - SAME_SPOT_M)
        for number in (numbers[i] for i in np.flatnonzero(is_near.all(axis=1))):
            other, is_same_label = known[number][0], known[number][1] == label
            overlap = Overlap(number, share_on(shape, other), share_on(other, shape))
            less, more = sorted((overlap.of_new, overlap.of_known))
            is_beside = shape.is_small and math.dist(shape.box.center, other.box.center) < SAME_SPOT_M
            if (more >= MOST and less >= SOME) or (is_same_label and (more >= MOST or less >= SOME or is_beside)):
                offers.append((less + more / 2 + is_same_label / 4, index, overlap))
    matches: dict[int, Overlap] = {}
    given = set()
    for _, index, overlap in sorted(offers, key=lambda offer: -offer[0]):
        if index not in matches and overlap.known not in given:
            matches[index] = overlap
            given.add(overlap.known)
    return matches
