"""The one gate that every velocity passes, in a simulator and on a robot. It waits first, and then raises."""

import math

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.navigation.follower import STILL, PathFollower, Velocity
from agent3d_ros.navigation.local_costmap import LocalCostmap
from agent3d_ros.navigation.pose_jumps import Agility, JumpDetector, Pose
from agent3d_ros.navigation.robot import Blocked, PoseJumped, StaleSensors
from agent3d_ros.navigation.watchdog import Clock, Watchdog
from agent3d_ros.scene.paths import cut_path, every_cm
from agent3d_ros.settings import SafetySettings

STOP_M, BRAKING_S = 0.3, 0.7  # the base stops for what lies within this distance, and this time at its speed
MARGIN_M = 0.01
LEAST_POINTS = 3  # of a camera. One is enough of a laser, whose points are few.
UNSEEN_M, UNSEEN_RAD = 0.5, 0.6  # the most that a base may move or turn past its last picture, and still go forward
HIGHEST_BASE_M = 0.3  # of the base's frame above the floor
REPORTED_M = 0.7  # around the place of contact
OTHER_WAY_M = 0.4  # this far from our path, Nav2 has chosen another
ADVANCE_M = 0.02
FOREIGN_SHARE = 0.6  # of the base's width is checked along our path, when Nav2 drives one of its own


