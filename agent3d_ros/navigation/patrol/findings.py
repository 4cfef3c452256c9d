"""What a patrol reports: the changes, and what it could not reach or see."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.language.answers.remembering import change_in_words
from agent3d_ros.language.wording import counted, listed, with_the
from agent3d_ros.navigation.patrol.checklist import Checklist
from agent3d_ros.scene.history import Change
from agent3d_ros.scene.semantic_map import SemanticMap

WELL_SEEN = 0.7  # of a room's free floor and table tops
MOST_TOLD = 12


@dataclass(frozen=True)
class CheckedRoom:
    """`seen` is the share of its free floor and its table tops that the camera showed from near enough.

    `problem` says why it was not `reached`, or not finished. Of the objects `unseen`, no view could tell anything.
    """

    id: int
    title: str
    reached: bool
    seen: float
    unseen: tuple[int, ...]
    problem: str


@dataclass(frozen=True)
class PatrolFindings:
    """The `pictures` of the `changes` are files of the map. `visit` is the map's number for this patrol."""

    visit: int
    changes: tuple[Change, ...]
    rooms: tuple[CheckedRoom, ...]


def checked_room(checklist: Checklist, problem: str, after: SemanticMap, changes: Sequence[Change]) -> CheckedRoom:
    present = {thing.id for thing in after.objects}
    moved = {change.object for change in changes}
    unseen = tuple(thing.id for thing in checklist.unseen_things if thing.id in present - moved)
    room = checklist.room
    return CheckedRoom(room.id, room.title, checklist.was_entered, round(checklist.seen_share, 2), unseen, problem)


def changes_between(before: SemanticMap, after: SemanticMap) -> tuple[Change, ...]:
    """A change keeps these fields when its object gets another label."""
    known = {(each.kind, each.object, each.visit, each.time) for each in before.changes}
    return tuple(each for each in after.changes if (each.kind, each.object, each.visit, each.time) not in known)


def findings_in_words(findings: PatrolFindings, built: SemanticMap) -> str:
    reached = [room for room in findings.rooms if room.reached]
    count = len(findings.rooms)
    sentences = [f"Patrolled {len(reached)} of {count} room{'s' if count > 1 else ''}."]
    sentences.append(_changes_in_words(findings.changes, built))
    titles = {thing.id: thing.title if thing.has_title else "unnamed thing" for thing in built.objects}
    for room in findings.rooms:
        title = with_the(room.title)
        if not room.reached:
            outside = f" From outside, {room.seen:.0%} of it was seen." if room.seen else ""
            sentences.append(f"Not reached: {title}. {room.problem}{outside}")
        elif room.problem or room.seen < WELL_SEEN:
            sentences.append(f"Only {room.seen:.0%} of {title} was seen. {room.problem}".strip())
    unseen = [titles[number] for room in reached for number in room.unseen]
    if unseen:
        sentences.append(f"Could not be checked: {_some(counted(unseen, articles=True), ', ')}.")
    return " ".join(sentences)


def _changes_in_words(changes: Sequence[Change], built: SemanticMap) -> str:
    if not changes:
        return "No change was seen."
    told = _some([change_in_words(change, built) for change in changes], "; ")
    return f"{len(changes)} change{'s' if len(changes) > 1 else ''}: {told}."


def _some(parts: Sequence[str], between: str) -> str:
    more = [f"{len(parts) - MOST_TOLD} more"] if len(parts) > MOST_TOLD else []
    return listed([between.join(parts[:MOST_TOLD]), *more])
