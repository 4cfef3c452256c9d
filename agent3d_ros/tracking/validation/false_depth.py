"""Depth that measures nothing of the room: a value that stands for no measurement, and the robot's own body."""

import numpy as np
from scipy import ndimage

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.raw_frames import SAME_DEPTH

LEAST_SHARE = 0.003  # of a picture
NEAR_PLANE_M = 0.6  # at most
STEADY_SHARE = 0.85  # of the pictures, in which a part of the robot has the same depth
STEADY_DEPTH = 0.03  # as a share of the depth
LEAST_CHANGING = 0.15  # of the picture. With less, the camera stands still or is frozen.
BODY_REACH_M = 1.2
BEHIND = 1.25  # what a part of the robot hides is this many times farther
RIM_PX = 2
MOST_PARTS = 4


def stand_in_depth_m(depths_m: Array, max_depth_m: float, has_turned: bool) -> float:
    """The least or the greatest of all depths, if a changing part of most pictures has just that one. Else 0.

    A wall that the camera faces squarely has one depth too, but only until the camera turns.
    """
    measured_m = depths_m[depths_m > 0]
    nearest_m, farthest_m = float(measured_m.min()), float(measured_m.max())
    beyond_nearest_m = measured_m[measured_m > nearest_m * (1 + SAME_DEPTH)].min(initial=np.inf)
    stands_apart = bool(beyond_nearest_m > BEHIND * nearest_m)
    suspects_m = [nearest_m] * (nearest_m <= NEAR_PLANE_M and (has_turned or stands_apart))
    suspects_m += [farthest_m] * (farthest_m <= max_depth_m and has_turned)
    for depth_m in suspects_m:
        has_it = np.abs(depths_m - depth_m) < SAME_DEPTH * depth_m
        is_common = np.mean(has_it.mean(axis=(1, 2)) > LEAST_SHARE) >= 0.5
        if is_common and has_it.any(axis=0).sum() > 1.5 * has_it.all(axis=0).sum():
            return float(f"{depth_m:.4g}")
    return 0.0


def own_body(depths_m: Array) -> str:
    """As the setting has it: near parts that keep their place and depth, reach the picture's edge, and hide others.

    The floor keeps its depth too, under a robot on wheels. But it hides nothing.
    """
    usual_m = np.median(depths_m, axis=0)
    is_steady = np.mean(np.abs(depths_m - usual_m) <= STEADY_DEPTH * usual_m, axis=0) >= STEADY_SHARE
    if np.mean(~is_steady) < LEAST_CHANGING:
        return ""
    padded_m = np.where(usual_m > 0, usual_m, np.inf)
    is_at_a_step = usual_m > BEHIND * ndimage.minimum_filter(padded_m, 3)
    labels, count = ndimage.label(is_steady & (usual_m > 0) & (usual_m < BODY_REACH_M) & ~is_at_a_step)
    parts = sorted((labels == label for label in range(1, count + 1)), key=np.sum, reverse=True)
    parts = [part for part in parts if part.mean() > LEAST_SHARE and _is_at_the_edge(part, usual_m)]
    return ",".join(_box(part, usual_m) for part in parts[:MOST_PARTS] if _hides_others(part, usual_m))


def _is_at_the_edge(part: Array, usual_m: Array) -> bool:
    """Many cameras have no depth along an edge of the picture."""
    is_outside = ndimage.binary_propagation(np.zeros_like(part), mask=usual_m == 0, border_value=1)
    return bool((ndimage.binary_dilation(is_outside, iterations=RIM_PX, border_value=1) & part).any())


def _hides_others(part: Array, usual_m: Array) -> bool:
    gaps_px, (rows, columns) = ndimage.distance_transform_edt(~part, return_indices=True)
    is_around = (gaps_px > RIM_PX / 2) & (gaps_px <= 2 * RIM_PX) & (usual_m > 0)
    is_behind = usual_m > BEHIND * usual_m[rows, columns]
    return bool(is_around.any() and is_behind[is_around].mean() > 0.6)


def _box(part: Array, usual_m: Array) -> str:
    height, width = part.shape
    rows, columns = np.nonzero(part)
    corners = np.array([columns.min() - RIM_PX, rows.min() - RIM_PX, columns.max() + RIM_PX, rows.max() + RIM_PX])
    shares = ((corners + 0.5) / (width, height, width, height)).clip(0, 1)
    return ",".join(f"{round(float(number), 2):g}" for number in (*shares, 1.1 * usual_m[part].max() + 0.01))
