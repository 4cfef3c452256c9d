"""Two chances that all queries read: that an object fits some words, and that the map has missed such a thing."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from agent3d_ros.core.geometry.occupancy import UNKNOWN
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.perception.detectors.detector import COCO_LABELS
from agent3d_ros.perception.labels import Label
from agent3d_ros.scene.chances import LIKELY, SURE, chance_of
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.hints import FAINTEST, Hints
from agent3d_ros.scene.queries.kinds import ANYTHING, Kind
from agent3d_ros.scene.queries.similarity import PhraseSimilarity, RegionMatch
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.semantic_map import SemanticMap


class Curve(NamedTuple):
    """A logistic curve of one measure. `standing` is added to the log odds for a kind that stands on the floor."""

    bias: float
    slope: float
    standing: float = 0.0

    def chance(self, measure: float, stands: bool = False) -> float:
        return float(expit(self.bias + self.slope * measure + self.standing * stands))


# scripts/fit_belief.py prints these two. They are of the strongest hint's log odds.
MISSED_ALL = Curve(bias=-0.56, slope=0.73, standing=-0.51)  # where none of the kind is mapped
MISSED_MORE = Curve(bias=-1.63, slope=0.33, standing=0.06)
# Of a lead in similarity: even odds at -0.005, and sure at 0.02. Chosen on the demo flats, the office and the flat.
FITS_LOOK = Curve(bias=0.28, slope=55.0)
SUREST_HINT = 0.95
REGION_HANDICAP = 0.01  # in lead. Among thousands of regions, some look like any phrase.

POSSIBLE = 0.2  # with less, an object is not of a kind
# The chance of a miss must be less than these, for "no" and for an exact count. "No" needs more, since people ask for
# a thing far more often where it is than where it is not.
MOST_FOR_NONE = 0.04
MOST_FOR_EXACT = 0.15
UNTOLD = LIKELY  # the chance of a miss, where the views cannot show one

# What a room needs to count as seen. Chosen on the demo flats 0 to 2 and ScanNet's office.
LEAST_ENCLOSED = 0.75  # of its outline is wall or doorway
LEAST_KNOWN = 0.7  # of its area shows floor or furniture
LEAST_LABELLED = 0.6  # of its points have a label
SMALL_M = 0.5  # what is usually no larger may get no region, unless the detector knows it
LEAST_COCO_CLASSES = 3  # a detector that has found small things of so many can find them all in these pictures
_COCO_OWN_LABELS = frozenset(labels[0] for labels in COCO_LABELS.values())


class Missed(NamedTuple):
    """`reason` is empty if the chance is small enough to ignore."""

    chance: float
    reason: str = ""


class Belief:
    """Empty `rooms` stand for the whole map. It keeps what it has worked out, so keep one for each map."""

    def __init__(self, semantic_map: SemanticMap, similarity: PhraseSimilarity) -> None:
        self._map = semantic_map
        self._similarity = similarity
        self._hints = Hints(semantic_map)
        self._gaps: dict[int, str] = {}

    def fits_kind(self, thing: MapObject, kind: Kind) -> float:
        return thing.confidence if kind is ANYTHING else chance_of(thing, kind.labels)

    def fits_title(self, thing: MapObject) -> float:
        """The chance that it is what an answer calls it."""
        return 1.0 if thing.name else chance_of(thing, [thing.likeliest_label])

    def fits_phrase(self, thing: MapObject, phrase: str) -> float:
        """By its look, or because a VLM described it so."""
        by_look = FITS_LOOK.chance(self._similarity.lead_of(thing.id, phrase))
        return max(by_look, SURE if self._similarity.is_described(thing.id, phrase) else 0)

    def place_like(self, phrase: str) -> tuple[RegionMatch | None, float]:
        """The place in the views that looks most like a phrase, object or not, and the chance that it fits."""
        place = self._similarity.in_views(phrase)
        return place, FITS_LOOK.chance(place.lead - REGION_HANDICAP) if place else 0.0

    def missed(
        self, kind: Kind, rooms: Sequence[Room], has_some: bool = False, holders: Sequence[MapObject] = ()
    ) -> Missed:
        """That a thing of this kind is there and is no object. With `holders`, that it is on or in one of those.

        `has_some`: the map has others there, so the models do find the kind.
        """
        if gap := self.gap_in(rooms):
            return Missed(UNTOLD, gap)
        if has_some and not kind.labels:
            return Missed(0.0)
        if kind is ANYTHING:
            return self._missed_anything(rooms, holders)
        if not (kind.labels or kind.is_conspicuous):
            return Missed(UNTOLD, f"'{kind.text}' is none of the map's labels")
        is_added = kind.labels.intersection(self._map.history.added_labels)
        if not has_some and (is_added or not self._hints.were_sought(list(self._labels_of(kind)), rooms)):
            return Missed(UNTOLD, f"no model has looked for the {kind.text}")
        if has_some:
            return self._by_hints(kind, rooms, holders, MISSED_MORE, MOST_FOR_EXACT)
        if any(map(self._is_easily_missed, self._labels_of(kind).values())):
            return Missed(UNTOLD, f"a thing as small as the {kind.text} is easily missed")
        return self._by_hints(kind, rooms, holders, MISSED_ALL, MOST_FOR_NONE)

    def gap_in(self, rooms: Sequence[Room]) -> str:
        """Why the place itself was not seen well enough, or nothing."""
        if not self._map.rooms:
            return "no whole room was seen"
        for room in rooms or self._map.rooms:
            if room.id not in self._gaps:
                self._gaps[room.id] = self._gap_in(room)
            if self._gaps[room.id]:
                return self._gaps[room.id]
        return ""

    def _missed_anything(self, rooms: Sequence[Room], holders: Sequence[MapObject]) -> Missed:
        """Every surface looks a little like some label, so it takes as strong a hint as for one thing more."""
        names = [label.name for label in self._map.model_labels.labels if not label.structure]
        kinds = (Kind(name, frozenset([name])) for name in names)
        misses = (self._by_hints(kind, rooms, holders, MISSED_MORE, MOST_FOR_EXACT) for kind in kinds)
        chance, reason = max(misses, default=Missed(0.0))
        return Missed(chance, reason and "a view shows something there that is not mapped")

    def _by_hints(
        self, kind: Kind, rooms: Sequence[Room], holders: Sequence[MapObject], curve: Curve, most: float
    ) -> Missed:
        labels = self._labels_of(kind)
        stands = bool(labels) and all(label.stands for label in labels.values())

        def chance_with(hint: float) -> float:
            return curve.chance(hint_odds(hint), stands)

        if labels:
            hint = self._hints.strongest(list(labels), rooms, holders, lambda hint: chance_with(hint) >= most)
        else:
            hint = look if (look := self.place_like(kind.text)[1]) >= LIKELY else FAINTEST
        reason = f"something looks a little like the {kind.text} and is not mapped as one"
        return Missed(chance_with(hint), reason if chance_with(hint) >= most else "")

    def _labels_of(self, kind: Kind) -> dict[int, Label]:
        """By index."""
        return {i: self._map.label_set.labels[i] for i in map(self._map.labels.index, kind.labels)}

    def _gap_in(self, room: Room) -> str:
        title = "the room" if len(self._map.rooms) == 1 else f"the {room.title}".replace("the room", "room")
        grid = self._map.storeys[room.storey]
        if room.enclosed < LEAST_ENCLOSED or np.mean(room.values_in(grid.cells, grid) != UNKNOWN) < LEAST_KNOWN:
            return f"a part of {room.name or title} was not seen"
        low, high = np.min(room.outline, axis=0), np.max(room.outline, axis=0)
        part = self._map.geometry.around(np.append(low, room.floor_z), np.append(high, room.floor_z + 2))
        blocks = part.blocks.values()
        if sum(block.labelled for block in blocks) < LEAST_LABELLED * sum(len(block.rows) for block in blocks):
            return f"no model has looked at a part of {room.name or title}"
        return ""

    def _is_easily_missed(self, label: Label) -> bool:
        is_small = (label.span or 1) <= SMALL_M and not label.stands
        return is_small and not (label.name in _COCO_OWN_LABELS and self._detector_finds_small_things)

    @cached_property
    def _detector_finds_small_things(self) -> bool:
        """Of COCO's classes. It may know only others, and in a blurred scan it finds hardly any."""
        name = self._map.provenance.models.get("detector", "")
        if not name or is_plugin_name(name):
            return False
        reported: set[str] = set()
        for detected in (each.detected for each in self._map.observations):
            reported |= COCO_LABELS.keys() & detected["kind"][detected["is_small"]].tolist()
            if len(reported) >= LEAST_COCO_CLASSES:
                return True
        return False


def hint_odds(hint: float) -> float:
    return float(logit(min(hint, SUREST_HINT)))
