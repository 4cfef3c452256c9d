"""Laying the things that a detector or depth has found over a view's regions."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.detectors.detector import SUPPORTING_KINDS, DetectedBox
from agent3d_ros.perception.observation import nothing_detected
from agent3d_ros.perception.segmenters.supports import SMALL_M, Supports

LEAST_DETECTED_PIXELS = 12  # of the depth picture
LEAST_STANDING_PIXELS = 50  # what no detector vouches for must be large enough to name by its look
LEAST_PART_PIXELS = 40
CLEAR_SCORE, TOUCHING_SCORE = 0.6, 0.3  # for a thing that depth finds: standing clear, or against others


@dataclass(frozen=True, eq=False)
class Cut:
    """`detected` has a row for each region."""

    regions: Array
    detected: Array

    @classmethod
    def of(cls, regions: Array) -> "Cut":
        return cls(regions, nothing_detected(regions.max() + 1))


@dataclass(frozen=True, eq=False)
class _Proposal:
    mask: Array
    kind: str
    score: float
    is_small: bool


def with_things(
    view: View, regions: Array, boxes: Sequence[DetectedBox], masks: Array, supports: Supports, most_standing: int
) -> Cut:
    """A small thing becomes one region. A large one keeps its parts as regions, cut off at its outline."""
    proposals = [_detected(view, box, mask) for box, mask in zip(boxes, masks, strict=True)]
    proposals = _distinct([proposal for proposal in proposals if proposal.mask.sum() >= LEAST_DETECTED_PIXELS])
    # The back of a chair rises above the table that it is pushed under.
    solid = np.any([regions < -1, *(each.mask for each in proposals if each.kind not in SUPPORTING_KINDS)], axis=0)
    standing = _distinct([each for each in _standing(regions, supports) if solid[each.mask].mean() < 0.4])
    standing = sorted(standing, key=lambda each: -each.score * each.mask.sum())
    proposals = sorted(proposals + standing[:most_standing], key=lambda each: (each.is_small, -each.mask.sum()))

    owner, parts = np.full(regions.shape, -1), regions.copy()
    for number, proposal in enumerate(proposals):
        owner[proposal.mask] = number
        if proposal.is_small:
            parts[proposal.mask] = -1
    stride = regions.max() + 2
    pairs, region, sizes = np.unique((owner + 1) * stride + parts + 1, return_inverse=True, return_counts=True)
    owners, is_part = pairs // stride - 1, pairs % stride > 0
    is_small = np.array([*(proposal.is_small for proposal in proposals), False])[owners]
    is_kept = np.where(
        is_small, sizes >= LEAST_DETECTED_PIXELS, (sizes >= LEAST_PART_PIXELS) & (is_part | (owners >= 0))
    )

    detected = nothing_detected(int(is_kept.sum()))
    for row, number in enumerate(owners[is_kept].tolist()):
        if number >= 0:
            detected[row] = number, proposals[number].kind, proposals[number].score, proposals[number].is_small
    numbers = np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int16)
    return Cut(numbers[region].reshape(regions.shape), detected)


def _detected(view: View, box: DetectedBox, mask: Array) -> _Proposal:
    """SAM's mask is coarse for a thing of a few pixels, so the box and depth have the last word on those."""
    height, width = mask.shape
    left, top, right, bottom = np.array(box.corners) * (width, height, width, height)
    row, column = np.ogrid[:height, :width]
    in_box = (column >= left - 1) & (column < right) & (row >= top - 1) & (row < bottom) & (view.depth_mm > 0)
    if (mask := mask & in_box).sum() < 0.2 * in_box.sum() and in_box.sum() < 0.01 * in_box.size:
        mask = in_box
    if not mask.any():
        return _Proposal(mask, box.kind, box.score, False)
    inner = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)
    depth_m = np.median(view.depth_mm[inner >= 0.5 * inner.max()]) / 1000
    across_m = max(right - left, bottom - top) * view.step * depth_m / view.intrinsics.fx
    if across_m > SMALL_M or not box.may_be_small:
        return _Proposal(mask, box.kind, box.score, False)
    is_near = np.abs(view.depth_mm / 1000 - depth_m) < 0.6 * across_m + 0.01 * depth_m
    return _Proposal(mask & is_near, box.kind, box.score, True)


def _standing(regions: Array, supports: Supports) -> list[_Proposal]:
    """SAM's outline of a thing is preferred to depth's, which lacks its foot."""
    sizes = np.bincount(regions.ravel() + 1)[1:]
    fitting = np.flatnonzero((sizes >= LEAST_STANDING_PIXELS) & (sizes < 0.1 * regions.size))
    masks = [mask for number in fitting if supports.carry(mask := regions == number)]
    clear = []
    for blob in supports.blobs(LEAST_STANDING_PIXELS):
        parts = [mask for mask in masks if np.sum(mask & blob) > 0.5 * mask.sum()]
        clear.append(_Proposal(np.any([blob, *parts], axis=0), "", CLEAR_SCORE, True))
    return clear + [_Proposal(mask, "", TOUCHING_SCORE, True) for mask in masks]


def _distinct(proposals: Sequence[_Proposal]) -> list[_Proposal]:
    """Of two masks on one thing, the surer one stays."""
    kept: list[_Proposal] = []
    for proposal in sorted(proposals, key=lambda each: -each.score):
        if not any(_are_one(proposal, other) for other in kept):
            kept.append(proposal)
    return kept


def _are_one(a: _Proposal, b: _Proposal) -> bool:
    shared, (smaller, larger) = np.count_nonzero(a.mask & b.mask), sorted((a.mask.sum(), b.mask.sum()))
    return bool(shared > 0.6 * (smaller if a.kind == b.kind else larger))
