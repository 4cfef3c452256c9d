"""Velocity commands that take a differential base along a path."""

import math

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.planar import bearing_of, yaw_of
from agent3d_ros.navigation.robot import LeftPath, Stuck
from agent3d_ros.navigation.safety.pose_jumps import Agility, has_moved

Velocity = tuple[float, float]  # m/s forward, rad/s to the left
STILL = (0.0, 0.0)
NEAR_M, FACING_RAD = 0.03, 0.04  # the goal tolerance
AIMED_RAD = 0.1  # with a larger error the base turns on the spot: a path leaves no room to cut corners
ASTRAY_M = 0.2
STUCK_S = 2.0
MOVED = (0.06, 0.15)  # metres or radians that count as progress
TURN_RAD_S = 1.0
LEAST_M_S, LEAST_RAD_S = 0.05, 0.12  # motors ignore less


def own_agility(speed_m_s: float) -> Agility:
    """Of a base that follows our commands, with room for one that overshoots."""
    return Agility(1.5 * speed_m_s, 1.5 * TURN_RAD_S, coast_s=0.6)


class PathFollower:
    """Drives each leg of `path` straight, from its first point, and then turns to `yaw`."""

    def __init__(self, path: Array, yaw: float, speed_m_s: float) -> None:
        self.speed_m_s = speed_m_s
        self.leg_left_m = 0.0
        self._points = [point[:2] for point in path]
        self._yaw = yaw
        self._progress_pose: Array | None = None  # where the base last made progress,
        self._least_left = math.inf  # and the metres plus radians that were left there
        self._idle_s = 0.0

    def velocity(self, map_from_base: Array, seconds: float) -> Velocity | None:
        """The next command, or None on arrival. `seconds` lie between calls. Raises GoalNotReached and Stuck."""
        position = map_from_base[:2, 3]
        while len(self._points) > 1 and self._ahead_m(position) < NEAR_M:
            self._points.pop(0)
            self._least_left = math.inf
        offset = self._points[1] - position if len(self._points) > 1 else np.zeros(2)
        distance_m = self.leg_left_m = float(np.linalg.norm(offset))
        turn = poses.wrap((bearing_of(offset) if distance_m else self._yaw) - yaw_of(map_from_base))
        if not distance_m and abs(turn) < FACING_RAD:
            return None
        self._check_progress(map_from_base, distance_m + abs(turn), seconds)

        turn_rad_s = float(np.clip(2.5 * turn, -TURN_RAD_S, TURN_RAD_S))
        # Close to a point, a centimetre to the side is a large angle, and not worth a stop.
        if distance_m and (abs(turn) < AIMED_RAD or (abs(turn) < 1 and distance_m * abs(turn) < NEAR_M / 2)):
            return min(self.speed_m_s, max(1.5 * distance_m, LEAST_M_S)), turn_rad_s
        return 0.0, math.copysign(max(abs(turn_rad_s), LEAST_RAD_S), turn)

    def excuse(self, seconds: float) -> None:
        """The last command was not sent, so its time is no sign of a stall."""
        self._idle_s = max(self._idle_s - seconds, 0.0)

    def _check_progress(self, map_from_base: Array, left: float, seconds: float) -> None:
        """A localiser's correction can put the goal farther off, so any real motion counts as well."""
        is_nearer = left < self._least_left - 0.01
        if is_nearer or self._progress_pose is None or has_moved(self._progress_pose, map_from_base, MOVED):
            self._progress_pose = map_from_base
            self._least_left = left
            self._idle_s = 0.0
        self._idle_s += seconds
        if self._idle_s > STUCK_S:
            raise Stuck(map_from_base)

    def _ahead_m(self, position: Array) -> float:
        """How much of the present leg is left."""
        start, end = self._points[:2]
        length_m = float(np.linalg.norm(end - start))
        along = (end - start) / max(length_m, 1e-9)
        done_m = float((position - start) @ along)
        if math.dist(position, start + np.clip(done_m, 0, length_m) * along) > ASTRAY_M:
            raise LeftPath(position)
        return length_m - done_m
