"""How the cost of mapping grows with the floor area, and with the number of visits to one place."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from agent3d_ros.app.map import build_map, mapped
from agent3d_ros.app.revising import revise, save_map
from agent3d_ros.app.update import visited
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.process.progress import note
from agent3d_ros.evaluation.benchmarks.timing import benchmark, peak_memory_gb, size_of, timed
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.evaluation.truth.flat_tours import FlatTour
from agent3d_ros.evaluation.truth.rearranging import rearranged
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.settings.robots import TYPICAL_FAULTS
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.recording import Capture, Drops, Recording
from agent3d_ros.storage.exports.textured import textured_parts
from agent3d_ros.storage.saving import RevisionStep
from agent3d_ros.viewpoints.budget import USUAL_VIEWS

FLATS = 10  # in the large scene
REARRANGED_EVERY = 4  # visits


@benchmark
def bench_scale(scratch: Path, settings: Settings) -> Figures:
    """One flat, and ten side by side with ten times the views. The models are loaded beforehand."""
    build_map("demo", settings=settings.changed(views=1))
    result: Figures = {"views": settings.views}
    for name, count in (("small", 1), ("large", FLATS)):
        own = settings.changed(views=count * (settings.views or USUAL_VIEWS))
        result[f"{name}_s"] = timed(build_map, _write_flats(count, scratch / f"{count}.glb"), scratch / "map", own)[0]
        result[f"{name}_memory_gb"] = peak_memory_gb()
    return result | {"ratio": result["large_s"] / result["small_s"]}


def _write_flats(count: int, path: Path) -> Path:
    scene = trimesh.Scene()
    for i in range(count):
        for part in textured_parts(generate_flat(i).mesh):
            scene.add_geometry(part, transform=poses.from_euler([i % 5 * 11, i // 5 * 9, 0]))
    scene.export(path)
    return path


class _RenderedTour:
    """A tour that is rendered beforehand, so that rendering is not timed."""

    def __init__(self, tour: Recording) -> None:
        self._captures = list(tour.captures(Drops()))
        self.frame_count = tour.frame_count

    def captures(self, drops: Drops) -> Iterator[Capture]:
        return iter(self._captures)


@benchmark
def bench_visits(scratch: Path, count: int, settings: Settings) -> Figures:
    """A robot with faults drives through a demo flat's living room once a day. Each update loads and saves the map."""
    settings = settings.changed(**TYPICAL_FAULTS)
    flat = furnished = generate_flat(settings.seed)
    seconds = []
    sizes_mb = []
    for day in range(count):
        if day and day % REARRANGED_EVERY == 0:
            flat = rearranged(furnished, np.random.default_rng([settings.seed, day]))[0]
        one_room = replace(flat, floors={"living room": flat.floors["living room"]})
        tour = _RenderedTour(FlatTour(one_room, settings.seed, day, settings))
        visit_s, built = timed(_store_visit, tour, day, scratch / "map", settings)
        seconds.append(visit_s)
        sizes_mb.append(size_of(scratch / "map") / 1e6)
        counts = f"{len(built.geometry):,} points, {len(built.observations)} views, {len(built.objects)} objects"
        note(f"Visit {day + 1}: {tour.frame_count} frames in {visit_s:.0f} s; {sizes_mb[-1]:.1f} MB, {counts}")
    return {
        "first_visit_s": seconds[0],
        "second_visit_s": seconds[1],
        "unchanged_ratio": seconds[1] / seconds[0],
        "last_visit_s": seconds[-1],
        "time_ratio": seconds[-1] / seconds[1],
        "first_mb": sizes_mb[0],
        "largest_mb": max(sizes_mb),
        "size_ratio": max(sizes_mb) / sizes_mb[0],
    }


def _store_visit(tour: Recording, day: int, folder: Path, settings: Settings) -> SemanticMap:
    if day == 0:
        built = mapped(lambda: tour, "day 0", settings)
        save_map(built, folder)
        return built
    return revise(folder, lambda old: visited(old, tour, f"day {day}", settings, align=False), RevisionStep("update"))
