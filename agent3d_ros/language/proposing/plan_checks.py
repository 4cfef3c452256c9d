"""What a model's plan must pass before it runs. Each check raises ValueError, in words for the model."""

from collections.abc import Sequence

from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.binding import TaskStep
from agent3d_ros.language.parsing.destinations import Destination, read_destinations
from agent3d_ros.language.plan import TaskPlan
from agent3d_ros.language.proposing.quotes import unquoted
from agent3d_ros.language.proposing.screening import OF_A_PLACE, Limit, Screening
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Room

_JOINERS = {"and", "then", "please"}  # these need no quotation
_GOING = ("go_to", "search")


def check_form(plan: TaskPlan) -> None:
    for step in (step for block in plan.blocks for step in block.steps):
        if step.kind == "skill" and not (step.skill.strip() and step.place):
            raise ValueError("a skill needs its verb, and its thing as the place")


def check_words(plan: TaskPlan, instruction: str) -> None:
    """Each step must be asked for, and each word must ask for a step or be set aside."""
    quotes = [step.words for block in plan.blocks for step in block.steps]
    runs = unquoted(instruction, [*quotes, *filter(str.strip, plan.set_aside)])
    if left := [run for run in runs if not set(run.split()) <= _JOINERS]:
        raise ValueError(f"these words are in no step's words, and are not set aside: {'; '.join(left)}")


def check_on_map(steps: Sequence[TaskStep], asker: Asker) -> None:
    """An id must exist, and so must the goal of a move that is for nothing else. With no map, all is sought."""
    built = asker.ground.map
    sought: list[Destination] = []
    for step, after in zip(steps, [*steps[1:], None], strict=True):
        place = step.place
        if not place or place.is_spot or _meant(step, asker):
            continue
        if place.phrase.head.type == "NAME":
            raise ValueError(f"the map has no {place.text}")
        sought += [place] if step.kind == "search" else []
        is_sought = any(place.phrase.head == each.phrase.head for each in sought)
        is_bare = step.kind == "go_to" and not (after and after.kind not in _GOING and after.place == place)
        if (built.rooms if place.is_room else built.objects) and is_bare and not is_sought:
            raise ValueError(f"the map has nothing that is '{place.text}'. Name what it has, or first search for that")


def check_limits(steps: Sequence[TaskStep], screening: Screening, asker: Asker) -> None:
    """The plan must keep to what the second reading found to be forbidden or taken back."""
    for limit in screening.limits:
        if limit.effect in OF_A_PLACE:
            for place in read_destinations(limit.place, asker.ground.lexicon):
                for option in place.options or [place]:
                    _check_limit(limit, option, steps, asker)


def check_conditions(steps: Sequence[TaskStep], screening: Screening) -> None:
    for limit in screening.limits:
        if limit.effect == "condition" and not any(step.condition for step in steps):
            raise ValueError(f"'{limit.words}' is a condition, and no step has one")


def _check_limit(limit: Limit, place: Destination, steps: Sequence[TaskStep], asker: Asker) -> None:
    meant = asker.ground.places_meant(place.phrase)
    if limit.effect in ("keep_out", "keep_out_later"):
        first = next((i for i, step in enumerate(steps) if step.kind != "keep_away"), len(steps))
        bans = [step for step in steps[: first if limit.effect == "keep_out" else None] if step.kind == "keep_away"]
        banned = [each for ban in bans for each in _meant(ban, asker)]
        is_named = any(ban.place and place.lies_at(ban.place) for ban in bans)
        if not (is_named or (meant and all(each in banned for each in meant))):
            when = "begin with" if limit.effect == "keep_out" else "have"
            raise ValueError(f"'{limit.words}' is a ban, so the plan must {when} a keep_away for '{place.text}'")
        return
    for step in steps:
        is_there = (step.place and step.place.lies_at(place)) or any(each in meant for each in _meant(step, asker))
        if is_there and (step.kind == "skill" if limit.effect == "hands_off" else step.kind != "keep_away"):
            raise ValueError(f"'{limit.words}' rules out the step '{step.text}'")


def check_same_ends(new: Sequence[TaskStep], left: Sequence[TaskStep], asker: Asker, is_exact: bool) -> None:
    """A new plan may add moves and looks. It does all that was `left`, in order, and uses no further skill.

    It may take another thing of the same kind, unless the person's own words for it are known, and so `is_exact`.
    """
    unused = [step for step in new if step.kind != "keep_away"]
    for old in left:
        is_on_the_spot = old.skill in ("give", "place") or (old.kind in ("wait", "look", "photo") and not old.place)
        next_ones = unused[:1] if is_on_the_spot else unused
        at = next((i for i, step in enumerate(next_ones) if _does(step, old, asker, is_exact)), None)
        if at is None:
            raise ValueError(f"it must still {old.text}, in its turn and its place. If that cannot be done, refuse")
        unused = unused[at + 1 :]
    if any(step.kind != "report" for step in unused):
        raise ValueError("it must end where the old plan did")
    if sum(step.kind == "skill" for step in new) > sum(step.kind == "skill" for step in left):
        raise ValueError("it may use no skill but those that are left")


def _does(step: TaskStep, old: TaskStep, asker: Asker, is_exact: bool) -> bool:
    is_alike = step.kind == old.kind or (step.kind in _GOING and old.kind in _GOING)
    if not is_alike or step.condition or (step.skill, step.seconds) != (old.skill, old.seconds):
        return False
    if not (step.place and old.place):
        return not old.place and set(step.rooms) == set(old.rooms)
    ours, theirs = _meant(step, asker), _meant(old, asker)
    if step.place.lies_at(old.place) and step.place.is_room == old.place.is_room:
        return True
    if ours and all(each in theirs for each in ours):
        return True
    return not (is_exact or old.place.is_room) and bool(_labels(step, asker) & _labels(old, asker))


def _meant(step: TaskStep, asker: Asker) -> list[MapObject | Room]:
    return asker.ground.places_meant(step.place.phrase) if step.place and not step.place.is_spot else [*step.rooms]


def _labels(step: TaskStep, asker: Asker) -> set[str]:
    head = step.place.phrase.head if step.place else None
    mapped = {each.label for each in _meant(step, asker) if isinstance(each, MapObject)}
    return mapped | ({head.text} if head and head.type in ("THING", "WORD") else set())
