"""The parts of a map as JSON values and arrays, for its files and its updates alike."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.trajectory import WAYPOINT
from agent3d_ros.core.geometry.view import NO_PHOTO, View
from agent3d_ros.core.geometry.voxel_map import CACHED_ROWS, FIXED, VOXEL, VOXEL_M, VoxelMap, vectors
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.observation import REGION_ARRAYS, Observation
from agent3d_ros.scene.boxes import OrientedBox
from agent3d_ros.scene.codes import Code
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.history import History
from agent3d_ros.scene.objects import Crop, MapObject, ObjectNaming
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap

Json = dict[str, Any]
_LAYOUT = TypeAdapter(Layout)
_HISTORY = TypeAdapter(History)
_NAMING = TypeAdapter(ObjectNaming)
_CODES = TypeAdapter(tuple[Code, ...])
PLY_FIELDS = {
    **dict.fromkeys(("x", "y", "z"), "float"),
    **dict.fromkeys(("red", "green", "blue"), "uchar"),
    "label": "int",
    "instance": "int",
    "confidence": "float",
}
VERTEX = np.dtype([(name, {"float": "<f4", "uchar": "u1", "int": "<i4"}[kind]) for name, kind in PLY_FIELDS.items()])


def manifest_of(built: SemanticMap) -> Json:
    storeys = [
        {"origin": grid.origin.tolist(), "resolution_m": RESOLUTION_M, "floor_z": grid.floor_z}
        for grid in built.storeys
    ]
    return {
        "labels": built.labels,
        "map_from_source": built.map_from_source.tolist(),
        "views": [_view_entry(observation.view) for observation in built.observations],
        "voxel_m": VOXEL_M,
        "occupancy": storeys[built.storey],
        "storeys": storeys,
        "storey": built.storey,
        "next_id": built.next_id,
        "unlabelled_share": round(built.unlabelled_share, 4),
        "label_hints": [label.model_dump(exclude_defaults=True) for label in built.label_set.labels],
        **asdict(built.provenance),
    }


def scene_of(built: SemanticMap) -> Json:
    """The rooms and the history."""
    return {"layout": _fields_of(built.layout), "history": _fields_of(built.history)}


def as_json(value: Any) -> str:
    """With dataclasses, at any depth."""
    return json.dumps(value, default=_fields_of)


def _fields_of(instance: Any) -> Json:
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__}


def with_scene(built: SemanticMap, scene: Json) -> SemanticMap:
    layout = _LAYOUT.validate_python(scene["layout"])
    return replace(built, layout=layout, history=_HISTORY.validate_python(scene["history"]))


def map_from(
    manifest: Json,
    arrays: Mapping[str, Array],
    geometry: VoxelMap,
    objects: list[MapObject],
    embeddings: Mapping[int, Array],
    descriptors: Mapping[int, Array],
    observations: Sequence[Observation],
    trajectory: Array,
) -> SemanticMap:
    storeys = [
        Occupancy(arrays[f"occupancy_{i}"], np.array(entry["origin"]), entry["floor_z"])
        for i, entry in enumerate(manifest["storeys"])
    ]
    return SemanticMap(
        geometry,
        LabelSet(tuple(Label.model_validate(hints) for hints in manifest["label_hints"])),
        objects,
        {thing.id: embeddings[thing.id] for thing in objects},
        observations,
        storeys,
        manifest["storey"],
        manifest["next_id"],
        trajectory,
        np.array(manifest["map_from_source"]),
        Provenance(**{field.name: manifest[field.name] for field in fields(Provenance) if field.name in manifest}),
        descriptors={thing.id: descriptors[thing.id] for thing in objects if thing.id in descriptors},
        examples=examples_from(arrays),
    )


def grid_arrays(built: SemanticMap) -> dict[str, Array]:
    return {f"occupancy_{i}": grid.cells for i, grid in enumerate(built.storeys)}


def embedding_arrays(embeddings: Mapping[int, Array]) -> dict[str, Array]:
    return {"ids": np.array(list(embeddings), np.int64), "embeddings": np.array(list(embeddings.values()), np.float32)}


def embeddings_from(arrays: Mapping[str, Array]) -> dict[int, Array]:
    return dict(zip(arrays["ids"].tolist(), arrays["embeddings"], strict=True))


def descriptor_arrays(descriptors: Mapping[int, Array]) -> dict[str, Array]:
    return {f"descriptor_{name}": array for name, array in embedding_arrays(descriptors).items()}


def descriptors_from(arrays: Mapping[str, Array]) -> dict[int, Array]:
    """Maps of formats 1 and 2 have none."""
    return dict(
        zip(np.ravel(arrays.get("descriptor_ids", [])).tolist(), arrays.get("descriptor_embeddings", []), strict=True)
    )


def example_arrays(examples: Sequence[Example]) -> dict[str, Array]:
    return {f"example_{each.name}": np.array([getattr(one, each.name) for one in examples]) for each in fields(Example)}


def examples_from(arrays: Mapping[str, Array]) -> tuple[Example, ...]:
    """Maps of formats 1 and 2 have none."""
    columns = (arrays.get(f"example_{each.name}", np.zeros(0)) for each in fields(Example))
    rows = zip(*(column.tolist() if column.ndim == 1 else column for column in columns), strict=True)
    return tuple(Example(*row) for row in rows)


def vertices_of(rows: Array) -> Array:
    return np.rec.fromarrays([rows[name] for name in PLY_FIELDS], dtype=VERTEX)


def point_arrays(rows: Array) -> dict[str, Array]:
    """What a voxel holds besides its vertex."""
    return {
        "weights": rows["weight"],
        "seen_s": np.column_stack([rows["first_s"], rows["last_s"]]),
        "evidence": rows["evidence"],
        "eye_cm": vectors(rows)["eye_cm"],
    }


def rows_from(vertices: Array, arrays: Mapping[str, Array]) -> Array:
    """In parts that fit the processor's cache, which is quicker."""
    rows = np.empty(len(vertices), VOXEL)
    for start in range(0, len(rows), CACHED_ROWS):
        part = slice(start, start + CACHED_ROWS)
        target = rows[part]
        for name in PLY_FIELDS:
            target[name] = vertices[name][part]
        target["weight"] = arrays["weights"][part]
        target["evidence"] = arrays["evidence"][part]
        target["first_s"], target["last_s"] = arrays["seen_s"][part].T
        target["eye_x_cm"], target["eye_y_cm"], target["eye_z_cm"] = arrays["eye_cm"][part].T
        target["odometer_m"] = FIXED
    return rows


