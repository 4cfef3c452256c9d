"""What an edit and an undo cost in a stored building."""

import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent3d_ros.app.edit import edit_map
from agent3d_ros.app.map import build_map
from agent3d_ros.app.revising import save_map, undo_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.machine import hardware
from agent3d_ros.evaluation.tiling import pitch_of, tiled
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.map_folder import load_map


def bench_edits(folder: Path | None, rooms: int, settings: Settings) -> dict[str, Any]:
    """The map is repeated until it has that many rooms. Each call opens it, and saves it with its report."""
    built = load_map(folder) if folder else build_map("demo", settings=settings)
    if not (built.objects and built.rooms):
        raise InputError("The map has no objects or no rooms. Name one that was made with a labeller.")
    large = _with_own_views(built, math.ceil(rooms / len(built.rooms)))
    first, second, third = sorted(built.objects * 3, key=lambda thing: -math.prod(thing.size))[:9:3]
    edits = [Edit("name", first.id, "the first"), Edit("label", second.id, "crate"), Edit("remove", third.id)]
    result: dict[str, Any] = {"hardware": hardware(), "rooms": len(large.rooms), "points": len(large.geometry)}
    result |= {"views": len(large.observations), "objects": len(large.objects)}
    with tempfile.TemporaryDirectory() as place:
        result["whole_save_s"] = _timed(save_map, large, place)
        result["map_mb"] = size_of(Path(place)) / 1e6
        for edit in edits:
            before = size_of(Path(place, "revisions"))
            result[f"{edit.action}_s"] = _timed(edit_map, place, edit)
            result[f"{edit.action}_kb"] = (size_of(Path(place, "revisions")) - before) / 1e3
        for edit in reversed(edits):
            result[f"undo_{edit.action}_s"] = _timed(undo_map, place)
    return result


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _with_own_views(built: SemanticMap, count: int) -> SemanticMap:
    """Each copy's views lie in that copy, and its objects are pictured in them."""
    large, views = tiled(built, count), len(built.observations)
    observations = [
        replace(each, view=replace(each.view, map_from_camera=shift @ each.view.map_from_camera))
        for shift in (poses.from_euler([copy * pitch_of(built), 0, 0]) for copy in range(count))
        for each in built.observations
    ]
    objects = []
    for thing in large.objects:
        first = thing.id // built.next_id * views
        crops = tuple(replace(crop, view=first + crop.view) for crop in thing.crops)
        objects.append(replace(thing, views=tuple(first + view for view in thing.views), crops=crops))
    return replace(large, observations=observations, objects=objects)


def _timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
