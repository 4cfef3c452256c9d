"""Driving through a program that steers the base, with goals that stay just ahead of it.

So that program follows our path, which avoids the bans. If our process dies, the base stops at its last, near goal.
"""

import math
from typing import Literal, Protocol

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.follower import STUCK_S
from agent3d_ros.navigation.planar import bearing_of, distances_from, yaw_of
from agent3d_ros.navigation.robot import LeftPath, NotStarted, Stuck
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.scene.paths import every_cm

LOOKAHEAD_CM = 45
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
        self._steerer = steerer
        self._points = every_cm(path[:, :2])
        self._yaw = yaw
        self._stall_s = max(STUCK_S, patience_s)
        self._at = 0  # the point that is nearest to the base
        self._sent: int | None = None  # the point that is the goal
        self._is_turning_first = True  # until the base has once faced its way
        self._is_last_sent = False
        self._progress_at = 0  # the point at which the base last made progress
        self._progress_yaw: float | None = None
        self._turned_rad = 0.0  # since it reached that point
        self._idle_s = 0.0

    def has_arrived(self, map_from_base: Array, gate: SafetyGate, seconds: float) -> bool:
        """Called again and again, with `seconds` between. Raises GoalNotReached, Stuck, and whatever the gate does."""
        way = self._way_from(map_from_base[:2, 3])
        bearing = bearing_of(way[-1] - map_from_base[:2, 3])
        is_aside = len(way) > RENEWED_CM and abs(poses.wrap(bearing - yaw_of(map_from_base))) > TURN_FIRST_RAD
        self._is_turning_first = self._is_turning_first and bool(is_aside)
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
            self._sent = goal_at
            self._is_last_sent = is_last
            place = [*self._points[goal_at], map_from_base[2, 3]]
            self._steerer.send(poses.from_euler(place, yaw=self._yaw if is_last else bearing))
        self._check_progress(map_from_base, seconds)
        return False

    def abandon(self, map_from_base: Array, gate: SafetyGate) -> None:
        if self._sent is not None:
            left_m = math.dist(map_from_base[:2, 3], self._points[self._sent])
            self._sent = None
            self._steerer.abandon(gate.expected_pose(left_m))

    def _steps_ahead(self, way: Array, gate: SafetyGate) -> int:
        """The goal waits for the camera, so that the base need not be stopped for a picture that is only slow."""
        sight_cm = len(way) if len(way) < RENEWED_CM else int(100 * gate.sight_left_m()) - 1
        return max(min(len(way), sight_cm) - 1, 0)

    def _way_from(self, position: Array) -> Array:
        """Along the path, as far as the lookahead distance."""
        gaps_m = distances_from(position, self._points[self._at : self._at + 2 * LOOKAHEAD_CM])
        if gaps_m.min() > ASTRAY_M:
            raise LeftPath(position)
        self._at += int(gaps_m.argmin())
        reach_cm = math.isqrt(LOOKAHEAD_CM**2 - int(100 * gaps_m.min()) ** 2)
        return self._points[self._at : self._at + reach_cm]

    def _check_progress(self, map_from_base: Array, seconds: float) -> None:
        """The other program may turn as it likes, so turning counts, up to a whole turn on one spot."""
        yaw = yaw_of(map_from_base)
        turn_rad = PROGRESS_RAD if self._progress_yaw is None else abs(poses.wrap(yaw - self._progress_yaw))
        has_advanced = self._at >= self._progress_at + PROGRESS_CM
        has_turned = turn_rad >= PROGRESS_RAD and self._turned_rad < math.tau
        self._idle_s += seconds
        if has_advanced or has_turned:
            self._idle_s = 0.0
            self._progress_yaw = yaw
            self._turned_rad += turn_rad
        if has_advanced:
            self._progress_at = self._at
            self._turned_rad = 0.0
        if self._idle_s > self._stall_s and self._progress_at:
            raise Stuck(map_from_base)
        if self._idle_s > self._stall_s:
            raise NotStarted(
                f"The base does not set off. Something holds it, or its goal tolerance is not under {LOOKAHEAD_CM} cm."
            )
