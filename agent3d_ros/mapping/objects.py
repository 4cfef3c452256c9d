"""Object instances: neighbouring patches of one label, kept apart where the views or their size say so."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

from agent3d_ros.geometry.camera import Array
from agent3d_ros.mapping.patches import Patches, unit_rows
from agent3d_ros.mapping.voxel_map import VOXEL_M
from agent3d_ros.perception.labels import LabelSet

TOGETHER = 0.6  # patches that share this much of their regions are one object, whatever its size
MIN_VOXELS = 8


@dataclass(frozen=True)
class MapObject:
    """`center` and `size` are the box along the map's axes. `footprint` is the tightest turned rectangle.

    `views` index the map's views, best first. Sightings are in seconds from a recording's first frame.
    """

    id: int
    label: str
    center: tuple[float, float, float]
    size: tuple[float, float, float]
    confidence: float
    views: tuple[int, ...]
    footprint: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    first_seen_s: float | None = None
    last_seen_s: float | None = None


def group_patches(patches: Patches, label: Array, labels: LabelSet) -> Array:
    """An instance number for each patch, or -1 for the building's structure, the unlabelled and specks."""
    is_thing = np.array([*(known.structure is None for known in labels.labels), False])[label]
    span_m = np.array([*(known.span or np.inf for known in labels.labels), np.inf])[label]
    pairs = sparse.triu(patches.touching).tocoo()
    alike = is_thing[pairs.row] & (label[pairs.row] == label[pairs.col])
    a, b = pairs.row[alike], pairs.col[alike]
    profile = unit_rows(patches.cover, order=2)
    shared = np.asarray(profile[a].multiply(profile[b]).sum(axis=1)).ravel()

    # Reach along eight directions gives a group's width whichever way it is turned.
    angles = np.arange(8) * np.pi / 8
    low = patches.centers[:, :2] @ np.array([np.cos(angles), np.sin(angles)])
    high, sizes = low.copy(), patches.sizes.copy()
    groups = DisjointSet(np.flatnonzero(is_thing).tolist())
    for edge in np.argsort(-shared, kind="stable"):
        i, j = groups[a[edge]], groups[b[edge]]
        if i == j:
            continue
        joint_low, joint_high = np.minimum(low[i], low[j]), np.maximum(high[i], high[j])
        fragment = min(sizes[i], sizes[j]) < 0.2 * max(sizes[i], sizes[j])
        if shared[edge] >= TOGETHER or fragment or (joint_high - joint_low).max() <= 1.15 * span_m[i]:
            groups.merge(i, j)
            low[groups[i]], high[groups[i]], sizes[groups[i]] = joint_low, joint_high, sizes[i] + sizes[j]

    instance = np.full(len(label), -1)
    members = sorted(groups.subsets(), key=lambda group: (-sizes[groups[min(group)]], min(group)))
    large = [group for group in members if sizes[groups[min(group)]] >= _least_voxels(span_m[min(group)])]
    for number, group in enumerate(large):
        instance[list(group)] = number
    return instance


def _least_voxels(span_m: float) -> float:
    """A cup may be a few voxels; as many voxels of sofa are a stray vote."""
    return float(np.clip(0.1 * (span_m / VOXEL_M) ** 2, MIN_VOXELS, 80)) if np.isfinite(span_m) else 2 * MIN_VOXELS


def describe_object(
    number: int, label: str, points: Array, confidence: float, views: tuple[int, ...], seen_s: Array | None
) -> MapObject:
    low, high = np.percentile(points, [1, 99], axis=0)
    core = points[((points >= low - VOXEL_M) & (points <= high + VOXEL_M)).all(axis=1)]
    core = core if len(core) else points
    low, high = core.min(axis=0), core.max(axis=0)
    corners = cv2.boxPoints(cv2.minAreaRect(np.ascontiguousarray(core[:, :2], np.float32)))
    center, size = (
        tuple(values.astype(float).round(3).tolist()) for values in ((low + high) / 2, np.maximum(high - low, VOXEL_M))
    )
    footprint = tuple(map(tuple, corners.astype(float).round(3).tolist()))
    # An object is sighted when a tenth of it is: its rim also holds voxels of its neighbours.
    first_s, last_s = (
        (None, None) if seen_s is None else (round(float(np.percentile(seen_s[:, i], 10 + 80 * i)), 2) for i in (0, 1))
    )
    return MapObject(number, label, center, size, round(confidence, 3), views, footprint, first_s, last_s)
