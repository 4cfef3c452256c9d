"""The thing or room that some words send a robot to."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.parsing.parser import Condition, Phrase, Question, parse
from agent3d_ros.language.parsing.tokens import Lexicon, Token, Words
from agent3d_ros.scene.rooms.room_kinds import kind_of_room

COMPASS = {"west": (-1, 0), "east": (1, 0), "north": (0, 1), "south": (0, -1)}
_POINT = r"(?:(?:north|south)[\s-]*(?:east|west)|north|south|east|west)(?:ern)?(?:most)?"
_SIDE = re.compile(
    rf"\b(?:(?:in|on|at) the {_POINT}(?: (?:corner|side|end|part))?(?: of the \w+)?$|{_POINT}\b)", re.IGNORECASE
)
_SEEKING = Token("WHERE", None, "where")
_KNOWN_HEADS = ("THING", "NAME", "ROOM")


@dataclass(frozen=True)
class Destination:
    """`bearing` is the compass side that is named, or zero. In "mail from the desk", the mail is `fetched`."""

    text: str
    phrase: Phrase
    bearing: tuple[int, int] = (0, 0)
    fetched: "Destination | None" = None

    @property
    def is_pronoun(self) -> bool:
        return self.phrase.head.type == "IT"

    @property
    def is_room(self) -> bool:
        return self.phrase.head.type in ("ROOM", "ROOMS")

    def lies_at(self, place: "Destination") -> bool:
        """Whether it is `place` or lies in it, by the words alone. "A lamp" need not be "the lamp in the study"."""
        ours, theirs = self.phrase, place.phrase
        if place.is_room and not self.is_room:
            rooms = [each.others[0].head for each in rooms_named(ours) if not each.negated]
            return any(_is_kind_of(room, theirs.head) for room in rooms)
        says_as_much = all(each in ours.all_conditions for each in theirs.all_conditions)
        return _is_kind_of(ours.head, theirs.head) and says_as_much

    def that(self, words: str, *conditions: Condition) -> "Destination":
        return replace(self, text=f"{self.text} {words}", phrase=self.phrase.that(*conditions))

    def within(self, room: "Destination") -> "Destination":
        return self.that(f"in {room.text}", Condition("REL", "in", (room.phrase,)))


def _is_kind_of(a: Token, b: Token) -> bool:
    """Whether `a` is a `b`. A couch is a sofa, and a lounge a living room."""
    if a.type != b.type:
        return False
    if a.type == "ROOM" and a.value and b.value:
        return set(a.value) <= set(b.value)
    if a.type == "ROOM":
        return (kind_of_room(a.text) or a.text) == (kind_of_room(b.text) or b.text)
    if a.type == "THING":
        return bool(a.value.labels <= b.value.labels)
    return bool(a.value == b.value if a.type == "NAME" else a.text == b.text)


def rooms_named(phrase: Phrase) -> list[Condition]:
    """Those of its conditions that say which room it is in, or is not in. The others are left to the scene."""
    named = [Condition("REL", "in", (Phrase(each.value),)) for each in phrase.traits if is_of_room(each)]
    return named + [each for each in phrase.conditions if is_of_room(each)]


def is_of_room(condition: Condition) -> bool:
    if condition.test == "MODIFIER":
        return condition.value.type == "ROOM"
    return (condition.test, condition.value) == ("REL", "in") and condition.others[0].head.type == "ROOM"


def without_side(text: str) -> tuple[str, tuple[int, int]]:
    """The text without its compass words, and the side that they name."""
    points = re.findall("|".join(COMPASS), " ".join(_SIDE.findall(text.rstrip(" .!"))).lower())
    x, y = (sum(COMPASS[point][axis] for point in set(points)) for axis in (0, 1))
    return _SIDE.sub("", text.rstrip(" .!")), (x, y)


@dataclass(frozen=True)
class DestinationReader:
    """A word that is `reserved` is never taken for the name of an unknown thing."""

    lexicon: Lexicon
    reserved: Container[str]

    def read(self, words: Words) -> Destination | None:
        text = " ".join(words)
        if number := re.fullmatch(r"(?:the )?object (?:number |id |with id )?(\d+)", text):
            return Destination(text, Phrase(Token("NAME", int(number[1]), f"object {number[1]}")))
        if text in ("it", "them"):
            return Destination(text, Phrase(Token("IT", None, text)))
        plain, bearing = without_side(text)
        if phrase := self._phrase(tuple(plain.split())):
            return Destination(text, phrase, bearing)
        return self._with_origin(words)

    def _with_origin(self, words: Words) -> Destination | None:
        """To bring a document from the printer, a robot goes to the printer first."""
        if "from" not in words:
            return None
        at = words.index("from")
        thing = self.read(words[:at])
        origin = self.read(words[at + 1 :])
        if not (thing and origin) or thing.is_room or origin.is_pronoun:
            return None
        if origin.is_room:
            return thing.within(origin)
        return replace(origin, fetched=thing.that(f"from {origin.text}", Condition("REL", "near", (origin.phrase,))))

    def _phrase(self, words: Words) -> Phrase | None:
        tokens = self.lexicon.phrase_tokens(words)
        if not tokens:
            return None
        try:
            question = parse([_SEEKING, *tokens])
        except CannotTell:
            return None
        if question.form != "where" or question.words.keys() != {"WHERE"}:
            return None
        (phrase,) = question.phrases
        return phrase if self._is_one_place(phrase) and all(map(_is_landmark, _landmarks(phrase))) else None

    def _is_one_place(self, phrase: Phrase) -> bool:
        head = phrase.head
        if phrase.amount or phrase.determiner not in ("", "THE", "A"):
            return False
        if head.type in ("ROOMS", "ONE"):
            return bool(phrase.all_conditions)
        if head.type != "WORD":
            return head.type in _KNOWN_HEADS
        words = head.text.split()
        is_name = len(words) <= 2 and not any(word in self.reserved or word.endswith("ly") for word in words)
        return is_name and bool(phrase.determiner) and all(trait.test != "MODIFIER" for trait in phrase.traits)


def _landmarks(phrase: Phrase) -> Iterator[Phrase]:
    for condition in phrase.all_conditions:
        for other in condition.others:
            yield other
            yield from _landmarks(other)


def _is_landmark(phrase: Phrase) -> bool:
    """In "at 7 pm" and "in a hurry" there is none."""
    return phrase.head.type in (*_KNOWN_HEADS, "HOME", "ONE", "ME") and not phrase.amount


def place_asked_of(question: Question) -> Destination | None:
    """Where to look for the answer. To see whether the cup is on the desk, a robot goes to the desk."""
    subjects = [*question.phrases, *(role for role in question.roles.values() if isinstance(role, Phrase))]
    conditions = [*question.conditions, *(each for subject in subjects for each in subject.conditions)]
    anchors = [each.others[0] for each in conditions if each.test == "REL"]
    is_of_place = question.form in ("statement", "listing", "count")
    for phrase in anchors + subjects if is_of_place else subjects + anchors:
        if phrase.head.type in _KNOWN_HEADS and (phrase.is_definite or phrase.is_place or question.form == "where"):
            owners = [each.value for each in phrase.traits if each.test == "MODIFIER" and each.value.type == "THING"]
            phrase = Phrase(owners[0], "THE") if owners and phrase.head.text == "door" else phrase
            rooms = "".join(f" in the {each.others[0].head.text}" for each in rooms_named(phrase) if not each.negated)
            return Destination(f"the {phrase.head.text}{rooms}", phrase)
    return None
