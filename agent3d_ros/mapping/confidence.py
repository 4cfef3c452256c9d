"""The chance that a candidate is a real object, and that its name is right.

Each is a logistic curve over a few measures of the evidence. scripts/fit_confidence.py prints the weights, and names
the places that they are fitted on.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

LEAST_NAMED = 0.35  # the chance that a name must have
LEAST_UNNAMED = 0.55  # the chance that a thing with no sure name must have of being a thing at all


class LargeEvidence(NamedTuple):
    """For a group of patches."""

    belief: float  # log odds of its label in the views' vote
    margin: float  # log odds of its label against the likeliest other one
    purity: float  # the share of its regions that lies on it and on nothing else
    detected: float  # the share of it that a detector's boxes hold
    bulk: float  # log of its area over the square of its label's usual side
    misfit: float  # metres by which its size is wrong for its label
    blur: float  # of the pictures of the place
    stands: float  # 1 for furniture that stands on the floor
    sprawl: float  # for a flat thing, a row or a heap: its lesser side in metres


class DetectedEvidence(NamedTuple):
    """For a small thing that has the label which a detector gave it."""

    score: float  # log odds of the best detection
    belief: float
    views: float  # log of how many found it
    missed: float  # log of all good looks at its place, over those that found it
    pixels: float  # log of its size in its best view, against 30 pixels


class StandingEvidence(NamedTuple):
    """For a small thing that is named by its look alone."""

    clear: float  # the best score of any detection, by a detector or by depth
    belief: float
    views: float
    missed: float
    pixels: float
    furniture: float  # the chance that it is part of something large


Evidence = LargeEvidence | DetectedEvidence | StandingEvidence


class Verdict(NamedTuple):
    confidence: float
    is_named: bool


# A weight for each measure, and last the constant.
NAMED = {
    LargeEvidence: (0.69, 0.24, 4.42, 0.0, 0.33, -8.67, -1.52, 0.83, -4.18, -2.84),
    DetectedEvidence: (0.14, 0.5, 0.7, -2.39, 0.0, -0.15),
    StandingEvidence: (2.47, 0.53, 0.99, -0.18, 1.75, -5.57, -2.83),
}
THING = NAMED


def verdict_on(evidence: Evidence) -> Verdict | None:
    """None for what is too doubtful to be in the map."""
    named, thing = (float(expit(np.dot(weights[type(evidence)], (*evidence, 1)))) for weights in (NAMED, THING))
    if named >= LEAST_NAMED:
        return Verdict(named, True)
    return Verdict(thing, False) if thing >= LEAST_UNNAMED else None
