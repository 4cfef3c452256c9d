"""The thing, room or named place that some words send a robot to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

from agent3d_ros.language.parsing.lattice import Lattice
from agent3d_ros.language.parsing.lexicon import NAMED, Lexicon
from agent3d_ros.language.parsing.orders import NotUnderstood
from agent3d_ros.language.parsing.phrases import phrase_of
from agent3d_ros.language.parsing.syntax import Node, NoParse, parse
from agent3d_ros.language.parsing.tokens import Token, grammar_words
from agent3d_ros.language.query import Condition, Phrase, Question
from agent3d_ros.scene.rooms.room_kinds import kind_of_room

COMPASS = {"west": (-1, 0), "east": (1, 0), "north": (0, 1), "south": (0, -1)}
NAME_IT = "Name a thing or a room, such as 'the printer in the study'."


@dataclass(frozen=True)
class Destination:
    """`bearing` is the compass side that is named, or zero. In "mail from the desk", the mail is `fetched`.

    Of "the sofa or the bed", the `options` are the two, and the `phrase` is that of the first.
    """

    text: str
    phrase: Phrase
    bearing: tuple[int, int] = (0, 0)
    fetched: "Destination | None" = None
    options: tuple["Destination", ...] = ()

    @property
    def is_pronoun(self) -> bool:
        return self.phrase.head.type == "IT"

    @property
    def is_room(self) -> bool:
        return self.phrase.is_place

    @property
    def is_spot(self) -> bool:
        return self.phrase.head.type == "SPOT"

    def lies_at(self, place: "Destination") -> bool:
        """Whether it is `place` or lies in it, by the words alone. "A lamp" need not be "the lamp in the study"."""
        ours, theirs = self.phrase, place.phrase
        if place.is_room and not self.is_room:
            rooms = [each.others[0].head for each in rooms_named(ours) if not each.negated]
            return any(_is_kind_of(room, theirs.head) for room in rooms)
        says_as_much = all(each in ours.all_conditions for each in theirs.all_conditions)
        return _is_kind_of(ours.head, theirs.head) and says_as_much

    def that(self, words: str, *conditions: Condition) -> "Destination":
        options = tuple(each.that(words, *conditions) for each in self.options)
        text = " or ".join(each.text for each in options) or f"{self.text} {words}"
        return replace(self, text=text, phrase=self.phrase.that(*conditions), options=options)

    def within(self, room: "Destination") -> "Destination":
        return self.that(f"in {room.text}", Condition("REL", "in", (room.phrase,)))


def the(head: Token) -> Destination:
    return Destination(f"the {head.text}", Phrase(head, "THE"))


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


def read_destinations(text: str, lexicon: Lexicon) -> list[Destination]:
    """Raises NotUnderstood."""
    try:
        return [destination_of(each) for each in parse(Lattice(text, lexicon, "place")).branches("target")]
    except NoParse:
        raise NotUnderstood(text, NAME_IT) from None


def definite_places(text: str, lexicon: Lexicon) -> list[Destination]:
    """The things and rooms that some unread words name with "the". A thing lies in the room that they name."""
    lattice = Lattice(text, lexicon, "place")
    named = lattice.named(0, len(lattice.words))
    is_definite = [
        edge.type == "NAME"
        or lattice.words[edge.start - 1] in ("the", "my", "our")
        or any(each.stop == edge.start for each in named)
        for edge in named
    ]
    places = [the(edge.token) for edge in compress(named, is_definite)]
    rooms = [each for each in places if each.is_room]
    return [each.within(rooms[0]) if rooms else each for each in places if not each.is_room] or rooms


def places_in_remark(remark: Node) -> tuple[Destination, ...]:
    """In "I left my cup on the desk", there is one: the cup on the desk."""
    lattice = remark.lattice
    named = lattice.named(*remark.span)
    places = tuple(the(edge.token) for edge in named)
    link = lattice.said(named[0].stop, named[1].start) if len(named) == 2 and not places[0].is_room else ""
    if link not in ("on the", "in the"):
        return places
    return (places[0].that(f"{link[:2]} {places[1].text}", Condition("REL", link[:2], (places[1].phrase,))),)


def destination_of(target: Node) -> Destination:
    options: list[Destination] = []
    for branch in target.branches():
        options.append(_named(branch) if branch.rule == "np" else _from(options.pop(), _named(branch.branches()[0])))
    if len(options) == 1:
        return options[0]
    return replace(options[0], text=" or ".join(each.text for each in options), options=tuple(options))


def _named(tree: Node) -> Destination:
    phrase = _without_sides(phrase_of(tree))
    everywhere = [each for each in phrase.conditions if each.value == "in" and _is_every_room(each)]
    if everywhere:  # "the window in each room"
        conditions = tuple(each for each in phrase.conditions if each not in everywhere)
        phrase = replace(phrase, determiner="ALL", conditions=conditions)
    if not (_is_a_place(phrase, tree.lattice.mode == "request") and all(map(_is_landmark, _landmarks(phrase)))):
        raise NotUnderstood(tree.lattice.clause_around(tree.span[0]), NAME_IT)
    points = re.findall("|".join(COMPASS), " ".join(str(leaf) for leaf in tree.leaves() if leaf.type == "COMPASS"))
    x, y = (sum(COMPASS[point][axis] for point in set(points)) for axis in (0, 1))
    read = " ".join(tree.lattice.said(leaf.start, leaf.stop) for leaf in tree.leaves()).replace(" 's", "'s")
    is_bare = phrase.head.type == "WORD" and not phrase.determiner
    return Destination(f"the {read}" if is_bare else " ".join(read.split()), phrase, (x, y))


def _from(thing: Destination, origin: Destination) -> Destination:
    """To bring a document from the printer, a robot goes to the printer first."""
    if thing.is_room or (origin.is_pronoun and origin.text != "there"):
        raise NotUnderstood(f"{thing.text} from {origin.text}", NAME_IT)
    if origin.is_room or origin.is_pronoun:
        return thing.within(origin)
    fetched = thing.that(f"from {origin.text}", Condition("REL", "near", (origin.phrase,)))
    return fetched if thing.phrase.determiner == "ALL" else replace(origin, text=fetched.text, fetched=fetched)


def _is_every_room(condition: Condition) -> bool:
    rooms = condition.others[0]
    return rooms.head.type == "ROOMS" and rooms.determiner == "ALL" and not (rooms.all_conditions or condition.negated)


def _without_sides(phrase: Phrase) -> Phrase:
    def kept(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        others = (each for each in conditions if each.test != "COMPASS")
        return tuple(replace(each, others=tuple(map(_without_sides, each.others))) for each in others)

    return replace(phrase, traits=kept(phrase.traits), conditions=kept(phrase.conditions))


def _is_a_place(phrase: Phrase, is_request: bool) -> bool:
    head = phrase.head
    if phrase.determiner == "NO" or (phrase.amount and phrase.determiner not in ("ALL", "THE")):
        return False
    if phrase.is_place and any(each.test == "REL" and not each.others[0].is_place for each in phrase.conditions):
        return False
    if head.type in ("ROOMS", "ONE", "ANYTHING"):
        return bool(phrase.all_conditions or (phrase.is_many and phrase.is_place)) and head.text != "nothing"
    if head.type != "WORD":
        return head.type in (*NAMED, "IT", "HOME") and not (head.type == "IT" and phrase.all_conditions)
    words = head.text.split()
    is_name = len(words) <= 2 and not any((word,) in grammar_words()["NONAME"] or word.endswith("ly") for word in words)
    return (
        is_name and (is_request or bool(phrase.determiner)) and all(each.test != "MODIFIER" for each in phrase.traits)
    )


def _landmarks(phrase: Phrase) -> Iterator[Phrase]:
    for condition in phrase.all_conditions:
        for other in condition.others:
            yield other
            yield from _landmarks(other)


def _is_landmark(phrase: Phrase) -> bool:
    """In "at 7 pm" and "in a hurry" there is none."""
    is_known = phrase.head.type in (*NAMED, "HOME", "ONE", "ME", "IT") or (phrase.is_place and phrase.all_conditions)
    return bool(is_known) and not phrase.amount and phrase.determiner != "NO"


def place_asked_of(question: Question) -> Destination | None:
    """Where to look for the answer. To see whether the cup is on the desk, a robot goes to the desk."""
    subjects = [*question.phrases, *(role for role in question.roles.values() if isinstance(role, Phrase))]
    conditions = [*question.conditions, *(each for subject in subjects for each in subject.all_conditions)]
    anchors = [each.others[0] for each in conditions if each.test == "REL" and not (each.negated and is_of_room(each))]
    is_of_place = question.form in ("statement", "listing", "count", "either")
    for phrase in anchors + subjects if is_of_place else subjects + anchors:
        is_meant = phrase.is_definite or phrase.is_place or question.form in ("where", "state", "aspect", "size")
        if phrase.head.type in NAMED and is_meant and not (question.form == "count" and phrase in question.phrases):
            owners = [each.value for each in phrase.traits if each.test == "MODIFIER" and each.value.type == "THING"]
            phrase = Phrase(owners[0], "THE") if owners and phrase.head.text == "door" else phrase
            rooms = "".join(f" in the {each.others[0].head.text}" for each in rooms_named(phrase) if not each.negated)
            return Destination(f"the {phrase.head.text}{rooms}", phrase)
    return None
