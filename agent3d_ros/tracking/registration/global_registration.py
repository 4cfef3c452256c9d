"""Rough guesses at where one levelled cloud lies in another, from a search over every heading and shift."""

import math

import cv2
import numpy as np
from scipy import fft

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array

BANDS_M = (0.25, 0.65, 1.15, 2.0)  # above the floor: seats, tables, and walls
FINEST_CELL_M = 0.14
MOST_CELLS = 600  # along a side of the grid
OPEN_FLOOR_COST = 0.5  # of a point that would stand on open floor, against the gain of one that meets a surface
COVERED_FLOOR_COST = 0.5  # of open floor that would lie under a wall
PEAKS = 8  # at each heading
GUESSES = 24
SAME_POSE = (0.5, math.radians(12))  # metres and radians
LEAST_POINTS = 50  # in the bands
NEARER_SHARE = 0.95  # of the source's points are used. The farthest would only enlarge the grid.


def guesses(source: Array, source_floor_z: float, target: Array, target_floor_z: float) -> list[Array]:
    """`target_from_source` of each, the likeliest first."""
    own = source - (0, 0, source_floor_z)
    other = target - (0, 0, target_floor_z)
    if min(np.sum(_band(own) >= 0), np.sum(_band(other) >= 0)) < LEAST_POINTS:
        return []
    middle = np.append(own[:, :2].mean(axis=0), 0)
    lift = poses.from_euler([0, 0, target_floor_z])
    centre = poses.from_euler(-middle - (0, 0, source_floor_z))
    return [lift @ pose @ centre for pose in _best_shifts(own - middle, other)]


def are_alike(a: Array, b: Array, at: Array) -> bool:
    """Whether two guesses put the source's place `at` in one pose."""
    there = poses.from_parts(np.eye(3), at)
    metres, radians = poses.separation(a @ there, b @ there)
    return metres < SAME_POSE[0] and radians < SAME_POSE[1]


def _band(points: Array) -> Array:
    """The height band of each point: -1 on the floor, and -2 overhead."""
    band = np.searchsorted(BANDS_M, points[:, 2]) - 1
    return np.where(band == len(BANDS_M) - 1, -2, band)


def _grids(points: Array, corner: Array, cell_m: float, shape: tuple[int, ...]) -> Array:
    """For each band and last for the floor, 1 where it has a point."""
    band = _band(points)
    x, y = ((points[:, :2] - corner) / cell_m).astype(int).T
    grids = np.zeros((len(BANDS_M), *shape), np.float32)
    grids[band[band > -2], x[band > -2], y[band > -2]] = 1
    return grids


def _best_shifts(own: Array, other: Array) -> list[Array]:
    """`own` lies around the origin. One cross-correlation, by FFT, scores every shift at a heading."""
    radii_m = np.linalg.norm(own[:, :2], axis=1)
    radius_m = float(np.quantile(radii_m, NEARER_SHARE)) + 0.01
    own = own[radii_m < radius_m]
    corner = other[:, :2].min(axis=0)
    extent_m = np.ptp(other[:, :2], axis=0) + 2 * radius_m
    cell_m = max(FINEST_CELL_M, extent_m.max() / MOST_CELLS, radius_m / 80)
    shape = tuple(fft.next_fast_len(int(side / cell_m) + 4, real=True) for side in extent_m)
    *solid, floor = _grids(other, corner, cell_m, shape)
    near = np.minimum([2 * cv2.GaussianBlur(grid, (5, 5), 0.8) for grid in solid], 1)
    under_walls = -COVERED_FLOOR_COST * solid[-1] * solid[-2]
    reward = fft.rfft2(np.array([*(near - OPEN_FLOOR_COST * floor * (1 - near)), under_walls]))

    own = own[voxels.thin(own, cell_m / 1.5)]
    yaws = np.linspace(0, math.tau, max(60, math.ceil(math.tau * radius_m / (2.5 * cell_m))), endpoint=False)
    peaks = []
    for yaw in yaws:
        turned = poses.apply(poses.from_euler([0, 0, 0], yaw=yaw), own)
        spectrum = fft.rfft2(_grids(turned, np.full(2, -radius_m), cell_m, shape))
        scores = fft.irfft2((reward * spectrum.conj()).sum(axis=0), shape)
        is_peak = scores == cv2.dilate(scores, np.ones((5, 5), np.uint8))
        cells = np.argwhere(is_peak)[np.argsort(-scores[is_peak])[:PEAKS]]
        shifts = (cells * cell_m + 2 * radius_m) % (np.array(shape) * cell_m) - radius_m + corner
        peaks.append(np.column_stack([scores[tuple(cells.T)], shifts, np.full(len(cells), yaw)]))
    return _distinct(np.vstack(peaks))


def _distinct(peaks: Array) -> list[Array]:
    """The best of each cluster. A peak is its score, x, y and yaw."""
    peaks = peaks[np.argsort(-peaks[:, 0])]
    best: list[Array] = []
    while len(peaks) and len(best) < GUESSES:
        _, x, y, yaw = peaks[0]
        best.append(poses.from_euler([x, y, 0], yaw=yaw))
        is_apart = np.hypot(peaks[:, 1] - x, peaks[:, 2] - y) > SAME_POSE[0]
        peaks = peaks[is_apart | (np.cos(peaks[:, 3] - yaw) < math.cos(SAME_POSE[1]))]
    return best
