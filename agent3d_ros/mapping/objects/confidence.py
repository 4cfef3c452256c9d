"""The chance that something is a thing at all, and the chance that its name is right.

Each is a logistic curve over a few measures. scripts/fit_confidence.py prints the weights, and names the places that
they are fitted on.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from agent3d_ros.core.geometry.camera import Array

LEAST_NAMED = 0.5  # a name must be likelier right than wrong
# The chance to be a thing, for what has no such name. Every desk has small clutter that nobody wants listed.
LEAST_UNNAMED_LARGE = 0.5
LEAST_UNNAMED_SMALL = 0.6


class ObjectScore(NamedTuple):
    confidence: float
    is_named: bool


class LogisticModel:
    """It has a weight for each measure that counts, by the measure's name."""

    def __init__(self, bias: float, **weights: float) -> None:
        self.bias = bias
        self.weights = weights

    def chance(self, evidence: Any) -> Any:
        """The measures are the evidence's fields: numbers, or arrays with an entry for each of many things."""
        return expit(self.bias + sum(weight * getattr(evidence, name) for name, weight in self.weights.items()))


# Of Objectness and NameEvidence. Most proposals are parts or repeats, so they have curves of their own.
PROPOSAL_IS_THING = LogisticModel(
    bias=-2.9, purity=2.46, agreement=2.55, detected=0.93, planarity=-2.71, on_floor=-0.76
)
PROPOSAL_IS_NAMED = LogisticModel(bias=-2.95, prior=0.52, support=3.73, bulk=0.77, misfit=-2.07, pile=-0.97)
INSTANCE_IS_THING = LogisticModel(
    bias=-1.84, purity=2.4, detected=0.64, contrast=0.92, planarity=-1.14, area=0.47, views=0.48
)
INSTANCE_IS_NAMED = LogisticModel(bias=-0.12, prior=0.55, margin=0.61, detected=0.25, area=0.31)
# Of SmallObjectness and SmallNameEvidence.
SMALL_IS_THING = LogisticModel(bias=1.03, detected=3.48, missed=-1.71, pixels=0.32)
SMALL_IS_NAMED = LogisticModel(bias=1.06, belief=0.61, missed=-2.34, pile=-1.94)


def log_odds(chance: Array | float) -> Any:
    return logit(np.clip(chance, 0.01, 0.99))
