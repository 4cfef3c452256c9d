"""How the time of `map` grows with the scene, and that of `locate` with the map."""

import math
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from agent3d_ros.app.map import build_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.machine import hardware, peak_memory_gb
from agent3d_ros.evaluation.tiling import tiled
from agent3d_ros.language.locating import locate
from agent3d_ros.scene.queries.similarity import ANY_PHRASES, embed
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.storage.exports.textured import textured_parts
from agent3d_ros.storage.map_folder import load_map
from agent3d_ros.viewpoints.budget import USUAL_VIEWS

TIMES = 10
OBJECTS = 1000


def bench_scale(settings: Settings) -> dict[str, Any]:
    """One flat, and ten side by side with ten times the views. The models are loaded beforehand."""
    seconds, memory_gb = [], []
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        build_map("demo", settings=settings.changed(views=1))
        for count in (1, TIMES):
            scan, own = _write_flats(count, folder), settings.changed(views=count * (settings.views or USUAL_VIEWS))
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
        save_map(tiled(built, math.ceil(OBJECTS / len(built.objects))), place)
        start = time.perf_counter()
        large = load_map(place)
        open_s = time.perf_counter() - start
    times = []
    for _ in range(6):
        phrase = f"red chair number {uuid.uuid4().int % 10**9}"  # so that the cache cannot have it
        times.append((_timed(embed, large, [phrase, *ANY_PHRASES]), _timed(locate, large, phrase)))
    embed_s, locate_s = np.median(times[1:], axis=0).tolist()
    return {
        "hardware": hardware(),
        "objects": len(large.objects),
        "embed_ms": 1000 * embed_s,
        "locate_ms": 1000 * locate_s,
        "first_embed_s": times[0][0],
        "first_locate_s": open_s + times[0][1],
    }


def _timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
