"""How right the map stays under a real robot's faults. Each map is compared with the one made without them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.core.geometry.camera import Frame
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.metrics import percent_near
from agent3d_ros.evaluation.running import Figures, demo_flats, open_recording
from agent3d_ros.evaluation.truth import drives
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.paths import GridPlanner, length_m
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.settings.robots import TYPICAL_FAULTS
from agent3d_ros.simulators.faults import with_depth_faults
from agent3d_ros.simulators.people import People
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.scans.scan import Scan

VISITED = ("bed", "toilet", "printer", "refrigerator")
SLAM_DRIFT = 0.01  # what scan matching leaves of the odometry's error
EASED_STEPS = 40
NamedValues = Iterator[tuple[str, float]]


def evaluate_geometry(recording: Path | None, flats: int, settings: Settings) -> Figures:
    faults = settings.changed(**TYPICAL_FAULTS)
    values = defaultdict(list)
    for seed in track(demo_flats(flats, settings).values(), "Driving", flats):
        of_recording = _under_depth_noise(recording, seed, faults) if recording else ()
        for name, value in (*_in_a_flat(seed, faults), *_at_edges(seed, faults), *of_recording):
            values[name].append(value)
    return {name: {"mean": float(np.mean(own)), "least": min(own), "most": max(own)} for name, own in values.items()}


def map_geometry(frames: Iterable[Frame], settings: Settings) -> SemanticMap:
    mapper = Mapper(settings, LabelSet(()))
    for frame in frames:
        with suppress(Unusable):
            mapper.integrate(frame)
    mapper.settle()
    return mapper.snapshot()


def flat_drive(seed: int, settings: Settings) -> tuple[Scan, list[Frame], int]:
    """Through every room, back, and along the first leg again. The number is that of the last frame at the start."""
    flat = generate_flat(seed)
    scan = Scan(flat.mesh, np.eye(4))
    truth, start = place_robot(scan, settings)
    middles = {thing.label: thing.mesh.vertices.mean(axis=0) for thing in flat.things}
    places = [middles[label] for label in VISITED]
    path = [start[:2, 3]]
    for place in [*places, start[:2, 3], places[0]]:
        path += list(drives.path_towards(GridPlanner(truth.occupancy, path[-1], 0.25), place, 0.05)[1:])
    bases = drives.bases_along(np.array(path), 0.0, truth.occupancy.floor_z)
    at_start = [i for i, base in enumerate(bases) if math.dist(base[:2, 3], start[:2, 3]) < 0.1]
    return scan, drives.film(flat.mesh, bases), at_start[-1]


def with_person(frames: Sequence[Frame], scan: Scan, seed: int, settings: Settings) -> Iterator[Frame]:
    floor = place_robot(scan, settings)[0].occupancy
    people = People(settings.people, floor, frames[0].map_from_camera[:2, 3], np.random.default_rng(seed))
    for frame in frames:
        people.walk(drives.PERIOD_S, frame.map_from_camera[:2, 3])
        yield people.drawn_in(frame)


def with_noise(frames: Iterable[Frame], seed: int, settings: Settings) -> Iterator[Frame]:
    rng = np.random.default_rng(seed)
    return (replace(frame, depth_m=with_depth_faults(frame.depth_m, settings, rng)) for frame in frames)


def _in_a_flat(seed: int, settings: Settings) -> NamedValues:
    scan, frames, back = flat_drive(seed, settings)
    clean = map_geometry(frames, settings)
    slam = settings.changed(odometry_drift=SLAM_DRIFT, localiser_noise_m=0)
    yield "metres driven", length_m(clean.trajectory["position"])
    for name, drive, own in (
        ("noisy localiser", drives.localised(frames, settings, seed), settings),
        ("sudden loop closure", drives.loop_closed(frames, slam, seed, back, 1), settings),
        ("eased loop closure", drives.loop_closed(frames, slam, seed, back, EASED_STEPS), settings),
        ("loop closure ignored", drives.loop_closed(frames, slam, seed, back, 1), settings.changed(corrections="off")),
    ):
        points = map_geometry(drive, own).points
        yield f"{name}: % of the map within 10 cm", percent_near(points, clean.points, 0.1)
        yield f"{name}: % of the true map kept", percent_near(clean.points, points, 0.1)

    walked = map_geometry(with_person(frames, scan, seed, settings), settings)
    was_free = clean.occupancy.position(*np.nonzero(clean.occupancy.cells == FREE))
    is_now = walked.occupancy.cells[walked.occupancy.index(was_free)]
    yield "a person: % of the free floor left free", 100 * float(np.mean(is_now == FREE))
    yield "a person: % of the free floor made an obstacle", 100 * float(np.mean(is_now == OCCUPIED))


def _at_edges(seed: int, settings: Settings) -> NamedValues:
    bases = drives.bases_along(np.array([(-1, 0.1 * (seed % 5)), (1.7, 0)]), 0.0)
    for fall_m in drives.FALLS_M:
        grid = map_geometry(with_noise(drives.film(drives.ledge(fall_m), bases), seed, settings), settings).occupancy
        free = grid.position(*np.nonzero(grid.cells == FREE))
        name = f"fall of {fall_m} m" if math.isfinite(fall_m) else "fall with no depth"
        yield f"{name}: last free cell, cm past the edge", 100 * float(free[:, 0].max() - drives.EDGE_X)


def _under_depth_noise(path: Path, seed: int, settings: Settings) -> NamedValues:
    recording = open_recording(path, settings)

    def frames() -> Iterator[Frame]:
        return (capture.frame() for capture in recording.captures(Drops()))

    clean = map_geometry(frames(), settings).points
    noisy = map_geometry(with_noise(frames(), seed, settings), settings).points
    yield "depth noise: % of the map within 4 cm", percent_near(noisy, clean, 0.04)
    yield "depth noise: % of the clean map kept", percent_near(clean, noisy, 0.04)
