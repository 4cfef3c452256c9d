"""From labelled patches to whole, single objects."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VOXEL_M
from agent3d_ros.mapping.patches import PATCH_M, Patches, unit_rows
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.objects import MIN_VOXELS

TOGETHER = 0.6  # patches that share this much of their regions are one object, whatever its size
OWN_SHARE = 0.5  # a piece that makes up less of its regions than this was never cut out as a thing
DOUBTFUL = 0.3
SIZE_SLACK_M = 0.08
_DIRECTIONS = np.array([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


def tidy_labels(patches: Patches, label: Array, beliefs: Array, labels: LabelSet) -> Array:
    """Correct what is only seen to be wrong once patches are put together into objects."""
    label = _named_by_size(patches, label, beliefs, labels)
    for _ in range(2):
        label = _without_scraps(patches, label, beliefs, labels)
    return label


def find_instances(patches: Patches, label: Array, labels: LabelSet) -> Array:
    """An instance number for each patch, largest first; -1 for the building, the unlabelled and specks."""
    instance = np.full(len(label), -1)
    groups = [
        g
        for g in _groups(patches, label, labels)
        if patches.sizes[g].sum() >= _least_voxels(labels.labels[label[g[0]]].span)
    ]
    for number, group in enumerate(groups):
        instance[group] = number
    return instance


def _least_voxels(span_m: float | None) -> float:
    """A cup may be a few voxels; as many voxels of sofa are a stray vote."""
    return float(np.clip(0.12 * (span_m / VOXEL_M) ** 2, MIN_VOXELS, 150)) if span_m else 2 * MIN_VOXELS


def _groups(patches: Patches, label: Array, labels: LabelSet) -> list[Array]:
    """Nearby patches of one label, kept apart where both the views and the label's usual size say so."""
    is_thing = np.array([*(known.structure is None for known in labels.labels), False])[label]
    links = patches.links
    alike = is_thing[links.row] & (label[links.row] == label[links.col])
    a, b, closeness = links.row[alike], links.col[alike], links.data[alike]
    # What touches and was always cut out together is one piece; only the pieces are then joined one by one.
    sure = closeness >= 1 + TOGETHER
    count, piece = connected_components(
        sparse.coo_matrix((closeness[sure], (a[sure], b[sure])), links.shape), directed=False
    )
    order = np.argsort(-closeness, kind="stable")
    edges = np.sort(piece[np.column_stack([a, b])[order]], axis=1).astype(np.int64)
    edges = edges[np.sort(np.unique(edges @ (count, 1), return_index=True)[1])]

    # Reach along eight directions gives a group's width whichever way it is turned.
    along = patches.centers[:, :2] @ _DIRECTIONS
    reach, span_m = np.full((count, 16), -np.inf), np.zeros(count)
    np.maximum.at(reach, piece, np.hstack([along, -along]))
    span_m[piece] = np.array([*(known.span or np.inf for known in labels.labels), np.inf])[label]
    sizes, joined = np.bincount(piece, patches.sizes), DisjointSet(np.unique(piece[is_thing]).tolist())
    for first, second in edges.tolist():
        if (i := joined[first]) == (j := joined[second]):
            continue
        both = np.maximum(reach[i], reach[j])
        if min(sizes[i], sizes[j]) < 0.2 * max(sizes[i], sizes[j]) or (both[:8] + both[8:]).max() <= 1.15 * span_m[i]:
            joined.merge(i, j)
            reach[joined[i]], sizes[joined[i]] = both, sizes[i] + sizes[j]
    things = np.flatnonzero(is_thing)
    root = np.array([joined[number] for number in piece[things].tolist()], int)
    order = np.argsort(root, kind="stable")
    groups = np.split(things[order], np.flatnonzero(np.diff(root[order])) + 1) if len(things) else []
    return sorted(groups, key=lambda group: (-patches.sizes[group].sum(), group[0]))


def _named_by_size(patches: Patches, label: Array, beliefs: Array, labels: LabelSet) -> Array:
    """A dresser, a TV stand and a nightstand look alike in a part, and differ in how high and wide they are."""
    label = label.copy()
    low_m, high_m = np.transpose([known.top or (0, np.inf) for known in labels.labels])
    span_m = np.array([known.span or np.inf for known in labels.labels])
    least_m = np.array([known.least_span for known in labels.labels])
    is_thing = np.array([known.structure is None for known in labels.labels])
    for group in _groups(patches, label, labels):
        top_m = patches.heights[group].max()
        width_m = np.ptp(patches.centers[group, :2] @ _DIRECTIONS, axis=0).max() + PATCH_M / 2
        misfit = np.maximum(low_m - top_m, top_m - high_m).clip(0)
        misfit += np.maximum(least_m - width_m, width_m - 1.3 * span_m).clip(0) / 3
        label[group] = np.argmax(
            (patches.sizes[group] @ beliefs[group]) * np.exp(-np.minimum(misfit / SIZE_SLACK_M, 3)) * is_thing
        )
    return label


def _without_scraps(patches: Patches, label: Array, beliefs: Array, labels: LabelSet) -> Array:
    """A piece joins a larger neighbour if it was always cut out with it, or if it is doubtful and lies within it."""
    groups, label = _groups(patches, label, labels), label.copy()
    owner = len(groups) + label + 1  # the building's parts and the unlabelled count as one owner each
    for number, group in enumerate(groups):
        owner[group] = number
    member = sparse.csr_matrix((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    covered, contact = member @ patches.cover, (member @ patches.touching @ member.T).tocsr()
    companions = (unit_rows(covered) @ unit_rows(covered.T.tocsr())).tocsr()
    sizes, names = member @ patches.sizes, np.full(member.shape[0], -1)
    names[owner] = label

    for number, group in enumerate(groups):
        hosts = [other for other in contact[number].indices if sizes[other] > 1.5 * sizes[number] and names[other] >= 0]
        share = companions[number].toarray()[0]
        confidence = np.average(beliefs[group, label[group[0]]], weights=patches.sizes[group])
        if hosts and share[number] < OWN_SHARE and share[hosts].max() > share[number]:
            names[number] = names[hosts[share[hosts].argmax()]]
        elif confidence < DOUBTFUL or sizes[number] < _least_voxels(labels.labels[names[number]].span):
            around = (
                other
                for other in sorted(hosts, reverse=True)
                if other < len(groups) and _within(patches, group, groups[other])
            )
            names[number] = names[next(around, number)]
    return names[owner]


def _within(patches: Patches, part: Array, whole: Array) -> bool:
    low, high = patches.centers[whole].min(axis=0) - 0.15, patches.centers[whole].max(axis=0) + 0.15
    return bool(
        np.average(
            ((patches.centers[part] > low) & (patches.centers[part] < high)).all(axis=1), weights=patches.sizes[part]
        )
        > 0.7
    )
