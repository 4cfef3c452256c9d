"""Voxel coordinates packed into sortable integers, so that sets of voxels are plain arrays."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array

_BITS = 21
_HALF = 1 << (_BITS - 1)
# Floors and walls often lie at round coordinates. This keeps those off the boundary between two voxels.
SHIFT = 0.37
MAX_COORDINATE_M = 20_000.0  # what 21 bits reach with 2 cm voxels


def keys_of(points: Array, size_m: float) -> Array:
    """Keys sort by x, then y, then z."""
    return pack(cells_of(points, size_m))


def cells_of(points: Array, size_m: float) -> Array:
    return np.floor(np.divide(points, size_m, dtype=float) + SHIFT).astype(np.int64)


def pack(cells: Array) -> Array:
    x, y, z = (cells + _HALF).T
    return (x << 2 * _BITS) | (y << _BITS) | z


def centers(keys: Array, size_m: float) -> Array:
    cells = np.column_stack([keys >> 2 * _BITS, keys >> _BITS, keys]) % (1 << _BITS) - _HALF
    return (cells + 0.5 - SHIFT) * size_m


def find(sorted_keys: Array, keys: Array) -> Array:
    """The index of each key in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    index = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[index] == keys, index, -1)


def group_means(group: Array, values: Array, count: int) -> Array:
    """The mean row of `values` for each of `count` groups."""
    sums = np.stack([np.bincount(group, column, count) for column in values.T], axis=1)
    return sums / np.maximum(np.bincount(group, minlength=count), 1)[:, None]


def thin(points: Array, size_m: float) -> Array:
    """The index of one point in each occupied voxel."""
    return np.unique(keys_of(points, size_m), return_index=True)[1]


def thin_to(points: Array, size_m: float, at_most: int) -> tuple[Array, float]:
    """As `thin`, with voxels grown until few enough points are left; and their final size."""
    while len(kept := thin(points, size_m)) > at_most:
        size_m *= max(1.05, (len(kept) / at_most) ** 0.3)
    return kept, size_m
