"""The one gate that all motion passes, in a simulator and on a robot.

It stops the base as soon as something is wrong, and raises an error if that lasts.
"""

import math
from collections.abc import Callable

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M, Occupancy
from agent3d_ros.navigation.motion.follower import STILL, PathFollower, Velocity
from agent3d_ros.navigation.planar import distances_from, gaps_to
from agent3d_ros.navigation.robot import BlindStart, Blocked, NewBan
from agent3d_ros.navigation.safety import ban_enforcement
from agent3d_ros.navigation.safety.floor_evidence import FloorEvidence, blind_radius_m, spots_around
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.navigation.safety.local_costmap import LocalCostmap
from agent3d_ros.navigation.safety.motion_estimator import MotionEstimator
from agent3d_ros.navigation.safety.pose_jumps import Agility, Pose
from agent3d_ros.navigation.safety.sensor_health import SensorHealth
from agent3d_ros.navigation.safety.watchdog import Clock, Watchdog
from agent3d_ros.scene.paths import cut_path, every_cm
from agent3d_ros.settings import SafetySettings

STOP_M = 0.3  # the base stops for what lies within this distance,
BRAKING_S = 0.7  # plus this time at its speed
MARGIN_M = 0.01
LEAST_POINTS = 3  # of a camera. One is enough of a laser, whose points are few.
UNSEEN_M, UNSEEN_RAD = 0.5, 0.6  # the most that a base may move or turn past its last picture, and still go forward
UNSCANNED_M = 0.3  # likewise past its last scan
CLEARED_M = 2.5  # around a laser
HIGHEST_BASE_M = 0.3  # of the base's frame above the floor
REPORTED_M = 0.7  # around the place of contact
ON_COURSE_RAD = 0.6
FEET_M = 0.2  # past the rim of the base
_NOWHERE = np.zeros((0, 3))


