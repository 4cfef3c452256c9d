"""How much a group of patches is one whole thing, by its masks, shape and look. No label is used."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import sums, unit_rows
from agent3d_ros.mapping.instances.groups import Groups
from agent3d_ros.mapping.semantics.beliefs import FLOOR_BAND_M

USUAL_IOU = 0.5  # of a group with a view's best mask. With few views, the agreement is drawn towards this.
USUAL_CONTRAST = 0.35  # stands in where the views have no descriptors, or a group has no neighbour


class Objectness(NamedTuple):
    """Each has an entry for each group."""

    purity: Array  # the share of its regions that lies on it and on nothing else
    agreement: Array  # its IoU with the best mask of each view, but for the view that fits it best
    detected: Array  # how surely a detector outlined it, as whatever class
    contrast: Array  # 1 less the cosine between its descriptor and that of what it touches
    planarity: Array  # 1 if all of it faces one way
    framed: Array  # the contrast of what is flat, and has a surround that faces the same way, as a picture has its wall
    on_floor: Array  # the share of it that is level with the floor
    area: Array  # log of square metres
    views: Array  # log of how many saw it well


def objectness_of(groups: Groups, descriptors: Array) -> Objectness:
    """`descriptors` has a row for each region."""
    patches = groups.patches
    contacts = groups.matrix @ patches.touching
    outside = unit_rows(contacts - contacts.multiply(groups.matrix))
    contrast = _contrast(groups, outside, descriptors)
    normals = groups.mean @ patches.normals
    return Objectness(
        purity=sums(unit_rows(groups.on_regions).multiply(groups.purity), axis=1),
        agreement=_agreement(groups),
        detected=np.sqrt(sums(groups.detections, axis=1)),
        contrast=contrast,
        planarity=np.linalg.norm(normals, axis=1),
        framed=contrast * np.sum(normals * (outside @ patches.normals), axis=1).clip(0) ** 4,
        on_floor=groups.mean @ (patches.heights < FLOOR_BAND_M),
        area=np.log(groups.area_m2),
        views=np.log(np.maximum(groups.view_weights.sum(axis=1), 1)),
    )


def _agreement(groups: Groups) -> Array:
    """The view that fits best is left out, since the group was made from its mask."""
    iou = groups.mask_iou
    best = groups.masks.best_in_each_view(iou)
    weights = groups.view_weights.copy()
    in_views = np.zeros(weights.shape)
    in_views[iou.row[best], groups.masks.view[iou.col[best]]] = iou.data[best]
    weights[np.arange(len(weights)), (weights * in_views).argmax(axis=1)] = 0
    return ((weights * in_views).sum(axis=1) + USUAL_IOU) / (weights.sum(axis=1) + 1)


def _contrast(groups: Groups, outside: sparse.csr_matrix, descriptors: Array) -> Array:
    of_regions = unit_rows(groups.patches.cover)
    own, around = ((weights @ of_regions) @ descriptors for weights in (groups.mean, outside))
    lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(around, axis=1)
    return np.where(lengths > 1e-6, 1 - np.sum(own * around, axis=1) / np.maximum(lengths, 1e-6), USUAL_CONTRAST)
