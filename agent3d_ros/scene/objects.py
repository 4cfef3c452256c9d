"""An object of the map, as users see it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VOXEL_M, vectors

MIN_VOXELS = 8


@dataclass(frozen=True)
class MapObject:
    """`center` and `size` are the box along the map's axes. `footprint` is the tightest turned rectangle.

    `views` index the map's views, best first. Sightings are in seconds from a recording's first frame.
    """

    id: int
    label: str
    center: tuple[float, float, float]
    size: tuple[float, float, float]
    confidence: float
    views: tuple[int, ...]
    footprint: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    first_seen_s: float | None = None
    last_seen_s: float | None = None
    storey: int = 0


def describe_object(number: int, label: str, rows: Array, views: tuple[int, ...], timed: bool) -> MapObject:
    """`rows` are its voxels."""
    points = vectors(rows)["position"]
    low, high = np.percentile(points, [1, 99], axis=0)
    core = points[((points >= low - VOXEL_M) & (points <= high + VOXEL_M)).all(axis=1)]
    core = core if len(core) else points
    low, high = core.min(axis=0), core.max(axis=0)
    corners = cv2.boxPoints(cv2.minAreaRect(np.ascontiguousarray(core[:, :2], np.float32)))
    return MapObject(
        number,
        label,
        _rounded((low + high) / 2),
        _rounded(np.maximum(high - low, VOXEL_M)),
        round(float(rows["confidence"].mean()), 3),
        views,
        tuple(map(_rounded, corners)),
        # An object is sighted when a tenth of it is: its rim also holds voxels of its neighbours.
        round(float(np.percentile(rows["first_s"], 10)), 2) if timed else None,
        round(float(np.percentile(rows["last_s"], 90)), 2) if timed else None,
    )


def _rounded(metres: Array) -> tuple:
    return tuple(metres.astype(float).round(3).tolist())
