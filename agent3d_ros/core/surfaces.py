"""What evenly spread surface points say about a room: normals, the floor, the walls' direction."""

import math

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from agent3d_ros.core import voxels
from agent3d_ros.core.camera import Array


def neighbours(points: Array, count: int) -> tuple[Array, Array]:
    """Distances to and indices of each point's `count` nearest points, itself first."""
    ranks = list(range(1, min(count, len(points)) + 1))
    distance, index = cKDTree(points, balanced_tree=False).query(points, ranks, workers=-1)
    return distance.astype(np.float32), index.astype(np.int32)


def normals_of(points: Array, near: Array) -> Array:
    """Unit normals, of either sign, from the neighbourhoods `near`."""
    normals = np.empty((len(points), 3), np.float32)
    for start in range(0, len(points), 50_000):
        patch = points[near[start : start + 50_000]]
        patch = (patch - patch.mean(axis=1, keepdims=True)).astype(np.float32)
        normals[start : start + 50_000] = np.linalg.eigh(patch.transpose(0, 2, 1) @ patch)[1][:, :, 0]
    return normals


def floor_height(points: Array, normals: Array) -> float:
    """The lowest level that holds a fair share of the horizontal surface."""
    z = points[np.abs(normals[:, 2]) > 0.9, 2]
    if len(z) < 20:
        return float(np.percentile(points[:, 2], 1))
    z = np.sort(z)
    in_band = np.searchsorted(z, z + 0.08) - np.arange(len(z))
    first = z[np.argmax(in_band >= 0.2 * in_band.max())]
    return float(np.median(z[(z >= first) & (z <= first + 0.16)]))


def floor_under(points: Array, normals: Array, floor_z: float) -> Array:
    """The floor's height below each point. A scan's floor is often tilted or bent by decimetres, but has no step."""
    level = points[(np.abs(normals[:, 2]) > 0.95) & (np.abs(points[:, 2] - floor_z) < 0.5)]
    keys, cell = np.unique(voxels.keys_of(level * (1, 1, 0), 0.2), return_inverse=True)
    lowest = np.full(len(keys), np.inf)
    np.minimum.at(lowest, cell, level[:, 2])
    low = level[:, 2] < lowest[cell] + 0.05
    tiles = voxels.group_means(cell[low], level[low], len(keys))[np.bincount(cell[low], minlength=len(keys)) >= 6]
    a, b = cKDTree(tiles[:, :2]).query_pairs(0.32, output_type="ndarray").T
    gentle = np.abs(tiles[a, 2] - tiles[b, 2]) < 0.035
    sheet = connected_components(coo_matrix((gentle[gentle], (a[gentle], b[gentle])), (len(tiles),) * 2), False)[1]
    floor = tiles[np.isin(sheet, sheet[np.abs(tiles[:, 2] - floor_z) < 0.06])]
    if len(floor) < 5:
        return np.full(len(points), floor_z)
    return floor[cKDTree(floor[:, :2]).query(points[:, :2], 3)[1], 2].mean(axis=1)


def wall_angle(normals: Array) -> float:
    """The yaw, within ±45°, that most upright surfaces are square to."""
    upright = normals[np.abs(normals[:, 2]) < 0.3]
    turns = np.exp(4j * np.arctan2(upright[:, 1], upright[:, 0]))
    mean = turns.sum()
    for _ in range(4):  # close in on the peak, away from slanted furniture
        mean = turns[(turns * mean.conjugate()).real > 0.85 * abs(mean)].sum()
    return math.atan2(mean.imag, mean.real) / 4


def floor_and_walls(points: Array) -> tuple[float, float]:
    """The floor's height and the walls' yaw, from bare points."""
    if len(points) < 3:
        return 0.0, 0.0
    cells, cell = np.unique(voxels.keys_of(points, 0.1), return_inverse=True)
    points = voxels.group_means(cell, points, len(cells))
    normals = normals_of(points, neighbours(points, 14)[1])
    return floor_height(points, normals), wall_angle(normals)
