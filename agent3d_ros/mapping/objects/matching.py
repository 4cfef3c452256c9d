"""Which known object each newly fused one is, going by the space that they share. Labels only help."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.changes.traces import Shape

MOST_POINTS = 400
MOST = 0.5  # of an object's points
SOME = 0.3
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
    numbers = list(known)
    offers = []
    bounds = np.reshape([shape.bounds for shape, _ in known.values()], (-1, 2, 3))
    for index, (shape, label) in enumerate(new):
        for number in (numbers[i] for i in overlapping(bounds, shape.bounds, SAME_SPOT_M)):
            other, other_label = known[number]
            is_same_label = other_label == label
            overlap = Overlap(number, share_on(shape, other), share_on(other, shape))
            less, more = sorted((overlap.of_new, overlap.of_known))
            is_beside = shape.is_small and math.dist(shape.box.center, other.box.center) < SAME_SPOT_M
            if (more >= MOST and less >= SOME) or (is_same_label and (more >= MOST or less >= SOME or is_beside)):
                offers.append((less + more / 2 + (0.25 if is_same_label else 0), index, overlap))
    matches: dict[int, Overlap] = {}
    given = set()
    for _, index, overlap in sorted(offers, key=lambda offer: -offer[0]):
        if index not in matches and overlap.known not in given:
            matches[index] = overlap
            given.add(overlap.known)
    return matches
