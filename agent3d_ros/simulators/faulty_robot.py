"""Any simulated robot, with a real one's faults."""

import math
from dataclasses import replace

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.occupancy import Occupancy
from agent3d_ros.navigation.follower import yaw_of
from agent3d_ros.navigation.robot import GoalNotReached, Robot, Sensed
from agent3d_ros.scene.paths import cut_path, length_m
from agent3d_ros.settings import FaultSettings, SimulatedRobotSettings
from agent3d_ros.simulators.faults import Localisation, with_depth_faults
from agent3d_ros.simulators.people import People

LOOK_S = 0.3
TURN_RAD_S = 1.0
STEP_M = 0.1


def has_faults(settings: FaultSettings) -> bool:
    return any(getattr(settings, name) for name in FaultSettings.model_fields if name != "faults")


class Faults:
    """Turns what is true into what the robot senses. `floor` is where people walk, if there are any."""

    def __init__(self, map_from_base: Array, floor: Occupancy | None, settings: FaultSettings, seed: int) -> None:
        self._settings, self._true = settings, map_from_base
        wheels, walkers, self._pixels = (np.random.default_rng([seed, stream]) for stream in range(3))
        self.localisation = Localisation(map_from_base, settings, wheels)
        self.people = floor and People(settings.people, floor, map_from_base[:2, 3], walkers)

    @property
    def believed_from_true(self) -> Array:
        return self.localisation.map_from_base @ poses.invert(self._true)

    def follow(self, true_map_from_base: Array, seconds: float) -> None:
        self._true = true_map_from_base
        self.localisation.follow(true_map_from_base)
        if self.people:
            self.people.walk(seconds, true_map_from_base[:2, 3])

    def sensed(self, frame: Frame, stamp_s: float) -> Frame:
        frame = self.people.drawn_in(frame) if self.people else frame
        return replace(
            frame,
            depth_m=with_depth_faults(frame.depth_m, self._settings, self._pixels),
            map_from_camera=self.believed_from_true @ frame.map_from_camera,
            stamp_s=stamp_s,
            map_from_odom=self.localisation.map_from_odom,
            map_from_base=self.localisation.map_from_base,
        )


class FaultyRobot:
    """Its poses and goals are the believed ones. Its `trail` and `collisions` are the true ones."""

    def __init__(self, robot: Robot, floor: Occupancy | None, settings: SimulatedRobotSettings, seed: int) -> None:
        self._robot, self._settings, self._time_s = robot, settings, 0.0
        self._true = robot.sense().map_from_base
        self._faults = Faults(self._true, floor, settings, seed)
        self._people_hit = 0

    @property
    def trail(self) -> list[Array]:
        return self._robot.trail

    @property
    def collisions(self) -> int:
        return self._robot.collisions + self._people_hit

    def sense(self) -> Sensed:
        sensed = self._robot.sense()
        self._pass(sensed.map_from_base, LOOK_S)
        return Sensed(self._faults.sensed(sensed.frame, self._time_s), self._faults.localisation.map_from_base)

    def look_down(self) -> Frame | None:
        frame = None if self._settings.fixed_camera else self._robot.look_down()
        return frame and self._faults.sensed(frame, self._time_s)

    def drive(self, path: Array, yaw: float) -> None:
        true_from_believed = poses.invert(self._faults.believed_from_true)
        goals = poses.apply(true_from_believed, np.column_stack([path[1:], np.full(len(path) - 1, self._true[2, 3])]))
        path = np.vstack([self._true[:2, 3], goals[:, :2]])
        wanted_m, yaw = length_m(path) - self._settings.stop_short_m, yaw + yaw_of(true_from_believed)
        clear_m = self._follow(path, wanted_m)
        self._robot.drive(cut_path(path, clear_m) if clear_m > 0 else path[:1], yaw)
        self._turn(yaw)
        if clear_m < wanted_m:
            self._people_hit += 1
            raise GoalNotReached(f"The base ran into a person at ({self._true[0, 3]:.2f}, {self._true[1, 3]:.2f}).")

    def stop(self) -> None:
        self._robot.stop()

    def _follow(self, path: Array, wanted_m: float) -> float:
        """Let time pass along the path. The result is how far the base gets before it touches someone."""
        done_m = 0.0
        while done_m < wanted_m:
            here, there = self._true[:2, 3], cut_path(path, next_m := min(done_m + STEP_M, wanted_m))[-1]
            if self._faults.people and self._faults.people.touch(there, self._settings.shape.radius_m):
                break
            self._turn(yaw := math.atan2(*(there - here)[::-1]))
            self._pass(poses.from_euler([*there, self._true[2, 3]], yaw=yaw), STEP_M / self._settings.speed_m_s)
            done_m = next_m
        return done_m

    def _turn(self, yaw: float) -> None:
        seconds = abs(poses.wrap(yaw - yaw_of(self._true))) / TURN_RAD_S
        self._pass(poses.from_euler(self._true[:3, 3], yaw=yaw), seconds)

    def _pass(self, true_map_from_base: Array, seconds: float) -> None:
        self._true, self._time_s = true_map_from_base, self._time_s + seconds
        self._faults.follow(true_map_from_base, seconds)
