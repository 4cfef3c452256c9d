"""What the search needs of a robot, simulated or real."""

from dataclasses import dataclass
from typing import Protocol

from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.errors import Agent3DError


class GoalNotReached(Agent3DError):
    """One goal was not reached, or its view did not get into the map. The robot stands, and another goal may work."""


class Blocked(GoalNotReached):
    """`points` are where in the map something stands in the way, or the floor is missing. A person is not lasting."""

    def __init__(self, reason: str, points: Array, is_lasting: bool) -> None:
        super().__init__(reason)
        self.points, self.is_lasting = points, is_lasting


class Stuck(GoalNotReached):
    """Something that no sensor shows holds the base up."""


class StaleSensors(Agent3DError):
    """No fresh frame or pose came in time."""


class PoseJumped(Agent3DError):
    """The pose has jumped and has stayed so. `frame` was taken since, and shows whether the new pose is right."""

    def __init__(self, reason: str, frame: Frame | None) -> None:
        super().__init__(reason)
        self.frame = frame


class Cancelled(Exception):
    """The user stopped the work."""


@dataclass(frozen=True, eq=False)
class Sensed:
    """`map_from_base` has x forward and z up, with its origin on or just above the floor."""

    frame: Frame
    map_from_base: Array


class Robot(Protocol):
    """Any method may raise StaleSensors, PoseJumped or Cancelled. The base moves only inside `drive`."""

    @property
    def map_from_base(self) -> Array:
        """Where it believes that it is."""

    @property
    def trail(self) -> list[Array]:
        """x and y of where the base has been, from its start on."""

    @property
    def collisions(self) -> int:
        """As far as the robot can tell. A fall counts as one."""

    def sense(self, after_s: float = 0.0) -> Sensed:
        """A frame that is taken no sooner than this from now."""

    def look_down(self) -> Frame | None:
        """A frame of the floor just ahead of the base, or None if the camera cannot tilt."""

    def drive(self, path: Array, yaw: float, floor_z: float) -> None:
        """Follow N×2 map points from the first, where the base stands, then turn to `yaw`; or raise GoalNotReached."""
