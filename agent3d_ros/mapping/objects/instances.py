"""From labelled patches and the detector's tracks to whole, single pieces of furniture."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.arrays import components, indices_of, unit_rows
from agent3d_ros.mapping.objects.large_tracks import LargeTracks
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.mapping.semantics.patches import PATCH_M, Patches
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.objects import MIN_VOXELS

TOGETHER = 0.6  # patches that share this much of their regions are one object, whatever its size
OWN_SHARE = 0.5  # a group that makes up less of its regions than this was never cut out as a thing
DISTINCT_SHARE = 0.8  # and one that makes up this much is a thing, however doubtful its name
DOUBTFUL = 0.2  # the belief in a name
SIZE_SLACK_M = 0.08
SPAN_SLACK = 1.4  # times the usual side, since the diagonal counts too
TRACK_AGREES = 0.25  # the least chance of a track's label, against that of the likeliest label
PATCH_AGREES = 0.3  # the same, for a single patch of the track
_DIRECTIONS = np.array([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


def tidy_labels(
    patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: LargeTracks
) -> tuple[Array, LargeTracks]:
    """Correct what is only seen to be wrong once patches are put together into objects."""
    label, tracks = _named_by_tracks(patches, label, beliefs, tracks)
    label = _named_by_size(patches, label, beliefs, labels, tracks)
    for _ in range(2):
        label = _without_fragments(patches, label, beliefs, labels, tracks)
    return label, tracks


def find_instances(patches: Patches, label: Array, labels: LabelSet, tracks: LargeTracks) -> list[Array]:
    """The patches of each instance, largest first. The building, the unlabelled and specks are in none."""
    groups = _groups(patches, label, labels, tracks)
    return [group for group in groups if patches.sizes[group].sum() >= _least_voxels(labels.labels[label[group[0]]])]


def size_misfit_m(patches: Patches, group: Array, labels: LabelSet) -> Array:
    """For each label, by how much the patches are too high, low, wide or narrow for it."""
    lowest_top_m, highest_top_m = np.transpose([known.top or (0, np.inf) for known in labels.labels])
    lowest_m, highest_m = np.transpose([known.height or (0, np.inf) for known in labels.labels])
    tall_m = np.array([known.tall or np.inf for known in labels.labels])
    span_m = np.array([known.span or np.inf for known in labels.labels])
    least_span_m = np.array([known.least_span for known in labels.labels])

    top_m = patches.heights[group].max()
    bottom_m, middle_m = np.percentile(patches.heights[group], [5, 50])
    width_m = np.ptp(patches.centers[group, :2] @ _DIRECTIONS, axis=0).max() + PATCH_M / 2
    misfit_m = _outside(top_m, lowest_top_m, highest_top_m)
    misfit_m += _outside(middle_m, lowest_m, highest_m) + (lowest_m / 2 - bottom_m - 0.1).clip(0)
    misfit_m += (top_m - bottom_m - tall_m - 0.1).clip(0)
    return misfit_m + _outside(width_m, least_span_m, 1.3 * span_m) / 3


def _outside(value: float, low: Array, high: Array) -> Array:
    return np.maximum(low - value, value - high).clip(0)


def size_fit(patches: Patches, group: Array, labels: LabelSet) -> Array:
    """For each label, the factor by which the patches' size changes its chance."""
    return np.exp(-np.minimum(size_misfit_m(patches, group, labels) / SIZE_SLACK_M, 3))


def _least_voxels(label: Label) -> float:
    """A cup may be a few voxels; as many voxels of sofa are a stray vote."""
    return float(np.clip(0.12 * (label.span / VOXEL_M) ** 2, MIN_VOXELS, 150)) if label.span else 2 * MIN_VOXELS


def _named_by_tracks(patches: Patches, label: Array, beliefs: Array, tracks: LargeTracks) -> tuple[Array, LargeTracks]:
    """A track takes in the patches that can be of its kind: the legs of a sofa, but not the pillow on it."""
    label = label.copy()
    owner = np.full(len(label), -1)
    for number, meant in enumerate(tracks.meant):
        own = np.flatnonzero((tracks.owner == number) & (label >= 0))
        total = patches.sizes[own] @ beliefs[own]
        best = int(np.argmax(total * meant))
        if len(own) and meant[best] and total[best] >= TRACK_AGREES * total.max():
            own = own[beliefs[own, best] >= PATCH_AGREES * beliefs[own].max(axis=1)]
            label[own] = best
            owner[own] = number
    return label, replace(tracks, owner=owner)


