"""A room's kind, from what is in it, how it looks and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import softmax

from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.perception.embedders.phrases import Phrases
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Layout, Room
from agent3d_ros.scene.semantic_map import SemanticMap

SAMPLE_STEP = 12  # pixels
# Chosen on the demo flats 0 to 2. Scores are in the units of config/rooms.yaml.
LEAST_SCORE = 1.8
LEAST_LEAD = 1.2  # times the second kind's score
GUESS_WEIGHT = 0.25  # an unnamed thing's guess counts as a label of this confidence
LOOK_WEIGHT = 1.7  # below LEAST_SCORE, so that a room's look alone does not name it
LOOK_SHARPNESS = 100.0
WIDEST_CORRIDOR_M = 2.6
CORRIDOR_LENGTH = 5.0  # times its width, at the least
CORRIDOR_SCORE = 3.0


@dataclass(frozen=True)
class RoomKind:
    """config/rooms.yaml explains the fields."""

    name: str
    things: dict[str, float]
    also: Sequence[str] = ()
    at_home: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.also


@cache
def room_kinds() -> tuple[RoomKind, ...]:
    return tuple(RoomKind(**entry) for entry in read_yaml(CONFIG / "rooms.yaml"))


def embed_kinds(text: Phrases) -> Array:
    return text.phrases([kind.name for kind in room_kinds()])


def with_kinds(layout: Layout, built: SemanticMap, kind_embeddings: Array | None) -> Layout:
    """`kind_embeddings` are those of the kinds' names. Without them, a room's look does not count."""
    looks = {} if kind_embeddings is None else _looks(layout, built)
    chosen: list[RoomKind | None] = []
    homes = layout.rooms_of(built.objects)
    for room in layout.rooms:
        things = [thing for thing, home in zip(built.objects, homes, strict=True) if home == room.id]
        scores = _by_things(things, built) + _by_shape(room)
        if room.id in looks:
            scores += LOOK_WEIGHT * softmax(LOOK_SHARPNESS * (kind_embeddings @ looks[room.id]))
        second, best = np.argsort(scores)[-2:]
        is_clear = scores[best] >= max(LEAST_SCORE, LEAST_LEAD * scores[second])
        chosen.append(room_kinds()[best] if is_clear else None)
    is_home = any(kind and kind.name == "bedroom" for kind in chosen)
    labels = [UNKNOWN_KIND if kind is None else (is_home and kind.at_home) or kind.name for kind in chosen]
    rooms = (replace(room, label=label) for room, label in zip(layout.rooms, labels, strict=True))
    return replace(layout, rooms=tuple(rooms))


def _by_things(things: Sequence[MapObject], built: SemanticMap) -> Array:
    """Only the surest thing of each label counts."""
    index_of = built.label_set.index_of
    surest: dict[int | None, float] = {}
    for thing in things:
        label = index_of(built.label_set.kind_name(thing.likeliest_label))
        surest[label] = max(surest.get(label, 0), thing.confidence if thing.is_named else GUESS_WEIGHT)
    weights = (kind.things.items() for kind in room_kinds())
    return np.array([sum(weight * surest.get(index_of(name), 0) for name, weight in own) for own in weights])


def _by_shape(room: Room) -> Array:
    """A corridor is long and narrow, and leads to several rooms."""
    outline = np.array(room.outline)
    perimeter_m = np.linalg.norm(outline - np.roll(outline, 1, axis=0), axis=1).sum()
    width_m = 2 * room.area_m2 / perimeter_m
    is_narrow = width_m < WIDEST_CORRIDOR_M and room.area_m2 > CORRIDOR_LENGTH * width_m**2
    is_corridor = is_narrow and len(room.neighbours) >= 3
    return np.array([CORRIDOR_SCORE if is_corridor and kind.name == "corridor" else 0.0 for kind in room_kinds()])


def _looks(layout: Layout, built: SemanticMap) -> dict[int, Array]:
    """The mean embedding of what the views show of each room."""
    sums: dict[int, Array] = {}
    for observation in (each for each in built.observations if each.region_count):
        points, is_measured = observation.view.points(SAMPLE_STEP)
        regions = observation.regions[::SAMPLE_STEP, ::SAMPLE_STEP][is_measured]
        points = points[regions >= 0]
        regions = regions[regions >= 0]
        homes = np.array(layout.rooms_at(points, storey_of(points[:, 2], built.floors_z).tolist()))
        for number in set(homes.tolist()) - {None}:
            # The square root keeps bare walls and floors from outweighing the furniture.
            weights = np.sqrt(np.bincount(regions[homes == number], minlength=len(observation.embeddings)))
            sums[number] = sums.get(number, 0) + weights @ observation.embeddings
    return {number: total / np.linalg.norm(total) for number, total in sums.items()}


def kind_of_room(word: str) -> RoomKind | None:
    return next((kind for kind in room_kinds() if word in kind.names or word.removesuffix("s") in kind.names), None)
