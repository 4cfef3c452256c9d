"""A loose reading of a sentence: only which things and rooms it names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.queries.names import Referent, plain_words

COLORS = """black white gray grey brown beige tan cream red maroon orange yellow gold green teal turquoise blue
    purple pink silver""".split()
# The words of relations are no part of a noun. Longer forms come first, so that "on the left of" is not read as "on".
_RELATION = re.compile(
    r"\b(?:(?:(?:on|to|at) )?(?:the )?(?:left|right)(?: side)?(?: of)?|in front(?: of)?|facing|behind|in back of|"
    r"under(?:neath)?|beneath|below|above|over|next to|beside|near(?:by)?|close to|adjacent to|by|around|against|at|"
    r"on top of|atop|upon|on|hanging from|inside|in)\b"
)
_FUNCTION_WORDS = frozenset(
    """a an the this that these those any some all each every both my your our his her their its it they them
    he she we you i me one ones other another there here what what's which who whose where where's when why
    how many much is are was were be been am do does did has have had can could should would will may might
    not no and or but if so than then as also very just please of to from for with without between through
    into onto out off up down about across along away apart total altogether far close closer closest near
    nearer nearest farthest furthest distance big large tall high wide long size height width length sit
    sits sitting sat stand stands standing lie lies lying hang hangs hanging hung located placed mounted
    positioned found kept rest rests resting attached see seen find look looks like tell show know made used
    contain contains exist exists go get put color colour colors colours colored shape type kind material
    number side top middle center centre corner end part room rooms scene map flat apartment house home space
    object objects thing things item items piece furniture anything something""".split()
)
_DEFINITE = frozenset(["the", "my", "your", "our", "his", "her", "their", "a", "an", "any", "many", "some"])


@dataclass(frozen=True)
class Noun:
    """A run of content words. `label` is the one that it names; `bare` says that it holds nothing else.

    `object` is the one that has it as its name. `within` are the rooms that it is said to be in.
    """

    text: str
    start: int
    end: int
    label: int | None
    bare: bool
    object: int | None = None
    within: tuple[int, ...] = ()


@dataclass(frozen=True)
class RoomMention:
    """A room's name, or a kind of room."""

    text: str
    start: int
    end: int
    rooms: tuple[int, ...]


@dataclass(frozen=True)
class Sentence:
    """In `text`, zeros stand in for names and rooms, so that their words mean nothing else."""

    text: str
    nouns: tuple[Noun, ...]
    places: tuple[RoomMention, ...]

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.text))


def read(text: str, labels: LabelSet, names: Mapping[str, Referent]) -> Sentence:
    text = plain_words(text)
    named = []
    places = []
    for name, referent in sorted(names.items(), key=lambda entry: -len(entry[0])):
        for found in re.finditer(rf"(?<![\w']){re.escape(name)}(?!\w)", text):
            following = text[found.end() :].lstrip()
            if referent.object is not None:
                named.append(Noun(name, *found.span(), None, True, referent.object))
            elif _goes_on(following, labels):
                continue
            else:
                places.append(RoomMention(name, *found.span(), referent.rooms))
            text = text[: found.start()] + "0" * len(name) + text[found.end() :]
    places.sort(key=lambda place: place.start)
    nouns = sorted((*_nouns(text, labels), *named), key=lambda noun: noun.start)
    return Sentence(text, tuple(replace(noun, within=_rooms_of(noun, places, text)) for noun in nouns), tuple(places))


def _goes_on(following: str, labels: LabelSet) -> bool:
    """Whether a room's word only begins a thing's name, as in "kitchen table"."""
    return any(start == 0 for start, _, _ in labels.mentions(following))


def _rooms_of(noun: Noun, places: list[RoomMention], text: str) -> tuple[int, ...]:
    """The ids of the next room in the sentence, if the thing is said to be there and not to be taken there."""
    place = next((place for place in places if place.start > noun.start), None)
    if not place or re.search(r"\b(?:to|into|and|or|not|then)\b", text[noun.end : place.start].replace("next to", "")):
        return ()
    links = "from" if re.search(r"\b(?:put|leave|set|drop)\b", text) else "in|inside|from|of|does"
    return place.rooms if re.search(rf"\b(?:{links}) (?:the |my |our )?$", text[: place.start]) else ()


def _nouns(text: str, labels: LabelSet) -> list[Noun]:
    named = labels.mentions(text)
    spans = (found.span() for found in _RELATION.finditer(text))
    relations = [(first, last) for first, last in spans if not any(a < last and first < b for a, b, _ in named)]

    runs: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"\S+", text):
        in_label = any(start <= word.start() < end for start, end, _ in named)
        in_relation = any(start <= word.start() < end for start, end in relations)
        if in_label or not (in_relation or word[0] in _FUNCTION_WORDS or not word[0][0].isalpha()):
            runs[-1].append(word)
        elif runs[-1]:
            runs.append([])

    nouns = []
    for start, end in ((run[0].start(), run[-1].end()) for run in runs if run):
        inside = [mention for mention in named if start <= mention[0] < end]
        # With no known name, only an article tells a thing from a verb; and "the X of" is a property.
        before = [word for word in text[:start].split() if word not in ("big", "large", "tall", "long", "wide")][-1:]
        introduced = bool(_DEFINITE.intersection(before)) or text[:start].endswith(("there ", "where are "))
        is_property = text[end:].startswith(" of ") or set(text[start:end].split()) <= set(COLORS)
        if inside or (introduced and not is_property):
            bare = bool(inside) and inside[-1][:2] == (start, end)
            nouns.append(Noun(text[start:end], start, end, inside[-1][2] if inside else None, bare))
    return nouns
