"""The Robot protocol on any simulator. It has a real robot's faults, and its velocities pass the safety gate."""

import math
from typing import Protocol

import numpy as np

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.navigation.motion.follower import STILL, PathFollower, Velocity, own_agility
from agent3d_ros.navigation.robot import GoalNotReached, Sensed, StaleSensors, Stuck
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.navigation.safety.pose_jumps import Pose
from agent3d_ros.navigation.safety.watchdog import FRESH_CAMERA_S, FRESH_LASER_S, FRESH_LINK_S, FRESH_POSE_S, Watchdog
from agent3d_ros.scene.paths import short_of
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.faults import Faults
from agent3d_ros.simulators.laser import SimulatedLaser

TICK_S = 0.1
BRAKE_S = 0.5
LONGEST_DRIVE_S = 120.0


class SimulatedBase(Protocol):
    """A body with a camera, whose time passes only in `advance`. All that it gives is true."""

    collisions: int

    @property
    def map_from_base(self) -> Array: ...

    def frame(self) -> Frame: ...

    def look_down(self) -> Frame: ...

    def depth_frame(self) -> Frame:
        """A small one for the safety gate, whose colour does not matter."""

    def advance(self, velocity: Velocity, seconds: float) -> None: ...


class SimulatedRobot:
    """Its poses and goals are the believed ones. Its `trail` and `collisions` are the true ones.

    Whoever puts it into a scene is its operator, and says that the start is clear.
    """

    def __init__(
        self,
        base: SimulatedBase,
        floor: Occupancy | None,
        settings: SimulatedRobotSettings,
        seed: int,
        laser: SimulatedLaser | None = None,
    ) -> None:
        self.base = base
        self.faults = Faults(base.map_from_base, floor, settings, seed)
        self._settings = settings
        self.trail: list[Array] = [base.map_from_base[:2, 3]]
        self.contacts: list[Array] = []
        self.pushed_s = 0.0  # seconds of commands to drive during the `held` hazard
        self._laser = laser
        self._time_s = 0.0
        self._pictured_s = -math.inf
        self._people_hit = 0
        self._is_touching = False
        self._watchdog = Watchdog()
        agility = own_agility(settings.speed_m_s)
        self.gate = SafetyGate(settings, agility, self._watchdog, self._clock, start_is_clear=True)
        self._read_sensors()

    @property
    def map_from_base(self) -> Array:
        return self._pose.map_from_base

    @property
    def collisions(self) -> int:
        return self.base.collisions + self._people_hit

    def sense(self, after_s: float = 0.0) -> Sensed:
        self._tick(STILL, max(after_s, TICK_S))
        while not self.gate.health.is_good() or self.faults.hazard.is_on("camera"):
            self._tick(STILL)
        return Sensed(self.faults.sensed(self.base.frame(), self._time_s), self.faults.map_from_base)

    def look_down(self) -> Frame | None:
        return None if self._settings.fixed_camera else self.faults.sensed(self.base.look_down(), self._time_s)

    def drive(self, path: Array, yaw: float, floor_z: float) -> None:
        follower = PathFollower(short_of(path, self._settings.stop_short_m), yaw, self._settings.speed_m_s)
        collisions = self.collisions
        deadline_s = self._time_s + LONGEST_DRIVE_S
        self.gate.begin_drive(floor_z)
        try:
            while velocity := self.gate.velocity(follower, TICK_S):
                self._tick(velocity)
                if self.collisions > collisions:
                    raise Stuck(self.map_from_base, "The base ran into something, or off the floor,")
                if self._time_s > deadline_s:
                    x, y = self.trail[-1]
                    raise GoalNotReached(f"The base is still held up at ({x:.2f}, {y:.2f}).")
        except StaleSensors:  # it stands already, and the simulator itself may have gone
            raise
        except BaseException:
            self._tick(STILL, BRAKE_S)
            raise
        self._tick(STILL, BRAKE_S)

    def _clock(self) -> float:
        return self._time_s

    def _tick(self, velocity: Velocity, seconds: float = TICK_S) -> None:
        if self.faults.hazard.is_on("held") and velocity[0]:
            self.pushed_s += seconds
            velocity = 0.0, velocity[1]
        self.base.advance(velocity, seconds)
        self._time_s += seconds
        self.faults.follow(self.base.map_from_base, seconds)
        position = self.base.map_from_base[:2, 3]
        if np.linalg.norm(position - self.trail[-1]) > 0.02:
            self.trail.append(position)
        is_touching = self.faults.touches_person(self._settings.shape.radius_m)
        if is_touching and not self._is_touching:
            self._people_hit += 1
        self._is_touching = is_touching
        self._read_sensors()

    def _read_sensors(self) -> None:
        """Give the gate each sensor's reading, unless a hazard silences it."""
        faults = self.faults
        now_s = self._time_s
        is_silent = faults.hazard.is_on
        if not is_silent("localiser"):
            self._map_from_odom = faults.map_from_odom
            self._watchdog.note("transform from map to odom", now_s, FRESH_LINK_S, self._clock)
        if not is_silent("pose"):
            self._pose = Pose(self._map_from_odom, faults.localisation.odom_from_base, now_s)
            self._watchdog.note("pose", now_s, FRESH_POSE_S, self._clock)
            self.gate.see_pose(self._pose)
        if self._laser and not (is_silent("laser") or is_silent("pose")):
            self._watchdog.note("laser", now_s, FRESH_LASER_S, self._clock)
            self.gate.see_laser(self._laser.sweep(faults.scanned(self._laser), self._pose.odom_from_base))
        is_due = now_s - self._pictured_s > 1 / self._settings.rate_hz - TICK_S / 2
        # A picture with no pose cannot be placed.
        if is_due and not (is_silent("camera") or is_silent("pose")):
            self._pictured_s = now_s
            self._watchdog.note("camera", now_s, FRESH_CAMERA_S, self._clock)
            self.gate.see_frame(faults.sensed(self.base.depth_frame(), now_s))
