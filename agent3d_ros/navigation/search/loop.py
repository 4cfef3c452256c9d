"""Object search: one loop for every robot and policy."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from agent3d_ros.core.errors import BudgetError, VlmError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.robot import (
    BlindStart,
    Cancelled,
    GoalNotReached,
    OutOfTime,
    PoseJumped,
    StaleSensors,
    Stuck,
    Uncontrolled,
)
from agent3d_ros.navigation.search.decision import (
    Decision,
    Policy,
    is_in_doubt,
)
from agent3d_ros.scene.paths import length_m
from agent3d_ros.viewpoints.bev import Bev

log = logging.getLogger(__name__)
Outcome = Literal["found", "not found", "not ready", "cancelled", "stale sensors", "lost", "stuck", "vlm failed"]
MISSES_IN_A_ROW = 5
SECOND_TRIES = 3  # of a way that was blocked, once no other is left


@dataclass(frozen=True, eq=False)
class SearchStep:
    """One stop: what was seen there, and what was decided. `driven` counts the points of the path up to it.

    `points` were measured on the thing that is found here. `task_step` is the number of an instruction's step.
    """

    position: Array
    yaw: float
    decision: str
    reason: str
    goal: Array | None
    views: tuple[View, ...]
    driven: int
    points: Array | None = None
    task_step: int | None = None


@dataclass(frozen=True, eq=False)
class SearchResult:
    """Public: `found`, `outcome`, `message`, `position` (of the thing), `chance`, `path`, `length_m`, `collisions`.

    `chance` is that of the find's being right. A VLM's own find has none.
    """

    outcome: Outcome
    message: str
    position: Array | None
    path: Array
    collisions: int
    steps: list[SearchStep] = field(repr=False)
    bev: Bev | None = field(repr=False)
    error: VlmError | None = None
    chance: float | None = None

    @property
    def found(self) -> bool:
        return self.outcome == "found"

    @property
    def is_probable(self) -> bool:
        """It is found, and not sure."""
        return self.found and is_in_doubt(self.chance)

    @property
    def length_m(self) -> float:
        return length_m(self.path)

    def summary(self) -> dict[str, Any]:
        return {
            "found": self.found,
            "path": self.path.round(3).tolist(),
            "collisions": self.collisions,
            "outcome": self.outcome,
            "chance": self.chance,
            "message": self.message,
            "position": None if self.position is None else self.position.astype(float).round(3).tolist(),
            "steps": [
                {"position": step.position.round(3).tolist(), "decision": step.decision, "reason": step.reason}
                for step in self.steps
            ],
        }


@dataclass(frozen=True, eq=False)
class Ending:
    """How one search, or one step of an instruction, ended. The last three fields are those of its last Decision."""

    outcome: Outcome
    message: str
    position: Array | None = None
    error: VlmError | None = None
    gap_m: float = 0.0
    points: Array | None = None
    chance: float | None = None


class NavigationGoal:
    """The stops of one search, or of all that an instruction needs. `max_steps` is for each."""

    def __init__(self, navigator: Navigator, max_steps: int, on_stop: Callable[[SearchStep], None]) -> None:
        self.navigator = navigator
        self.task_step: int | None = None  # that the next stops belong to
        self._max_steps = max_steps
        self._on_stop = on_stop
        self._stops: list[SearchStep] = []
        self._first = max(len(navigator.robot.trail) - 1, 0)  # the point of the robot's trail at which it began

    def pursue(self, make_policy: Callable[[], Policy]) -> Ending:
        def follow() -> Ending:
            last = self._follow(make_policy())
            outcome: Outcome = "not found" if last.found is None else "found"
            return Ending(outcome, last.reason, last.found, gap_m=last.gap_m, points=last.points, chance=last.chance)

        return self.attempt(follow)

    def attempt(self, work: Callable[[], Ending]) -> Ending:
        """However it ends, the base stands, and the outcome says how."""
        self.navigator.begin_search(self._max_steps)
        try:
            return work()
        except OutOfTime as error:
            return Ending("not found", str(error))
        except VlmError as error:
            return Ending("not found" if isinstance(error, BudgetError) else "vlm failed", str(error), error=error)
        except StaleSensors as error:
            return Ending("stale sensors", str(error))
        except PoseJumped as error:
            return Ending("lost", f"{error} The camera does not bear the new one out. Check the localiser.")
        except GoalNotReached as error:
            return Ending("stuck", f"{MISSES_IN_A_ROW} goals in a row failed. {error}")
        except (Stuck, Uncontrolled) as error:
            return Ending("stuck", str(error))
        except BlindStart as error:
            return Ending("not ready", str(error))
        except Cancelled as reason:
            return Ending("cancelled", f"{reason} The robot is stopped.".strip())

    def result(self, ending: Ending) -> SearchResult:
        robot = self.navigator.robot
        geometry = self.navigator.mapper.geometry
        floors_z = [floor.z for floor in self.navigator.mapper.floors()]
        storey = int(storey_of(self.navigator.floor.z, floors_z))
        bev = Bev.of_storey(geometry, floors_z, storey, robot.trail[-1]) if len(geometry) else None
        path = np.reshape([point[:2] for point in robot.trail[self._first :]], (-1, 2))
        message = f"{ending.outcome.capitalize()}. {ending.message}"
        return SearchResult(
            ending.outcome,
            message,
            ending.position,
            path,
            robot.collisions,
            self._stops,
            bev,
            ending.error,
            ending.chance,
        )

    def _follow(self, policy: Policy) -> Decision:
        misses = tries = 0
        for moves in range(self._max_steps + 1):
            try:
                decision = policy.decide()
                if decision.what == "give up":
                    tries += 1
                    if tries <= SECOND_TRIES and self.navigator.forget_blockages():
                        continue
                if decision.goal is not None and moves == self._max_steps:
                    break
                self._record(decision)
                if decision.goal is None:
                    return decision
                self.navigator.hop(decision.goal, decision.face)
                misses = 0
            except GoalNotReached as problem:
                misses += 1
                if misses == MISSES_IN_A_ROW:
                    raise
                log.warning("%s Planning anew.", problem)
        decision = Decision("give up", f"The {self._max_steps} moves of max_steps are spent.")
        self._record(decision)
        return decision

    def _record(self, decision: Decision) -> None:
        navigator = self.navigator
        views = tuple(navigator.views[sum(len(stop.views) for stop in self._stops) :])
        driven = len(navigator.robot.trail) - self._first
        stop = SearchStep(
            navigator.position,
            navigator.yaw,
            decision.what,
            decision.reason,
            decision.goal,
            views,
            driven,
            decision.points,
            self.task_step,
        )
        self._stops.append(stop)
        self._on_stop(stop)
