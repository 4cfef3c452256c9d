"""Which known object each newly fused one is, going by the space that they share and by their looks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.changes.traces import Shape
from agent3d_ros.scene.identity import Cues, same_odds

MOST_POINTS = 400
MOST = 0.5  # of an object's points
SOME = 0.3
EVEN_SHARE = 0.36  # of their space. For two that share this much, the cues alone decide.
EVEN_GAP_M = 0.11  # the same for the centres of two small things, whose few voxels may not meet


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


def match(new: Sequence[tuple[Shape, Cues]], known: Mapping[int, tuple[Shape, Cues]]) -> dict[int, Overlap]:
    """By the index of the new one. No known object is given twice.

    Two that fill one place match however unlike they are. The caller decides whether one has replaced the other.
    """
    numbers = list(known)
    offers = []
    bounds = np.reshape([shape.bounds for shape, _ in known.values()], (-1, 2, 3))
    for index, (shape, cues) in enumerate(new):
        for number in (numbers[i] for i in overlapping(bounds, shape.bounds, EVEN_GAP_M)):
            other, other_cues = known[number]
            overlap = Overlap(number, share_on(shape, other), share_on(other, shape))
            apart = _apart(shape, other, overlap)
            odds = same_odds(cues, other_cues, apart)
            if odds > 0 or apart < 1:
                offers.append((odds, index, overlap))
    matches: dict[int, Overlap] = {}
    given = set()
    for _, index, overlap in sorted(offers, key=lambda offer: -offer[0]):
        if index not in matches and overlap.known not in given:
            matches[index] = overlap
            given.add(overlap.known)
    return matches


def _apart(shape: Shape, other: Shape, overlap: Overlap) -> float:
    """As `same_odds` takes it. The shares are multiplied, so a small thing on a large one is far from being it."""
    shared = math.sqrt(overlap.of_new * overlap.of_known)
    by_space = (1 - shared) / (1 - EVEN_SHARE)
    if shape.is_small and other.is_small:
        return min(by_space, math.dist(shape.box.center, other.box.center) / EVEN_GAP_M)
    return by_space