class SafetyGate:
    """Tell it all that the robot senses. One thread at a time may call it."""

    def __init__(self, settings: SafetySettings, agility: Agility, watchdog: Watchdog, clock: Clock) -> None:
        self.settings, self._watchdog, self._clock = settings, watchdog, clock
        self._jumps, self._costmap = JumpDetector(agility), LocalCostmap(settings)
        self._pose = Pose(np.eye(4), np.eye(4), 0.0)
        self._frame: Frame | None = None
        self._seen_from: Array | None = None
        self._advanced_from: Array | None = None
        self._laser = np.zeros((0, 3))
        self._lift_m: float | None = None
        self._jumped_s: float | None = None
        self._blocked_s: float | None = None

    def see_pose(self, pose: Pose) -> None:
        self._jumps.follow(pose)
        self._pose = pose
        if not self._jumps.jump:
            self._jumped_s = None
        elif self._jumped_s is None:
            self._jumped_s, self._frame = self._clock(), None

    def see_frame(self, frame: Frame) -> None:
        self._frame = frame
        if self._jumps.jump or self._lift_m is None:
            return
        odom_from_map = poses.invert(self._pose.map_from_odom if frame.map_from_odom is None else frame.map_from_odom)
        floor_z = self._pose.odom_from_base[2, 3] - self._lift_m
        self._costmap.add(frame, odom_from_map @ frame.map_from_camera, floor_z, self._clock())
        has_base = frame.map_from_base is not None
        self._seen_from = odom_from_map @ frame.map_from_base if has_base else self._pose.odom_from_base

    def see_laser(self, points: Array) -> None:
        """In the base's frame. What lies inside its body is a part of it."""
        is_outside = np.linalg.norm(points[:, :2], axis=1) > self.settings.shape.radius_m
        self._laser = poses.apply(self._pose.odom_from_base, points[is_outside])

    def begin_drive(self, floor_z: float) -> None:
        """The first one shows how high above the floor the base's frame lies."""
        self._blocked_s = self._advanced_from = None
        if self._lift_m is None:
            self._lift_m = float(np.clip(self._pose.map_from_base[2, 3] - floor_z, 0, HIGHEST_BASE_M))

    def trusts_senses(self) -> bool:
        """False while anything is late or the pose has jumped. Raises StaleSensors or PoseJumped if that lasts."""
        return self.trusts_pose() and not self._watchdog.oldest_overdue()

    def trusts_pose(self) -> bool:
        """Likewise, for what can bear a sense that is only late."""
        if (overdue := self._watchdog.oldest_overdue()) and overdue.age_s > self.settings.sensor_timeout_s:
            raise StaleSensors(
                f"The {overdue.name} is {overdue.age_s:.1f} s old, more than sensor_timeout_s. Check what sends it."
            )
        if self._jumps.jump and self._jumped_s is not None:
            if self._clock() - self._jumped_s > self.settings.patience_s and not overdue:
                raise self._lasting_jump(*self._jumps.jump)
            return False
        return True

    def velocity(self, follower: PathFollower, seconds: float) -> Velocity | None:
        """The follower's next command if that is safe, else a standstill; None on arrival. Raises Blocked."""
        if not self.trusts_senses():
            return STILL
        wanted = follower.velocity(self._pose.map_from_base, 0.0 if self._blocked_s is not None else seconds)
        if wanted is None or not wanted[0]:  # a round base can always turn
            return wanted
        if not self._has_seen_ahead():
            return STILL
        reach_m = min(STOP_M + BRAKING_S * wanted[0], follower.leg_left_m)
        ahead = poses.apply(self._pose.odom_from_base, np.array([(0, 0, 0), (reach_m, 0, 0)]))
        return wanted if self._is_clear(ahead[:, :2], self.settings.shape.radius_m + MARGIN_M) else STILL

    def allows(self, path: Array | None) -> bool:
        """For a base that another program steers by its own senses: whether it may go on. Raises Blocked."""
        if not self.trusts_pose():
            return False
        if path is None:
            return self._allows_ahead()
        base, points = self._pose.map_from_base, every_cm(path)
        gaps_m = np.linalg.norm(points - base[:2, 3], axis=1)
        rest = points[gaps_m.argmin() :]
        if len(rest) < 3 or gaps_m.min() > OTHER_WAY_M:
            return self._allows_ahead()
        way = cut_path(np.column_stack([rest, np.full(len(rest), base[2, 3])]), 2 * STOP_M)
        way = poses.apply(poses.invert(self._pose.map_from_odom), way)
        return self._is_clear(way[:, :2], FOREIGN_SHARE * self.settings.shape.radius_m)

    def _allows_ahead(self) -> bool:
        """Off our path, only the base's heading says where it goes. It may turn on the spot before a wall."""
        base = self._pose.odom_from_base
        before = base if self._advanced_from is None else self._advanced_from
        is_advancing = (base[:2, 3] - before[:2, 3]) @ base[:2, 0] > ADVANCE_M
        if before is base or math.dist(base[:2, 3], before[:2, 3]) > ADVANCE_M:
            self._advanced_from = base
        if not is_advancing and self._blocked_s is None:
            return True
        ahead = poses.apply(base, np.array([(0, 0, 0), (STOP_M, 0, 0)]))
        return self._is_clear(ahead[:, :2], FOREIGN_SHARE * self.settings.shape.radius_m)

    def _lasting_jump(self, metres: float, radians: float) -> PoseJumped:
        self._jumps.accept()
        self._costmap.clear()
        self._jumped_s = self._seen_from = None
        return PoseJumped(f"The pose has jumped by {metres:.1f} m and {math.degrees(radians):.0f}°.", self._frame)

    def _has_seen_ahead(self) -> bool:
        if self._seen_from is None:
            return False
        metres, radians = poses.separation(self._seen_from, self._pose.odom_from_base)
        return metres < UNSEEN_M and radians < UNSEEN_RAD

    def _is_clear(self, way: Array, radius_m: float) -> bool:
        blockage = self._blockage(way, radius_m)
        if blockage is None:
            self._blocked_s = None
        elif self._blocked_s is None:
            self._blocked_s = self._clock()
        elif self._clock() - self._blocked_s > self.settings.patience_s:
            raise blockage
        return blockage is None

    def _blockage(self, way: Array, radius_m: float) -> Blocked | None:
        costmap = self._costmap
        for points, least, what in (
            (costmap.obstacles, LEAST_POINTS, "Something is in the way"),
            (self._laser, 1, "The laser shows something in the way"),
            (costmap.missing_floor, 1, "The floor is missing"),
        ):
            if len(touched := _swept(points, way, radius_m)) >= least:
                around = points[np.linalg.norm(points[:, :2] - touched[0, :2], axis=1) < REPORTED_M]
                x, y, _ = poses.apply(self._pose.map_from_odom, touched[0])
                in_map = poses.apply(self._pose.map_from_odom, around)
                return Blocked(f"{what} at ({x:.2f}, {y:.2f}).", in_map, is_lasting=points is costmap.missing_floor)
        return Blocked("The camera measures nothing ahead.", np.zeros((0, 3)), False) if costmap.is_blind else None


def _swept(points: Array, way: Array, radius_m: float) -> Array:
    """The points that a disc would touch along the way, nearest first. It may leave those that it touches already."""
    from_start_m = np.linalg.norm(points[:, :2] - way[0], axis=1)
    near = np.flatnonzero(from_start_m < radius_m + np.linalg.norm(way - way[0], axis=1).max())
    gaps_m = cKDTree(every_cm(way)).query(points[near, :2])[0]
    touched = near[gaps_m < np.minimum(radius_m, from_start_m[near] - MARGIN_M)]
    return points[touched[np.argsort(from_start_m[touched])]]
