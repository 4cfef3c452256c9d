"""The Robot protocol on a simulator whose time passes only when it is told to."""

from abc import ABC, abstractmethod

import numpy as np

from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.navigation.follower import PathFollower, Velocity
from agent3d_ros.navigation.robot import GoalNotReached, Sensed
from agent3d_ros.settings import SimulatedRobotSettings

TICK_S = 0.1


class SteppedRobot(ABC):
    def __init__(self, settings: SimulatedRobotSettings, map_from_base: Array) -> None:
        self._settings, self.map_from_base = settings, map_from_base
        self.trail: list[Array] = [map_from_base[:2, 3]]
        self.collisions = 0

    @abstractmethod
    def frame(self) -> Frame: ...

    @abstractmethod
    def look_down(self) -> Frame: ...

    @abstractmethod
    def _advance(self, velocity: Velocity, seconds: float) -> None:
        """Let time pass, and bring `map_from_base` and `collisions` up to date."""

    def sense(self) -> Sensed:
        return Sensed(self.frame(), self.map_from_base)

    def drive(self, path: Array, yaw: float) -> None:
        follower, collisions = PathFollower(path, yaw, self._settings.speed_m_s), self.collisions
        try:
            while velocity := follower.velocity(self.map_from_base, TICK_S):
                self._advance(velocity, TICK_S)
                if np.linalg.norm((position := self.map_from_base[:2, 3]) - self.trail[-1]) > 0.02:
                    self.trail.append(position)
                if self.collisions > collisions:
                    raise GoalNotReached(f"The base ran into something at ({position[0]:.2f}, {position[1]:.2f}).")
        finally:
            self.stop()

    def stop(self) -> None:
        self._advance((0.0, 0.0), 0.5)  # long enough to brake
