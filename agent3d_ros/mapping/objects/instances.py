"""From labelled patches and the detector's tracks to whole, single pieces of furniture."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.objects.large_tracks import Tracks
from agent3d_ros.mapping.semantics.patches import PATCH_M, Patches, unit_rows
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.objects import MIN_VOXELS

TOGETHER = 0.6  # patches that share this much of their regions are one object, whatever its size
OWN_SHARE = 0.5  # a piece that makes up less of its regions than this was never cut out as a thing
DOUBTFUL = 0.2
DISTINCT_SHARE = 0.8  # and one that makes up this much is a thing, however doubtful its name
SIZE_SLACK_M = 0.08
SPAN_SLACK = 1.4  # times the usual side, since the diagonal counts too
TRACK_AGREES, PATCH_AGREES = 0.25, 0.3  # the least chance of a track's label, against that of the likeliest label
_DIRECTIONS = np.array([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


def tidy_labels(
    patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: Tracks
) -> tuple[Array, Tracks]:
    """Correct what is only seen to be wrong once patches are put together into objects."""
    label, tracks = _named_by_tracks(patches, label, beliefs, tracks)
    label = _named_by_size(patches, label, beliefs, labels, tracks)
    for _ in range(2):
        label = _without_scraps(patches, label, beliefs, labels, tracks)
    return label, tracks


def find_instances(patches: Patches, label: Array, labels: LabelSet, tracks: Tracks) -> list[Array]:
    """The patches of each instance, largest first. The building, the unlabelled and specks are in none."""
    groups = _groups(patches, label, labels, tracks)
    return [group for group in groups if patches.sizes[group].sum() >= _least_voxels(labels.labels[label[group[0]]])]


def _widths_m(patches: Patches, group: Array) -> Array:
    """Along eight level directions."""
    return np.ptp(patches.centers[group, :2] @ _DIRECTIONS, axis=0) + PATCH_M / 2


def size_misfit_m(patches: Patches, group: Array, labels: LabelSet) -> Array:
    """For each label, by how much the patches are too high, low, wide or narrow for it."""
    low_m, high_m = np.transpose([known.top or (0, np.inf) for known in labels.labels])
    span_m = np.array([known.span or np.inf for known in labels.labels])
    least_m = np.array([known.least_span for known in labels.labels])
    top_m = patches.heights[group].max()
    width_m = _widths_m(patches, group).max()
    misfit_m = np.maximum(low_m - top_m, top_m - high_m).clip(0)
    lowest_m, highest_m = np.transpose([known.height or (0, np.inf) for known in labels.labels])
    bottom_m, middle_m = np.percentile(patches.heights[group], [5, 50])
    misfit_m += np.maximum(lowest_m - middle_m, middle_m - highest_m).clip(0) + (lowest_m / 2 - bottom_m - 0.1).clip(0)
    misfit_m += (top_m - bottom_m - np.array([known.tall or np.inf for known in labels.labels]) - 0.1).clip(0)
    return misfit_m + np.maximum(least_m - width_m, width_m - 1.3 * span_m).clip(0) / 3


def size_fit(patches: Patches, group: Array, labels: LabelSet) -> Array:
    """For each label, the factor by which the patches' size changes its chance."""
    return np.exp(-np.minimum(size_misfit_m(patches, group, labels) / SIZE_SLACK_M, 3))


def _least_voxels(label: Label) -> float:
    """A cup may be a few voxels; as many voxels of sofa are a stray vote."""
    return float(np.clip(0.12 * (label.span / VOXEL_M) ** 2, MIN_VOXELS, 150)) if label.span else 2 * MIN_VOXELS


def _named_by_tracks(patches: Patches, label: Array, beliefs: Array, tracks: Tracks) -> tuple[Array, Tracks]:
    """A track takes in the patches that can be of its kind: the legs of a sofa, but not the pillow on it."""
    label, owner = label.copy(), np.full(len(label), -1)
    for number, meant in enumerate(tracks.meant):
        own = np.flatnonzero((tracks.owner == number) & (label >= 0))
        total = patches.sizes[own] @ beliefs[own]
        best = int(np.argmax(total * meant))
        if len(own) and meant[best] and total[best] >= TRACK_AGREES * total.max():
            own = own[beliefs[own, best] >= PATCH_AGREES * beliefs[own].max(axis=1)]
            label[own], owner[own] = best, number
    return label, replace(tracks, owner=owner)


