"""What a policy gives to the search loop at each stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.chances import SURE


@dataclass(frozen=True, eq=False)
class Decision:
    """Go towards `goal`, and then turn to `face`. With no goal the search ends, at `found` or with nothing."""

    what: str
    reason: str
    goal: Array | None = None
    face: Array | None = None
    found: Array | None = None
    gap_m: float = 0.0  # from the base to what is found
    points: Array | None = None  # that were measured on it
    chance: float | None = None  # that it is the thing that is meant. A room, a spot and a VLM's find have none.


def is_in_doubt(chance: float | None) -> bool:
    return chance is not None and chance < SURE


class Policy(Protocol):
    def decide(self) -> Decision:
        """Look around through the navigator, and say what to do next."""


@dataclass(frozen=True)
class Once:
    """A function as a policy."""

    decide: Callable[[], Decision]