class SafetyGate:
    """Tell it all that the robot senses. One thread at a time may call it.

    `start_is_clear` is the operator's word that nothing lies in the camera's blind zone where the base now stands.
    """

    def __init__(
        self, settings: SafetySettings, agility: Agility, watchdog: Watchdog, clock: Clock, start_is_clear: bool
    ) -> None:
        self.start_is_clear = start_is_clear
        self._clock = clock
        self.health = SensorHealth(settings, agility, watchdog, clock, self._forget)
        self.floor = FloorEvidence(settings)
        self.blind_m = math.inf
        self._costmap = LocalCostmap(settings)
        self._motion = MotionEstimator()
        self._pose = Pose(np.eye(4), np.eye(4), 0.0)
        self._frame: Frame | None = None
        self._sweep: Sweep | None = None
        self._seen_from: Array | None = None  # odom_from_base at the last picture
        self._lift_m: float | None = None  # of the base's frame above the floor
        self._blocked_s: float | None = None  # since when the way is blocked
        self._mapped: Occupancy | None = None
        self._banned: Array | None = None
        self._has_new_bans: Callable[[], bool] = bool
        self._has_left_start = False

    @property
    def _radius_m(self) -> float:
        return self.health.settings.shape.radius_m

    @property
    def _floor_z(self) -> float:
        return float(self._pose.map_from_base[2, 3]) - (self._lift_m or 0.0)

    def see_pose(self, pose: Pose) -> None:
        self._pose = pose
        if self.health.accepts_pose(pose):
            self.floor.add(spots_around(pose.map_from_base[:2, 3], self._radius_m + RESOLUTION_M / 2))

    def see_frame(self, frame: Frame) -> None:
        odom_from_map = poses.invert(self._pose.map_from_odom if frame.map_from_odom is None else frame.map_from_odom)
        odom_from_camera = odom_from_map @ frame.map_from_camera
        if not self.health.accepts_frame(frame, odom_from_camera):
            return
        self._frame = frame
        if self._lift_m is None:
            return
        floor_z = self._pose.odom_from_base[2, 3] - self._lift_m
        self._costmap.add(frame, odom_from_camera, floor_z, self._clock())
        self.see_floor(frame)
        has_base = frame.map_from_base is not None
        self._seen_from = odom_from_map @ frame.map_from_base if has_base else self._pose.odom_from_base

    def see_floor(self, frame: Frame) -> None:
        self.floor.add_seen(frame, self._floor_z)

    def see_laser(self, sweep: Sweep) -> None:
        if self.health.accepts_sweep(sweep):
            self._sweep = sweep
            self._clear_by_laser()

    def stand_on(self, floor_z: float) -> None:
        """The first call shows how high above the floor the base's frame lies."""
        if self._lift_m is None:
            self._lift_m = float(np.clip(self._pose.map_from_base[2, 3] - floor_z, 0, HIGHEST_BASE_M))
            if self._frame:
                self.see_frame(self._frame)

    def use_map(self, mapped: Occupancy, banned: Array, has_new_bans: Callable[[], bool] = bool) -> None:
        """`banned` are its cells that the middle of the base must not enter. They hold until it `has_new_bans`."""
        self._has_new_bans = has_new_bans
        self._mapped = mapped
        self._banned = banned
        self._clear_by_laser()

    def check_start(self) -> None:
        """Raises BlindStart unless something shows, or the operator says, that the base can leave its place."""
        if self._has_left_start or self._frame is None:
            return
        base = self._pose.map_from_base[:2, 3]
        self.blind_m = blind_radius_m(self._frame, base, self._floor_z)
        feet = spots_around(base, self._radius_m + FEET_M)
        feet = feet[distances_from(base, feet) > self._radius_m + FEET_M / 2]
        is_shown = self.blind_m < self._radius_m + FEET_M / 2 or self.floor.holds(feet).any()
        trusted_m = self.health.settings.trusted_floor_m
        if not (is_shown or (self.start_is_clear and self.blind_m < trusted_m)):
            raise BlindStart(self.blind_m, trusted_m, self.start_is_clear)
        if self.start_is_clear:
            self.floor.add(spots_around(base, min(self.blind_m + FEET_M, trusted_m)))
        self._has_left_start = True

    def begin_drive(self, floor_z: float) -> None:
        self._blocked_s = None
        self._motion = MotionEstimator()
        self.stand_on(floor_z)

    def velocity(self, follower: PathFollower, seconds: float) -> Velocity | None:
        """The follower's next command if that is safe, else a standstill; None on arrival. Raises Blocked."""
        if not self._may_move():
            return STILL
        wanted = follower.velocity(self._pose.map_from_base, 0.0 if self._blocked_s is not None else seconds)
        if wanted is None or not wanted[0]:  # a round base can always turn
            return wanted
        if self._has_outrun_sensors() or not self.sight_left_m():
            follower.excuse(seconds)
            return STILL
        reach_m = min(STOP_M + BRAKING_S * wanted[0], follower.leg_left_m)
        ahead = poses.apply(self._pose.map_from_base, np.array([(0, 0, 0), (reach_m, 0, 0)]))
        self._enforce_bans(cut_path(ahead[:, :2], STOP_M))  # farther on, the follower will have corrected its heading
        return wanted if self._are_clear([ahead[:, :2]]) else STILL

    def allows(self, way: Array) -> bool:
        """For a base that another program steers along `way`: whether it may go on. Raises Blocked.

        That program may choose another way, so the direction in which the base really moves is judged too.
        """
        if not self._may_move():
            return False
        if self._blocked_s is None:  # else the motion that was stopped is judged until its way is clear
            self._motion.follow(self._pose, self._clock())
        ways = [way] if len(way) > 2 else []
        if (direction := self._motion.direction(self._pose)) is not None:
            if self._has_outrun_sensors():
                return False
            ways.append(self._braking_way(direction, way[-1]))
        for each in ways:
            self._enforce_bans(each)
        return self._are_clear(ways)

    def sight_left_m(self) -> float:
        """How far the base may still go before it needs a new picture."""
        if self._seen_from is None:
            return 0.0
        metres, radians = poses.separation(self._seen_from, self._pose.odom_from_base)
        return max(UNSEEN_M - metres, 0.0) if radians < UNSEEN_RAD else 0.0

    def expected_pose(self, at_most_m: float) -> Array:
        """Where a base that another program steers is by now. Its last pose may be old, or we may have been paused."""
        pose = self._pose.map_from_base
        if (direction := self._motion.direction(self._pose)) is not None:
            pose[:2, 3] += direction * min(self._motion.extrapolated_m(self._clock()), at_most_m)
        return pose

    def _braking_way(self, direction: Array, goal: Array) -> Array:
        """The stretch that the base covers as it brakes. If it heads for its goal, it stops there at the latest."""
        position = self._pose.map_from_base[:2, 3]
        reach_m = STOP_M + BRAKING_S * self._motion.speed_m_s
        to_goal_m = math.dist(position, goal)
        if to_goal_m < RESOLUTION_M or direction @ (goal - position) > math.cos(ON_COURSE_RAD) * to_goal_m:
            reach_m = min(reach_m, to_goal_m)
        return np.array([position, position + reach_m * direction])

    def _may_move(self) -> bool:
        if not self.health.is_good() or self._frame is None:
            return False
        self.check_start()
        return True

    def _forget(self) -> None:
        """Clear the costmap after a pose jump. The seen floor stays: a run goes on only if the new pose fits it."""
        self._costmap.clear()
        self._seen_from = None

    def _clear_by_laser(self) -> None:
        """A laser passes over a pit, so it clears only floor that a map holds."""
        if self._sweep is None or self._mapped is None:
            return
        spots = spots_around(self._pose.map_from_base[:2, 3], CLEARED_M)
        spots = spots[self._mapped.cells[self._mapped.index(spots)] == FREE]
        self.floor.add(spots[self._sweep.clears(self._in_odom(spots))])

    def _in_odom(self, spots: Array) -> Array:
        points = np.column_stack([spots, np.full(len(spots), self._pose.map_from_base[2, 3])])
        return poses.apply(poses.invert(self._pose.map_from_odom), points)

    def _has_outrun_sensors(self) -> bool:
        base = self._pose.odom_from_base[:2, 3]
        is_unscanned = self._sweep is not None and math.dist(self._sweep.odom_from_base[:2, 3], base) > UNSCANNED_M
        return is_unscanned or self._seen_from is None or math.dist(self._seen_from[:2, 3], base) > UNSEEN_M

    def _are_clear(self, ways: list[Array]) -> bool:
        blockage = next(filter(None, map(self._blockage, ways)), None)
        if blockage is None:
            self._blocked_s = None
        elif self._blocked_s is None:
            self._blocked_s = self._clock()
        elif self._clock() - self._blocked_s > self.health.settings.patience_s:
            raise blockage
        return blockage is None

    def _enforce_bans(self, way: Array) -> None:
        if self._has_new_bans():
            raise NewBan("A keep-out has been drawn.")
        if self._mapped is not None and self._banned is not None:
            ban_enforcement.check_way(way, self._mapped, self._banned)

    def _blockage(self, way: Array) -> Blocked | None:
        costmap = self._costmap
        in_odom = self._in_odom(way)[:, :2]
        for points, least, what in (
            (costmap.obstacles, LEAST_POINTS, "Something is in the way"),
            (self._sweep.hits(self._radius_m) if self._sweep else _NOWHERE, 1, "The laser shows something in the way"),
            (costmap.missing_floor, 1, "The floor is missing"),
        ):
            touched = _swept(points, in_odom, self._radius_m + MARGIN_M)
            if len(touched) >= least:
                around = points[distances_from(touched[0], points) < REPORTED_M]
                x, y, _ = poses.apply(self._pose.map_from_odom, touched[0])
                in_map = poses.apply(self._pose.map_from_odom, around)
                return Blocked(f"{what} at ({x:.2f}, {y:.2f}).", in_map, is_lasting=points is costmap.missing_floor)
        if costmap.is_blind or (self._sweep and self._sweep.is_blind_ahead):
            return Blocked(f"The {'camera' if costmap.is_blind else 'laser'} measures nothing ahead.", _NOWHERE, False)
        spots = every_cm(way)
        unseen = spots[~self.floor.bears(spots)]
        if len(unseen):
            # A path may pass so close to these cells that only the base's real heading meets them. The next must not.
            under = spots_around(unseen[0], self._radius_m)
            x, y = unseen[0]
            return Blocked(
                f"The floor at ({x:.2f}, {y:.2f}) has not been seen.", under[~self.floor.holds(under)], False
            )
        return None


def _swept(points: Array, way: Array, radius_m: float) -> Array:
    """The points that a disc would touch along the way, nearest first. It may leave those that it touches already."""
    from_start_m = distances_from(way[0], points)
    near = np.flatnonzero(from_start_m < radius_m + distances_from(way[0], way).max())
    gaps_m = gaps_to(every_cm(way), points[near])
    touched = near[gaps_m < np.minimum(radius_m, from_start_m[near] - MARGIN_M)]
    return points[touched[np.argsort(from_start_m[touched])]]
