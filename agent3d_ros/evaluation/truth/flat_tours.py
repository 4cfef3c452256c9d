"""A robot's drive through every room of a demo flat, as a recording."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.evaluation.truth.drives import BASE_FROM_CAMERA, PERIOD_S, STEP_RAD, bases_along, path_towards
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.scene.paths import GridPlanner, most_open_spot
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.faults import Faults
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo.flat import Flat
from agent3d_ros.sources.recording import Capture, Drops
from agent3d_ros.sources.scans.scan import Scan

CAMERA = Intrinsics.from_fov(640, 480, 70)
DAY_S = 86_400.0
FIRST_STAMP_S = 1.7e9
EVERY = 2  # one in so many of the base's poses gives a frame
STOPS_PER_ROOM = 2
STOP_SPREAD_M = 0.5


class FlatTour:
    """Each `day` has its own order of rooms, its own stops and its own faults. It turns round once at each stop."""

    def __init__(self, flat: Flat, seed: int, day: int, settings: SimulatedRobotSettings) -> None:
        self._truth = truth_of(Scan(flat.mesh, np.eye(4)), settings)
        self._settings = settings
        self._seed = 1000 * seed + day
        self._start_s = FIRST_STAMP_S + day * DAY_S
        stops = _stops(flat, np.random.default_rng([seed, day]))
        self._bases = _drive(self._truth.occupancy, stops, settings.shape.radius_m)[::EVERY]
        self.frame_count = len(self._bases)

    def captures(self, drops: Drops) -> Iterator[Capture]:
        faults = Faults(self._bases[0], self._truth.occupancy, self._settings, self._seed)
        for number, base in enumerate(self._bases):
            faults.follow(base, EVERY * PERIOD_S)
            stamp_s = self._start_s + number * EVERY * PERIOD_S
            frame = faults.sensed(self._truth.renderer.render(base @ BASE_FROM_CAMERA, CAMERA), stamp_s)
            pictures = partial(_pictures, frame)
            yield Capture(stamp_s, frame.map_from_camera, pictures, frame.map_from_odom, frame.map_from_base)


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
        bases += [bases[-1] @ poses.from_euler([0, 0, 0], yaw=yaw) for yaw in np.arange(STEP_RAD, math.tau, STEP_RAD)]
    return bases
