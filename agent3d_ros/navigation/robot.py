"""What the search needs of a robot, simulated or real."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry.camera import Array, Frame

if TYPE_CHECKING:
    from agent3d_ros.navigation.safety.gate import SafetyGate


class GoalNotReached(Agent3DError):
    """One goal was not reached, or its view did not get into the map. The robot stands, and another goal may work."""


class Blocked(GoalNotReached):
    """`points` in the map are in the way, or their floor is missing or unseen. A person is not lasting."""

    def __init__(self, reason: str, points: Array, is_lasting: bool) -> None:
        super().__init__(reason)
        self.points = points
        self.is_lasting = is_lasting


class LeftPath(GoalNotReached):
    def __init__(self, position: Array) -> None:
        super().__init__(f"The base has left its path, at ({position[0]:.2f}, {position[1]:.2f}).")


class Trespass(GoalNotReached):
    """The base was stopped on its way into a banned place."""


class NewBan(GoalNotReached):
    """The base was stopped, since a keep-out has been drawn after its path was planned."""


class NotStarted(GoalNotReached):
    """The program that steers the base has a goal, and the base stands. It may be pushing."""


class Stuck(Agent3DError):
    """The base has run into something that no sensor shows, or is held up. That ends the run."""

    def __init__(self, map_from_base: Array, reason: str = "The base is held up") -> None:
        x, y = map_from_base[:2, 3]
        super().__init__(f"{reason} at ({x:.2f}, {y:.2f}), and will not push there again. Clear its way.")


class Uncontrolled(Agent3DError):
    """What steers the base keeps taking it where it must not go."""


class BlindStart(Agent3DError):
    """Nothing shows that the floor around the start is safe. `is_clear` is the operator's `start_is_clear`."""

    def __init__(self, blind_m: float, trusted_m: float, is_clear: bool) -> None:
        zone = f"within {blind_m:.1f} m of the base" if blind_m < math.inf else "at all"
        fix = (
            f"That is more than trusted_floor_m, which is {trusted_m:g}. Raise it, or tilt the camera down."
            if is_clear
            else "Check that nothing lies there and that the floor is whole, and set start_is_clear to true. "
            "With a laser and a map that holds this floor, no such word is needed."
        )
        super().__init__(f"The camera cannot see the floor {zone}, so the base stays where it is. {fix}")


class StaleSensors(Agent3DError):
    """No fresh frame or pose came in time."""


class PoseJumped(Agent3DError):
    """The pose has jumped and has stayed so. `frame` was taken since, and shows whether the new pose is right."""

    def __init__(self, reason: str, frame: Frame | None) -> None:
        super().__init__(reason)
        self.frame = frame


class Cancelled(Exception):
    """The user stopped the work."""


class OutOfTime(Exception):
    """The search has taken longer than `max_search_s`."""


@dataclass(frozen=True, eq=False)
class Sensed:
    """`map_from_base` has x forward and z up, with its origin on or just above the floor."""

    frame: Frame
    map_from_base: Array


class Robot(Protocol):
    """Any method may raise StaleSensors, PoseJumped or Cancelled. The base moves only inside `drive`."""

    contacts: list[Array]  # the poses at which it has been stuck. They outlast a run.

    @property
    def gate(self) -> "SafetyGate":
        """All its motion passes this gate."""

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
        """Follow N×2 map points from the first, where the base stands, then turn to `yaw`; or raise GoalNotReached.

        It also raises Stuck and BlindStart.
        """
