"""From overlapping proposals to instances that share no patch. It is greedy, as non-maximum suppression is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import membership
from agent3d_ros.mapping.instances.groups import Groups
from agent3d_ros.mapping.instances.proposals import bodies_of
from agent3d_ros.perception.detectors.detector import labels_meant
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.objects import MIN_VOXELS

LEAST_RANK = 0.06
UNNAMED_RANK = 0.25  # of its chance to be a thing, for a proposal that no label fits
LEAST_FOR_WHOLE = 0.9  # of its two parts' mean chance to be a thing. With less, they are not joined.
SLIGHT_SHARE = 0.25  # a part that adds less to an instance joins it untested
OUTLINE_IOU = 0.5  # of a proposal with a detection of it
PATCH_AGREES = 0.8  # a patch is added to an instance if that label has this share of its likeliest one's chance
SPAN_SLACK = 1.3  # times a label's usual side, since the diagonal counts too
MARGIN_M = 0.08
MOST_CONFLICT = 0.35  # the share of a proposal that other instances may have taken
NESTED_SHARE = 0.4  # a thing on or in another has at most this share of its area,
NESTED_SPAN = 0.6  # and its label has at most this share of the other's usual side
LEAST_NESTED_RANK = 0.2


@dataclass(frozen=True, eq=False)
class Proposals:
    """Each has a likeliest `label`, a chance to be a `thing`, and a chance to be a whole thing that is so `named`.

    `thing_of` gives the chance to be a thing for two parts and their sum.
    """

    groups: Groups
    label: Array
    thing: Array
    named: Array
    thing_of: Callable[[Groups], Array]


@dataclass(eq=False)
class _Growing:
    seed: int  # the proposal that it began as
    low: Array  # along the axes of `Patches.along`
    high: Array
    detections: set[int]  # masks


def assemble(proposals: Proposals, beliefs: Array, labels: LabelSet) -> list[tuple[int, Array]]:
    """Each instance's first proposal, and its patches. `beliefs` is patches × labels."""
    assembly = _Assembly(proposals, beliefs, labels)
    rank = np.maximum(proposals.named, UNNAMED_RANK * proposals.thing)
    for number in np.argsort(-rank, kind="stable")[: np.sum(rank >= LEAST_RANK)].tolist():
        assembly.offer(number, may_nest=rank[number] > LEAST_NESTED_RANK)
    return assembly.instances()


