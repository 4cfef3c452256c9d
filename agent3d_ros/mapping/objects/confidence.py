"""The chance that something is a thing at all, and the chance that its name is right.

Each is a logistic curve over a few measures. scripts/fit_confidence.py prints the weights, and names the places that
they are fitted on.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from agent3d_ros.core.geometry.camera import Array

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
        return expit(self.odds(evidence))

    def odds(self, evidence: Any) -> Any:
        return self.bias + sum(weight * getattr(evidence, name) for name, weight in self.weights.items())


# Of Objectness and NameEvidence. Most proposals are parts or repeats, so they have curves of their own.
PROPOSAL_IS_THING = LogisticModel(
    bias=-2.74, purity=2.4, agreement=2.6, detected=0.9, planarity=-2.93, on_floor=-0.77, framed=1.18
)
PROPOSAL_IS_NAMED = LogisticModel(
    bias=-3.12, prior=0.62, support=3.98, bulk=0.74, misfit=-3.09, pile=-0.92, framed=4.19, on_floor=1.68
)
INSTANCE_IS_THING = LogisticModel(
    bias=-1.37, purity=2.84, detected=0.68, contrast=0.04, planarity=-2.17, area=0.46, views=0.46, framed=2.52
)
INSTANCE_IS_NAMED = LogisticModel(bias=-0.2, prior=0.56, margin=0.61, detected=0.26, area=0.28, framed=3.27)
# Of SmallObjectness and SmallNameEvidence.
SMALL_IS_THING = LogisticModel(bias=0.98, detected=3.46, missed=-1.52, pixels=0.35)
SMALL_IS_NAMED = LogisticModel(bias=0.9, belief=0.56, detected=0.23, missed=-2.18, pile=-1.85)


def log_odds(chance: Array | float) -> Any:
    return logit(np.clip(chance, 0.01, 0.99))
