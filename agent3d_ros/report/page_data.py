"""What the scripts of a map's report draw and look up."""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import palette
from agent3d_ros.core.geometry.trajectory import outline
from agent3d_ros.core.geometry.voxel_map import vectors
from agent3d_ros.report.changes import places_in_words
from agent3d_ros.report.earlier_page import EarlierPage
from agent3d_ros.report.photos import chosen_views, photo_of
from agent3d_ros.report.visits import visits_of_views
from agent3d_ros.scene.history import time_in_words
from agent3d_ros.scene.objects import Crop, MapObject
from agent3d_ros.scene.queries.kinds import Kinds
from agent3d_ros.scene.semantic_map import SemanticMap

MAX_POINTS = 300_000
MAX_VIEWS = 200


def page_data(built: SemanticMap, crops: dict[int, list[Crop]], drawn: EarlierPage) -> dict[str, Any]:
    rows, size_m = built.geometry.thinned(MAX_POINTS)
    path = outline(built.trajectory)
    views = chosen_views(len(built.observations), crops, MAX_VIEWS)
    return {
        "size": size_m,
        "floors": built.floors_z,
        **point_data(rows),
        "labels": built.labels,
        "words": words_for(built, {thing.likeliest_label for thing in built.objects}),
        "palette": palette(max(len(built.labels), 256)).tolist(),
        "objects": object_data(built, crops),
        "rooms": room_data(built),
        "trajectory": np.column_stack([path["time_s"], path["position"], path["quaternion"]]).round(3).tolist(),
        **view_data(built),
        "photos": {i: photo_of(built, i, drawn) for i in views if built.observations[i].view.has_photo},
    }


def point_data(rows: Array) -> dict[str, str]:
    return {
        "points": _packed(vectors(rows)["position"], "<f4"),
        "photo": _packed(vectors(rows)["color"], "u1"),
        "label": _packed(rows["label"], "<i2"),
        "instance": _packed(rows["instance"], "<i4"),
        "seen": _packed(rows["first_s"], "<f4"),
    }


def object_data(built: SemanticMap, crops: dict[int, list[Crop]]) -> list[dict[str, Any]]:
    histories = _histories(built)
    return [_object(thing, crops[thing.id], histories[thing.id]) for thing in built.objects]


def room_data(built: SemanticMap) -> list[dict[str, Any]]:
    return [asdict(room) | {"title": room.title} for room in built.rooms]


def view_data(built: SemanticMap) -> dict[str, Any]:
    cameras = [each.view.map_from_camera[:3].round(3).tolist() for each in built.observations]
    return {"cameras": cameras, "visits": visits_of_views(built)}


def _object(thing: MapObject, crops: list[Crop], history: list[str]) -> dict[str, Any]:
    kept = ("id", "label", "name", "guess", "description", "confidence", "corrected", "center", "footprint")
    return {name: getattr(thing, name) for name in (*kept, "title", "storey", "room", "on", "inside")} | {
        "size": thing.own_size,
        "chances": thing.chances,
        "confirmed": thing.is_confirmed,
        "codes": [code.printed for code in thing.codes],
        "seen": thing.first_seen_s or 0,
        "crops": [{"view": int(each.view), "box": np.round(each.box, 4).tolist()} for each in crops],
        "history": history,
    }


def _histories(built: SemanticMap) -> dict[int, list[str]]:
    """Each object's sightings and changes in words, oldest first."""
    events: dict[int, list[tuple[int, float, str]]] = {thing.id: [] for thing in built.objects}
    sighted = [each.center for number in events for each in built.sightings(number)]
    places = places_in_words([*sighted, *(change.before for change in built.changes)], built)
    for change in (each for each in built.changes if each.object in events):
        origin = f" from {places[change.before]}" if change.before else ""
        events[change.object].append((change.visit, change.time, f"{change.kind}{origin}"))
    for number, own in events.items():
        own += [(each.visit, each.last, f"seen in {places[each.center]}") for each in built.sightings(number)]
    return {
        number: [f"Visit {visit}, {time_in_words(stamp_s)}: {what}" for visit, stamp_s, what in sorted(own)]
        for number, own in events.items()
    }


def words_for(built: SemanticMap, used: set[str]) -> list[tuple[str, list[str]]]:
    """The words that stand for these labels: other names, plurals and groups."""
    kinds = Kinds(built.label_set)
    meanings = ((word, kind.labels & used) for word, kind in (kinds.plural | kinds.singular).items())
    return [(word, sorted(labels)) for word, labels in meanings if labels and " to " not in word]


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