class _Assembly:
    def __init__(self, proposals: Proposals, beliefs: Array, labels: LabelSet) -> None:
        self._proposals = proposals
        self._beliefs = beliefs
        self._labels = labels
        self._patches = proposals.groups.patches
        self._masks = proposals.groups.masks
        self._mask_iou = proposals.groups.mask_iou.tocsr()
        self._sizes = proposals.groups.matrix @ self._patches.sizes
        self._spans_m = np.array([label.span or 1.0 for label in labels.labels])[proposals.label]
        self._owner = np.full(len(self._patches.sizes), -1)  # an index of `_growing`
        self._growing: list[_Growing] = []

    def offer(self, number: int, may_nest: bool) -> None:
        """It becomes a part of a neighbour with its label, or an instance of its own, or nothing."""
        group = self._proposals.groups.members[number]
        shared = np.bincount(self._owner[group] + 1, self._patches.sizes[group], len(self._growing) + 1)[1:]
        detections = self._detections_of(number)
        near = np.unique(self._owner[np.append(group, self._patches.nearby[group].indices)])
        for index in sorted(near[near >= 0].tolist(), key=lambda index: -shared[index]):
            other = self._growing[index]
            if self._may_be_one(number, detections, other, shared[index]) and self._grow(index, number):
                other.detections |= detections if shared[index] else set()
                return

        is_taken = self._owner[group] < 0
        conflict = 0.0
        for index in np.flatnonzero(shared).tolist():
            seed = self._growing[index].seed
            if may_nest and self._is_nested(number, seed):
                is_taken |= self._owner[group] == index
            elif not self._is_nested(seed, number):
                conflict += shared[index]
        own = group[is_taken]
        if conflict <= MOST_CONFLICT * self._sizes[number] and self._patches.sizes[own].sum() >= MIN_VOXELS:
            self._owner[own] = len(self._growing)
            along = self._patches.along[own]
            self._growing.append(_Growing(number, along.min(axis=0), along.max(axis=0), detections))

    def instances(self) -> list[tuple[int, Array]]:
        sizes = self._patches.sizes
        owned = np.flatnonzero(self._owner >= 0)
        if not len(owned):
            return []
        groups = membership(self._owner[owned], owned, (len(self._growing), len(sizes)))
        bodies = zip(self._growing, bodies_of(groups, self._patches.nearby, sizes), strict=True)
        return [(each.seed, own) for each, own in bodies if sizes[own].sum() >= MIN_VOXELS]

    def _detections_of(self, number: int) -> set[int]:
        """The masks in which a detector outlined it, as a class that its label may belong to."""
        start, end = self._mask_iou.indptr[number : number + 2]
        outlines = self._mask_iou.indices[start:end][self._mask_iou.data[start:end] > OUTLINE_IOU]
        kinds = self._masks.detected["kind"]
        label = self._proposals.label[number]
        return {mask for mask in outlines.tolist() if kinds[mask] and label in labels_meant(kinds[mask], self._labels)}

    def _may_be_one(self, number: int, detections: set[int], other: _Growing, shared: float) -> bool:
        """Two detections in one view are two things."""
        proposals = self._proposals
        if proposals.label[number] != proposals.label[other.seed]:
            return False
        view = self._masks.view
        is_seen_as_two = any(view[a] == view[b] and a != b for a in detections for b in other.detections)
        return not (is_seen_as_two and shared < 0.5 * self._sizes[number])

    def _grow(self, index: int, number: int) -> bool:
        """Add the proposal's free patches to an instance. False if it would get too large, or be two things."""
        whole = self._growing[index]
        group = self._proposals.groups.members[number]
        label = self._proposals.label[number]
        along = self._patches.along[group]
        beliefs = self._beliefs[group]
        is_added = (self._owner[group] < 0) & (beliefs[:, label] >= PATCH_AGREES * beliefs.max(axis=1))
        if not is_added.any():
            return True
        low = np.minimum(whole.low, along[is_added].min(axis=0))
        high = np.maximum(whole.high, along[is_added].max(axis=0))
        *widths_m, height_m = high - low
        known = self._labels.labels[label]
        if max(widths_m) <= SPAN_SLACK * (known.span or np.inf) and height_m <= (known.tall or np.inf):
            if self._are_two(np.flatnonzero(self._owner == index), group[is_added]):
                return False
            whole.low, whole.high = low, high
        else:
            is_within = ((along > whole.low - MARGIN_M) & (along < whole.high + MARGIN_M)).all(axis=1)
            if np.average(is_within, weights=self._patches.sizes[group]) <= 0.5:
                return False
            is_added &= is_within
        self._owner[group[is_added]] = index
        return True

    def _are_two(self, own: Array, added: Array) -> bool:
        """Whether each looks more like a thing than both do together, as a printer and its cabinet do."""
        sizes = self._patches.sizes
        if not len(own) or sizes[added].sum() < SLIGHT_SHARE * sizes[own].sum():
            return False
        groups = Groups([own, added, np.append(own, added)], self._patches, self._masks)
        first, second, both = self._proposals.thing_of(groups)
        return bool(both < LEAST_FOR_WHOLE * np.sqrt(first * second))

    def _is_nested(self, part: int, whole: int) -> bool:
        """As books in a bookshelf, or a pillow on a sofa."""
        is_smaller = self._sizes[part] < NESTED_SHARE * self._sizes[whole]
        return bool(is_smaller and self._spans_m[part] < NESTED_SPAN * self._spans_m[whole])