def trajectory_arrays(waypoints: Array) -> dict[str, Array]:
    return {f"trajectory_{name}": waypoints[name] for name in WAYPOINT.names or () if name != "odometer_m"}


def trajectory_from(arrays: Mapping[str, Array]) -> Array:
    waypoints = np.zeros(len(arrays["trajectory_time_s"]), WAYPOINT)
    for name in WAYPOINT.names or ():
        waypoints[name] = FIXED if name == "odometer_m" else arrays[f"trajectory_{name}"]
    return waypoints


def view_arrays(observation: Observation) -> dict[str, Array]:
    return {
        "depth_mm": observation.view.depth_mm,
        "regions": observation.regions,
        "embeddings": observation.embeddings.astype(np.float16),
        "probabilities": observation.probabilities,
        "detected": observation.detected,
        "descriptors": observation.descriptors.astype(np.float16),
        "wholes": observation.wholes,
    }


def observation_from(entry: Json, jpeg: Array, arrays: Mapping[str, Array]) -> Observation:
    view = view_from(entry, Spillable(jpeg) if len(jpeg) else NO_PHOTO, Spillable(arrays["depth_mm"]))
    return Observation.of(view, **{name: arrays[name] for name in REGION_ARRAYS if name in arrays})


def view_from(entry: Json, jpeg: Spillable, depth_mm: Spillable) -> View:
    intrinsics = Intrinsics(**entry["intrinsics"])
    pose = np.array(entry["pose"])
    return View(jpeg, depth_mm, intrinsics, entry["step"], pose, entry["stamp_s"])


def _view_entry(view: View) -> Json:
    pose = view.map_from_camera.tolist()
    return {"pose": pose, "intrinsics": vars(view.intrinsics), "step": view.step, "stamp_s": view.stamp_s}


def object_from(entry: Json) -> MapObject:
    tuples: Json = {name: tuple(entry[name]) for name in ("center", "size", "views")}
    tuples["chances"] = tuple(map(tuple, entry.get("chances", ())))
    if untaught := entry.get("untaught"):
        tuples["untaught"] = _NAMING.validate_python(untaught)
    tuples["footprint"] = tuple(map(tuple, entry["footprint"]))
    tuples["crops"] = tuple(Crop(crop["view"], tuple(crop["box"])) for crop in entry.get("crops", ()))
    tuples["codes"] = _CODES.validate_python(entry.get("codes", ()))
    if box := entry.get("box"):
        tuples["box"] = OrientedBox(tuple(box["center"]), tuple(box["size"]), box["yaw"])
    else:
        tuples["box"] = OrientedBox.on(np.array(entry["footprint"]), entry["center"][2], entry["size"][2])
    return MapObject(**entry | tuples)
