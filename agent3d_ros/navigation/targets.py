"""Reading a request: what to drive to, and whereabouts it is said to be."""

import re
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.language.mentions import COLORS, Noun, Sentence, read
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.names import referents
from agent3d_ros.scene.rooms import Room
from agent3d_ros.scene.semantic_map import SemanticMap

IN_WALL_M = 0.1  # a picture may lie this far outside its room's outline
COMPASS = {"west": (-1, 0), "east": (1, 0), "north": (0, 1), "south": (0, -1)}
_BEARING = re.compile(r"\b(?:(north|south)[\s-]*(east|west)|(north|south|east|west))(?:ern)?(?:most)?\b", re.I)
_OPENING = re.compile(r"^\W*(?:please\W+)?(?:(?:find|fetch|bring|get|locate|(?:look|search) for|\w+ to)\b\W*)?", re.I)


@dataclass(frozen=True, eq=False)
class Target:
    """`kinds` index `labels`, which gain the target if they lack it. `bearing` is zero where no side is named.

    With a known map, it may be one `object` of it, or lie in some `rooms`. With no `kinds` or `object`, it is a room.
    """

    request: str
    name: str
    labels: LabelSet
    kinds: tuple[int, ...]
    color: str
    place: str
    bearing: Array
    object: int | None = None
    rooms: tuple[Room, ...] = ()

    def may_be_at(self, place: Array) -> bool:
        return not self.rooms or any(room.depth_m(place) > -IN_WALL_M for room in self.rooms)


def read_request(request: str, labels: LabelSet, known: SemanticMap | None = None) -> Target:
    sentence = read(request, labels, referents(known) if known else None)
    nouns = _things(sentence, labels)
    sought = _sought(nouns, sentence) if nouns else None
    if sought and sought.object is not None:
        return Target(request, sought.text, labels, (), "", "", np.zeros(2), sought.object)
    numbers = sought.within if sought else [number for place in sentence.places[-1:] for number in place.rooms]
    rooms = tuple(room for room in (known.rooms if known else ()) if room.id in numbers)
    if rooms and not sought:
        return Target(request, rooms[0].title, labels, (), "", "", np.zeros(2), rooms=rooms)
    return replace(_kind_in(request, labels), rooms=rooms)


def _things(sentence: Sentence, labels: LabelSet) -> list[Noun]:
    return [noun for noun in sentence.nouns if noun.label is None or labels.labels[noun.label].structure is None]


def _sought(nouns: list[Noun], sentence: Sentence) -> Noun:
    """To bring a document from the printer, a robot goes to the printer."""
    known = (noun for noun in nouns[1:] if noun.label is not None or noun.object is not None)
    return next((noun for noun in known if "from" in sentence.text[: noun.start].split()[-2:]), nouns[0])


def _kind_in(request: str, labels: LabelSet) -> Target:
    bearing = np.sum([(0, 0), *(COMPASS[w.lower()] for m in _BEARING.findall(request) for w in m if w)], axis=0)
    text = _BEARING.sub("", request)
    sentence = read(text, labels)
    if not sentence.nouns:  # a bare name, with no article to mark it
        sentence = read(f"the {_OPENING.sub('', text)}", labels)
    if not (nouns := _things(sentence, labels)):
        raise InputError(f"'{request}' names nothing to find. Name a thing, such as 'the printer'.")
    noun = _sought(nouns, sentence)
    color = next((word for word in noun.text.split() if word in COLORS), "")
    place = next((n.text for n in nouns if n.start > noun.start), "")
    known = noun.label is not None
    if noun.label is None:
        name = " ".join(word for word in noun.text.split() if word != color)[:100]
        labels = LabelSet((*labels.labels, Label(name=name)))
    else:
        name = labels.names[noun.label]
    # A coffee table is a table, and an armchair a chair; but a chair is no hair.
    kinds = tuple(i for i, other in enumerate(labels.names) if other == name or (known and other.endswith(name)))
    return Target(request, name, labels, kinds, color, place, np.sign(bearing))
