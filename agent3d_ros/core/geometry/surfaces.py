"""What evenly spread surface points say about a room: normals, and the walls' direction."""

import math

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array


def neighbours(points: Array, count: int) -> tuple[Array, Array]:
    """Distances to and indices of each point's `count` nearest points, itself first."""
    ranks = list(range(1, min(count, len(points)) + 1))
    distance, index = cKDTree(points, balanced_tree=False).query(points, ranks, workers=-1)
    return distance.astype(np.float32), index.astype(np.int32)


def normals_of(points: Array, near: Array) -> Array:
    """Unit normals, of either sign, from the neighbourhoods `near`."""
    normals = np.empty((len(near), 3), np.float32)
    for start in range(0, len(near), 50_000):
        patch = points[near[start : start + 50_000]]
        patch = (patch - patch.mean(axis=1, keepdims=True)).astype(np.float32)
        normals[start : start + 50_000] = np.linalg.eigh(patch.transpose(0, 2, 1) @ patch)[1][:, :, 0]
    return normals


def wall_angle(normals: Array) -> float:
    """The yaw, within ±45°, that most upright surfaces are square to."""
    upright = normals[np.abs(normals[:, 2]) < 0.3]
    turns = np.exp(4j * np.arctan2(upright[:, 1], upright[:, 0]))
    mean = turns.sum()
    for _ in range(4):  # close in on the peak, away from slanted furniture
        mean = turns[(turns * mean.conjugate()).real > 0.85 * abs(mean)].sum()
    return math.atan2(mean.imag, mean.real) / 4


def walls_of(points: Array) -> float:
    """The walls' yaw, from bare points."""
    if len(points) < 3:
        return 0.0
    cells, cell = np.unique(voxels.keys_of(points, 0.1), return_inverse=True)
    points = voxels.group_means(cell, points, len(cells))
    return wall_angle(normals_of(points, neighbours(points, 14)[1]))
