"""A depth camera's organised cloud is its depth picture in another form. This takes it back to that form."""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics

STEP = 7  # of the pixels that the lens is fitted to
FEWEST_POINTS = 20
MOST_ERROR_PX = 0.5
LEAST_FOCAL_PX = 128.0  # with coarser pixels, the points are better joined as a lidar's are


@dataclass(frozen=True, eq=False)
class CloudPicture:
    """`depth` is in the cloud's unit, and not finite where there is no point."""

    depth: Array
    intrinsics: Intrinsics
    points_from_optical: Array


def picture_in(grid: Array) -> CloudPicture | None:
    """From rows and columns of points, if they are a pinhole camera's that looks along z or along x."""
    sample = grid[::STEP, ::STEP].astype(float)
    is_return = np.isfinite(sample).all(axis=2) & sample.any(axis=2)
    pixels = STEP * np.argwhere(is_return)[:, ::-1]
    if len(pixels) < FEWEST_POINTS or not np.ptp(pixels, axis=0).all():
        return None
    for points_from_optical in (np.eye(4), poses.BODY_FROM_OPTICAL):
        turn = points_from_optical[:3, :3]
        if lens := _lens(sample[is_return] @ turn, pixels):
            forward = int(turn[:, 2].argmax())
            height, width = grid.shape[:2]
            return CloudPicture(grid[..., forward], Intrinsics(width, height, *lens), points_from_optical)
    return None


def _lens(points: Array, pixels: Array) -> tuple[float, float, float, float] | None:
    """The fx, fy, cx and cy that put each point on its own pixel."""
    if points[:, 2].min() <= 0:
        return None
    slopes = points[:, :2] / points[:, 2:]
    lines = (np.column_stack([slopes[:, axis], np.ones(len(slopes))]) for axis in (0, 1))
    (fx, cx), (fy, cy) = (np.linalg.lstsq(line, pixels[:, axis], rcond=None)[0] for axis, line in enumerate(lines))
    error_px = np.abs(slopes * (fx, fy) + (cx, cy) - pixels).max()
    fits = error_px < MOST_ERROR_PX and min(fx, fy) >= LEAST_FOCAL_PX
    return (float(fx), float(fy), float(cx), float(cy)) if fits else None
