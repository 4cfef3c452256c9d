"""Carrying out an instruction's steps, in order. A step that fails ends it."""

import logging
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
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.recognition.qualifiers import room_at
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.decision import Decision, Once, Policy, is_in_doubt
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.navigation.search.loop import Ending, NavigationGoal, SearchResult
from agent3d_ros.navigation.search.policies import BESIDE_M, Policies
from agent3d_ros.navigation.tasks.skills import REACH_M, Skill, SkillCall, box_around, object_at, object_in
from agent3d_ros.scene.boxes import Triple, rounded
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Queries

log = logging.getLogger(__name__)
AROUND_M = 1.5  # so far around a thing is named before a question about it is answered
VIEWS_PER_LOOK = 5
SAME_THING_M = 0.6
Asking = Callable[[str, Queries, Sequence[int]], Answer]  # a question, the scene, and the ids of what is looked at


@dataclass(frozen=True)
class StepResult:
    """`message` is a look's answer, or says why the step is not `done`. `position` is that of its thing or room.

    `chance` is that of its thing's being the one that is meant.
    """

    number: int
    kind: StepKind
    text: str
    done: bool = False
    message: str = "It was not begun."
    position: Triple | None = None
    chance: float | None = None


@dataclass(frozen=True, eq=False)
class DoResult:
    """Public: `done`, `message`, `steps`, `path`, `length_m` and `collisions`.

    `navigation` says how the last step ended.
    """

    steps: list[StepResult]
    navigation: SearchResult = field(repr=False)

    @property
    def done(self) -> bool:
        return bool(self.steps) and all(step.done for step in self.steps)

    @property
    def message(self) -> str:
        return self.navigation.message

    @property
    def path(self) -> Array:
        return self.navigation.path

    @property
    def length_m(self) -> float:
        return self.navigation.length_m

    @property
    def collisions(self) -> int:
        return self.navigation.collisions

    def summary(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "message": self.message,
            "steps": list(map(asdict, self.steps)),
            "path": self.path.round(3).tolist(),
            "collisions": self.collisions,
        }