def _groups(patches: Patches, label: Array, labels: LabelSet, tracks: LargeTracks) -> list[Array]:
    """Nearby patches of one label, kept apart where the detector, or both the views and the usual size, say so."""
    is_thing = np.append(is_structure(labels, None), False)[label]
    segment, edges = _segments(patches.links, label, is_thing, tracks.owner)
    count = segment.max() + 1

    # Reach along eight directions gives a group's width whichever way it is turned. The ninth is up.
    along = np.column_stack([patches.centers[:, :2] @ _DIRECTIONS, patches.heights])
    reach = np.full((count, 18), -np.inf)
    limits_m = np.zeros((count, 9))
    track = np.full(count, -1)
    np.maximum.at(reach, segment, np.hstack([along, -along]))
    usual_m = [[SPAN_SLACK * (known.span or np.inf)] * 8 + [known.tall or np.inf] for known in labels.labels]
    limits_m[segment] = np.array([*usual_m, [np.inf] * 9])[label]
    track[segment] = tracks.owner
    sizes = np.bincount(segment, patches.sizes)
    joined = DisjointSet(np.unique(segment[is_thing]).tolist())
    for first, second in edges.tolist():
        i, j = joined[first], joined[second]
        if i == j or tracks.are_apart(track[i], track[j]):
            continue
        both = np.maximum(reach[i], reach[j])
        fits = both[:9] + both[9:] <= limits_m[i]
        if fits.all() or (fits[-1] and min(sizes[i], sizes[j]) < 0.2 * max(sizes[i], sizes[j])):
            joined.merge(i, j)
            larger, smaller = (i, j) if sizes[i] >= sizes[j] else (j, i)
            track[joined[i]] = track[larger] if track[larger] >= 0 else track[smaller]
            reach[joined[i]] = both
            sizes[joined[i]] = sizes[i] + sizes[j]
    things = np.flatnonzero(is_thing)
    root = np.array([joined[number] for number in segment[things].tolist()], int)
    groups = [things[own] for own in indices_of(np.unique(root), root)]
    return sorted(groups, key=lambda group: (-patches.sizes[group].sum(), group[0]))


def _segments(links: sparse.coo_matrix, label: Array, is_thing: Array, owner: Array) -> tuple[Array, Array]:
    """Each patch's segment, and the pairs of segments that might be joined, the closest first.

    A segment is surely one object: its patches are in one track, or they touch and were always cut out together.
    """
    alike = is_thing[links.row] & (label[links.row] == label[links.col])
    a, b = links.row[alike], links.col[alike]
    closeness = links.data[alike]
    sure = (owner[a] == owner[b]) & ((closeness >= 1 + TOGETHER) | (owner[a] >= 0))
    segment = components(a[sure], b[sure], len(label))
    order = np.argsort(-closeness, kind="stable")
    edges = np.sort(segment[np.column_stack([a, b])[order]], axis=1).astype(np.int64)
    first = np.unique(edges @ (len(label), 1), return_index=True)[1]
    return segment, edges[np.sort(first)]


def _named_by_size(patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: LargeTracks) -> Array:
    """A dresser, a TV stand and a nightstand look alike in a part, and differ in how high and wide they are."""
    label = label.copy()
    is_thing = is_structure(labels, None)
    for group in _groups(patches, label, labels, tracks):
        label[group] = np.argmax((patches.sizes[group] @ beliefs[group]) * size_fit(patches, group, labels) * is_thing)
    return label


def _without_fragments(patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: LargeTracks) -> Array:
    """A group joins a larger neighbour if it was always cut out with it, or if it is doubtful and lies within it."""
    groups = _groups(patches, label, labels, tracks)
    owner = len(groups) + label + 1  # the building's parts and the unlabelled count as one owner each
    for number, group in enumerate(groups):
        owner[group] = number
    member = sparse.csr_matrix((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    covered = member @ patches.cover
    contact = (member @ patches.touching @ member.T).tocsr()
    companions = (unit_rows(covered) @ unit_rows(covered.T.tocsr())).tocsr()
    sizes = member @ patches.sizes
    names = np.full(member.shape[0], -1)
    names[owner] = label

    for number, group in enumerate(groups):
        if np.average(tracks.owner[group] >= 0, weights=patches.sizes[group]) > 0.5:
            continue
        hosts = [other for other in contact[number].indices if sizes[other] > 1.5 * sizes[number] and names[other] >= 0]
        share = companions[number].toarray()[0]
        confidence = np.average(beliefs[group, label[group[0]]], weights=patches.sizes[group])
        is_doubtful = confidence < DOUBTFUL and share[number] < DISTINCT_SHARE
        if hosts and share[number] < OWN_SHARE and share[hosts].max() > share[number]:
            names[number] = names[hosts[share[hosts].argmax()]]
        elif is_doubtful or sizes[number] < _least_voxels(labels.labels[names[number]]):
            smallest_first = sorted((other for other in hosts if other < len(groups)), reverse=True)
            around = (other for other in smallest_first if _within(patches, group, groups[other]))
            names[number] = names[next(around, number)]
    return names[owner]


def _within(patches: Patches, part: Array, whole: Array) -> bool:
    low = patches.centers[whole].min(axis=0) - 0.15
    high = patches.centers[whole].max(axis=0) + 0.15
    is_inside = ((patches.centers[part] > low) & (patches.centers[part] < high)).all(axis=1)
    return bool(np.average(is_inside, weights=patches.sizes[part]) > 0.7)
