"""From a typed plan to the steps that run: each is looked up on the map, and "every" and repeats are written out."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.parsing.destinations import (
    Destination,
    definite_places,
    place_asked_of,
    read_destinations,
    rooms_named,
)
from agent3d_ros.language.parsing.orders import NoPlainOrder, NotUnderstood, ShutOut
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.plan import EACH, SUCCEEDED, PlanBlock, PlanStep, StepKind, TaskPlan
from agent3d_ros.language.query import Phrase
from agent3d_ros.language.wording import listed, with_the
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.names import plain_name
from agent3d_ros.scene.rooms.layout import Room, Spot

MOST_STEPS = 500
LONGEST_WAIT_S = 8 * 3600
MOVES = ("go_to", "search", "return", "patrol", "dock")
_IF_FAILED = {"condition": SUCCEEDED, "runs_if": False}
_OF_A_PLACE = ("count", "statement", "either", "listing", "state", "aspect", "size", "changes", "parts", "more")


@dataclass(frozen=True)
class TaskStep:
    """A look with no `question` describes its place, and one with no `place` is taken where the robot is.

    `object` and `room` are ids, where the map has one that is meant. A patrol has `rooms`. A step with a `condition`
    runs only if the last look that asked it was answered with `runs_if`. `words` are those that asked for the step.
    """

    kind: StepKind
    text: str
    place: Destination | None = None
    question: str = ""
    skill: str = ""
    seconds: float = 0
    rooms: tuple[Room, ...] = ()
    condition: str = ""
    runs_if: bool = True
    object: int | None = None
    room: int | None = None
    words: str = ""

    @property
    def condition_in_words(self) -> str | None:
        return f"{'if' if self.runs_if else 'if not'}: {self.condition}" if self.condition else None


def bind(plan: TaskPlan, asker: Asker, start: Spot | None = None) -> list[TaskStep]:
    """Raises NotUnderstood. Of a choice, the nearest is taken; at first, to `start`."""
    binder = _Binder(asker, start)
    for block in plan.blocks:
        binder.add(block)
    _check_bans(binder.steps, asker)
    return binder.steps


class _Binder:
    """`_at` is where the robot will be. It is None at the start, and after a move that may not have run."""

    def __init__(self, asker: Asker, start: Spot | None) -> None:
        self.steps: list[TaskStep] = []
        self._asker = asker
        self._ground = asker.ground
        self._read = cache(partial(read_destinations, lexicon=asker.ground.lexicon))
        self._at: Destination | None = None
        self._before_asking: Destination | None = None
        self._start = self._position = start
        self._turn: Destination | None = None
        self._planned = PlanStep(kind="report")
        self._asked: dict[str, str] = {}  # each condition of the plan, as it is put to the map
        self._fork: tuple[Destination | None, int] = (None, 0)  # where the robot was, and at which step

    def add(self, block: PlanBlock) -> None:
        if not 1 <= block.times <= MOST_STEPS:
            raise NotUnderstood(f"{block.times} times", f"Give a number from 1 to {MOST_STEPS}.")
        for _ in range(block.times):
            for turn in self._turns(block.each) if block.each else [None]:
                self._turn = turn
                for step in block.steps:
                    self._add(step)
                if len(self.steps) > MOST_STEPS:
                    raise NotUnderstood(block.steps[0].words, f"It takes over {MOST_STEPS} steps. Give it in parts.")
                if block.each or block.times > 1:
                    self._leave_branch(PlanStep(kind="report"))
                    self._asked = {}
        self._at = None if block.each else self._at

    def _turns(self, text: str) -> Iterator[Destination]:
        """The nearest next. What a ban covers is left out."""
        bans = [step for step in self.steps if step.kind == "keep_away"]
        left = [each for each in self._all(text) if not any(_covers(ban, each, self._asker) for ban in bans)]
        if not left:
            raise NoPlainOrder(text, "The instruction also says to keep away from there.")
        while left:
            turn = min(left, key=self._way_m)
            left.remove(turn)
            yield self._named(turn)

    def _all(self, text: str) -> list[MapObject | Room]:
        found = []
        for place in self._read(text):
            own = self._ground.places_meant(replace(place.phrase, amount=None))
            if not own or place.options or (place.phrase.amount and place.phrase.amount.number != len(own)):
                raise NotUnderstood(place.text, f"The map has {len(own) or 'none'} of them. Name each, or give a map.")
            found += own
        return list(dict.fromkeys(found))

    def _named(self, place: MapObject | Room) -> Destination:
        if isinstance(place, MapObject):
            return Destination(
                f"{with_the(place.title)} {place.id}", Phrase(Token("NAME", place.id, f"object {place.id}"))
            )
        referent = self._ground.queries.names.get(plain_name(place.title))
        name = plain_name(place.title) if referent and referent.rooms == (place.id,) else f"room {place.id}"
        return Destination(with_the(name), Phrase(Token("ROOM", (place.id,), name), "THE"))

    def _way_m(self, place: MapObject | Room) -> float:
        return math.dist(place.center[:2], self._position) if self._position else 0

    def _in_turn(self, text: str) -> str:
        words = _words_for(self._turn) if self._turn else EACH
        return re.sub(rf"\b{EACH}\b", lambda _: words, text)

    def _add(self, planned: PlanStep) -> None:
        self._leave_branch(planned)
        self._planned = planned
        if planned.kind == "patrol":
            self._patrol(planned.place)
            return
        for place in self._places(planned.place) if planned.place else [None]:
            if place and planned.kind == "keep_away":
                self._ban(place)
            elif place and place.options:
                self._choose(place)
            else:
                self._act(place if planned.skill in ("give", "place") else place and self._nearby(place))

    def _leave_branch(self, planned: PlanStep) -> None:
        """A new condition is asked first. Its other branch starts where the robot was before the first one."""
        last = self._planned
        if (last.condition, last.runs_if) == (planned.condition, planned.runs_if):
            return
        at, first = self._fork
        if last.condition == planned.condition:
            self._at = at
        elif last.condition and any(step.kind in MOVES for step in self.steps[first:]):
            self._at = None
        self._planned = PlanStep(kind="look", words=planned.words)
        if planned.condition == SUCCEEDED and not any(step.kind in MOVES for step in self.steps):
            raise NotUnderstood(planned.words, "It depends on a search, and none comes before it.")
        if planned.condition not in ("", SUCCEEDED, last.condition):
            asked = self._asked.get(planned.condition)
            self._before_asking = self._at
            if not (asked and self.steps[-1].question == asked):
                self._look(None, planned.condition)
        if last.condition != planned.condition:
            self._fork = self._at, len(self.steps)
        if planned.condition == SUCCEEDED and not planned.runs_if:
            self._at = None

    def _places(self, text: str) -> list[Destination]:
        if text == EACH and self._turn:
            return [self._turn]
        places = self._read(self._in_turn(text))
        if self._planned.kind == "keep_away":
            return places
        if any(each.is_pronoun or each.phrase.head.type == "ONE" for each in places):
            raise NotUnderstood(text, "It is not clear which thing is meant. Name it.")
        is_all = [each.phrase.determiner == "ALL" or (each.is_room and each.phrase.is_many) for each in places]
        if any(is_all) or any(each.phrase.head.type == "HOME" for each in places):
            return list(self._turns(text))
        return places

    def _nearby(self, place: Destination) -> Destination:
        """In the study, "the chair" is the one there. The map knows no owners, so they must not matter."""
        if any(each.test == "OWNER" for each in place.phrase.traits):
            traits = tuple(each for each in place.phrase.traits if each.test != "OWNER")
            place = replace(place, phrase=replace(place.phrase, traits=traits))
            if len(self._ground.places_meant(place.phrase)) > 1:
                raise NotUnderstood(place.text, "The map does not know whose it is. Say where it is.")
        if (
            self._at
            and self._at.phrase.head == place.phrase.head
            and not (place.phrase.all_conditions or place.fetched)
        ):
            return self._at if place.phrase.is_definite else place
        if not self._at or place.phrase.head.type != "THING" or rooms_named(place.phrase) or place.fetched:
            return place
        things = self._ground.places_meant(place.phrase)
        is_loose = place.phrase.all_conditions or self.steps[-1].kind == "skill"
        room = self._at if self._at.is_room else None if is_loose else self._room_of(self._at)
        there = self._ground.places_meant(place.within(room).phrase) if room else things
        is_meant = self._at.is_room or (place.phrase.is_definite and len(there) == 1)
        is_asked_here = self._at.is_room and self._planned.kind == "look" and len(things) > 1
        is_narrower = len(there) < len(things) and (there or is_asked_here)
        return place.within(room) if room and is_meant and is_narrower else place

    def _room_of(self, thing: Destination) -> Destination | None:
        meant = [] if thing.is_spot else self._ground.places_meant(thing.phrase)
        rooms = {each.room for each in meant if isinstance(each, MapObject)}
        room = self._ground.map.layout.room(rooms.pop()) if len(rooms) == 1 else None
        return self._named(room) if room else None

    def _choose(self, choice: Destination) -> None:
        """If the map has none of them, each is sought until one is found."""
        mapped = [(thing, each) for each in choice.options for thing in self._ground.places_meant(each.phrase)]
        if mapped:
            self._act(min(mapped, key=lambda pair: self._way_m(pair[0]))[1])
            return
        if self._planned.kind not in MOVES or self._planned.condition or len(choice.options) > 2:
            raise NotUnderstood(choice.text, "The map has none of them. Name one.")
        self._act(choice.options[0])
        self._add(self._planned.model_copy(update={"place": choice.options[1].text, **_IF_FAILED}))

    def _act(self, place: Destination | None) -> None:
        planned = self._planned
        kind = planned.kind
        if kind in ("go_to", "search", "keep_away") and not place:
            raise NotUnderstood(planned.words, "Say which thing or room is meant.")
        if kind == "dock":
            self._dock(place)
            return
        if kind == "look":
            self._look(place, planned.question)
        elif kind == "skill":
            self._use(planned.skill, place)
        elif kind == "return":
            self._return()
        elif place:
            is_there = self._at and self._at.phrase == place.phrase and self._at is not self._before_asking
            if (
                is_there
                and planned.condition not in ("", SUCCEEDED)
                and kind == "go_to"
                and self.steps[-1].kind == "look"
            ):
                raise NotUnderstood(planned.words, "The robot would have to go there to tell whether it may.")
            if kind in MOVES and (planned.condition or kind == "search") and self.steps[-1:]:
                self._at = None if self.steps[-1].kind == "look" else self._at
            self._go(place, "search" if kind == "search" else "go_to")
        if kind == "photo":
            place = place or self._at
            self._write(kind, f"take a photo{f' of {place.text}' if place else ''}", place)
        elif kind == "report":
            self._write(kind, "report")
        elif kind == "wait":
            if not 0 <= planned.seconds <= LONGEST_WAIT_S:
                raise NotUnderstood(planned.words, f"A wait lasts at most {LONGEST_WAIT_S // 3600} hours.")
            self._write(kind, f"wait {planned.seconds:g} s" if planned.seconds else "stay", seconds=planned.seconds)

    def _write(self, kind: StepKind, text: str, place: Destination | None = None, **fields: Any) -> None:
        planned = self._planned
        meant = self._ground.places_meant(place.phrase) if place and not place.is_spot else []
        if len(meant) == 1:
            fields |= {"room": meant[0].id} if isinstance(meant[0], Room) else {"object": meant[0].id}
        if kind in MOVES and place:
            ends = [place.phrase.head.value] if place.is_spot else meant
            self._position = min(ends, key=self._way_m).center[:2] if ends else None
        condition = self._asked.get(planned.condition, planned.condition)
        runs: dict[str, Any] = {"condition": condition, "runs_if": planned.runs_if, "words": planned.words}
        self.steps.append(TaskStep(kind, text, place, **fields, **runs))

    def _go(self, place: Destination, kind: StepKind = "go_to") -> None:
        if not (self._at and self._at.phrase == place.phrase):
            text = place.text.rpartition(" from ")[2] if place.fetched else place.text
            self._write(kind, f"{'find' if kind == 'search' else 'go to'} {text}", replace(place, text=text))
        self._at = place
        if place.fetched:
            self._go(place.fetched, kind)

    def _return(self) -> None:
        if not (self.steps and self.steps[-1].kind == "return" and not self.steps[-1].condition):
            self._write("return", "return to the start")
        self._at = None
        self._position = self._start

    def _dock(self, place: Destination | None) -> None:
        """With no place, the run takes the map's own dock."""
        if place and not place.is_spot:
            raise NotUnderstood(self._planned.words, "A dock is a named place. Name it with agent3d edit MAP place.")
        self._write("dock", f"dock at {place.text}" if place else "dock", place)
        self._at = self._position = None

    def _use(self, skill: str, thing: Destination | None) -> None:
        if thing is None:
            self._write("skill", self._planned.words, skill=skill)
            return
        is_held = skill in ("give", "place")
        if not is_held:
            self._go(thing, "search" if skill == "pick" else "go_to")
        thing = thing.fetched or thing
        # "Place the cup in the study" would seem to say where it is put, and not where it came from.
        name = with_the(thing.phrase.head.text) if is_held and thing.phrase.conditions else thing.text
        self._write("skill", f"{skill} {name}", thing, skill=skill)

    def _ban(self, place: Destination) -> None:
        for each in place.options or [place]:
            if each.is_spot or each.is_pronoun or each.fetched or each.phrase.head.type in ("HOME", "ANYTHING", "ONE"):
                raise NotUnderstood(each.text, "Only a thing, a room or a zone can be kept away from.")
            if self._planned.condition:
                raise NotUnderstood(self._planned.words, "A ban cannot depend on a condition.")
            traits = tuple(trait for trait in each.phrase.traits if trait.test != "OWNER")
            phrase = replace(each.phrase, traits=traits, amount=None)
            self._write("keep_away", f"keep away from {each.text}", replace(each, phrase=phrase))

    def _patrol(self, text: str) -> None:
        places = self._all(text) if text else self._ground.map.rooms
        bans = [step for step in self.steps if step.kind == "keep_away"]
        rooms = [each for each in places if not any(_covers(ban, each, self._asker) for ban in bans)]
        if not rooms or not all(isinstance(each, Room) for each in rooms):
            raise NotUnderstood(self._planned.words, "A patrol needs rooms of a map. Give one with --known-map.")
        self._write("patrol", f"patrol {listed([with_the(room.title) for room in rooms])}", rooms=tuple(rooms))
        self._at = self._position = None

    def _look(self, place: Destination | None, words: str) -> None:
        if place:
            self._go(place)
        question = self._in_turn(words)
        if question:
            question, place = self._in_place(question, place)
            self._asked[words] = question
        if place:
            self._go(place)
        place = (place and (place.fetched or place)) or self._at
        last = self.steps[-1] if self.steps else None
        if last and last.kind == "look" and not (last.question or last.condition or self._planned.condition):
            self.steps.pop()  # "look in the study, and say what is there"
        text = f"look: {question}?" if question else f"look at {place.text}" if place else "look around"
        self._write("look", text, place, question=question)

    def _in_place(self, text: str, place: Destination | None) -> tuple[str, Destination | None]:
        """A question within an errand is about where the errand has come to. With it, where to look."""
        at = self._at
        if at and at.phrase.head.type in ("THING", "NAME") and "door" not in at.text:  # at the fridge, it is its door
            text = re.sub(r"\b(?:the|its) door\b(?! (?:of|in|to)\b)", lambda _: _words_for(at), text)
        try:
            question = self._asker.parse(text)
        except CannotTell:  # of what the map has no word for. A large model may still answer.
            named = [] if place else definite_places(text, self._ground.lexicon)
            return text, place or next(map(self._nearby, named), None)
        own = place_asked_of(question)
        if own and self._turn and own.phrase.head == self._turn.phrase.head:
            return text, place or self._turn
        says_where = any(token.type in ("ROOM", "HOME") for token in self._ground.lexicon.tokens(text))
        if own:
            nearby = self._nearby(own)
            is_narrowed = at and at.is_room and nearby is not own and not says_where
            if is_narrowed and at and question.form in _OF_A_PLACE:
                text = re.sub(rf"\b{re.escape(own.phrase.text)}\b", lambda said: f"{said[0]} in {at.text}", text)
            is_in_room = at and own.is_room and not at.is_room and at.lies_at(own)
            return text, place or (None if is_in_room else nearby)
        if not at or at.is_spot or says_where or question.form not in _OF_A_PLACE:
            return text, place
        if any(each.is_place for each in question.phrases):
            return text, place
        stem = re.sub(r"\s+(?:in )?(?:there|here)$", "", text)
        return f"{stem} {'in' if at.is_room else 'near'} {_words_for(at)}", place


