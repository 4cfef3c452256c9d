"""The label of a whole thing, from the regions that show it best, and from its size and height."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import membership
from agent3d_ros.mapping.instances.groups import Groups
from agent3d_ros.mapping.instances.objectness import Objectness
from agent3d_ros.mapping.objects.confidence import log_odds
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.mapping.semantics.patches import PATCH_M
from agent3d_ros.perception.detectors.detector import labels_meant
from agent3d_ros.perception.labels import Label, LabelSet

SIZE_SLACK_M = 0.08  # each of these by which a size is wrong for a label costs one in log odds
MOST_SIZE_COST = 3.0
FURNITURE_M = 1.25  # a label with a longer usual side is never a small thing
HEIGHT_FADE_M = 0.08  # each of these outside a label's usual heights costs one in log odds
OVERSIZE_COST = 4.0  # in log odds, for each factor of e by which a thing is larger than its label's size
# A label with no `least_span` has at least such a share of its `span`. Pictures and mirrors come in any size.
LEAST_SIDE, LEAST_UPRIGHT_SIDE = 1 / 2.5, 1 / 8


class NameEvidence(NamedTuple):
    """For one label of each group."""

    prior: Array  # log odds from the stage before
    support: Array  # root of its patches' mean belief in the label
    margin: Array  # log odds of the label against the likeliest other one
    bulk: Array  # log of its area over the least that is usual. That counts less for what stands out.
    misfit: Array  # metres by which its size is wrong for the label
    pile: Array  # 1 for what comes in rows and heaps, so that it may be only a part of one
    detected: Array  # how surely a detector outlined it as this
    framed: Array  # as in Objectness, for a label of flat, upright things
    area: Array
    on_floor: Array  # as in Objectness. A rug is a poor thing by its shape, and makes up for that by its name.


@dataclass(frozen=True, eq=False)
class GroupNames:
    """`chances`, `beliefs` and `misfit_m` are groups × labels."""

    groups: Groups
    labels: LabelSet
    chances: Array
    beliefs: Array
    misfit_m: Array

    @classmethod
    def of(cls, groups: Groups, probabilities: Array, patch_beliefs: Array, labels: LabelSet) -> "GroupNames":
        """The regions that lie on a group alone have an equal say with its patches, which know their neighbours."""
        beliefs = groups.mean @ patch_beliefs
        misfit_m = size_misfit_m(groups, labels)
        odds = np.log((groups.region_weights @ probabilities + 1e-6) * (beliefs + 1e-6)) / 2
        chances = softmax(odds - np.minimum(misfit_m / SIZE_SLACK_M, MOST_SIZE_COST), axis=1)
        return cls(groups, labels, chances, beliefs, misfit_m)

    @property
    def likeliest(self) -> Array:
        """Never a part of the building."""
        return np.argmax(self.chances * is_structure(self.labels, None), axis=1)

    def evidence(self, label: Array, prior: Array, objectness: Objectness) -> NameEvidence:
        own = np.arange(len(label)), label
        others = self.chances.copy()
        others[own] = 0
        least_m = np.array([_least_side_m(each) for each in self.labels.labels])[label]
        return NameEvidence(
            prior=log_odds(prior),
            support=np.sqrt(self.beliefs[own]),
            margin=np.log(np.clip(self.chances[own] / np.maximum(others.max(axis=1), 1e-9), 1e-3, np.e**3)),
            bulk=np.log(np.minimum(self.groups.area_m2 / least_m**2, 2)) * (1 - objectness.contrast.clip(max=0.8)),
            misfit=np.minimum(self.misfit_m[own], 0.3),
            pile=np.array([each.pile for each in self.labels.labels], float)[label],
            detected=np.sqrt((self.groups.detections @ self._meant()).toarray()[own]),
            framed=objectness.framed * np.array([each.upright for each in self.labels.labels])[label],
            area=objectness.area,
            on_floor=objectness.on_floor,
        )

    def _meant(self) -> sparse.csr_matrix:
        """Masks × labels: those that a detection's class may stand for."""
        kinds = self.groups.masks.detected["kind"]
        meant = {kind: labels_meant(kind, self.labels) for kind in set(kinds.tolist()) - {""}}
        pairs = [(mask, label) for mask, kind in enumerate(kinds.tolist()) for label in meant.get(kind, ())]
        masks, labels = np.reshape(pairs, (-1, 2)).astype(int).T
        return membership(masks, labels, (len(kinds), len(self.labels.labels)))


class SizePrior:
    """What a small thing's size and place say of each label."""

    def __init__(self, labels: LabelSet, floor_z: float) -> None:
        self.labels = labels
        self._floor_z = floor_z
        self._limits_m = np.array([(label.span or np.inf, label.tall or np.inf) for label in labels.labels])
        self._heights_m = np.array([label.height or (-np.inf, np.inf) for label in labels.labels])
        self.may_be_small = np.array(
            [not label.structure and (label.span or 0) <= FURNITURE_M for label in labels.labels]
        )

    def chances(self, votes: Array, points: Array) -> Array:
        """Of each label, for a thing with these votes and points. All 0 if no view gave it a name."""
        chances = softmax(np.log(votes + 1e-30) + self.odds(points))
        return chances if votes.any() else np.zeros_like(chances)

    def odds(self, points: Array) -> Array:
        low, high = np.percentile(points, [3, 97], axis=0)
        size_m = ((high - low)[:2].max(), (high - low)[2])
        height_m = (low[2] + high[2]) / 2 - self._floor_z
        excess = np.log(np.maximum((size_m / self._limits_m).max(axis=1), 1))
        outside_m = np.maximum(self._heights_m[:, 0] - height_m, height_m - self._heights_m[:, 1])
        return -OVERSIZE_COST * excess - np.clip(outside_m / HEIGHT_FADE_M, 0, 4)


def size_misfit_m(groups: Groups, labels: LabelSet) -> Array:
    """Groups × labels: by how much each is too high, low, wide or narrow for the label."""
    lowest_top_m, highest_top_m = np.transpose([known.top or (0, np.inf) for known in labels.labels])
    lowest_m, highest_m = np.transpose([known.height or (0, np.inf) for known in labels.labels])
    tall_m = np.array([known.tall or np.inf for known in labels.labels])
    span_m = np.array([known.span or np.inf for known in labels.labels])
    least_span_m = np.array([known.least_span for known in labels.labels])

    heights_m = (np.sort(groups.patches.heights[group]) for group in groups.members)
    bottom_m, middle_m, top_m = np.array([own[[len(own) // 20, len(own) // 2, -1]] for own in heights_m]).T[..., None]
    width_m = groups.extents_m[:, :-1].max(axis=1, keepdims=True) + PATCH_M / 2
    misfit_m = _outside(top_m, lowest_top_m, highest_top_m)
    misfit_m += _outside(middle_m, lowest_m, highest_m) + (lowest_m / 2 - bottom_m - 0.1).clip(0)
    misfit_m += (top_m - bottom_m - tall_m - 0.1).clip(0)
    return misfit_m + _outside(width_m, least_span_m, 1.3 * span_m) / 3


def _outside(value: Array, low: Array, high: Array) -> Array:
    return np.maximum(low - value, value - high).clip(0)


def _least_side_m(label: Label) -> float:
    return label.least_span or (label.span or 1.0) * (LEAST_UPRIGHT_SIDE if label.upright else LEAST_SIDE)
