"""A robot's drives through a demo flat, as recordings: a tour of every room, or a short one from anywhere."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.evaluation.truth.drives import BASE_FROM_CAMERA, PERIOD_S, STEP_RAD, bases_along, path_towards
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.scene.paths import GridPlanner, cut_path, most_open_spot
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.faults import Faults
from agent3d_ros.simulators.scene_truth import SceneTruth, truth_of
from agent3d_ros.sources.demo.flat import Flat
from agent3d_ros.sources.recording import Capture, Drops
from agent3d_ros.sources.scans.scan import Scan

CAMERA = Intrinsics.from_fov(640, 480, 70)
DAY_S = 86_400.0
FIRST_STAMP_S = 1.7e9
EVERY = 2  # one in so many of the base's poses gives a frame
STOPS_PER_ROOM = 2
STOP_SPREAD_M = 0.5
START_MARGIN_M = 0.1


class SimulatedDrive:
    """A recording from a base that passes through the true poses `bases`. `seed` draws its faults."""

    def __init__(
        self,
        truth: SceneTruth,
        bases: list[Array],
        settings: SimulatedRobotSettings,
        seed: int,
        day: int,
        camera: Intrinsics = CAMERA,
    ) -> None:
        self.bases = bases
        self.frame_count = len(bases)
        self._truth = truth
        self._settings = settings
        self._seed = seed
        self._start_s = FIRST_STAMP_S + day * DAY_S
        self._camera = camera

    def captures(self, drops: Drops) -> Iterator[Capture]:
        faults = Faults(self.bases[0], self._truth.occupancy, self._settings, self._seed)
        for number, base in enumerate(self.bases):
            faults.follow(base, EVERY * PERIOD_S)
            stamp_s = self._start_s + number * EVERY * PERIOD_S
            frame = faults.sensed(self._truth.renderer.render(base @ BASE_FROM_CAMERA, self._camera), stamp_s)
            pictures = partial(_pictures, frame)
            yield Capture(stamp_s, frame.map_from_camera, pictures, frame.map_from_odom, frame.map_from_base)


class FlatTour(SimulatedDrive):
    """Each `day` has its own order of rooms, its own stops and its own faults. It turns round once at each stop."""

    def __init__(
        self, flat: Flat, seed: int, day: int, settings: SimulatedRobotSettings, camera: Intrinsics = CAMERA
    ) -> None:
        truth = truth_of(Scan(flat.mesh, np.eye(4)), settings)
        stops = _stops(flat, np.random.default_rng([seed, day]))
        bases = _drive(truth.occupancy, stops, settings.shape.radius_m)[::EVERY]
        super().__init__(truth, bases, settings, 1000 * seed + day, day, camera)


def short_drive(floor: Occupancy, radius_m: float, length_m: float, rng: np.random.Generator) -> list[Array]:
    """From a random place and heading, the first `length_m` of the way to a random goal. With 0, a turn on the spot."""
    spots = GridPlanner(floor, most_open_spot(floor, radius_m), radius_m).goals(margin_m=START_MARGIN_M)
    start = rng.choice(spots)
    yaw = rng.uniform(0, math.tau)
    if not length_m:
        return _turn(poses.from_euler([*start, floor.floor_z], yaw=yaw))[::EVERY]
    planner = GridPlanner(floor, start, radius_m)
    distances_m = planner.distances_m(spots)
    goal = rng.choice(spots[distances_m >= min(length_m, distances_m.max())])
    path = cut_path(path_towards(planner, goal, START_MARGIN_M), length_m)
    return bases_along(path, yaw, floor.floor_z)[::EVERY]


def _pictures(frame: Frame) -> tuple[Array, Array, Intrinsics]:
    return frame.color, frame.depth_m, frame.intrinsics


def _stops(flat: Flat, rng: np.random.Generator) -> list[Array]:
    """Spread along each room's longer side."""
    floors = list(flat.floors.values())
    stops = []
    for low, high in (floors[i].bounds[:, :2] for i in rng.permutation(len(floors))):
        count = STOPS_PER_ROOM if np.prod(high - low) > 20 else 1
        for share in (np.arange(count) + 0.5) / count:
            place = low + (high - low) * np.where(np.arange(2) == (high - low).argmax(), share, 0.5)
            stops.append(place + rng.uniform(-STOP_SPREAD_M, STOP_SPREAD_M, 2))
    return stops


def _drive(floor: Occupancy, stops: list[Array], radius_m: float) -> list[Array]:
    bases = [poses.from_euler([*most_open_spot(floor, radius_m), floor.floor_z])]
    for stop in stops:
        path = path_towards(GridPlanner(floor, bases[-1][:2, 3], radius_m), stop, 0.2)
        bases += bases_along(path, yaw_of(bases[-1]), floor.floor_z)[1:]
        bases += _turn(bases[-1])[1:]
    return bases


def _turn(base: Array) -> list[Array]:
    return [base @ poses.from_euler([0, 0, 0], yaw=yaw) for yaw in np.arange(0, math.tau, STEP_RAD)]
