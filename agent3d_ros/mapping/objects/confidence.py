"""The chance that a candidate is a real object, and that its name is right.

Each is a logistic curve over a few measures of the evidence. scripts/fit_confidence.py prints the weights, and names
the places that they are fitted on.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

LEAST_NAMED = 0.5  # a name must be likelier right than wrong
# What has no sure name needs this chance of being a thing at all. In sharp pictures, a large thing with no name is
# often a part of its neighbour. In blurred ones, whole furniture has no name either.
LEAST_UNNAMED_SMALL = 0.6
LEAST_UNNAMED_LARGE = 0.7
LEAST_UNNAMED_BLURRED = 0.5
BLURRED = 0.5


class LargeEvidence(NamedTuple):
    """For a group of patches."""

    belief: float  # log odds of its label in the views' vote, given its size
    margin: float  # log odds of its label against the likeliest other one
    purity: float  # the share of its regions that lies on it and on nothing else
    bulk: float  # log of its area over the square of its label's usual side
    misfit: float  # metres by which its size is wrong for its label
    blur: float  # of the pictures of the place
    stands: float  # 1 for furniture that stands on the floor
    sprawl: float  # metres by which a row or a heap is deeper than usual
    thickness: float  # metres of depth beyond the usual, for a flat, upright thing


class DetectedEvidence(NamedTuple):
    """For a small thing that has the label which a detector gave it."""

    score: float  # log odds of the best detection
    belief: float
    views: float  # log of how many found it
    missed: float  # log of all good looks at its place, over those that found it
    pixels: float  # log of its size in its best view, against 30 pixels
    pile: float  # 1 for what comes in rows and heaps, so that it may be only a part of one


class StandingEvidence(NamedTuple):
    """For a small thing that is named by its look alone."""

    clear: float  # the best score of any detection, by a detector or by depth
    belief: float
    views: float
    missed: float
    pixels: float
    pile: float
    furniture: float  # the chance that it is part of something large


Evidence = LargeEvidence | DetectedEvidence | StandingEvidence


class ObjectScore(NamedTuple):
    confidence: float
    is_named: bool


class LogisticModel:
    """It has a weight for each measure that counts, by the measure's name."""

    def __init__(self, bias: float, **weights: float) -> None:
        self.bias = bias
        self.weights = weights

    def chance(self, evidence: Evidence) -> float:
        weights = [self.weights.get(name, 0.0) for name in evidence._fields]
        return float(expit(np.dot([*weights, self.bias], [*evidence, 1])))


# The chance that the name is right.
NAMED = {
    LargeEvidence: LogisticModel(
        bias=-2.61,
        belief=0.7,
        margin=0.17,
        purity=4.16,
        bulk=0.5,
        blur=-1.03,
        stands=0.45,
        sprawl=-16.88,
        thickness=-7.35,
    ),
    DetectedEvidence: LogisticModel(bias=-0.38, score=0.26, belief=0.38, missed=-2.46, pile=-2.68),
    StandingEvidence: LogisticModel(
        bias=-1.34, clear=0.93, belief=0.63, views=0.36, missed=-0.59, pixels=0.7, pile=-1.13, furniture=-2.13
    ),
}
# The chance that it is an object at all.
THING = {
    LargeEvidence: LogisticModel(
        bias=-2.96, margin=0.44, purity=5.47, bulk=0.78, blur=0.26, stands=0.37, sprawl=-14.94, thickness=-0.94
    ),
    DetectedEvidence: LogisticModel(bias=0.96, score=0.29, missed=-2.13, pile=-3.1),
    StandingEvidence: LogisticModel(bias=0.15, views=0.92, missed=-0.32, pixels=0.02, furniture=-4.15),
}


def score_of(evidence: Evidence) -> ObjectScore | None:
    """None for what is too doubtful to be in the map."""
    named = NAMED[type(evidence)].chance(evidence)
    thing = THING[type(evidence)].chance(evidence)
    if named >= LEAST_NAMED:
        return ObjectScore(named, True)
    return ObjectScore(thing, False) if thing >= _least_unnamed(evidence) else None


def _least_unnamed(evidence: Evidence) -> float:
    if not isinstance(evidence, LargeEvidence):
        return LEAST_UNNAMED_SMALL
    return LEAST_UNNAMED_BLURRED if evidence.blur > BLURRED else LEAST_UNNAMED_LARGE
