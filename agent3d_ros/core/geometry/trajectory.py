"""The path of the camera, and of the base that carries it."""

import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.even_sample import even_indices

WAYPOINT = np.dtype(
    [
        ("time_s", "<f8"),  # since the map's first frame
        ("position", "3<f8"),
        ("quaternion", "4<f8"),  # of the optical camera
        ("base", "3<f8"),  # NaN where no base is known
        ("odometer_m", "<f8"),
        ("is_start", "?"),  # the first of a run
    ]
)
MAX_WAYPOINTS = 200_000


def headings(waypoints: Array) -> Array:
    if not len(waypoints):
        return np.zeros(0)
    x, y, _ = Rotation.from_quat(waypoints["quaternion"].copy()).apply([0, 0, 1]).T
    return np.arctan2(y, x)


def outline(waypoints: Array, at_most: int = 4000) -> Array:
    """Enough of the waypoints to draw the path."""
    return waypoints[even_indices(len(waypoints), at_most)]


class Trajectory:
    """Grows in place. An array that `waypoints` has given never changes."""

    def __init__(self, waypoints: Array) -> None:
        self._buffer = waypoints
        self._count = len(waypoints)

    @property
    def waypoints(self) -> Array:
        return self._buffer[: self._count]

    def append(self, waypoint: tuple[object, ...]) -> None:
        if self._count == len(self._buffer):
            kept = self.waypoints
            if len(kept) >= MAX_WAYPOINTS:
                kept = kept[kept["is_start"] | (np.arange(len(kept)) % 2 == 0)]
            self._buffer = np.concatenate([kept, np.zeros(len(kept) // 2 + 64, WAYPOINT)])
            self._count = len(kept)
        self._buffer[self._count] = waypoint
        self._count += 1
