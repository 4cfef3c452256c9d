"""Answers with no endpoint: a question is parsed whole and put to the scene's queries, or declined with the reason."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent3d_ros.language.answers import counting, describing, measuring, placing, remembering, seeing
from agent3d_ros.language.answers.answer import Answer, CannotTell, resting_on
from agent3d_ros.language.answers.resolving import Resolver, Said, objects_among
from agent3d_ros.language.answers.small_model import SmallModel
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing.parser import MAX_WORDS, read_question
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.query import Phrase, Question
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.vlm.client import Vlm

_MEASURED: dict[str, Callable[[Question, Resolver], Said]] = {
    "count": counting.count,
    "difference": counting.difference,
    "more": counting.more,
    "tally": counting.tally,
    "statement": counting.statement,
    "either": counting.either,
    "alternative": counting.alternative,
    "same_room": counting.same_room,
    "where": placing.where,
    "which_room": placing.which_room,
    "room_kind": placing.room_kind,
    "listing": placing.listing,
    "beside": placing.beside,
    "side": placing.side,
    "size": measuring.size,
    "ratio": measuring.ratio,
    "margin": measuring.margin,
    "choice": measuring.choice,
    "distance": measuring.distance,
    "reach": measuring.reach,
    "directions": measuring.directions,
    "last_seen": remembering.last_seen,
    "changes": remembering.changes,
    "description": describing.description,
}
_SEEN = {"aspect": seeing.aspect, "state": seeing.state, "parts": seeing.parts, "writing": seeing.writing}

_SECOND_QUESTION = re.compile(
    r"(?i)(?:\?|,? and\b|,? if so\b)[ ,]*(?:(?:and|also|if so)\b[ ,]*)*(?=(?:how|wh\w+|is|are|does|do)\b)"
)
_COMPLETED = {"where": "where are they", "which room": "which room are they in", "how many": "how many are they"}
_OF_MANY = ("description", "changes", "statement")  # these list objects that the answer does not depend on


@dataclass(frozen=True)
class Outcome:
    """`focus` are the ids that "it" may stand for next. `options` are those among which the asker must choose."""

    answer: Answer
    question: Question | None = None
    focus: tuple[int, ...] = ()
    options: tuple[int, ...] = ()


@dataclass(frozen=True)
class Asker:
    """`width_m` is the robot's. With no `small_model`, what needs a picture is declined."""

    ground: Grounding
    width_m: float
    small_model: Vlm | None = None

    def ask(self, text: str, focus: Sequence[int] = (), chosen: Sequence[int] = ()) -> Outcome:
        try:
            outcome = self.answer(text, self.parse(text), focus, chosen)
        except CannotTell as doubt:
            outcome = Outcome(doubt.answer_to(text))
        return (outcome.answer.basis == "unknown" and self._ask_both(text, focus)) or outcome

    def _ask_both(self, text: str, focus: Sequence[int]) -> Outcome | None:
        """Two questions in one. In the second, "it" is what the first is about."""
        parts = _SECOND_QUESTION.split(text, maxsplit=1)
        if len(parts) < 2 or len(text.split()) > MAX_WORDS:
            return None
        first = self.ask(parts[0], focus)
        if first.answer.basis == "unknown":
            return None
        second = self.ask(_COMPLETED.get(parts[1].strip("?.! ").casefold(), parts[1]), first.focus)
        if second.question is None:  # unread words may change what the first part means
            return None
        a, b = first.answer, second.answer
        objects, views = (tuple(dict.fromkeys(own)) for own in (a.objects + b.objects, a.views + b.views))
        basis = "seen" if b.basis == "seen" else a.basis
        confidence = a.confidence if b.basis == "unknown" else min(a.confidence, b.confidence)
        return Outcome(Answer(text, f"{a.answer}; {b.answer}", objects, views, basis, confidence), focus=first.focus)

    def parse(self, text: str) -> Question:
        return read_question(text, self.ground.lexicon)

    def resolver(self, focus: Sequence[int] = (), chosen: Sequence[int] = ()) -> Resolver:
        return Resolver(self.ground.queries, self.width_m, focus=focus, chosen=chosen)

    def answer(self, text: str, question: Question, focus: Sequence[int] = (), chosen: Sequence[int] = ()) -> Outcome:
        return self.resolve(text, question, self.resolver(focus, chosen))

    def resolve(self, text: str, question: Question, resolver: Resolver) -> Outcome:
        resolver.unit = question.words["UNIT"].value if "UNIT" in question.words else "m"
        try:
            if origin := question.roles.get("origin"):
                resolver.origin = resolver.one(origin)
            answer, things = self._answer(text, question, resolver)
            if origin and not resolver.has_used_origin:
                raise CannotTell("the map cannot answer that from a given place. Ask how far it is, or what is nearest")
        except CannotTell as doubt:
            ids = tuple(thing.id for thing in doubt.things)
            return Outcome(doubt.answer_to(text), question, ids, ids if doubt.asks_which else ())
        if resolver.caveat:
            answer = replace(answer, answer=f"{answer.answer} ({resolver.caveat})")
        if resolver.chance == 1 and question.form not in _OF_MANY:
            resolver.rely_on(things)
        answer = replace(answer, confidence=round(min(answer.confidence, resolver.chance), 2))
        return Outcome(answer, question, tuple(thing.id for thing in things))

    def _answer(self, text: str, question: Question, resolver: Resolver) -> tuple[Answer, list[MapObject]]:
        if question.form in _MEASURED:
            said, places = _of_each(question, resolver)
            things = objects_among(places)
            return resting_on(text, said, [*things, *resolver.landmarks]), things
        if question.form not in _SEEN:
            raise CannotTell("that is no whole question. Say what you want to know of it")
        if self.small_model is None:
            raise CannotTell("only a picture can show that")
        model = SmallModel(self.ground.queries, self.small_model)
        said, places = _SEEN[question.form](question, resolver, model)
        things = objects_among(places)
        return resting_on(text, said, things, model.views, "seen"), things


def _of_each(question: Question, resolver: Resolver) -> Said:
    """ "Where are the sofa and the bed?" is two questions, and "what is in each room?" one for each room."""
    answer = _MEASURED[question.form]
    if question.form == "size" and "SUM" in question.words:
        return answer(question, resolver)
    if question.form in ("where", "size") and len(question.phrases) > 1:
        parts = {each.head.text: replace(question, phrases=(each,)) for each in question.phrases}
    else:
        parts = {room.title: _in_one_room(question, room) for room in resolver.queries.map.rooms}
    if question.form not in ("where", "size", "count", "listing") or question in parts.values() or not parts:
        return answer(question, resolver)
    told = {title: answer(part, resolver) for title, part in parts.items()}
    return "; ".join(f"{title}: {text}" for title, (text, _) in told.items()), [
        p for _, own in told.values() for p in own
    ]


def _in_one_room(question: Question, room: Room) -> Question:
    def changed(phrase: Phrase) -> Phrase:
        is_each = phrase.determiner == "ALL" and phrase.head.text == "room" and not phrase.all_conditions
        return Phrase(Token("ROOM", (room.id,), f"room {room.id}"), "THE") if is_each else phrase

    return question.with_phrases(changed)
