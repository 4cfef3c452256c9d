"""Reading a request: what to drive to, and whereabouts it is said to be."""

import re
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.language.parser import COLORS, read
from agent3d_ros.perception.labels import Label, LabelSet

COMPASS = {"west": (-1, 0), "east": (1, 0), "north": (0, 1), "south": (0, -1)}
_BEARING = re.compile(r"\b(?:(north|south)[\s-]*(east|west)|(north|south|east|west))(?:ern)?(?:most)?\b", re.I)
_OPENING = re.compile(r"^\W*(?:please\W+)?(?:(?:find|fetch|bring|get|locate|(?:look|search) for|\w+ to)\b\W*)?", re.I)


@dataclass(frozen=True, eq=False)
class Target:
    """`kinds` index `labels`, which gain the target if they lack it. `bearing` is zero where no side is named."""

    request: str
    name: str
    labels: LabelSet
    kinds: tuple[int, ...]
    color: str
    place: str
    bearing: Array


def read_request(request: str, labels: LabelSet) -> Target:
    bearing = np.sum([(0, 0), *(COMPASS[w.lower()] for m in _BEARING.findall(request) for w in m if w)], axis=0)
    text = _BEARING.sub("", request)
    sentence = read(text, labels)
    if not sentence.nouns:  # a bare name, with no article to mark it
        sentence = read(f"the {_OPENING.sub('', text)}", labels)
    nouns = [n for n in sentence.nouns if n.label is None or labels.labels[n.label].structure is None]
    if not nouns:
        raise InputError(f"'{request}' names nothing to find. Name a thing, such as 'the printer'.")
    # To bring a document from the printer, a robot goes to the printer.
    holders = [n for n in nouns[1:] if n.label is not None and "from" in sentence.text[: n.start].split()[-2:]]
    noun = (holders or nouns)[0]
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
