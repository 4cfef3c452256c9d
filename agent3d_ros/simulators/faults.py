"""What a real robot's sensors get wrong: its odometry, its localiser and its depth."""

import math

import cv2
import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.settings import FaultSettings

UPDATE = (0.25, 0.2)  # the metres or radians after which AMCL corrects the pose
YAW_PER_METRE = 0.4  # radians of drift for each metre of drift, as from wheels of unequal size
LEVER_M = 3.0  # the localiser's heading errs by its noise over this distance
SHARED_NOISE = 0.25  # of the depth noise's deviation is the same for neighbouring pixels


class Localisation:
    """Drifting odometry under a localiser that is right but noisy. The map's frame stays where it is."""

    def __init__(self, map_from_base: Array, settings: FaultSettings, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self.odom_from_base = self._true = self._updated_at = map_from_base
        self.map_from_odom = np.eye(4)
        self._signs = rng.choice([-1, 1], 3)

    @property
    def map_from_base(self) -> Array:
        """Where the robot believes that it is."""
        return self.map_from_odom @ self.odom_from_base

    def follow(self, true_map_from_base: Array) -> None:
        step, self._true = poses.invert(self._true) @ true_map_from_base, true_map_from_base
        metres, radians = math.hypot(*step[:2, 3]), math.atan2(step[1, 0], step[0, 0])
        stretch, overturn, veer = self._settings.odometry_drift * (self._signs + self._rng.normal(0, 0.5, 3))
        slip = poses.from_euler(
            stretch * step[:3, 3] * (1, 1, 0), yaw=overturn * radians + veer * YAW_PER_METRE * metres
        )
        self.odom_from_base = self.odom_from_base @ step @ slip

        is_exact = not (self._settings.odometry_drift or self._settings.localiser_noise_m)
        if not is_exact and any(np.greater_equal(poses.separation(self._updated_at, true_map_from_base), UPDATE)):
            x, y, across = self._rng.normal(0, self._settings.localiser_noise_m, 3)
            estimate = true_map_from_base @ poses.from_euler([x, y, 0], yaw=across / LEVER_M)
            self.map_from_odom, self._updated_at = estimate @ poses.invert(self.odom_from_base), true_map_from_base


def with_depth_faults(depth_m: Array, settings: FaultSettings, rng: np.random.Generator) -> Array:
    def smooth(pixels: int) -> Array:
        coarse = rng.standard_normal([side // pixels + 2 for side in depth_m.shape], np.float32)
        return cv2.resize(coarse, depth_m.shape[::-1], interpolation=cv2.INTER_CUBIC)

    if settings.depth_noise:
        own = math.sqrt(1 - SHARED_NOISE**2) * rng.standard_normal(depth_m.shape, np.float32)
        depth_m = (depth_m + settings.depth_noise * depth_m**2 * (own + SHARED_NOISE * smooth(8))).clip(0)
    if settings.depth_holes:
        blotches = smooth(16)
        depth_m = depth_m * (blotches > np.quantile(blotches[::4, ::4], settings.depth_holes))
    return depth_m.astype(np.float32)
