"""The chance that a candidate is a real object, and that its name is right.

Each is a logistic curve over a few measures of the evidence. scripts/fit_confidence.py prints the weights, and names
the places that they are fitted on.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

LEAST_NAMED = 0.5  # a name must be likelier right than wrong
# What has no sure name needs this chance of being a thing at all. In sharp pictures, a large thing with no name is
# often a piece of its neighbour. In blurred ones, whole furniture has no name either.
LEAST_UNNAMED_SMALL, LEAST_UNNAMED_LARGE, LEAST_UNNAMED_BLURRED = 0.6, 0.7, 0.5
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
    thickness: float  # likewise for a flat thing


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


# A weight for each measure, and last the constant.
NAMED = {
    LargeEvidence: (0.7, 0.17, 4.16, 0.5, 0.0, -1.03, 0.45, -16.88, -7.35, -2.61),
    DetectedEvidence: (0.26, 0.38, 0.0, -2.46, 0.0, -2.68, -0.38),
    StandingEvidence: (0.93, 0.63, 0.36, -0.59, 0.7, -1.13, -2.13, -1.34),
}
THING = {
    LargeEvidence: (0.0, 0.44, 5.47, 0.78, 0.0, 0.26, 0.37, -14.94, -0.94, -2.96),
    DetectedEvidence: (0.29, 0.0, 0.0, -2.13, 0.0, -3.1, 0.96),
    StandingEvidence: (0.0, 0.0, 0.92, -0.32, 0.02, 0.0, -4.15, 0.15),
}


def verdict_on(evidence: Evidence) -> ObjectScore | None:
    """None for what is too doubtful to be in the map."""
    named, thing = (float(expit(np.dot(weights[type(evidence)], (*evidence, 1)))) for weights in (NAMED, THING))
    if named >= LEAST_NAMED:
        return ObjectScore(named, True)
    return ObjectScore(thing, False) if thing >= _least_unnamed(evidence) else None


def _least_unnamed(evidence: Evidence) -> float:
    if not isinstance(evidence, LargeEvidence):
        return LEAST_UNNAMED_SMALL
    return LEAST_UNNAMED_BLURRED if evidence.blur > BLURRED else LEAST_UNNAMED_LARGE
