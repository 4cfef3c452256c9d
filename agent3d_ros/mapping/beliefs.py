"""From the scores of regions to a probability of each label for each patch."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VOXEL_M
from agent3d_ros.mapping.patches import Patches, smooth_surfaces, unit_rows
from agent3d_ros.perception.labels import LabelSet

SHARPNESS = 70.0  # cosines to logits; softer than SigLIP's own scale, so that no single view is sure
ROOM_BIAS = 0.5
VIEW_BIAS = 0.5
SPREAD_ROUNDS = 12
SPREAD = 2.0
WALL_BONUS = 1.0
PLAIN_WALL_PENALTY = 3.0
WALL_SIZED_M = 4.0  # curtains and fitted cabinets can fill a wall
FLOOR_BAND_M = 0.08


def patch_beliefs(
    patches: Patches, scores: Array, view_of_region: Array, labels: LabelSet, named_by_vlm: bool
) -> Array:
    """Rows sum to 1, or to 0 where nothing is known."""
    if named_by_vlm:
        votes = _spread(patches, patches.cover @ scores)
    else:
        logits = SHARPNESS * _without_context(scores, view_of_region, patches) + _shape_fit(patches, labels)
        votes = _spread(patches, patches.cover @ softmax(logits, axis=1).astype(np.float32))
        votes = (votes + 1e-4 * votes.sum(axis=1, keepdims=True)) * _place_fit(patches, labels)
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12)


def _without_context(cosines: Array, view_of_region: Array, patches: Patches) -> Array:
    """Some names are close to everything in a room, and a bare wall takes on the name of whatever is in the view."""
    weight = np.sqrt(np.asarray(patches.cover.sum(axis=0)).ravel()) + 1e-6  # or many specks would outweigh a wall
    room = np.average(cosines, axis=0, weights=weight)
    view = (unit_rows(sparse.csr_matrix((weight, (view_of_region, np.arange(len(weight)))))) @ cosines)[view_of_region]
    return cosines - ROOM_BIAS * room - VIEW_BIAS * (view - room)


def _shape_fit(patches: Patches, labels: LabelSet) -> Array:
    """Regions × labels: log odds from each region's height, tilt and size."""
    of_region = unit_rows(patches.cover.T.tocsr())
    heights, flatness, plain_wall = (
        of_region @ values for values in (patches.heights, patches.flatness, _plain_walls(patches))
    )
    centers = patches.centers - patches.centers.mean(axis=0)
    variance = (of_region @ centers**2 - (of_region @ centers) ** 2).clip(0)
    span_m = np.sqrt(12 * variance[:, :2].sum(axis=1))  # of an even strip with that variance

    fit = np.zeros((len(heights), len(labels.labels)))
    for odds, label in zip(fit.T, labels.labels, strict=True):
        if label.structure == "floor":
            odds += 4 - np.clip((heights - FLOOR_BAND_M) / 0.02, 0, 14)
        elif label.structure == "ceiling":
            odds += 4 * flatness - np.clip((2.1 - heights) / 0.03, 0, 14) - 2
        elif label.structure == "wall":
            odds += WALL_BONUS
        if label.height:
            odds += 3 * (label.height[1] <= FLOOR_BAND_M)  # a rug competes with the floor
            odds -= np.clip(np.maximum(label.height[0] - heights, heights - label.height[1]) / 0.06, 0, 6)
        if label.upright:
            odds -= np.clip((flatness - 0.35) * 12, 0, 6)
        if label.span:
            odds -= PLAIN_WALL_PENALTY * plain_wall * (label.span < WALL_SIZED_M)
            odds -= np.clip(4 * np.log(np.maximum(span_m / (1.4 * label.span), 1)), 0, 6)
    return fit


def _plain_walls(patches: Patches) -> Array:
    """1 for the patches of an upright surface of one colour that is higher or wider than doors and furniture are."""
    surface = smooth_surfaces(patches)
    top = np.zeros(surface.max() + 1)
    np.maximum.at(top, surface, patches.heights)
    area_m2 = np.bincount(surface, patches.sizes) * VOXEL_M**2
    return (((top > 2.15) & (area_m2 > 1)) | (area_m2 > 3))[surface].astype(float)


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
