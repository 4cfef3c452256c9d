"""A task as numbered steps, each with an object and a pose that a robot can reach."""

import difflib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.agent.paper import say_plainly
from agent3d_ros.language.answers.answer import NOT_SEEN, Answer, Basis
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.binding import TaskStep, bind
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.locating import locate_in
from agent3d_ros.language.parsing.instructions import kind_of_step, read_plan
from agent3d_ros.language.plan import StepKind
from agent3d_ros.language.proposing.reader import InstructionReader
from agent3d_ros.language.wording import with_the
from agent3d_ros.navigation.planar import distances_from, gaps_to
from agent3d_ros.navigation.tasks.docking import dock_of
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import NamedPlace, Room
from agent3d_ros.scene.routes import open_spot, planner_from, stands_at
from agent3d_ros.vlm.client import Vlm


@dataclass(frozen=True)
class Step:
    """`object` is an id and `pose` is the base's x, y and yaw, facing it. `note` says why either is None.

    What is not `reachable` gets the nearest pose. `distance_m` is from the pose to the thing or room.
    """

    number: int
    text: str
    object: int | None = None
    pose: tuple[float, float, float] | None = None
    views: tuple[int, ...] = ()
    note: str = ""
    kind: StepKind = "skill"
    reachable: bool = False
    distance_m: float | None = None
    condition: str | None = None


AT_PLACE_M = 0.35  # a base that gets this near to a named place has reached it
Site = MapObject | Room | NamedPlace | None
Draft = list[tuple[Step, Site]]  # each step, and where it is done
Numbered = list[tuple[int, tuple[Step, Site]]]
_NUMBERING = re.compile(r"^\s*(?:step )?\d+[.):]\s*", re.IGNORECASE)


def as_answer(task: str, steps: Sequence[Step], basis: Basis = "measured") -> Answer:
    def line(step: Step) -> str:
        pose = step.pose and "from x {:.2f}, y {:.2f}, yaw {:.2f}".format(*step.pose)
        details = ", ".join(
            filter(None, [step.condition, None if step.object is None else f"object {step.object}", pose, step.note])
        )
        return f"{step.number}. {step.text}" + (f"  ({details})" if details else "")

    objects = tuple(dict.fromkeys(step.object for step in steps if step.object is not None))
    views = tuple(dict.fromkeys(view for step in steps for view in step.views))
    return Answer(task, "\n".join(map(line, steps)) or "The task is finished.", objects, views, basis)


def plan_plainly(task: str, done: Sequence[str], ground: Grounding, vlm: Vlm) -> list[Step]:
    said = say_plainly("plan", task, ground, vlm, task=task, done=done)
    lines = (_NUMBERING.sub("", line).strip() for line in said.answer.splitlines())
    numbered = enumerate(filter(None, lines), len(done) + 1)
    steps = [Step(number, text, views=said.views, kind=kind_of_step(text)) for number, text in numbered]
    return steps[:1] if done else steps


def plan_grounded(
    task: str, done: Sequence[str], ground: Grounding, vlm: Vlm, radius_m: float, start: Array | None = None
) -> list[Step]:
    """With steps `done`, only the next one; none when the task is finished."""
    asker = Asker(ground, 2 * radius_m)
    if vlm.is_small:  # it cannot plan, so the grammar takes any clause that it cannot read for a chore
        numbered = _still_to_do(_draft(bind(read_plan(task, asker, mode="task"), asker), ground), done)
    else:
        numbered = _left_by_vlm(InstructionReader(task, asker, vlm, is_advice=True), done)
    storey = ground.map.storey if start is None or len(start) < 3 else ground.map.storey_at(start[2])
    occupancy = ground.map.storeys[storey]
    zones = ground.map.zones
    start = open_spot(occupancy, radius_m, zones) if start is None else start
    goals = planner_from(start, occupancy, radius_m, zones).goals()
    wanted = numbered[:1] if done else numbered
    return [_posed(replace(step, number=number), place, goals, storey, ground) for number, (step, place) in wanted]


def _left_by_vlm(reader: InstructionReader, done: Sequence[str]) -> Numbered:
    """Only the model can place a step that is `done` and is not one of the plan's."""
    ground = reader.asker.ground
    draft = _draft(reader.read(), ground, reader.is_by_model)
    try:
        return _still_to_do(draft, done)
    except InputError:
        said = {text.strip(" .").casefold() for text in done}
        rest = _draft(reader.rest(done), ground, is_by_model=True)
        return list(enumerate((each for each in rest if each[0].text.casefold() not in said), len(done) + 1))


