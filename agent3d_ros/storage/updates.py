"""The difference between two revisions of a map, as bytes: for the journal, and for other nodes."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from agent3d_ros.core.files.spill import SpillFile
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.trajectory import WAYPOINT
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined, taken
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import REGION_ARRAYS, Observation
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format import records
from agent3d_ros.storage.format.archives import packed, unpacked

Key = TypeVar("Key")
NO_MAP = SemanticMap(VoxelMap(), LabelSet(()), [], {}, [], [])
_VIEW_ARRAYS = ("depth_mm", *REGION_ARRAYS)


def pack_update(earlier: SemanticMap, current: SemanticMap) -> bytes:
    """Blocks, grids, views, objects, embeddings and waypoints that `earlier` has are left out."""
    blocks = current.geometry.changes_since(earlier.geometry)
    rows = joined(blocks.values())
    arrays = {"blocks": np.reshape(list(blocks), (-1, 3)), "block_sizes": np.array([len(b) for b in blocks.values()])}
    arrays |= {"vertices": records.vertices_of(rows), **records.point_arrays(rows)}
    arrays |= _new_arrays(records.grid_arrays(earlier), records.grid_arrays(current))
    arrays |= records.embedding_arrays(_new_arrays(earlier.embeddings, current.embeddings))
    arrays |= records.descriptor_arrays(_new_arrays(earlier.descriptors, current.descriptors))
    if current.examples is not earlier.examples:
        arrays |= records.example_arrays(current.examples)
    kept_waypoints = _common_start(earlier.trajectory, current.trajectory)
    arrays |= records.trajectory_arrays(current.trajectory[kept_waypoints:])

    manifest = records.manifest_of(current)
    known = {observation.arrays: i for i, observation in enumerate(earlier.observations)}
    for i, (entry, observation) in enumerate(zip(manifest["views"], current.observations, strict=True)):
        entry["earlier"] = known.get(observation.arrays)
        if entry["earlier"] is None:
            own = records.view_arrays(observation) | {"jpeg": observation.view.stored_jpeg.read()}
            arrays |= {f"view_{i}_{name}": array for name, array in own.items()}
    things = {thing.id: thing for thing in earlier.objects}
    objects = [thing.id if things.get(thing.id) == thing else thing for thing in current.objects]
    if current.observations is earlier.observations:
        manifest["views"] = None
    manifest |= {"objects": objects, "kept_waypoints": kept_waypoints}
    manifest |= records.scene_of(current) | {"new_requests": _new_requests(earlier, current)}
    for name in current.change_pictures.keys() - earlier.change_pictures.keys():
        arrays[name] = np.frombuffer(current.change_pictures[name], np.uint8)
    return packed(arrays | {"manifest": np.frombuffer(records.as_json(manifest).encode(), np.uint8)})


def apply_update(earlier: SemanticMap, update: bytes, spill: SpillFile) -> SemanticMap:
    arrays = unpacked(update)
    manifest = json.loads(arrays["manifest"].tobytes())
    rows = records.rows_from(arrays["vertices"], arrays)
    ends = np.cumsum(arrays["block_sizes"]).tolist()
    parts = (taken(rows, slice(start, end)) for start, end in pairwise([0, *ends]))
    blocks = dict(zip(map(tuple, arrays["blocks"].tolist()), parts, strict=False))

    def observation(i: int, entry: records.Json) -> Observation:
        if entry["earlier"] is not None:
            known = earlier.observations[entry["earlier"]]
            return replace(known, view=replace(known.view, map_from_camera=np.array(entry["pose"])))
        own = {name: arrays[f"view_{i}_{name}"] for name in _VIEW_ARRAYS if f"view_{i}_{name}" in arrays}
        made = records.observation_from(entry, arrays[f"view_{i}_jpeg"], own)
        spill.manage(*made.arrays)
        return made

    things = {thing.id: thing for thing in earlier.objects}
    views = manifest["views"]
    current = records.map_from(
        manifest,
        records.grid_arrays(earlier) | arrays,
        earlier.geometry.with_blocks(blocks),
        [things[entry] if isinstance(entry, int) else records.object_from(entry) for entry in manifest["objects"]],
        {**earlier.embeddings, **records.embeddings_from(arrays)},
        {**earlier.descriptors, **records.descriptors_from(arrays)},
        earlier.observations if views is None else [observation(i, entry) for i, entry in enumerate(views)],
        np.concatenate([earlier.trajectory[: manifest["kept_waypoints"]], records.trajectory_from(arrays)]),
    )
    current = records.with_scene(current, manifest)
    if "example_label" not in arrays:
        current = replace(current, examples=earlier.examples)
    pictures = {
        name: arrays[name].tobytes() if name in arrays else earlier.change_pictures[name]
        for name in current.history.pictures
    }
    transcript = [*earlier.transcript, *manifest.get("new_requests", ())]
    return replace(current, grid_pictures=earlier.grid_pictures, transcript=transcript, change_pictures=pictures)


def layout_after(update: bytes) -> Layout:
    """Each update holds the whole of it."""
    return records.layout_from(json.loads(unpacked(update)["manifest"].tobytes())["layout"])


def step_towards(earlier: SemanticMap, current: SemanticMap, at_most_bytes: int) -> SemanticMap:
    """`current` itself if an update to it is small enough; else a map on the way there, which is not for use."""
    blocks = dict(earlier.geometry.blocks)
    left = at_most_bytes
    for key, rows in current.geometry.changes_since(earlier.geometry).items():
        if left < 0:
            return replace(current, geometry=VoxelMap(blocks), observations=earlier.observations)
        blocks.pop(key, None)
        blocks |= current.geometry.part([key]).blocks
        left -= rows.nbytes
    known = {observation.arrays for observation in earlier.observations}
    for count, observation in enumerate(current.observations):
        if observation.arrays not in known:
            if left < 0:
                return replace(current, observations=current.observations[:count])
            left -= sum(array.nbytes for array in observation.arrays)
    return current


def _new_arrays(earlier: Mapping[Key, Array], current: Mapping[Key, Array]) -> dict[Key, Array]:
    return {number: each for number, each in current.items() if earlier.get(number) is not each}


def _new_requests(earlier: SemanticMap, current: SemanticMap) -> list[records.Json]:
    return list(current.transcript[len(earlier.transcript) :])


def _common_start(earlier: Array, current: Array) -> int:
    """All of `earlier` if `current` only adds to it, and else nothing."""
    whole_rows = np.dtype((np.void, WAYPOINT.itemsize))
    is_start = np.array_equal(earlier.view(whole_rows), current[: len(earlier)].view(whole_rows))
    return len(earlier) if is_start else 0