@dataclass(eq=False)
class InstructionRunner:
    """`policy_to` makes the policy for a place."""

    goal: NavigationGoal
    sight: Sight
    policies: Policies
    policy_to: Callable[[Destination], Policy]
    ask: Asking
    skills: Mapping[str, Skill]

    def __post_init__(self) -> None:
        self._navigator = self.goal.navigator
        self._start = self._navigator.robot.map_from_base[:2, 3]
        self._destination: Destination | None = None  # of the last move
        self._arrival = Ending("found", "")  # how that move ended

    def run(self, steps: Sequence[TaskStep], on_step: Callable[[StepResult], None]) -> DoResult:
        """`on_step` is told of each step as it begins and as it ends."""
        results = [StepResult(number, step.kind, step.text) for number, step in enumerate(steps, 1)]
        ending = Ending("found", "")
        for due in range(len(steps)):
            i, refusal = self._first_shut_off(steps, due) or (due, None)
            on_step(replace(results[i], message=""))
            self.goal.task_step = results[i].number
            ending = refusal or self._carry_out(steps[i])
            position = None if ending.position is None else tuple(ending.position.astype(float).round(3).tolist())
            is_done = ending.outcome == "found"
            results[i] = replace(
                results[i], done=is_done, message=ending.message, position=position, chance=ending.chance
            )
            on_step(results[i])
            if not results[i].done:
                message = f"Not done: step {i + 1}, {results[i].text}. {ending.message}"
                break
        else:
            answers = [result.message for result in results if result.kind == "look"]
            doubts = [
                f"Step {result.number} probably found the right thing ({result.chance:.0%} sure)."
                for result in results
                if result.kind in ("go_to", "search") and is_in_doubt(result.chance)
            ]
            message = " ".join(["Done.", *answers, *doubts])
        return DoResult(results, replace(self.goal.result(ending), message=message))

    def _first_shut_off(self, steps: Sequence[TaskStep], first: int) -> tuple[int, Ending] | None:
        """Just after bans: the first step under them that has no way left, so that the base does not set out.

        Each step is checked again when its turn comes, since the map has grown by then.
        """
        if not first or steps[first - 1].kind != "keep_away" or steps[first].kind == "keep_away":
            return None
        for i, step in enumerate(steps[first:], first):
            if step.kind in ("go_to", "search", "return"):
                ending = self.goal.attempt(partial(self._check_way, step))
                if ending.outcome != "found":
                    return i, ending
        return None

    def _check_way(self, step: TaskStep) -> Ending:
        reason = self.policies.shut_off(step.place or self._start)
        return Ending("not found", reason) if reason else Ending("found", "")

    def _carry_out(self, step: TaskStep) -> Ending:
        place = step.place
        if step.kind == "look":
            return self.goal.pursue(lambda: Once(partial(self._look, step)))
        if step.kind == "skill":
            return self.goal.pursue(lambda: Once(partial(self._use_skill, step)))
        if place and step.kind == "keep_away":
            return self.goal.attempt(lambda: Ending("found", self.policies.ban(place)))
        return self._move(step)

    def _move(self, step: TaskStep) -> Ending:
        self._destination = step.place
        if step.place:
            ending = self.goal.pursue(partial(self.policy_to, step.place))
        else:
            ending = self.goal.pursue(partial(SpotPolicy, self._navigator, self._start, "the start"))
        self._arrival = ending
        if ending.gap_m > BESIDE_M and step.kind == "go_to":
            ending = replace(ending, outcome="not found", message=f"{ending.message} No way leads nearer.")
        if ending.outcome == "not found" and self._navigator.guard:
            return replace(ending, message=f"{ending.message} The places to keep away from were left out.")
        return ending

    def _here(self) -> Array:
        return np.append(self._navigator.robot.map_from_base[:2, 3], self._navigator.floor.z)

    def _look(self, step: TaskStep) -> Decision:
        navigator = self._navigator
        view = navigator.look()
        at = self._arrival.position if step.place and not step.place.is_room else None
        if at is None:
            navigator.look_around()
        center = self._here() if at is None else at
        room = room_at(self._here(), self.sight.scene())
        self.sight.observe(view)
        if at is None and room:
            self.sight.study_room(navigator.views, room, VIEWS_PER_LOOK)
        else:
            self.sight.study_around(navigator.views, center, AROUND_M, navigator.floor.z, VIEWS_PER_LOOK)
        scene = self.sight.scene()
        if step.place and at is not None:
            subject = step.place.text
            things = sorted(scene.map.objects, key=lambda thing: math.dist(thing.center, center))
            ids = [thing.id for thing in things[:1] if math.dist(thing.center, center) < SAME_THING_M]
        else:
            room = room_at(self._here(), scene)
            subject = f"room {room.id}" if room else ""
            ids = []
        answer = self.ask(step.question or f"describe {subject}", scene, ids)
        said = f"{answer.in_words[0].upper()}{answer.in_words[1:].rstrip('.')}."
        found = None if answer.basis == "unknown" else center
        if at is None:
            return Decision("look", said, found=found)
        return Decision("look", said, found=found, chance=self._arrival.chance)

    def _use_skill(self, step: TaskStep) -> Decision:
        assert step.place
        verb = step.skill
        if verb not in self.skills:
            return Decision(verb, f"The robot has no skill '{verb}'. docs/instructions.md says how to add one.")
        at = self._here() if self._arrival.position is None else self._arrival.position
        call = SkillCall(verb, step.place.text, rounded(at))
        doubt = ""
        if self._destination and not self._destination.is_room:
            if (measured := self._measured()) is None:
                return Decision(verb, f"The robot has not measured {self._destination.text}, so no skill runs.")
            points, thing = measured
            gap_m = distances_from(self._here(), points).min()
            if gap_m > REACH_M:
                far = f"The base can get no nearer than {gap_m:.1f} m to {self._destination.text}"
                return Decision(verb, f"{far}, and a skill runs only within {REACH_M:g} m.")
            box = thing.box if thing and thing.box else box_around(points)
            call = replace(
                call, position=box.center, object=thing.id if thing else None, box=box, chance=self._arrival.chance
            )
            if is_in_doubt(call.chance):
                doubt = f" It was called on what is probably {self._destination.text} ({call.chance:.0%} sure)."
                log.warning("The skill '%s' is starting.%s", verb, doubt)
        try:
            has_worked = self.skills[verb](call)
        except Cancelled:
            raise
        except Exception as error:  # the user's own code must not lose the result of the steps before it
            return Decision(verb, f"The skill '{verb}' failed. {explain(error)}")
        if has_worked:
            return Decision(verb, f"The skill '{verb}' reports success.{doubt}", found=at, chance=call.chance)
        return Decision(verb, f"The skill '{verb}' failed.{doubt}", chance=call.chance)

    def _measured(self) -> tuple[Array, MapObject | None] | None:
        """The points of the thing that the base has come to, and the map's object if it is one."""
        points = self._arrival.points
        if points is None:
            return None
        if len(points) > 1:
            return points, object_in(box_around(points), self.sight.scene().map.objects)
        # A model has only pointed at it.
        self.sight.study_around(self._navigator.views, points[0], AROUND_M, self._navigator.floor.z, VIEWS_PER_LOOK)
        mapped = self.sight.scene().map
        thing = object_at(points[0], mapped.objects)
        return None if thing is None else (mapped.points_of(thing), thing)
