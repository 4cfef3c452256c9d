"""Which spots a camera would show from where the base may stand, and which way it must face."""

import math

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, vectors
from agent3d_ros.navigation.patrol.checklist import FAR_M, is_a_new_side

CELL_M = 0.1
LEAST_VOXELS = 2  # in a cell that hides what lies behind it. A single one is noise.
LIFT_M = 0.1  # a line of sight ends this far above its spot, so that it does not graze the surface under that
NEAREST_M = 0.5
USED_VIEW = 0.85  # of the picture's width and height. The base does not stand or face exactly as it is told.
HEADINGS = np.radians(np.arange(0, 360, 10))


def visible(spots: Array, stands: Array, like: View, geometry: VoxelMap, floor_z: float) -> Array:
    """Stands × spots, for a camera that is mounted as it was for the view `like`, and may face any way."""
    eyes = np.column_stack([stands, np.full(len(stands), like.map_from_camera[2, 3])])
    offsets = spots["position"] - eyes[:, None]
    level_m = np.linalg.norm(offsets[..., :2], axis=-1)
    pitch_rad = math.asin(np.clip(like.map_from_camera[2, 2], -1, 1))
    half_height_rad = USED_VIEW * math.atan(like.intrinsics.height / 2 / like.intrinsics.fy)
    is_visible = np.abs(np.arctan2(offsets[..., 2], level_m) - pitch_rad) < half_height_rad
    is_visible &= (level_m > NEAREST_M) & (np.linalg.norm(offsets, axis=-1) < spots["reach_m"])
    is_visible &= is_a_new_side(spots, stands)
    stand, spot = np.nonzero(is_visible)
    if len(stand):
        ends = spots["position"][spot] + (0, 0, LIFT_M)
        is_visible[stand, spot] = _are_clear(eyes[stand], ends, spots["slack_m"][spot], geometry, floor_z)
    return is_visible


def headings_for(spots: Array, stand: Array, like: View, least_worth: float) -> list[float]:
    """Few headings that show these spots, each worth a look."""
    offsets = spots["position"][:, :2] - stand
    aside_rad = np.abs((np.arctan2(offsets[:, 1], offsets[:, 0]) - HEADINGS[:, None] + np.pi) % math.tau - np.pi)
    is_shown = aside_rad < USED_VIEW * like.intrinsics.half_fov_rad
    worth = spots["worth"].copy()
    chosen = []
    while (is_shown @ worth).max() >= least_worth:
        best = int(((is_shown * (1 - 0.1 * aside_rad)) @ worth).argmax())  # of equals, the one that centres them
        chosen.append(float(HEADINGS[best]))
        worth[is_shown[best]] = 0
    return chosen


def _are_clear(starts: Array, ends: Array, slack_m: Array, geometry: VoxelMap, floor_z: float) -> Array:
    """For each line: whether nothing lies on it, but for its last `slack_m`."""
    low = np.minimum(starts, ends).min(axis=0) - CELL_M
    high = np.maximum(starts, ends).max(axis=0) + CELL_M
    points = vectors(geometry.around(low, high).unsorted_rows())["position"]
    points = points[((points > low) & (points < high)).all(axis=1) & (points[:, 2] > floor_z + LIFT_M)]
    counts = np.zeros(voxels.cells_of(high - low, CELL_M) + 2, np.int16)
    np.add.at(counts, tuple(((points - low) / CELL_M).astype(int).T), 1)
    lengths_m = np.linalg.norm(ends - starts, axis=1)
    directions = (ends - starts) / lengths_m[:, None]
    is_clear = np.ones(len(starts), bool)
    for along_m in np.arange(CELL_M, FAR_M, CELL_M / 2):
        lines = np.flatnonzero(is_clear & (along_m < lengths_m - slack_m - CELL_M / 2))
        cells = ((starts[lines] + along_m * directions[lines] - low) / CELL_M).astype(int)
        is_clear[lines] = counts[tuple(cells.T)] < LEAST_VOXELS
    return is_clear
