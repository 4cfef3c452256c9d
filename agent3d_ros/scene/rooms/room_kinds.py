"""A room's kind, from what is in it, how it looks and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import softmax

from agent3d_ros.core.files.reading import CONFIG, read_yaml
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.perception.embedders.phrases import Phrases
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Layout, Room
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.scene.tuning import RoomNaming

SAMPLE_STEP = 12  # pixels


@dataclass(frozen=True)
class RoomKind:
    """config/rooms.yaml explains the fields."""

    name: str
    things: dict[str, float]
    also: Sequence[str] = ()
    at_home: str | None = None


@cache
def room_kinds() -> tuple[RoomKind, ...]:
    return tuple(RoomKind(**entry) for entry in read_yaml(CONFIG / "rooms.yaml"))


def embed_kinds(text: Phrases) -> Array:
    return text.phrases([kind.name for kind in room_kinds()])


def with_kinds(layout: Layout, built: SemanticMap, kind_embeddings: Array | None, tuning: RoomNaming) -> Layout:
    """`kind_embeddings` are those of the kinds' names. Without them, a room's look does not count."""
    looks = {} if kind_embeddings is None else _looks(layout, built)
    chosen: list[RoomKind | None] = []
    homes = layout.rooms_of(built.objects)
    for room in layout.rooms:
        things = [thing for thing, home in zip(built.objects, homes, strict=True) if home == room.id]
        scores = _by_things(things, built, tuning) + _by_shape(room, tuning)
        if room.id in looks:
            scores += tuning.look_weight * softmax(tuning.look_sharpness * (kind_embeddings @ looks[room.id]))
        second, best = np.argsort(scores)[-2:]
        is_clear = scores[best] >= max(tuning.least_score, tuning.least_lead * scores[second])
        chosen.append(room_kinds()[best] if is_clear else None)
    is_home = any(kind and kind.name == "bedroom" for kind in chosen)
    labels = [UNKNOWN_KIND if kind is None else (is_home and kind.at_home) or kind.name for kind in chosen]
    rooms = (replace(room, label=label) for room, label in zip(layout.rooms, labels, strict=True))
    return replace(layout, rooms=tuple(rooms))


def _by_things(things: Sequence[MapObject], built: SemanticMap, tuning: RoomNaming) -> Array:
    """Only the surest thing of each label counts."""
    sureness: dict[int | None, float] = {}
    for thing in things:
        label = built.label_set.index_of(thing.likeliest_label)
        sureness[label] = max(sureness.get(label, 0), thing.confidence if thing.is_named else tuning.guess_weight)
    return np.array(
        [
            sum(weight * sureness.get(built.label_set.index_of(name), 0) for name, weight in kind.things.items())
            for kind in room_kinds()
        ]
    )


def _by_shape(room: Room, tuning: RoomNaming) -> Array:
    """A corridor is long and narrow, and leads to several rooms."""
    outline = np.array(room.outline)
    rim_m = np.linalg.norm(outline - np.roll(outline, 1, axis=0), axis=1).sum()
    width_m = 2 * room.area_m2 / rim_m
    is_narrow = width_m < tuning.widest_corridor_m and room.area_m2 > tuning.corridor_length * width_m**2
    is_corridor = is_narrow and len(room.neighbours) >= 3
    return np.array([tuning.corridor_score * (is_corridor and kind.name == "corridor") for kind in room_kinds()])


def _looks(layout: Layout, built: SemanticMap) -> dict[int, Array]:
    """The mean embedding of what the views show of each room."""
    sums: dict[int, Array] = {}
    for observation in (each for each in built.observations if each.region_count):
        points, is_measured = observation.view.points(SAMPLE_STEP)
        regions, embeddings = observation.regions[::SAMPLE_STEP, ::SAMPLE_STEP][is_measured], observation.embeddings
        points, regions = points[regions >= 0], regions[regions >= 0]
        homes = np.array(layout.rooms_at(points, storey_of(points[:, 2], built.floors_z).tolist()))
        for number in set(homes.tolist()) - {None}:
            # The root keeps bare walls and floors from outweighing the furniture.
            weights = np.sqrt(np.bincount(regions[homes == number], minlength=len(embeddings)))
            sums[number] = sums.get(number, 0) + weights @ embeddings
    return {number: total / np.linalg.norm(total) for number, total in sums.items()}


def kind_of_room(word: str) -> RoomKind | None:
    names = (word, word.removesuffix("s"))
    return next((kind for kind in room_kinds() if any(name in (kind.name, *kind.also) for name in names)), None)
