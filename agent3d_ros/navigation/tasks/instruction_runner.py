"""Carrying out an instruction's steps, in order. A step that fails ends it, unless there is a new plan."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from agent3d_ros.core.errors import Agent3DError, explain
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.binding import MOVES, TaskStep
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.language.parsing.tokens import words_of
from agent3d_ros.language.plan import SUCCEEDED, StepKind
from agent3d_ros.navigation.patrol.findings import PatrolFindings
from agent3d_ros.navigation.patrol.patrolling import Patrol
from agent3d_ros.navigation.planar import bearing_of, distances_from
from agent3d_ros.navigation.recognition.qualifiers import room_at
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.decision import Decision, Once, Policy, is_in_doubt
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.navigation.search.loop import Ending, NavigationGoal, SearchResult
from agent3d_ros.navigation.search.policies import BESIDE_M, Policies
from agent3d_ros.navigation.tasks.docking import dock, dock_of
from agent3d_ros.navigation.tasks.skills import REACH_M, Skill, SkillCall, box_around, object_at, object_in
from agent3d_ros.scene.boxes import Triple, rounded
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Queries

log = logging.getLogger(__name__)
AROUND_M = 1.5  # so far around a thing is named before a question about it is answered
VIEWS_PER_LOOK = 5
SAME_THING_M = 0.6
PAUSE_S = 1.0  # a wait is made of these, so that it can be cancelled
PHOTO = "photo-"  # with which the name of a photo's file begins
_TELLING = ("look", "photo", "patrol")
Asking = Callable[[str, Queries, Sequence[int]], Answer]  # a question, the scene, and the ids of what is looked at
# The steps, and what came of each up to one that failed. It gives those to take from there on, or None.
Replanning = Callable[[Sequence[TaskStep], Sequence[str]], list[TaskStep] | None]


@dataclass(frozen=True)
class StepResult:
    """`message` is a look's answer, or says why the step is not `done`. `position` is that of its thing or room.

    `chance` is that of its thing's being the one that is meant. A step whose `condition` fails is `skipped`.
    `photo` is the name of a photo's file in the run's folder. A patrol has its `findings`.
    """

    number: int
    kind: StepKind
    text: str
    done: bool = False
    message: str = "It was not begun."
    position: Triple | None = None
    chance: float | None = None
    condition: str | None = None
    skipped: bool = False
    photo: str | None = None
    findings: PatrolFindings | None = None


@dataclass(frozen=True, eq=False)
class DoResult:
    """Public: `done`, `message`, `steps`, `path`, `length_m` and `collisions`.

    `navigation` says how the last step ended. `photos` go by the names that their steps give.
    """

    steps: list[StepResult]
    navigation: SearchResult = field(repr=False)
    photos: Mapping[str, View] = field(default_factory=dict, repr=False)

    @property
    def done(self) -> bool:
        return bool(self.steps) and self.navigation.found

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
    patrol: Patrol | None = None

    def __post_init__(self) -> None:
        self._navigator = self.goal.navigator
        self._start = self._navigator.robot.map_from_base[:2, 3]
        self._destination: Destination | None = None  # of the last move
        self._arrival = Ending("found", "")  # how that move ended
        self._verdicts: dict[str, bool | None] = {}  # of each condition
        self._untold: list[str] = []  # what was found out since the last report
        self._photos: dict[str, View] = {}

    def run(
        self,
        steps: Sequence[TaskStep],
        on_step: Callable[[StepResult], None],
        replan: Replanning = lambda steps, outcomes: None,
        replans: int = 0,
    ) -> DoResult:
        """`on_step` is told of each step as it begins and as it ends. At most `replans` new plans are asked for."""
        steps = list(steps)
        results = _not_begun(steps)
        for due, _ in enumerate(steps):  # a new plan changes the steps that are still to come
            i, refusal = self._first_shut_off(steps, due) or (due, None)
            step = steps[i]
            if step.condition and self._verdicts.get(step.condition) is not step.runs_if:
                results[i] = replace(results[i], skipped=True, message="Skipped, since its condition does not hold.")
                on_step(results[i])
                continue
            on_step(replace(results[i], message=""))
            self.goal.task_step = results[i].number
            ending, findings = (refusal, None) if refusal else self._carry_out(step, steps[i + 1 :])
            position = None if ending.position is None else rounded(ending.position)
            told: dict[str, Any] = {
                "message": ending.message,
                "position": position,
                "chance": ending.chance,
                "findings": findings,
            }
            photo = _photo_of(i + 1) if _photo_of(i + 1) in self._photos else None
            results[i] = replace(results[i], done=ending.outcome == "found", photo=photo, **told)
            on_step(results[i])
            if refusal or not self._goes_on(ending, step, steps[i + 1 :]):
                may_replan = replans and ending.outcome == "not found" and not (refusal or ending.error)
                if may_replan and (new := _replanned(replan, steps, results[: i + 1])):
                    replans -= 1
                    steps[i + 1 :] = new
                    results[i + 1 :] = _not_begun(steps)[i + 1 :]
                    continue
                message = f"Not done: step {i + 1}, {results[i].text}. {ending.message}"
                break
        else:
            ending = Ending("found", "")
            message = _summary(steps, results)
        return DoResult(results, replace(self.goal.result(ending), message=message), self._photos)

    def _goes_on(self, ending: Ending, step: TaskStep, later: Sequence[TaskStep]) -> bool:
        """Keeps what later steps need to know. A move may fail if the next step depends on that."""
        if step.kind in (*_TELLING, "search") and ending.outcome in ("found", "not found"):
            self._untold.append(_finding(step, ending.message))
        is_tried = step.kind in MOVES and step.condition != SUCCEEDED and later and later[0].condition == SUCCEEDED
        if is_tried:
            self._verdicts[SUCCEEDED] = ending.outcome == "found"
        return ending.outcome == "found" or bool(is_tried and ending.outcome == "not found")

    def _first_shut_off(self, steps: Sequence[TaskStep], first: int) -> tuple[int, Ending] | None:
        """Just after bans: the first step under them that has no way left, so that the base does not set out.

        Each step is checked again when its turn comes, since the map has grown by then.
        """
        if not first or steps[first - 1].kind != "keep_away" or steps[first].kind == "keep_away":
            return None
        for i, step in enumerate(steps[first:], first):
            if step.kind in ("go_to", "search", "return") and not step.condition:
                ending = self.goal.attempt(partial(self._check_way, step))
                if ending.outcome != "found":
                    return i, ending
        return None

    def _check_way(self, step: TaskStep) -> Ending:
        reason = self.policies.shut_off(step.place or self._start)
        return Ending("not found", reason) if reason else Ending("found", "")

    def _carry_out(self, step: TaskStep, later: Sequence[TaskStep]) -> tuple[Ending, PatrolFindings | None]:
        place = step.place
        on_the_spot = {"skill": self._use_skill, "photo": self._photograph, "report": self._report}
        on_the_spot["look"] = partial(self._look, decides=any(each.condition == step.question != "" for each in later))
        if step.kind == "patrol":
            assert self.patrol
            return self.patrol.run(step.rooms)
        if step.kind in on_the_spot:
            ending = self.goal.pursue(lambda: Once(partial(on_the_spot[step.kind], step)))
        elif step.kind == "dock":
            ending = dock(self.goal, place.phrase.head.value if place else dock_of(self.sight.start), self.skills)
        elif step.kind == "wait":
            ending = self.goal.attempt(partial(self._wait, step.seconds))
        elif place and step.kind == "keep_away":
            ending = self.goal.attempt(lambda: Ending("found", self.policies.ban(place)))
        else:
            ending = self._move(step)
        return ending, None

    def _wait(self, seconds: float) -> Ending:
        for waited_s in np.arange(0, seconds, PAUSE_S):
            self._navigator.begin_search()  # waiting is no part of max_search_s
            self._navigator.check()
            self._navigator.robot.sense(min(PAUSE_S, seconds - waited_s))
        return Ending("found", f"The robot has waited {seconds:g} s." if seconds else "The robot stays here.")

    def _photograph(self, step: TaskStep) -> Decision:
        """Towards its thing, or across its room."""
        navigator = self._navigator
        at = self._arrival.position if step.place and not step.place.is_spot else None
        room = room_at(self._here(), self.sight.last_scene) if step.place and step.place.is_room else None
        if room:
            at = np.array(max(room.outline, key=lambda corner: math.dist(corner, navigator.position)))
        name = _photo_of(self.goal.task_step or 0)
        self._photos[name] = navigator.look(None if at is None else bearing_of(at[:2] - navigator.position))
        found = self._here() if at is None or room else at
        return Decision("photo", f"The photo is {name}.", found=found, chance=None if room else self._arrival.chance)

    def _report(self, step: TaskStep) -> Decision:
        told = " ".join(self._untold) or "The steps so far are done."
        self._untold = []
        return Decision("report", told, found=self._here())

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

    def _look(self, step: TaskStep, decides: bool) -> Decision:
        """If its answer `decides` on later steps, it must be a yes or a no."""
        navigator = self._navigator
        view = navigator.look()
        at = self._arrival.position if step.place and not (step.place.is_room or step.place.is_spot) else None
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
        verdict = {"yes": True, "no": False}.get(next(iter(words_of(answer.answer)), ""))
        self._verdicts[step.question] = verdict
        if decides and verdict is None:
            return Decision("look", f"{said} That does not settle the condition.")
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
        if self._destination and not (self._destination.is_room or self._destination.is_spot):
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


def _not_begun(steps: Sequence[TaskStep]) -> list[StepResult]:
    return [StepResult(n, step.kind, step.text, condition=step.condition_in_words) for n, step in enumerate(steps, 1)]


def _replanned(replan: Replanning, steps: Sequence[TaskStep], results: Sequence[StepResult]) -> list[TaskStep] | None:
    """An endpoint that fails, or a plan that cannot run, must not lose the result of the steps so far."""
    try:
        return replan(steps, [result.message for result in results])
    except Agent3DError as error:
        log.warning("There is no new plan. %s", error)
        return None


def _photo_of(number: int) -> str:
    return f"{PHOTO}{number}.jpg"


def _finding(step: TaskStep, message: str) -> str:
    return f"{step.question[0].upper()}{step.question[1:]}? {message}" if step.question else message


def _summary(steps: Sequence[TaskStep], results: Sequence[StepResult]) -> str:
    """Several answers each come with their question."""
    told = [(step, result.message) for step, result in zip(steps, results, strict=True) if result.done]
    told = [(step, message) for step, message in told if step.kind in _TELLING]
    answers = [_finding(step, message) if len(told) > 1 else message for step, message in told]
    failures = [f"Step {each.number} failed: {each.message}" for each in results if not (each.done or each.skipped)]
    doubts = [
        f"Step {result.number} probably found the right thing ({result.chance:.0%} sure)."
        for result in results
        if result.kind in ("go_to", "search") and is_in_doubt(result.chance)
    ]
    return " ".join(["Done.", *failures, *answers, *doubts])
