"""What a search is for."""

import re
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.parsing.destinations import Destination, rooms_named
from agent3d_ros.language.query import Phrase
from agent3d_ros.mapping.teaching.recognition import ThingRecogniser
from agent3d_ros.navigation.recognition.particular import ParticularThing
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.rooms.room_kinds import kind_of_room

SMALL_SPAN_M = 0.6
ANY_SURFACE_M = (0.0, 1.3)  # from the floor up to a high shelf
UNTAUGHT = ThingRecogniser((), (), frozenset())


@dataclass(frozen=True, eq=False)
class Target:
    """`kinds` index `labels`, which gain the target if they lack it. `bearing` is zero where no side is named.

    `phrase` is what is said of it besides its colour. With no `kinds`, it is one object of the map, or a room.
    With `particular`, only that object will do, and `kinds` merely say where to look for it.
    `by_example` are the last of the `labels`, and people have taught them.
    """

    request: str
    name: str
    labels: LabelSet
    kinds: tuple[int, ...]
    color: str
    bearing: Array
    phrase: Phrase
    particular: ParticularThing | None = None
    by_example: tuple[Label, ...] = ()
    has_photos: bool = False

    @property
    def worded_labels(self) -> LabelSet:
        """Those that a model can tell by their words."""
        return LabelSet(self.labels.labels[: len(self.labels.labels) - len(self.by_example)])

    @property
    def is_taught(self) -> bool:
        """Whether only examples tell it. Its words may mean nothing to a model, as "part 7" does."""
        return bool(self.kinds) and self.labels.labels[self.kinds[0]] in self.by_example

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
    def surfaces_m(self) -> tuple[float, float] | None:
        """The heights of the surfaces that need a close look, since a glance would overlook it there."""
        if self.is_taught or self.has_photos:
            return ANY_SURFACE_M
        return self.heights_m if self.is_small else None

    @property
    def place(self) -> str:
        """The room or thing that it is said to be at."""
        conditions = (*rooms_named(self.phrase), *self.phrase.conditions)
        return next((each.others[0].head.text for each in conditions if each.others and not each.negated), "")

    def odds_in(self, room_label: str) -> float:
        """How much a kind of room speaks for it, from 0 to 4."""
        kind = kind_of_room(room_label)
        return kind.things.get(self.name, 0.0) if kind else 0.0


def target_of(place: Destination, labels: LabelSet, taught: ThingRecogniser = UNTAUGHT) -> Target:
    """`labels` are the models', and `taught` has the map's examples."""
    phrase = place.phrase
    bearing = np.array(place.bearing)
    if phrase.head.type not in ("THING", "WORD"):
        return Target(place.text, phrase.head.text, labels, (), "", bearing, phrase)
    color = next((trait.value for trait in phrase.traits if trait.test == "COLOR"), "")
    phrase = replace(phrase, traits=tuple(trait for trait in phrase.traits if trait.test != "COLOR"))
    meant = sorted(phrase.head.value.labels) if phrase.head.type == "THING" else []
    by_example = tuple(each for each in taught.labels if each.name in meant and each.name not in labels.names)
    labels = LabelSet((*labels.labels, *by_example))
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
    target = Target(place.text, name, labels, tuple(dict.fromkeys(kinds)), color, bearing, phrase)
    has_photos = any(each.photo and each.label == name for each in taught.examples)
    return replace(target, by_example=by_example, has_photos=has_photos)
