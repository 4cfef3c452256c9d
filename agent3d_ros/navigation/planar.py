"""Angles and distances in the plane of the floor. The height of a point is ignored."""

import math

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array


def bearing_of(offset: Array) -> float:
    return math.atan2(offset[1], offset[0])


def yaw_of(map_from_base: Array) -> float:
    return bearing_of(map_from_base[:2, 0])


def distances_from(spot: Array, points: Array) -> Array:
    return np.linalg.norm(points[..., :2] - spot[:2], axis=-1)


def gaps_to(points: Array, spots: Array, nth: int = 1) -> Array:
    """From each spot to the `nth` nearest of the points. Infinite if there are too few."""
    return cKDTree(points[:, :2]).query(spots[..., :2], [nth])[0][..., 0]