def _words_for(place: Destination) -> str:
    """Those that the grammar reads as it."""
    return place.phrase.head.text if place.phrase.head.text.startswith("object ") else place.text


def _covers(ban: TaskStep, place: MapObject | Room, asker: Asker) -> bool:
    assert ban.place
    banned = asker.ground.places_meant(ban.place.phrase)
    return place in banned or any(
        isinstance(place, MapObject) and isinstance(b, Room) and b.holds(place) for b in banned
    )


def _check_bans(steps: list[TaskStep], asker: Asker) -> None:
    """No step under a ban may need its place. A late ban must have a later move to hold for."""
    for i, step in enumerate(steps):
        is_endless = step.kind == "wait" and not (step.seconds or step.condition)
        if is_endless and any(each.kind in MOVES for each in steps[i:]):
            raise NotUnderstood(step.words, "Say how long to wait, such as 'wait 10 seconds'.")
        if step.kind != "keep_away" or not step.place:
            continue
        later = [each for each in steps[i:] if each.kind != "keep_away"]
        needs = [each for each in later if each.place and _is_banned(each.place, step, asker)]
        if needs and (goal := needs[0].place) and not goal.lies_at(step.place):
            raise ShutOut(needs[0].text, f"No known way leads to {goal.text} that keeps away from {step.place.text}.")
        earlier = [each for each in steps[:i] if each.kind != "keep_away"]
        if needs or (earlier and not any(each.kind in MOVES for each in later)):
            text = (needs or earlier[-1:])[0].text
            raise NoPlainOrder(text, f"The instruction also says to keep away from {step.place.text}.")


def _is_banned(place: Destination, ban: TaskStep, asker: Asker) -> bool:
    assert ban.place
    meant = asker.ground.places_meant(place.phrase) if place.phrase.is_definite and not place.is_spot else []
    return place.lies_at(ban.place) or (bool(meant) and all(_covers(ban, each, asker) for each in meant))
