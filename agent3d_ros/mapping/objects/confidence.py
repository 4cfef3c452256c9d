"""The chance that something is a thing at all, and the chance that its name is right.

Each is a logistic curve over a few measures. scripts/fit_confidence.py prints the weights, and names the places that
they are fitted on.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from agent3d_ros.core.geometry.camera import Array

LEAST_NAMED = 0.5  # a name must be likelier right than wrong
LEAST_UNNAMED = 0.5  # the chance to be a thing, for what has no such name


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
    bias=-3.5, purity=5, agreement=0, detected=1.2, contrast=1.2, planarity=-2.6, on_floor=-1.2
)
PROPOSAL_IS_NAMED = LogisticModel(bias=-4, prior=0.4, support=6, bulk=1, misfit=-4, pile=-0.5)
INSTANCE_IS_THING = LogisticModel(bias=-3.5, purity=5, detected=1.2, contrast=1.2, planarity=-2.6, area=0.2, views=0.2)
INSTANCE_IS_NAMED = LogisticModel(bias=0, prior=0.7, margin=0.4, detected=1, area=0.2, views=0.2)
# Of SmallObjectness and SmallNameEvidence.
SMALL_IS_THING = LogisticModel(bias=0.15, detected=1, clear=1, views=0.9, missed=-1)
SMALL_IS_NAMED = LogisticModel(bias=-1, prior=0.5, belief=0.5, detected=0.5, pixels=0.5, pile=-2)


def log_odds(chance: Array | float) -> Any:
    return logit(np.clip(chance, 0.01, 0.99))


def score_of(named: float, thing: float) -> ObjectScore | None:
    """From the two chances. None for what is too doubtful to be in the map."""
    if named >= LEAST_NAMED:
        return ObjectScore(named, True)
    return ObjectScore(thing, False) if thing >= LEAST_UNNAMED else None
