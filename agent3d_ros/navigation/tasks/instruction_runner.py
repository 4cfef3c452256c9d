"""Carrying out an instruction's steps, in order. A step that fails ends it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from agent3d_ros.core.errors import explain
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.language.parsing.instructions import StepKind, TaskStep
from agent3d_ros.navigation.motion.navigator import Decision
from agent3d_ros.navigation.recognition.qualifiers import room_at
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.navigation.search.loop import Ending, NavigationGoal, Once, Policy, SearchResult
from agent3d_ros.navigation.search.policies import BESIDE_M, Policies
from agent3d_ros.navigation.tasks.skills import REACH_M, Skill, SkillCall, box_around, object_at, object_in
from agent3d_ros.scene.boxes import rounded
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Queries

AROUND_M = 1.5  # of a thing is named before a question about it is answered
VIEWS_PER_LOOK = 5
SAME_THING_M = 0.6
Vector3 = tuple[float, float, float]
Asking = Callable[[str, Queries, Sequence[int]], Answer]  # a question, the scene, and the ids of what is looked at


@dataclass(frozen=True)
class StepResult:
    """`message` is a look's answer, or says why the step is not `done`. `position` is that of its thing or room."""

    number: int
    kind: StepKind
    text: str
    done: bool = False
    message: str = "It was not begun."
    position: Vector3 | None = None


@dataclass(frozen=True, eq=False)
class DoResult:
    """Public: `done`, `message`, `steps`, `path`, `length_m` and `collisions`. `trip` says how the last step ended."""

    steps: list[StepResult]
    trip: SearchResult = field(repr=False)

    @property
    def done(self) -> bool:
        return bool(self.steps) and all(step.done for step in self.steps)

    @property
    def message(self) -> str:
        return self.trip.message

    @property
    def path(self) -> Array:
        return self.trip.path

    @property
    def length_m(self) -> float:
        return self.trip.length_m

    @property
    def collisions(self) -> int:
        return self.trip.collisions

    def summary(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "message": self.message,
            "steps": list(map(asdict, self.steps)),
            "path": self.path.round(3).tolist(),
            "collisions": self.collisions,
        }


