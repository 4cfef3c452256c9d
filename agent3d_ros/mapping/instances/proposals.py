"""Groups of patches that may each be one thing. They overlap: a sofa is proposed, and so is each of its cushions."""

import numpy as np
from scipy import sparse

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import components, indices_of, membership, sums
from agent3d_ros.mapping.instances.masks import Masks
from agent3d_ros.mapping.semantics.patches import Patches

LEAST_VOXELS = 12
ROUNDS = 2
MATCHING_IOU = 0.45  # a view's mask shows a group if they overlap so much,
LEAST_OF_MASK = 0.15  # and the group is this much of the whole mask
VOTES_AT_ONCE = 100_000  # each takes a row of views, so all at once would take gigabytes with many views
REPEAT_IOU = 0.8
STRAY_SHARE = 0.15  # an island that is smaller than this share of a group's largest is left out


def mask_consensus(masks: Masks, patches: Patches) -> list[Array]:
    """Each mask is a seed. It is matched with a mask of each other view, and becomes what most of those hold."""
    count = len(masks.view)
    groups = _majority(masks, np.arange(count), np.arange(count), count)
    for number in range(ROUNDS):
        iou = masks.overlaps(groups, None if number else masks.view)
        best = masks.best_in_each_view(iou)
        best = best[iou.data[best] > MATCHING_IOU]
        group, mask = iou.row[best], iou.col[best]
        shared = _entries(groups @ masks.cover, group, mask)
        is_enough = shared > LEAST_OF_MASK * sums(masks.cover, axis=0)[mask]
        groups = _majority(masks, group[is_enough], mask[is_enough], count)
    groups = groups[np.flatnonzero(groups @ patches.sizes >= LEAST_VOXELS)]
    if not groups.shape[0]:
        return []
    return bodies_of(groups[_without_repeats(groups, patches.sizes)], patches.touching, patches.sizes)


def same_label_groups(patches: Patches, label: Array) -> list[Array]:
    """No view may show all of a long curtain or a row of cupboards. `label` is -1 for what is in no group."""
    pairs = patches.touching.tocoo()
    is_alike = label[pairs.row] == label[pairs.col]
    group = components(pairs.row[is_alike], pairs.col[is_alike], len(label))
    sizes = np.bincount(group, patches.sizes * (label >= 0))
    return indices_of(np.flatnonzero(sizes >= LEAST_VOXELS), group)


def bodies_of(groups: sparse.csr_matrix, neighbours: sparse.csr_matrix, sizes: Array) -> list[Array]:
    """Each group's patches without its islands, which masks leave where they spill onto what is behind a thing."""
    entries = groups.sorted_indices().tocoo()
    group, patch = entries.row.astype(np.int64), entries.col
    keys = group * len(sizes) + patch
    around = neighbours[patch].tocoo()
    other = voxels.find(keys, group[around.row] * len(sizes) + around.col)
    island = components(around.row[other >= 0], other[other >= 0], len(keys))
    island_sizes = np.bincount(island, sizes[patch])[island]
    largest = np.zeros(groups.shape[0])
    np.maximum.at(largest, group, island_sizes)
    is_kept = island_sizes >= STRAY_SHARE * largest[group]
    return np.split(patch[is_kept], np.searchsorted(group[is_kept], np.arange(1, groups.shape[0])))


def _majority(masks: Masks, group: Array, mask: Array, count: int) -> sparse.csr_matrix:
    """Groups × patches. A group holds a patch if its masks do so in most of their views that saw that patch."""
    votes = (membership(group, mask, (count, len(masks.view))) @ masks.cover.T).tocoo()
    views = membership(group, masks.view[mask], (count, masks.seen.shape[1]))
    looks = np.zeros(votes.nnz)
    for start in range(0, votes.nnz, VOTES_AT_ONCE):
        some = slice(start, start + VOTES_AT_ONCE)
        looks[some] = sums(views[votes.row[some]].multiply(masks.seen[votes.col[some]]), axis=1)
    is_held = votes.data > looks / 2
    return membership(votes.row[is_held], votes.col[is_held], votes.shape)


def _entries(matrix: sparse.csr_matrix, rows: Array, columns: Array) -> Array:
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def _without_repeats(groups: sparse.csr_matrix, patch_sizes: Array) -> list[int]:
    """Of groups that are nearly the same, the one with the most repeats stays."""
    sizes = groups @ patch_sizes
    shared = (groups @ sparse.diags(patch_sizes.astype(np.float32)) @ groups.T).tocoo()
    is_repeat = shared.data > REPEAT_IOU * (sizes[shared.row] + sizes[shared.col] - shared.data)
    repeats = membership(shared.row[is_repeat], shared.col[is_repeat], shared.shape)
    is_dropped = np.zeros(len(sizes), bool)
    kept = []
    for number in np.argsort(-sums(repeats, axis=1), kind="stable").tolist():
        if not is_dropped[number]:
            kept.append(number)
            is_dropped[repeats.indices[repeats.indptr[number] : repeats.indptr[number + 1]]] = True
    return kept
