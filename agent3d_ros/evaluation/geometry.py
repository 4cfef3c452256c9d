"""How right the map stays under a real robot's faults. Each map is compared with the one made without them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.drives import PERIOD_S, bases_along, film, localised, loop_closed, round_trip
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.settings.robots import TYPICAL_FAULTS
from agent3d_ros.simulators.faults import with_depth_faults
from agent3d_ros.simulators.people import People
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.scan import Scan

VISITED = ("bed", "toilet", "printer", "refrigerator")
SLAM_DRIFT = 0.01  # what scan matching leaves of the odometry's error
EASED_STEPS = 40
FALLS_M = (0.2, 1.5, math.inf)
EDGE_X = 3.02
Figures = Iterator[tuple[str, float]]


def evaluate_geometry(recording: Path | None, seeds: Sequence[int], settings: Settings) -> dict[str, dict[str, float]]:
    faults, values = settings.changed(**TYPICAL_FAULTS), defaultdict(list)
    for seed in track(seeds, "Driving", len(seeds)):
        figures = [*_in_a_flat(seed, faults), *_at_edges(seed, faults)]
        for name, value in figures + (list(_with_noise(recording, seed, faults)) if recording else []):
            values[name].append(value)
    return {name: {"mean": float(np.mean(own)), "least": min(own), "most": max(own)} for name, own in values.items()}


def mapped(frames: Iterable[Frame], settings: Settings) -> SemanticMap:
    mapper = Mapper(settings, LabelSet(()))
    for frame in frames:
        with suppress(Unusable):
            mapper.integrate(frame)
    mapper.settle()
    return mapper.snapshot()


def percent_near(points: Array, reference: Array, within_m: float) -> float:
    return 100 * float(np.mean(cKDTree(reference).query(points, distance_upper_bound=within_m)[0] < np.inf))


def flat_drive(seed: int, settings: Settings) -> tuple[Scan, list[Frame], int]:
    """Through every room. The number is that of a frame just after the robot is back at its start."""
    flat = generate_flat(seed)
    scan = Scan(flat.mesh, np.eye(4))
    truth, start = place_robot(scan, settings)
    middles = {thing.label: thing.mesh.vertices.mean(axis=0) for thing in flat.things}
    bases = round_trip(truth.occupancy, [start[:3, 3], *(middles[label] for label in VISITED)])
    at_start = [i for i, base in enumerate(bases) if math.dist(base[:2, 3], start[:2, 3]) < 0.1]
    return scan, film(flat.mesh, bases), at_start[-1]


def with_person(frames: Sequence[Frame], scan: Scan, seed: int, settings: Settings) -> Iterator[Frame]:
    floor, start = place_robot(scan, settings)[0].occupancy, frames[0].map_from_camera[:2, 3]
    people = People(settings.people, floor, start, np.random.default_rng(seed))
    for frame in frames:
        people.walk(PERIOD_S, frame.map_from_camera[:2, 3])
        yield people.drawn_in(frame)


def with_noise(frames: Iterable[Frame], seed: int, settings: Settings) -> Iterator[Frame]:
    rng = np.random.default_rng(seed)
    return (replace(frame, depth_m=with_depth_faults(frame.depth_m, settings, rng)) for frame in frames)


def ledge(fall_m: float) -> Mesh:
    """A hall whose floor ends at `EDGE_X`. With an endless fall, nothing lies beyond."""
    paint = (0.8, 0.7, 0.6)
    parts = [shapes.box((-2, EDGE_X), y, (0, 2.4), paint) for y in ((-2.1, -2), (2, 2.1))]
    parts.append(shapes.box((-2, EDGE_X), (-2, 2), (-min(fall_m, 0.2), 0), paint))
    if math.isfinite(fall_m):
        parts += [shapes.box((EDGE_X, 8), (-4, 4), (-fall_m - 0.1, -fall_m), paint)]
        parts += [shapes.box((8, 8.1), (-4, 4), (-fall_m, 2.4), paint)]
    return merge(parts)


def _in_a_flat(seed: int, settings: Settings) -> Figures:
    scan, frames, back = flat_drive(seed, settings)
    clean, slam = mapped(frames, settings), settings.changed(odometry_drift=SLAM_DRIFT, localiser_noise_m=0)
    yield "metres driven", float(np.linalg.norm(np.diff(clean.trajectory["position"], axis=0), axis=1).sum())
    for name, drive, own in (
        ("noisy localiser", localised(frames, settings, seed), settings),
        ("sudden loop closure", loop_closed(frames, slam, seed, back, 1), settings),
        ("eased loop closure", loop_closed(frames, slam, seed, back, EASED_STEPS), settings),
        ("loop closure ignored", loop_closed(frames, slam, seed, back, 1), settings.changed(corrections="off")),
    ):
        points = mapped(drive, own).points
        yield f"{name}: % of the map within 10 cm", percent_near(points, clean.points, 0.1)
        yield f"{name}: % of the true map kept", percent_near(clean.points, points, 0.1)

    walked = mapped(with_person(frames, scan, seed, settings), settings)
    was_free = clean.occupancy.position(*np.nonzero(clean.occupancy.cells == FREE))
    is_now = walked.occupancy.cells[walked.occupancy.index(was_free)]
    yield "a person: % of the free floor left free", 100 * float(np.mean(is_now == FREE))
    yield "a person: % of the free floor made an obstacle", 100 * float(np.mean(is_now == OCCUPIED))


def _at_edges(seed: int, settings: Settings) -> Figures:
    bases = bases_along(np.array([(-1, 0.1 * (seed % 5)), (1.7, 0)]), 0.0)
    for fall_m in FALLS_M:
        grid = mapped(with_noise(film(ledge(fall_m), bases), seed, settings), settings).occupancy
        free = grid.position(*np.nonzero(grid.cells == FREE))
        name = f"fall of {fall_m} m" if math.isfinite(fall_m) else "fall with no depth"
        yield f"{name}: last free cell, cm past the edge", 100 * float(free[:, 0].max() - EDGE_X)


def _with_noise(path: Path, seed: int, settings: Settings) -> Figures:
    if isinstance(recording := open_source(path, settings), Scan):
        raise InputError(f"{path} is a scan. Give a bag or a folder of frames.")

    def frames() -> Iterator[Frame]:
        return (capture.frame() for capture in recording.captures(Drops()))

    clean, noisy = mapped(frames(), settings).points, mapped(with_noise(frames(), seed, settings), settings).points
    yield "depth noise: % of the map within 4 cm", percent_near(noisy, clean, 0.04)
    yield "depth noise: % of the clean map kept", percent_near(clean, noisy, 0.04)
