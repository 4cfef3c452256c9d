"""From the scores of regions to a probability of each label for each patch."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from agent3d_ros.geometry.camera import Array
from agent3d_ros.mapping.patches import Patches, unit_rows
from agent3d_ros.perception.labels import LabelSet

SHARPNESS = 70.0  # cosines to logits; softer than SigLIP's own scale, so that no single view is sure
ROOM_BIAS = 0.5
SPREAD_ROUNDS = 12
SPREAD = 2.0
WALL_BONUS = 1.0
FLOOR_BAND_M = 0.08


def patch_beliefs(patches: Patches, scores: Array, labels: LabelSet, named_by_vlm: bool) -> Array:
    """Rows sum to 1, or to 0 where nothing is known."""
    regions = scores if named_by_vlm else _region_beliefs(patches, scores, labels)
    votes = _spread(patches, patches.cover @ regions)
    if not named_by_vlm:
        votes = (votes + 1e-4 * votes.sum(axis=1, keepdims=True)) * _place_fit(patches, labels)
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12)


def _region_beliefs(patches: Patches, cosines: Array, labels: LabelSet) -> Array:
    # Some names are close to everything in a room. Taking off part of each one's mean evens that out.
    logits = SHARPNESS * (cosines - ROOM_BIAS * cosines.mean(axis=0))
    of_region = unit_rows(patches.cover.T.tocsr())
    heights, flatness = of_region @ patches.heights, of_region @ patches.flatness
    spread = of_region @ patches.centers[:, :2] ** 2 - (of_region @ patches.centers[:, :2]) ** 2
    span_m = np.sqrt(12 * spread.sum(axis=1).clip(0))  # of an even strip with that variance

    for i, label in enumerate(labels.labels):
        if label.structure == "floor":
            logits[:, i] += 4 - np.clip((heights - FLOOR_BAND_M) / 0.02, 0, 14)
        elif label.structure == "ceiling":
            logits[:, i] += 4 * flatness - np.clip((2.1 - heights) / 0.03, 0, 14) - 2
        elif label.structure == "wall":
            logits[:, i] += WALL_BONUS
        if label.height:
            logits[:, i] -= np.clip(np.maximum(label.height[0] - heights, heights - label.height[1]) / 0.06, 0, 6)
        if label.upright:
            logits[:, i] -= np.clip((flatness - 0.35) * 12, 0, 6)
        if label.span:
            logits[:, i] -= np.clip(4 * np.log(np.maximum(span_m / (1.4 * label.span), 1)), 0, 6)
    return softmax(logits, axis=1).astype(np.float32)


def _spread(patches: Patches, votes: Array) -> Array:
    """Let votes flow along smooth surfaces, which settles stray patches and reaches those that no region covered."""
    links = SPREAD * (patches.smooth + 0.02 * patches.touching)
    weight = votes.sum(axis=1)
    share = sparse.diags(1 / (weight + np.asarray(links.sum(axis=1)).ravel() + 1e-9))
    own, flow = (share @ votes).astype(np.float32), (share @ links).astype(np.float32)
    beliefs = votes / np.maximum(weight, 1e-9)[:, None]
    for _ in range(SPREAD_ROUNDS):
        beliefs = own + flow @ beliefs
    return beliefs


def _place_fit(patches: Patches, labels: LabelSet) -> Array:
    """Masks bleed over their edges; the floor at least is known from geometry."""
    on_floor = (patches.heights < FLOOR_BAND_M) & (patches.flatness > 0.8)
    fit = np.ones((len(on_floor), len(labels.labels)), np.float32)
    for i, label in enumerate(labels.labels):
        if label.structure == "floor":
            fit[:, i] = np.where(patches.heights > 2 * FLOOR_BAND_M, 0.02, 1)
        elif not (label.height and label.height[0] == 0):
            fit[:, i] = np.where(on_floor, 0.02, 1)
    return fit
