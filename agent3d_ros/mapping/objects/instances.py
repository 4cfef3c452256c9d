"""From labelled patches and the detector's tracks to whole, single pieces of furniture."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.arrays import components, indices_of
from agent3d_ros.mapping.objects.large_tracks import LargeTracks
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.mapping.semantics.patches import Patches
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.objects import MIN_VOXELS

TOGETHER = 0.6  # patches that share this much of their regions are one object, whatever its size
SPAN_SLACK = 1.4  # times the usual side, since the diagonal counts too
DIRECTIONS = np.array([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


def find_instances(patches: Patches, label: Array, labels: LabelSet, tracks: LargeTracks) -> list[Array]:
    """The patches of each instance, largest first. The building, the unlabelled and specks are in none."""
    groups = group_patches(patches, label, labels, tracks)
    return [group for group in groups if patches.sizes[group].sum() >= least_voxels(labels.labels[label[group[0]]])]


def least_voxels(label: Label) -> float:
    """A cup may be a few voxels; as many voxels of sofa are a stray vote."""
    return float(np.clip(0.12 * (label.span / VOXEL_M) ** 2, MIN_VOXELS, 150)) if label.span else 2 * MIN_VOXELS


def group_patches(patches: Patches, label: Array, labels: LabelSet, tracks: LargeTracks) -> list[Array]:
    """Nearby patches of one label, kept apart where the detector, or both the views and the usual size, say so."""
    is_thing = np.append(is_structure(labels, None), False)[label]
    segment, edges = _segments(patches.links, label, is_thing, tracks.owner)
    count = segment.max() + 1

    # Reach along eight directions gives a group's width whichever way it is turned. The ninth is up.
    along = np.column_stack([patches.centers[:, :2] @ DIRECTIONS, patches.heights])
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
