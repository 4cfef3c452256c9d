"""Object search: one loop for every robot and policy."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import BudgetError, VlmError
from agent3d_ros.core.floors import storey_of
from agent3d_ros.core.view import View
from agent3d_ros.navigation.navigator import Decision, Navigator, OutOfTime
from agent3d_ros.navigation.robot import Cancelled, GoalNotReached, StaleSensors
from agent3d_ros.scene.paths import length_m
from agent3d_ros.viewpoints.bev import Bev

log = logging.getLogger(__name__)
Outcome = Literal["found", "not found", "cancelled", "stale sensors", "stuck", "vlm failed"]
MISSES_IN_A_ROW = 5


class Policy(Protocol):
    def decide(self) -> Decision:
        """Look around through the navigator, and say what to do next."""


@dataclass(frozen=True, eq=False)
class SearchStep:
    """One stop: what was seen there, and what was decided. `driven` counts the points of the path up to it."""

    position: Array
    yaw: float
    decision: str
    reason: str
    goal: Array | None
    views: tuple[View, ...]
    driven: int


@dataclass(frozen=True, eq=False)
class SearchResult:
    """Public: `found`, `outcome`, `message`, `position` (of the thing), `path`, `length_m` and `collisions`."""

    outcome: Outcome
    message: str
    position: Array | None
    path: Array
    collisions: int
    steps: list[SearchStep] = field(repr=False)
    bev: Bev | None = field(repr=False)
    error: VlmError | None = None

    @property
    def found(self) -> bool:
        return self.outcome == "found"

    @property
    def length_m(self) -> float:
        return length_m(self.path)

    def summary(self) -> dict[str, Any]:
        return {
            "found": self.found,
            "path": self.path.round(3).tolist(),
            "collisions": self.collisions,
            "outcome": self.outcome,
            "message": self.message,
            "position": None if self.position is None else self.position.astype(float).round(3).tolist(),
            "steps": [
                {"position": step.position.round(3).tolist(), "decision": step.decision, "reason": step.reason}
                for step in self.steps
            ],
        }


def search(navigator: Navigator, policy: Policy, max_steps: int, on_step: Callable[[SearchStep], None]) -> SearchResult:
    """However it ends, the robot is stopped, and the result's outcome says how."""
    robot, steps, position = navigator.robot, list[SearchStep](), None
    first = max(len(robot.trail) - 1, 0)

    def record(decision: Decision) -> None:
        views = tuple(navigator.views[sum(len(step.views) for step in steps) :])
        driven = len(robot.trail) - first
        steps.append(
            SearchStep(navigator.position, navigator.yaw, decision.what, decision.reason, decision.goal, views, driven)
        )
        on_step(steps[-1])

    outcome: Outcome
    failure = None
    try:
        last = _run(policy, navigator, max_steps, record)
        outcome, message, position = "not found" if last.found is None else "found", last.reason, last.found
    except OutOfTime as error:
        outcome, message = "not found", str(error)
    except VlmError as error:
        outcome, message, failure = "not found" if isinstance(error, BudgetError) else "vlm failed", str(error), error
    except StaleSensors as error:
        outcome, message = "stale sensors", str(error)
    except GoalNotReached as error:
        outcome, message = "stuck", f"{MISSES_IN_A_ROW} goals in a row failed. {error}"
    except Cancelled:
        outcome, message = "cancelled", "The robot is stopped."
    finally:
        robot.stop()
    geometry, path = navigator.mapper.geometry, np.reshape([point[:2] for point in robot.trail[first:]], (-1, 2))
    floors_z = [floor.z for floor in navigator.mapper.floors()]
    storey = int(storey_of(navigator.floor.z, floors_z))
    bev = Bev.of_storey(geometry, floors_z, storey, navigator.position) if len(geometry) else None
    return SearchResult(
        outcome, f"{outcome.capitalize()}. {message}", position, path, robot.collisions, steps, bev, failure
    )


def _run(policy: Policy, navigator: Navigator, max_steps: int, record: Callable[[Decision], None]) -> Decision:
    misses = 0
    for moves in range(max_steps + 1):
        try:
            decision = policy.decide()
            if decision.goal is not None and moves == max_steps:
                break
            record(decision)
            if decision.goal is None:
                return decision
            navigator.hop(decision.goal, decision.face)
            misses = 0
        except GoalNotReached as problem:
            if (misses := misses + 1) == MISSES_IN_A_ROW:
                raise
            log.warning("%s Going on to another goal.", problem)
    record(decision := Decision("give up", f"The {max_steps} moves of max_steps are spent."))
    return decision
