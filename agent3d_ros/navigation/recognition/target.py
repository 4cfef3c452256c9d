"""What a search is for."""

import re
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.parsing.destinations import Destination, rooms_named
from agent3d_ros.language.parsing.parser import Phrase
from agent3d_ros.navigation.recognition.particular import ParticularThing
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.rooms.room_kinds import kind_of_room

SMALL_SPAN_M = 0.6


@dataclass(frozen=True, eq=False)
class Target:
    """`kinds` index `labels`, which gain the target if they lack it. `bearing` is zero where no side is named.

    `phrase` is what is said of it besides its colour. With no `kinds`, it is one object of the map, or a room.
    With `particular`, only that object will do, and `kinds` merely say where to look for it.
    """

    request: str
    name: str
    labels: LabelSet
    kinds: tuple[int, ...]
    color: str
    bearing: Array
    phrase: Phrase
    particular: ParticularThing | None = None

    @property
    def label_names(self) -> list[str]:
        return [self.labels.labels[kind].name for kind in self.kinds]

    @property
    def is_qualified(self) -> bool:
        return bool(self.phrase.traits or self.phrase.conditions)

    @property
    def heights_m(self) -> tuple[float, float] | None:
        """Above the floor, between which it is usually found."""
        return self.labels.labels[self.kinds[0]].height

    @property
    def is_small(self) -> bool:
        """And it lies on something."""
        span_m = self.labels.labels[self.kinds[0]].span
        return bool(span_m and span_m <= SMALL_SPAN_M and self.heights_m and self.heights_m[0] > 0.1)

    @property
    def place(self) -> str:
        """The room or thing that it is said to be at."""
        conditions = (*rooms_named(self.phrase), *self.phrase.conditions)
        return next((each.others[0].head.text for each in conditions if each.others and not each.negated), "")

    def odds_in(self, room_label: str) -> float:
        """How much a kind of room speaks for it, from 0 to 4."""
        kind = kind_of_room(room_label)
        return kind.things.get(self.name, 0.0) if kind else 0.0


def target_of(place: Destination, labels: LabelSet) -> Target:
    phrase = place.phrase
    bearing = np.array(place.bearing)
    if phrase.head.type not in ("THING", "WORD"):
        return Target(place.text, phrase.head.text, labels, (), "", bearing, phrase)
    color = next((trait.value for trait in phrase.traits if trait.test == "COLOR"), "")
    phrase = replace(phrase, traits=tuple(trait for trait in phrase.traits if trait.test != "COLOR"))
    meant = sorted(phrase.head.value.labels) if phrase.head.type == "THING" else []
    name = phrase.head.text[:100]
    if (own := labels.index_of(name)) is not None:
        name = labels.names[own]
    elif len(meant) == 1:
        name = meant[0]
    elif not meant:
        labels = LabelSet((*labels.labels, Label(name=name)))
    # A coffee table is a table, and an armchair a chair; but a chair is no hair.
    kinds = [i for i, other in enumerate(labels.names) if other == name]
    kinds += [
        i
        for i, other in enumerate(labels.names)
        if other in meant or (meant and re.search(f".{re.escape(name)}$", other))
    ]
    return Target(place.text, name, labels, tuple(dict.fromkeys(kinds)), color, bearing, phrase)
