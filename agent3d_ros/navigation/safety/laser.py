"""What a planar laser's scan says, by REP 117: only a range, or +Inf, shows that a way is clear."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array

LEAST_MEASURED = 0.1  # of the rays
AHEAD_RAD = 0.5


@dataclass(frozen=True, eq=False)
class Sweep:
    """`odom_from_base` is that of the scan's own time."""

    ranges_m: Array
    first_rad: float
    step_rad: float
    least_m: float
    most_m: float
    base_from_laser: Array
    odom_from_base: Array

    @property
    def is_empty(self) -> bool:
        return not self._is_measured.any() or bool(self._is_measured.mean() < LEAST_MEASURED)

    @property
    def is_blind_ahead(self) -> bool:
        """Many drivers give 0 for a ray that met nothing, so that alone stops no base."""
        is_ahead = self._directions @ self.base_from_laser[0, :3] > math.cos(AHEAD_RAD)
        is_usable = self._is_measured | (self.ranges_m == 0)
        return bool(is_ahead.any() and is_usable[is_ahead].mean() < LEAST_MEASURED)

    @property
    def has_shape(self) -> bool:
        """Only then must it change as the base moves."""
        return bool(self._is_hit.any() and np.ptp(self.ranges_m[self._is_hit]) > 0.05)

    def hits(self, radius_m: float) -> Array:
        """In the odometry's frame. What is too close to measure is put on the rim of a base of this radius."""
        is_too_close = np.isneginf(self.ranges_m)
        ranges_m = np.where(is_too_close, radius_m, self.ranges_m)
        kept = self._is_hit | is_too_close
        return poses.apply(self._odom_from_laser, self._directions[kept] * ranges_m[kept, None])

    def clears(self, points: Array) -> Array:
        """Whether a ray has passed over each of these points of the odometry's frame."""
        x, y, _ = poses.apply(poses.invert(self._odom_from_laser), points).T
        step_rad = self.step_rad or math.tau
        turns = (np.sign(step_rad) * (np.arctan2(y, x) - self.first_rad) + abs(step_rad) / 2) % math.tau
        rays = (turns / abs(step_rad)).astype(int)
        free_m = np.where(self._is_measured, np.minimum(self.ranges_m, self.most_m), 0)
        free_m = np.append(free_m, 0)  # for all that lies outside the field of view
        return np.hypot(x, y) < free_m[np.minimum(rays, len(free_m) - 1)]

    @cached_property
    def _is_hit(self) -> Array:
        return (self.ranges_m >= self.least_m) & (self.ranges_m > 0) & (self.ranges_m < self.most_m)

    @cached_property
    def _is_measured(self) -> Array:
        return self._is_hit | (self.ranges_m >= self.most_m) | np.isneginf(self.ranges_m)

    @cached_property
    def _directions(self) -> Array:
        angles = self.first_rad + self.step_rad * np.arange(len(self.ranges_m))
        return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])

    @property
    def _odom_from_laser(self) -> Array:
        return self.odom_from_base @ self.base_from_laser
