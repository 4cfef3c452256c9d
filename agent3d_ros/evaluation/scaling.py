"""How the time of `map` grows with the scene, and that of `locate` with the map."""

import math
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from agent3d_ros.app.map import build_map
from agent3d_ros.core import poses, voxels
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.evaluation.machine import hardware, peak_memory_gb
from agent3d_ros.language.locating import ANYTHING, embed, locate
from agent3d_ros.mapping.label_fusion import Semantics
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.storage.exports.textured import textured_parts
from agent3d_ros.storage.store import load_map, save_map

TIMES = 10
OBJECTS = 1000


def bench_scale(settings: Settings) -> dict[str, Any]:
    """One flat, and ten side by side with ten times the views. The models are loaded beforehand."""
    seconds, memory_gb = [], []
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        build_map("demo", settings=settings.model_copy(update={"views": 1}))
        for count in (1, TIMES):
            scan, own = _write_flats(count, folder), settings.model_copy(update={"views": count * settings.views})
            seconds.append(_timed(build_map, scan, folder / "map", own))
            memory_gb.append(peak_memory_gb())
    return {
        "hardware": hardware(),
        "views": settings.views,
        "small_s": seconds[0],
        "large_s": seconds[1],
        "ratio": seconds[1] / seconds[0],
        "small_memory_gb": memory_gb[0],
        "large_memory_gb": memory_gb[1],
    }


def _write_flats(count: int, folder: Path) -> Path:
    scene = trimesh.Scene()
    for i in range(count):
        for part in textured_parts(generate_flat(i).mesh):
            scene.add_geometry(part, transform=poses.from_euler([i % 5 * 11, i // 5 * 9, 0]))
    scene.export(path := folder / f"{count}.glb")
    return path


def bench_locate(folder: Path | None, settings: Settings) -> dict[str, Any]:
    """The map is repeated until it has a thousand objects. "First" counts opening the map and loading the model."""
    built = load_map(folder) if folder else build_map("demo", settings=settings)
    if not built.objects:
        raise InputError("The map has no objects. Name one that was made with a labeller.")
    with tempfile.TemporaryDirectory() as place:
        save_map(_repeated(built, math.ceil(OBJECTS / len(built.objects))), Path(place), "")
        start = time.perf_counter()
        large = load_map(place)
        open_s = time.perf_counter() - start
    times = []
    for _ in range(6):
        phrase = f"red chair number {uuid.uuid4().int % 10**9}"  # so that the cache cannot have it
        times.append((_timed(embed, large, [phrase, *ANYTHING]), _timed(locate, large, phrase)))
    embed_s, locate_s = np.median(times[1:], axis=0).tolist()
    return {
        "hardware": hardware(),
        "objects": len(large.objects),
        "embed_ms": 1000 * embed_s,
        "locate_ms": 1000 * locate_s,
        "first_embed_s": times[0][0],
        "first_locate_s": open_s + times[0][1],
    }


def _repeated(built: SemanticMap, count: int) -> SemanticMap:
    """Copies in a row along x, which keeps the voxels sorted."""
    geometry, semantics, pitch_m = built.geometry, built.semantics, 2 * math.ceil(np.ptp(built.points[:, 0]) / 2 + 1)
    copy = np.repeat(np.arange(count), len(geometry))
    table, instance = np.tile(geometry.table, (count, 1)), np.tile(semantics.instance, count)
    table[:, 0] += copy * pitch_m
    step = np.diff(voxels.keys_of(np.array([(0, 0, 0), (pitch_m, 0, 0)]), VOXEL_M))
    keys = np.tile(geometry.keys, count) + copy * step
    repeated = Semantics(
        keys,
        np.tile(semantics.label, count),
        np.where(instance < 0, -1, instance + copy * len(semantics.views)),
        np.tile(semantics.confidence, count),
        np.tile(semantics.embeddings, (count, 1)),
        semantics.views * count,
    )
    observations = list(built.observations) * count
    return replace(built, geometry=VoxelMap(keys, table), semantics=repeated, observations=observations)


def _timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
