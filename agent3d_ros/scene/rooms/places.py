"""Making the places and zones that people name, from the numbers that they give."""

import cv2
import numpy as np
from scipy import ndimage

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.rooms.layout import ZONE_KIND, Zone
from agent3d_ros.scene.rooms.outlines import spots

CENTER_CELLS = 200  # along the longer side of the picture in which a zone's centre is sought


def zone_from(
    number: int, name: str, corners: Array, keep_out: bool = False, storey: int = 0, floor_z: float = 0.0
) -> Zone:
    """`corners` is N × 2, in either direction."""
    corners = np.asarray(corners, float)
    area_m2 = cv2.contourArea((corners - corners[0]).astype(np.float32), oriented=True)
    outline = spots(corners if area_m2 > 0 else corners[::-1])
    (center,) = spots(_innermost(corners)[None])
    return Zone(number, ZONE_KIND, name, storey, outline, round(abs(area_m2), 2), (), center, 1.0, floor_z, keep_out)


def _innermost(corners: Array) -> Array:
    cell_m = np.ptp(corners, axis=0).max() / CENTER_CELLS
    origin = corners.min(axis=0) - cell_m
    mask = np.zeros((CENTER_CELLS + 3, CENTER_CELLS + 3), np.uint8)
    cv2.fillPoly(mask, [np.round((corners - origin) / cell_m).astype(np.int32)], 1)
    depth = ndimage.distance_transform_edt(mask)
    deepest = np.argwhere(depth >= depth.max() - 1)
    # In a long zone many cells are as deep, and the middle one is meant.
    row, column = deepest[np.linalg.norm(deepest - deepest.mean(axis=0), axis=1).argmin()]
    return origin + cell_m * np.array([column, row])