class InstructionRunner:
    """`policy_to` makes the policy for a place."""

    def __init__(
        self,
        trip: NavigationGoal,
        sight: Sight,
        policies: Policies,
        policy_to: Callable[[Destination], Policy],
        ask: Asking,
        skills: Mapping[str, Skill],
    ) -> None:
        self._trip, self._navigator, self._sight, self._policies = trip, trip.navigator, sight, policies
        self._policy_to, self._ask, self._skills = policy_to, ask, skills
        self._start = trip.navigator.robot.map_from_base[:2, 3]
        self._goal: Destination | None = None  # of the last move, with its position and its points
        self._at: Array | None = None
        self._points: Array | None = None

    def run(self, errands: Sequence[TaskStep], on_step: Callable[[StepResult], None]) -> DoResult:
        """`on_step` is told of each step as it begins and as it ends."""
        steps = [StepResult(number, errand.kind, errand.text) for number, errand in enumerate(errands, 1)]
        ending = Ending("found", "")
        for due in range(len(errands)):
            i, refusal = self._first_shut_off(errands, due) or (due, None)
            on_step(replace(steps[i], message=""))
            ending = refusal or self._carry_out(errands[i])
            position = None if ending.position is None else tuple(ending.position.astype(float).round(3).tolist())
            steps[i] = replace(steps[i], done=ending.outcome == "found", message=ending.message, position=position)
            on_step(steps[i])
            if not steps[i].done:
                message = f"Not done: step {i + 1}, {steps[i].text}. {ending.message}"
                break
        else:
            message = " ".join(["Done.", *(step.message for step in steps if step.kind == "look")])
        return DoResult(steps, replace(self._trip.result(ending), message=message))

    def _first_shut_off(self, errands: Sequence[TaskStep], first: int) -> tuple[int, Ending] | None:
        """Just after bans: the first step under them that has no way left, so that the base does not set out."""
        if not first or errands[first - 1].kind != "keep_away" or errands[first].kind == "keep_away":
            return None
        for i, errand in enumerate(errands[first:], first):
            if errand.kind in ("go_to", "search", "return"):
                ending = self._trip.attempt(partial(self._check_way, errand))
                if ending.outcome != "found":
                    return i, ending
        return None

    def _check_way(self, errand: TaskStep) -> Ending:
        reason = self._policies.shut_off(errand.place or self._start)
        return Ending("not found", reason) if reason else Ending("found", "")

    def _carry_out(self, errand: TaskStep) -> Ending:
        place = errand.place
        if errand.kind == "look":
            return self._trip.pursue(lambda: Once(lambda: self._look(errand)))
        if errand.kind == "skill":
            return self._trip.pursue(lambda: Once(lambda: self._use(errand)))
        if place and errand.kind == "keep_away":
            return self._trip.attempt(lambda: Ending("found", self._policies.ban(place)))
        ending = self._trip.pursue(
            lambda: self._policy_to(place) if place else SpotPolicy(self._navigator, self._start, "the start")
        )
        self._goal, self._at, self._points = place, ending.position, ending.points
        if ending.gap_m > BESIDE_M and errand.kind == "go_to":
            ending = replace(ending, outcome="not found", message=f"{ending.message} No way leads nearer.")
        if ending.outcome == "not found" and self._navigator.guard:
            return replace(ending, message=f"{ending.message} The places to keep away from were left out.")
        return ending

    def _here(self) -> Array:
        return np.append(self._navigator.robot.map_from_base[:2, 3], self._navigator.floor.z)

    def _look(self, errand: TaskStep) -> Decision:
        navigator, sight = self._navigator, self._sight
        view = navigator.look()
        at = self._at if errand.place and not errand.place.is_room else None
        if at is None:
            navigator.look_around()
        center, room = self._here() if at is None else at, room_at(self._here(), sight.scene())
        sight.observe(view)
        if at is None and room:
            sight.study_room(navigator.views, room, VIEWS_PER_LOOK)
        else:
            sight.study_around(navigator.views, center, AROUND_M, navigator.floor.z, VIEWS_PER_LOOK)
        scene = sight.scene()
        things = [] if at is None else [o for o in scene.map.objects if math.dist(o.center, at) < SAME_THING_M]
        ids = [thing.id for thing in sorted(things, key=lambda thing: math.dist(thing.center, center))[:1]]
        room = room_at(self._here(), scene)
        subject = errand.place.text if errand.place and at is not None else f"room {room.id}" if room else ""
        answer = self._ask(errand.question or f"describe {subject}", scene, ids)
        said = f"{answer.answer[0].upper()}{answer.answer[1:].rstrip('.')}."
        return Decision("look", said, found=None if answer.basis == "unknown" else center)

    def _use(self, errand: TaskStep) -> Decision:
        assert errand.place
        if errand.skill not in self._skills:
            return Decision(
                errand.skill, f"The robot has no skill '{errand.skill}'. docs/instructions.md says how to add one."
            )
        at = self._here() if self._at is None else self._at
        call = SkillCall(errand.skill, errand.place.text, rounded(at))
        if self._goal and not self._goal.is_room:
            if (measured := self._measured()) is None:
                return Decision(errand.skill, f"The robot has not measured {self._goal.text}, so no skill runs.")
            points, thing = measured
            gap_m = np.linalg.norm(points[:, :2] - self._here()[:2], axis=1).min()
            if gap_m > REACH_M:
                far = f"The base can get no nearer than {gap_m:.1f} m to {self._goal.text}"
                return Decision(errand.skill, f"{far}, and a skill runs only within {REACH_M:g} m.")
            box = thing.box if thing and thing.box else box_around(points)
            call = replace(call, position=box.center, object=thing.id if thing else None, box=box)
        try:
            has_worked = self._skills[errand.skill](call)
        except Cancelled:
            raise
        except Exception as error:  # the user's own code must not lose the result of the steps before it
            return Decision(errand.skill, f"The skill '{errand.skill}' failed. {explain(error)}")
        said = f"The skill '{errand.skill}' {'reports success' if has_worked else 'failed'}."
        return Decision(errand.skill, said, found=at if has_worked else None)

    def _measured(self) -> tuple[Array, MapObject | None] | None:
        """The points of the thing that the base has come to, and the map's object if it is one."""
        points, navigator = self._points, self._navigator
        if points is None:
            return None
        if len(points) > 1:
            return points, object_in(box_around(points), self._sight.scene().map.objects)
        self._sight.study_around(navigator.views, points[0], AROUND_M, navigator.floor.z, VIEWS_PER_LOOK)
        mapped = self._sight.scene().map  # a model has only pointed at it
        thing = object_at(points[0], mapped.objects)
        return None if thing is None else (mapped.points_of(thing), thing)
