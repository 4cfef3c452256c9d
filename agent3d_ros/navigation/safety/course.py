"""The way that a base really moves, whatever it was told."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.safety.pose_jumps import Pose

STEP_M = 0.02
LEAST_STAND_S, MISSED_STEPS = 0.15, 3  # the base stands once it has missed so many steps at its last speed


class Course:
    """By odometry, since a localiser's corrections are no motion."""

    def __init__(self) -> None:
        self.speed_m_s = 0.0
        self._mark: Pose | None = None
        self._marked_s = 0.0
        self._step = np.zeros(3)

    def follow(self, pose: Pose, now_s: float) -> None:
        if self._mark is not None:
            step = (pose.odom_from_base - self._mark.odom_from_base)[:3, 3] * (1, 1, 0)
            length_m, seconds = float(np.linalg.norm(step)), pose.stamp_s - self._mark.stamp_s
            if length_m < STEP_M:
                if seconds > LEAST_STAND_S and seconds * self.speed_m_s > MISSED_STEPS * STEP_M:
                    self.speed_m_s = 0.0
                return
            self._step, self.speed_m_s = step / length_m, length_m / max(seconds, 0.01)
        self._mark, self._marked_s = pose, now_s

    def unheard_m(self, now_s: float) -> float:
        """How far the base may have gone since its last step that we know of."""
        return self.speed_m_s * (now_s - self._marked_s)

    def direction(self, pose: Pose) -> Array | None:
        """x and y in the map, of length one. None while the base stands."""
        return (pose.map_from_odom[:3, :3] @ self._step)[:2] if self.speed_m_s else None
