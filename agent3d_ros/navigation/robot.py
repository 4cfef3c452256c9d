"""What the search needs of a robot, simulated or real."""

from dataclasses import dataclass
from typing import Protocol

from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.errors import Agent3DError


class GoalNotReached(Agent3DError):
    """One goal was not reached, or its view did not get into the map. The robot stands, and another goal may work."""


class StaleSensors(Agent3DError):
    """No fresh frame or pose came in time."""


class Cancelled(Exception):
    """The user stopped the work."""


@dataclass(frozen=True, eq=False)
class Sensed:
    """`map_from_base` has x forward and z up, with its origin on or just above the floor."""

    frame: Frame
    map_from_base: Array


class Robot(Protocol):
    """Any method but `stop` may raise StaleSensors or Cancelled."""

    @property
    def trail(self) -> list[Array]:
        """x and y of where the base has been, from its start on."""

    @property
    def collisions(self) -> int:
        """As far as the robot can tell. A fall counts as one."""

    def sense(self) -> Sensed:
        """A frame taken since the robot last moved."""

    def look_down(self) -> Frame | None:
        """A frame of the floor just ahead of the base, or None if the camera cannot tilt."""

    def drive(self, path: Array, yaw: float) -> None:
        """Follow N×2 map points from the first, where the base stands, then turn to `yaw`; or raise GoalNotReached."""

    def stop(self) -> None: ...
