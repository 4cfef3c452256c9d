"""The speed and direction in which a base really moves, whatever it was told."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.safety.pose_jumps import Pose

STEP_M = 0.02  # the least motion that is measured
MISSED_STEPS = 3  # the base stands once it has missed so many steps at its last speed,
LEAST_STAND_S = 0.15  # and this time has passed


class MotionEstimator:
    """By odometry, since a localiser's corrections are no motion."""

    def __init__(self) -> None:
        self.speed_m_s = 0.0
        self._last: Pose | None = None  # at the end of the last step
        self._last_heard_s = 0.0
        self._direction = np.zeros(3)

    def follow(self, pose: Pose, now_s: float) -> None:
        if self._last is not None:
            step = (pose.odom_from_base - self._last.odom_from_base)[:3, 3] * (1, 1, 0)
            length_m = float(np.linalg.norm(step))
            seconds = pose.stamp_s - self._last.stamp_s
            if length_m < STEP_M:
                if seconds > LEAST_STAND_S and seconds * self.speed_m_s > MISSED_STEPS * STEP_M:
                    self.speed_m_s = 0.0
                return
            self._direction = step / length_m
            self.speed_m_s = length_m / max(seconds, 0.01)
        self._last = pose
        self._last_heard_s = now_s

    def extrapolated_m(self, now_s: float) -> float:
        """How far the base may have gone since its last step that we know of."""
        return self.speed_m_s * (now_s - self._last_heard_s)

    def direction(self, pose: Pose) -> Array | None:
        """x and y in the map, of length one. None while the base stands."""
        return (pose.map_from_odom[:3, :3] @ self._direction)[:2] if self.speed_m_s else None