def _groups(patches: Patches, label: Array, labels: LabelSet, tracks: Tracks) -> list[Array]:
    """Nearby patches of one label, kept apart where the detector, or both the views and the usual size, say so."""
    is_thing = np.array([*(known.structure is None for known in labels.labels), False])[label]
    links, owner = patches.links, tracks.owner
    alike = is_thing[links.row] & (label[links.row] == label[links.col])
    a, b, closeness = links.row[alike], links.col[alike], links.data[alike]
    # What touches and was always cut out together is one piece; only the pieces are then joined one by one.
    sure = (owner[a] == owner[b]) & ((closeness >= 1 + TOGETHER) | (owner[a] >= 0))
    count, piece = connected_components(
        sparse.coo_matrix((closeness[sure], (a[sure], b[sure])), links.shape), directed=False
    )
    order = np.argsort(-closeness, kind="stable")
    edges = np.sort(piece[np.column_stack([a, b])[order]], axis=1).astype(np.int64)
    edges = edges[np.sort(np.unique(edges @ (count, 1), return_index=True)[1])]

    # Reach along eight directions gives a group's width whichever way it is turned. The ninth is up.
    along = np.column_stack([patches.centers[:, :2] @ _DIRECTIONS, patches.heights])
    reach, limits_m, track = np.full((count, 18), -np.inf), np.zeros((count, 9)), np.full(count, -1)
    np.maximum.at(reach, piece, np.hstack([along, -along]))
    usual_m = [[SPAN_SLACK * (known.span or np.inf)] * 8 + [known.tall or np.inf] for known in labels.labels]
    limits_m[piece], track[piece] = np.array([*usual_m, [np.inf] * 9])[label], owner
    sizes, joined = np.bincount(piece, patches.sizes), DisjointSet(np.unique(piece[is_thing]).tolist())
    for first, second in edges.tolist():
        if (i := joined[first]) == (j := joined[second]) or tracks.are_apart(track[i], track[j]):
            continue
        both = np.maximum(reach[i], reach[j])
        fits = both[:9] + both[9:] <= limits_m[i]
        if fits.all() or (fits[-1] and min(sizes[i], sizes[j]) < 0.2 * max(sizes[i], sizes[j])):
            joined.merge(i, j)
            larger, smaller = (i, j) if sizes[i] >= sizes[j] else (j, i)
            track[joined[i]] = track[larger] if track[larger] >= 0 else track[smaller]
            reach[joined[i]], sizes[joined[i]] = both, sizes[i] + sizes[j]
    things = np.flatnonzero(is_thing)
    root = np.array([joined[number] for number in piece[things].tolist()], int)
    order = np.argsort(root, kind="stable")
    groups = np.split(things[order], np.flatnonzero(np.diff(root[order])) + 1) if len(things) else []
    return sorted(groups, key=lambda group: (-patches.sizes[group].sum(), group[0]))


def _named_by_size(patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: Tracks) -> Array:
    """A dresser, a TV stand and a nightstand look alike in a part, and differ in how high and wide they are."""
    label = label.copy()
    is_thing = np.array([known.structure is None for known in labels.labels])
    for group in _groups(patches, label, labels, tracks):
        label[group] = np.argmax((patches.sizes[group] @ beliefs[group]) * size_fit(patches, group, labels) * is_thing)
    return label


def _without_scraps(patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: Tracks) -> Array:
    """A piece joins a larger neighbour if it was always cut out with it, or if it is doubtful and lies within it."""
    groups, label = _groups(patches, label, labels, tracks), label.copy()
    owner = len(groups) + label + 1  # the building's parts and the unlabelled count as one owner each
    for number, group in enumerate(groups):
        owner[group] = number
    member = sparse.csr_matrix((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    covered, contact = member @ patches.cover, (member @ patches.touching @ member.T).tocsr()
    companions = (unit_rows(covered) @ unit_rows(covered.T.tocsr())).tocsr()
    sizes, names = member @ patches.sizes, np.full(member.shape[0], -1)
    names[owner] = label

    for number, group in enumerate(groups):
        if np.average(tracks.owner[group] >= 0, weights=patches.sizes[group]) > 0.5:
            continue
        hosts = [other for other in contact[number].indices if sizes[other] > 1.5 * sizes[number] and names[other] >= 0]
        share = companions[number].toarray()[0]
        confidence = np.average(beliefs[group, label[group[0]]], weights=patches.sizes[group])
        if hosts and share[number] < OWN_SHARE and share[hosts].max() > share[number]:
            names[number] = names[hosts[share[hosts].argmax()]]
        elif (confidence < DOUBTFUL and share[number] < DISTINCT_SHARE) or sizes[number] < _least_voxels(
            labels.labels[names[number]]
        ):
            around = (
                other
                for other in sorted(hosts, reverse=True)
                if other < len(groups) and _within(patches, group, groups[other])
            )
            names[number] = names[next(around, number)]
    return names[owner]


def _within(patches: Patches, part: Array, whole: Array) -> bool:
    low, high = patches.centers[whole].min(axis=0) - 0.15, patches.centers[whole].max(axis=0) + 0.15
    is_inside = ((patches.centers[part] > low) & (patches.centers[part] < high)).all(axis=1)
    return bool(np.average(is_inside, weights=patches.sizes[part]) > 0.7)
