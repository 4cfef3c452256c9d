"""Laying the things that a detector or depth has found over a view's regions."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.detectors.detector import SUPPORTING_KINDS, DetectedBox
from agent3d_ros.perception.observation import nothing_detected
from agent3d_ros.perception.region_maps import only_regions, region_sizes
from agent3d_ros.perception.segmenters.supports import SMALL_M, Supports

LEAST_DETECTED_PIXELS = 12  # of the depth picture
LEAST_STANDING_PIXELS = 50  # a thing that no detector found must be large enough to name by its appearance
LEAST_PART_PIXELS = 40
LEAST_WHOLE_IOU = 0.7  # of a mask with the regions that stand for it
LEAST_WANTED = 0.25
CLEAR_SCORE = 0.6  # of a thing that depth finds standing clear
TOUCHING_SCORE = 0.3  # and of one that touches others


@dataclass(frozen=True, eq=False)
class SegmentedView:
    regions: Array
    detected: Array  # a row for each region


@dataclass(frozen=True, eq=False)
class _Proposal:
    mask: Array
    kind: str
    score: float
    is_small: bool


def with_things(
    view: View, regions: Array, boxes: Sequence[DetectedBox], masks: Array, supports: Supports, most_standing: int
) -> SegmentedView:
    """A small thing becomes one region. A large one keeps its parts as regions, cut off at its outline."""
    proposals = [_detected(view, box, mask) for box, mask in zip(boxes, masks, strict=True)]
    proposals = _distinct([proposal for proposal in proposals if proposal.mask.sum() >= LEAST_DETECTED_PIXELS])
    # The back of a chair rises above the table that it is pushed under.
    is_taken = np.zeros(regions.shape, bool)
    for proposal in proposals:
        if proposal.kind not in SUPPORTING_KINDS:
            is_taken |= proposal.mask
    standing = _distinct([each for each in _standing(regions, supports) if is_taken[each.mask].mean() < 0.4])
    standing = sorted(standing, key=lambda each: -each.score * each.mask.sum())
    proposals = sorted(proposals + standing[:most_standing], key=lambda each: (each.is_small, -each.mask.sum()))
    return _overlaid(regions, proposals)


def within(wanted: Array, segmented: SegmentedView) -> SegmentedView:
    """The regions that lie much on the pixels `wanted` stay whole. Others, such as the floor, are cut off there."""
    regions = segmented.regions
    count = len(segmented.detected)
    inside = region_sizes(regions[wanted], count)
    is_whole = inside >= LEAST_WANTED * region_sizes(regions, count)
    is_cut = (inside >= LEAST_PART_PIXELS) & ~segmented.detected["is_small"]
    kept = np.flatnonzero(is_whole | is_cut)
    regions = np.where(wanted | np.append(is_whole, False)[regions], regions, -1)
    return SegmentedView(only_regions(regions, kept), segmented.detected[kept])


def wholes_of(masks: Array, regions: Array) -> Array:
    """Masks × regions: each distinct mask that is made of several regions."""
    count = regions.max() + 1
    scaled = cv2.resize(regions, masks.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
    sizes = region_sizes(scaled, count)
    shared = np.reshape([region_sizes(scaled[mask], count) for mask in masks], (len(masks), count))
    members = shared > sizes / 2
    both = (shared * members).sum(axis=1)
    is_faithful = both >= LEAST_WHOLE_IOU * (shared.sum(axis=1) + members @ sizes - both)
    return np.unique(members[is_faithful & (members.sum(axis=1) > 1)], axis=0)


def _overlaid(regions: Array, proposals: Sequence[_Proposal]) -> SegmentedView:
    """Later proposals lie on top. Each pair of a proposal and an old region becomes a region, if it is large enough."""
    owner = np.full(regions.shape, -1)
    parts = regions.copy()
    for number, proposal in enumerate(proposals):
        owner[proposal.mask] = number
        if proposal.is_small:
            parts[proposal.mask] = -1
    stride = regions.max() + 2
    pairs, pair_map, sizes = np.unique((owner + 1) * stride + parts + 1, return_inverse=True, return_counts=True)
    owners = pairs // stride - 1
    is_small = np.array([*(proposal.is_small for proposal in proposals), False])[owners]
    least_sizes = np.where(is_small, LEAST_DETECTED_PIXELS, LEAST_PART_PIXELS)
    kept = np.flatnonzero((sizes >= least_sizes) & (pairs > 0))  # pair 0 is no proposal and no region

    detected = nothing_detected(len(kept))
    for row, number in enumerate(owners[kept].tolist()):
        if number >= 0:
            proposal = proposals[number]
            detected[row] = (number, proposal.kind, proposal.score, proposal.is_small)
    return SegmentedView(only_regions(pair_map.reshape(regions.shape), kept), detected)


def _detected(view: View, box: DetectedBox, mask: Array) -> _Proposal:
    """SAM's mask is coarse for a thing of a few pixels, so the box and the depth correct it."""
    height, width = mask.shape
    left, top, right, bottom = np.array(box.corners) * (width, height, width, height)
    row, column = np.ogrid[:height, :width]
    in_box = (column >= left - 1) & (column < right) & (row >= top - 1) & (row < bottom) & (view.depth_mm > 0)
    mask = mask & in_box
    if mask.sum() < 0.2 * in_box.sum() and in_box.sum() < 0.01 * in_box.size:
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
    sizes = region_sizes(regions)
    fitting = np.flatnonzero((sizes >= LEAST_STANDING_PIXELS) & (sizes < 0.1 * regions.size))
    masks = [regions == number for number in fitting]
    masks = [mask for mask in masks if supports.is_small_thing(mask)]
    clear = []
    for blob in supports.blobs(LEAST_STANDING_PIXELS):
        parts = [mask for mask in masks if np.sum(mask & blob) > 0.5 * mask.sum()]
        clear.append(_Proposal(np.any([blob, *parts], axis=0), "", CLEAR_SCORE, True))
    return clear + [_Proposal(mask, "", TOUCHING_SCORE, True) for mask in masks]


def _distinct(proposals: Sequence[_Proposal]) -> list[_Proposal]:
    """Non-maximum suppression: of two masks on one thing, the surer one stays."""
    kept: list[_Proposal] = []
    for proposal in sorted(proposals, key=lambda each: -each.score):
        if not any(_are_one(proposal, other) for other in kept):
            kept.append(proposal)
    return kept


def _are_one(a: _Proposal, b: _Proposal) -> bool:
    shared = np.count_nonzero(a.mask & b.mask)
    smaller, larger = sorted((a.mask.sum(), b.mask.sum()))
    return bool(shared > 0.6 * (smaller if a.kind == b.kind else larger))
