"""Driving through a program that steers the base, with goals that stay just ahead of it.

That program so follows our path, which knows the bans. If we die, the base has only the way to its last goal left.
"""

import math
from typing import Literal, Protocol

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.follower import STUCK_S, yaw_of
from agent3d_ros.navigation.robot import GoalNotReached, NotStarted, Stuck
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.scene.paths import every_cm

LEASH_CM = 45
RENEWED_CM = 8  # the goal moves on in such steps
ASTRAY_M = 0.35
TURN_FIRST_RAD = 0.8  # with the way further to the side, the base might swing out over floor that it has not seen
PROGRESS_CM, PROGRESS_RAD = 2, 0.05
GoalState = Literal["under way", "reached", "given up"]


class Steerer(Protocol):
    def send(self, goal: Array) -> None:
        """A pose of the base, which replaces the last one."""

    def state(self, map_from_base: Array) -> GoalState:
        """Of the last goal. Raises GoalNotReached; "given up" is the time to wait before that."""

    def abandon(self, map_from_base: Array) -> None:
        """Stop the base short of its goal."""


class GoalStreamer:
    """One drive along `path`, and a turn to `yaw`. The goal is taken back while the gate forbids the way."""

    def __init__(self, steerer: Steerer, path: Array, yaw: float, patience_s: float) -> None:
        self._steerer, self._points, self._yaw = steerer, every_cm(path[:, :2]), yaw
        self._stall_s = max(STUCK_S, patience_s)
        self._at = 0  # the point that is nearest to the base
        self._sent: int | None = None  # the point that is the goal
        self._is_turning_first: bool | None = None
        self._is_last_sent = False
        self._progress = 0, math.nan  # the point and the yaw at which the base last got on
        self._turned_rad = self._idle_s = 0.0

    def has_arrived(self, map_from_base: Array, gate: SafetyGate, seconds: float) -> bool:
        """Called again and again, with `seconds` between. Raises GoalNotReached, Stuck, and whatever the gate does."""
        way = self._way_from(map_from_base[:2, 3])
        offset = way[-1] - map_from_base[:2, 3]
        bearing = math.atan2(offset[1], offset[0])
        is_aside = len(way) > RENEWED_CM and abs(poses.wrap(bearing - yaw_of(map_from_base))) > TURN_FIRST_RAD
        self._is_turning_first = bool(is_aside and self._is_turning_first is not False)
        if not gate.allows(way[:1] if self._is_turning_first else way):
            self.abandon(map_from_base, gate)
            return False

        state = None if self._sent is None else self._steerer.state(map_from_base)
        if state == "given up":
            return False
        if state == "reached" and self._is_last_sent:
            return True
        goal_at = self._at if self._is_turning_first else self._at + self._steps_ahead(way, gate)
        is_last = goal_at == len(self._points) - 1 and not self._is_turning_first
        # Nav2 plans only once a second. It may end a new goal with success at the end of its way to the old one.
        last_at = self._at if state == "reached" else self._sent
        if last_at is None or (is_last and not self._is_last_sent) or goal_at >= last_at + RENEWED_CM:
            self._sent, self._is_last_sent = goal_at, is_last
            place = [*self._points[goal_at], map_from_base[2, 3]]
            self._steerer.send(poses.from_euler(place, yaw=self._yaw if is_last else bearing))
        self._check_progress(map_from_base, seconds)
        return False

    def abandon(self, map_from_base: Array, gate: SafetyGate) -> None:
        if self._sent is not None:
            left_m, self._sent = math.dist(map_from_base[:2, 3], self._points[self._sent]), None
            self._steerer.abandon(gate.expected_pose(left_m))

    def _steps_ahead(self, way: Array, gate: SafetyGate) -> int:
        """The goal waits for the camera, so that the base need not be stopped for a picture that is only slow."""
        sight_cm = len(way) if len(way) < RENEWED_CM else int(100 * gate.sight_left_m()) - 1
        return max(min(len(way), sight_cm) - 1, 0)

    def _way_from(self, position: Array) -> Array:
        """Along the path, as far as the leash reaches."""
        gaps_m = np.linalg.norm(self._points[self._at : self._at + 2 * LEASH_CM] - position, axis=1)
        if gaps_m.min() > ASTRAY_M:
            raise GoalNotReached(f"The base has left its path, at ({position[0]:.2f}, {position[1]:.2f}).")
        self._at += int(gaps_m.argmin())
        reach_cm = math.isqrt(LEASH_CM**2 - int(100 * gaps_m.min()) ** 2)
        return self._points[self._at : self._at + reach_cm]

    def _check_progress(self, map_from_base: Array, seconds: float) -> None:
        """Turning counts, up to a whole turn on one spot."""
        (at, last_yaw), yaw = self._progress, yaw_of(map_from_base)
        turn_rad = PROGRESS_RAD if math.isnan(last_yaw) else abs(poses.wrap(yaw - last_yaw))
        self._idle_s += seconds
        if self._at >= at + PROGRESS_CM:
            self._progress, self._turned_rad, self._idle_s = (self._at, yaw), 0.0, 0.0
        elif turn_rad >= PROGRESS_RAD and self._turned_rad < math.tau:
            self._progress, self._turned_rad, self._idle_s = (at, yaw), self._turned_rad + turn_rad, 0.0
        if self._idle_s > self._stall_s and at:
            raise Stuck(map_from_base)
        if self._idle_s > self._stall_s:
            raise NotStarted(
                f"The base does not set off. Something holds it, or its goal tolerance is not under {LEASH_CM} cm."
            )