def _most_alike(text: str, ground: Grounding) -> list[MapObject]:
    return [match.object for match in locate_in(ground, text, 2) if match.object.id in ground.queries.by_id][:1]


def _draft(steps: Sequence[TaskStep], ground: Grounding, is_by_model: bool = False) -> Draft:
    """A model's steps for a goal all have the same words, so they are not named by those."""
    draft: Draft = []
    at: MapObject | Room | None = None
    for step in steps:
        if step.kind == "dock" or (step.kind == "go_to" and step.place and step.place.is_spot):
            spot = step.place.phrase.head.value if step.place else dock_of(ground.map)
            draft.append((Step(0, step.text, kind=step.kind, condition=step.condition_in_words), spot))
            at = None
            continue
        place = next(iter(ground.places_meant(step.place.phrase)), None) if step.place else None
        text = step.text
        if step.kind in ("go_to", "search") and place:
            text = f"go to {with_the(place.title)}"
        elif step.kind == "skill" and step.skill not in ("pick", "give", "place"):
            text = text if is_by_model else step.words
        elif step.kind == "skill":
            text = text.replace("pick", "pick up", 1)
            place = place if step.skill == "pick" else at
        if step.kind == "skill" and not (step.place or at) and (alike := _most_alike(text, ground)):
            at = alike[0]  # "sleep" names no thing, but something looks like it
            draft.append((Step(0, f"go to {with_the(at.title)}", kind="go_to"), at))
        if step.kind == "skill" and draft and draft[-1][0].kind in ("go_to", "search") and not draft[-1][1]:
            draft.pop()
        at = place if step.kind in ("go_to", "search", "return") else at
        planned = Step(0, text, kind=step.kind, condition=step.condition_in_words)
        draft += [(planned, each) for each in step.rooms or [place if step.place else at]]
    return draft


def _still_to_do(draft: Draft, done: Sequence[str]) -> Numbered:
    left = dict(enumerate(draft, 1))
    for said in (text.strip().casefold() for text in done):
        likeness = {
            n: 1.0 if said.rstrip(".") == str(n) else difflib.SequenceMatcher(None, said, step.text.casefold()).ratio()
            for n, (step, _) in left.items()
        }
        if max(likeness.values(), default=0) < 0.6:
            steps = "; ".join(f"{n}. {step.text}" for n, (step, _) in left.items())
            raise InputError(
                f"'{said}' is not one of the steps that are left ({steps}). Give a step's words or its number."
            )
        del left[max(likeness, key=lambda n: likeness[n])]
    return list(left.items())


def _posed(step: Step, place: Site, goals: Array, storey: int, ground: Grounding) -> Step:
    if place is None:
        return step if step.kind in ("return", "wait", "report", "dock") else replace(step, note=NOT_SEEN)
    step = replace(step, object=place.id, views=place.views[:2]) if isinstance(place, MapObject) else step
    if step.kind == "keep_away":
        return replace(step, note="it is to be kept away from")
    if place.storey != storey:
        return replace(step, note=f"it is on storey {place.storey}, and the robot is on storey {storey}")
    if not len(goals):
        return replace(step, note="the robot can reach no free floor")
    if isinstance(place, NamedPlace):
        return _at_place(step, place, goals)
    if isinstance(place, Room):
        gaps_m = np.array([max(-place.depth_m(goal), 0) for goal in goals])
    else:
        gaps_m = gaps_to(ground.relations.points(place), goals)
    at = next(stands_at(place, goals, ground.relations), None)
    nearest = int(gaps_m.argmin()) if at is None else at
    x, y = goals[nearest].tolist()
    gap_m = round(float(gaps_m[nearest]), 2)
    pose = round(x, 3), round(y, 3), round(math.atan2(place.center[1] - y, place.center[0] - x), 3)
    note = f"no free floor that the robot can reach is near it; this pose is {gap_m:.1f} m away" if at is None else ""
    return replace(step, pose=pose, reachable=at is not None, distance_m=gap_m, note=note)


def _at_place(step: Step, place: NamedPlace, goals: Array) -> Step:
    gaps_m = distances_from(np.array(place.center), goals)
    x, y = goals[gaps_m.argmin()].round(3).tolist()
    gap_m = round(float(gaps_m.min()), 2)
    note = f"the robot cannot reach it; this pose is {gap_m:.1f} m away" if gap_m > AT_PLACE_M else ""
    return replace(step, pose=(x, y, place.yaw), reachable=not note, distance_m=gap_m, note=note)
