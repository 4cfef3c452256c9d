"""Many groups of patches at once, and what the views saw of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.arrays import membership, sums, unit_rows
from agent3d_ros.mapping.instances.masks import Masks
from agent3d_ros.mapping.semantics.patches import Patches


@dataclass(frozen=True, eq=False)
class Groups:
    """Each matrix and array has a row for each group."""

    members: Sequence[Array]
    patches: Patches
    masks: Masks

    @cached_property
    def matrix(self) -> sparse.csr_matrix:
        """1 for each of its patches."""
        group = np.repeat(np.arange(len(self.members)), list(map(len, self.members)))
        return membership(group, np.concatenate(self.members), (len(self.members), len(self.patches.sizes)))

    @cached_property
    def mean(self) -> sparse.csr_matrix:
        """Multiply a value of each patch by this, to get its mean over each group."""
        return unit_rows(self.matrix @ sparse.diags(self.patches.sizes.astype(np.float32)))

    @cached_property
    def area_m2(self) -> Array:
        return (self.matrix @ self.patches.sizes) * VOXEL_M**2

    @cached_property
    def extents_m(self) -> Array:
        """Along each of the axes of `Patches.along`."""
        return np.array([np.ptp(self.patches.along[group], axis=0) for group in self.members])

    @cached_property
    def on_regions(self) -> sparse.csr_matrix:
        """How much of each region lies on it."""
        return self.matrix @ self.patches.cover

    @cached_property
    def purity(self) -> sparse.csr_matrix:
        """The same, as a share of the region."""
        return self.on_regions @ sparse.diags(1 / np.maximum(sums(self.patches.cover, axis=0), 1e-9))

    @cached_property
    def region_weights(self) -> sparse.csr_matrix:
        """They sum to 1. A region counts more the more it shows of the group, and less as it shows other things too."""
        return unit_rows(self.on_regions.multiply(self.purity.power(2)).tocsr())

    @cached_property
    def view_weights(self) -> Array:
        """How well each view saw it, against 1 for the best."""
        seen = (self.matrix @ self.masks.seen).toarray()
        return seen / np.maximum(seen.max(axis=1, keepdims=True), 1e-9)

    @cached_property
    def mask_iou(self) -> sparse.coo_matrix:
        return self.masks.overlaps(self.matrix)

    @cached_property
    def detections(self) -> sparse.csr_matrix:
        """For each mask, its share in how surely a detector outlined the group. A row sums to 1 at most."""
        iou = self.mask_iou
        detected = self.masks.detected[iou.col]
        weights = self.view_weights / np.maximum(self.view_weights.sum(axis=1, keepdims=True), 1e-9)
        shares = iou.data**2 * detected["score"] * (detected["kind"] != "") * weights[iou.row, self.masks.view[iou.col]]
        return sparse.csr_matrix((shares, (iou.row, iou.col)), iou.shape)
