"""What many visits to one place cost, in time and on disk."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.map import mapped
from agent3d_ros.app.revising import revise, save_map
from agent3d_ros.app.update import visited
from agent3d_ros.core.process.progress import note
from agent3d_ros.evaluation.flat_tours import FlatTour
from agent3d_ros.evaluation.machine import hardware
from agent3d_ros.evaluation.rearranging import rearranged
from agent3d_ros.evaluation.revising_speed import size_of
from agent3d_ros.settings import Settings
from agent3d_ros.settings.robots import TYPICAL_FAULTS
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.recording import Capture, Drops, Recording
from agent3d_ros.storage.store import RevisionStep

REARRANGED_EVERY = 4  # visits


class _Filmed:
    """A tour that is rendered beforehand, so that rendering is not timed."""

    def __init__(self, tour: Recording) -> None:
        self._captures, self.frame_count = list(tour.captures(Drops())), tour.frame_count

    def captures(self, drops: Drops) -> Iterator[Capture]:
        return iter(self._captures)


def bench_visits(count: int, settings: Settings) -> dict[str, Any]:
    """A robot with faults drives through a demo flat's living room once a day. Each update loads and saves the map."""
    settings, furnished = settings.changed(**TYPICAL_FAULTS), generate_flat(settings.seed)
    flat, seconds, sizes_mb = furnished, [], []
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place) / "map"
        for day in range(count):
            if day and not day % REARRANGED_EVERY:
                flat = rearranged(furnished, np.random.default_rng([settings.seed, day]))[0]
            one_room = replace(flat, floors={"living room": flat.floors["living room"]})
            tour, started_s = _Filmed(FlatTour(one_room, settings.seed, day, settings)), time.monotonic()
            if day:
                update = partial(visited, source=tour, name=f"day {day}", settings=settings, align=False)
                built = revise(folder, update, RevisionStep("update"))
            else:
                built = mapped(partial(_Filmed, tour), "day 0", settings)
                save_map(built, folder)
            seconds.append(time.monotonic() - started_s)
            sizes_mb.append(size_of(folder) / 1e6)
            counts = f"{len(built.geometry):,} points, {len(built.observations)} views, {len(built.objects)} objects"
            note(f"Visit {day + 1}: {tour.frame_count} frames in {seconds[-1]:.0f} s; {sizes_mb[-1]:.1f} MB, {counts}")
    return {
        "hardware": hardware(),
        "second_visit_s": seconds[1],
        "last_visit_s": seconds[-1],
        "time_ratio": seconds[-1] / seconds[1],
        "first_mb": sizes_mb[0],
        "largest_mb": max(sizes_mb),
        "size_ratio": max(sizes_mb) / sizes_mb[0],
    }
