"""The masks of all views, as sets of patches: every region, each whole that SAM offered, and each detection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import membership, sums
from agent3d_ros.mapping.semantics.patches import Patches
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.observation import Observation


@dataclass(frozen=True, eq=False)
class Masks:
    """`cover` is patches × masks, and `seen` is patches × views. Both are in the units of `Patches.cover`."""

    cover: sparse.csc_matrix
    seen: sparse.csr_matrix
    view: Array
    detected: Array  # a DETECTED row for each mask. Its kind is empty unless the mask is a detector's.

    @classmethod
    def of(cls, observations: Sequence[Observation], patches: Patches, regions: Regions) -> "Masks":
        numbers = [number for number, each in enumerate(observations) if each.region_count]
        members, detected = zip(*(_masks_of(observations[number]) for number in numbers), strict=True)
        of_regions = sparse.block_diag([sparse.csr_matrix(each.T, dtype=np.float32) for each in members], "csr")
        in_view = membership(np.arange(len(regions.view)), regions.view, (len(regions.view), len(observations)))
        view = np.repeat(numbers, list(map(len, members)))
        return cls((patches.cover @ of_regions).tocsc(), patches.cover @ in_view, view, np.concatenate(detected))

    def overlaps(self, groups: sparse.csr_matrix, known_from: Array | None = None) -> sparse.coo_matrix:
        """Groups × masks: the IoU, within what the mask's view saw. `groups` is groups × patches.

        A group may be `known_from` only one view. What that view did not see of a mask is then left out too.
        """
        shared = (groups @ self.cover).tocoo()
        in_view = (groups @ self.seen).toarray()[shared.row, self.view[shared.col]]
        own = sums(self.cover, axis=0)[shared.col]
        if known_from is not None:
            own = (self.cover.T @ (self.seen > 0)).toarray()[shared.col, known_from[shared.row]]
        return sparse.coo_matrix((shared.data / (in_view + own - shared.data), (shared.row, shared.col)), shared.shape)

    def best_in_each_view(self, iou: sparse.coo_matrix) -> Array:
        """The indices of the entries that are the best of their group in their view."""
        pair = iou.row.astype(np.int64) * self.seen.shape[1] + self.view[iou.col]
        order = np.lexsort((-iou.data, pair))
        return order[np.diff(pair[order], prepend=-1) > 0]


def _masks_of(observation: Observation) -> tuple[Array, Array]:
    """Masks × regions, and each mask's detection. The detections come first, so that they outlast their repeats."""
    detected = observation.detected
    numbers, first = np.unique(detected["number"], return_index=True)
    first = first[numbers >= 0]
    of_detections = detected["number"] == detected["number"][first, None]
    members = np.vstack([of_detections, np.eye(len(detected), dtype=bool), observation.wholes])
    rows = np.zeros(len(members), detected.dtype)
    rows[: len(first)] = detected[first]
    distinct = np.sort(np.unique(members, axis=0, return_index=True)[1])
    return members[distinct], rows[distinct]
