"""Guesses at where one levelled cloud lies in another: a search over every heading and shift, and then ICP."""

import math

import cv2
import numpy as np
from scipy import fft

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array

BANDS_M = (0.25, 0.65, 1.15, 2.0)  # above the floor: seats, tables, and walls
FINEST_CELL_M = 0.1
MOST_CELLS = 500  # along a side of the grid
OPEN_FLOOR_COST = 0.5  # of a point that would stand on open floor, against the gain of one that meets a surface
GUESSES = 10
SAME_POSE = (0.5, math.radians(12))  # metres and radians
LEAST_POINTS = 50  # in the bands
ICP_POINTS = 12_000
ICP_REACH_CELLS = (4, 1.5)
ICP_FINEST_M = 0.07
MOST_TILT = math.cos(math.radians(6))


def guesses(source: Array, source_floor_z: float, target: Array, target_floor_z: float) -> list[Array]:
    """`target_from_source` of each, the likeliest first."""
    own = source - (0, 0, source_floor_z)
    other = target - (0, 0, target_floor_z)
    if min(np.sum(_band(own) >= 0), np.sum(_band(other) >= 0)) < LEAST_POINTS:
        return []
    middle = np.append(own[:, :2].mean(axis=0), 0)
    found, cell_m = _best_shifts(own - middle, other)
    lift = poses.from_euler([0, 0, target_floor_z])
    centre = poses.from_euler(-middle - (0, 0, source_floor_z))
    refined = _refined(source, target, [lift @ pose @ centre for pose in found], cell_m)
    return [pose for pose in refined if pose[2, 2] > MOST_TILT]


def are_alike(a: Array, b: Array, at: Array) -> bool:
    """Whether two guesses put the source's place `at` in one pose."""
    return all(np.less(poses.separation(a @ poses.from_euler(at), b @ poses.from_euler(at)), SAME_POSE))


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


def _best_shifts(own: Array, other: Array) -> tuple[list[Array], float]:
    """`own` lies around the origin. One cross-correlation, by FFT, scores every shift at a heading."""
    radius_m = np.linalg.norm(own[:, :2], axis=1).max() + 0.01
    corner = other[:, :2].min(axis=0)
    extent_m = np.ptp(other[:, :2], axis=0) + 2 * radius_m
    cell_m = max(FINEST_CELL_M, extent_m.max() / MOST_CELLS, radius_m / 80)
    shape = tuple(fft.next_fast_len(int(side / cell_m) + 4, real=True) for side in extent_m)
    *solid, floor = _grids(other, corner, cell_m, shape)
    near = np.minimum([2 * cv2.GaussianBlur(grid, (5, 5), 1.0) for grid in solid], 1)
    reward = fft.rfft2(near - OPEN_FLOOR_COST * floor * (1 - near))

    own = own[voxels.thin(own, cell_m / 2)]
    peaks = []
    for yaw in np.linspace(0, math.tau, math.ceil(math.tau * radius_m / (3 * cell_m)) + 36, endpoint=False):
        turned = poses.apply(poses.from_euler([0, 0, 0], yaw=yaw), own)
        spectrum = fft.rfft2(_grids(turned, np.full(2, -radius_m), cell_m, shape)[:-1])
        scores = fft.irfft2((reward * spectrum.conj()).sum(axis=0), shape)
        is_peak = scores == cv2.dilate(scores, np.ones((9, 9), np.uint8))
        for cell in np.argwhere(is_peak)[np.argsort(-scores[is_peak])[:3]]:
            shift = (cell * cell_m + 2 * radius_m) % (np.array(shape) * cell_m) - radius_m + corner
            peaks.append((scores[tuple(cell)], poses.from_euler([*shift, 0], yaw=yaw)))
    best: list[Array] = []
    for _, pose in sorted(peaks, key=lambda peak: -peak[0]):
        if len(best) < GUESSES and not any(are_alike(pose, kept, np.zeros(3)) for kept in best):
            best.append(pose)
    return best, cell_m


def _refined(source: Array, target: Array, starts: list[Array], cell_m: float) -> list[Array]:
    import open3d

    def cloud(points: Array, at_most: int) -> open3d.geometry.PointCloud:
        kept = voxels.thin_to(points, ICP_FINEST_M, at_most)[0]
        return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points[kept].astype(float)))

    icp = open3d.pipelines.registration
    moving = cloud(source, ICP_POINTS)
    fixed = cloud(target, 50 * ICP_POINTS)
    fixed.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(16))
    refined = []
    for pose in starts:
        for reach_m in (*(cells * cell_m for cells in ICP_REACH_CELLS), 1.2 * ICP_FINEST_M):
            method = icp.TransformationEstimationPointToPlane(icp.TukeyLoss(reach_m))
            criteria = icp.ICPConvergenceCriteria(1e-4, 1e-4, 12)
            pose = icp.registration_icp(moving, fixed, reach_m, pose, method, criteria).transformation
        refined.append(np.array(pose))
    return refined
