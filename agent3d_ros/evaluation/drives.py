"""Simulated drives, with the poses that odometry, a localiser or SLAM would give them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.scene.paths import GridPlanner
from agent3d_ros.settings import FaultSettings
from agent3d_ros.simulators.faults import Localisation
from agent3d_ros.sources.scans.mesh import Mesh
from agent3d_ros.sources.scans.renderer import Renderer

CAMERA = Intrinsics.from_fov(240, 180, 80)
BASE_FROM_CAMERA = poses.look([0, 0, 1.2], 0, 0.3)
STEP = (0.1, 0.15)  # the metres or radians between frames
PERIOD_S = 0.2


def bases_along(path: Array, yaw: float, z: float = 0.0) -> list[Array]:
    """A base that starts at `yaw`, turns on the spot at each corner, and drives each leg straight."""
    bases = [poses.from_euler([*path[0], z], yaw=yaw)]
    for start, end in pairwise(path):
        if (length_m := math.dist(start, end)) < 1e-6:
            continue
        turn = poses.wrap(math.atan2(*(end - start)[::-1]) - yaw)
        for angle in np.linspace(yaw, yaw := yaw + turn, 1 + round(abs(turn) / STEP[1]))[1:]:
            bases.append(poses.from_euler([*start, z], yaw=angle))
        for spot in np.linspace(start, end, 1 + math.ceil(length_m / STEP[0]))[1:]:
            bases.append(poses.from_euler([*spot, z], yaw=yaw))
    return bases


def round_trip(floor: Occupancy, places: Sequence[Array]) -> list[Array]:
    """As near to each place as a base gets, back to the start, and again some way along the first leg."""
    path = [places[0][:2]]
    for place in [*places[1:], *places[:2]]:
        planner = GridPlanner(floor, path[-1], 0.25)
        goals = planner.goals()
        way = planner.path_to(goals[np.linalg.norm(goals - place[:2], axis=1).argmin()])
        assert way is not None
        path += list(way[1:])
    return bases_along(np.array(path), 0.0, floor.floor_z)


def film(mesh: Mesh, bases: Iterable[Array], camera: Intrinsics = CAMERA) -> list[Frame]:
    """With true poses, and no shading, which geometry does not need."""
    renderer = Renderer(replace(mesh, needs_light=False))
    return [
        replace(renderer.render(base @ BASE_FROM_CAMERA, camera), stamp_s=i * PERIOD_S, map_from_base=base)
        for i, base in enumerate(bases)
    ]


def believed(frame: Frame, map_from_odom: Array, odom_from_base: Array) -> Frame:
    base = map_from_odom @ odom_from_base
    return replace(frame, map_from_camera=base @ BASE_FROM_CAMERA, map_from_odom=map_from_odom, map_from_base=base)


def localised(frames: Sequence[Frame], faults: FaultSettings, seed: int) -> Iterator[Frame]:
    """Under a localiser that is right, as AMCL is."""
    for frame, localisation in _followed(frames, faults, seed):
        yield believed(frame, localisation.map_from_odom, localisation.odom_from_base)


def loop_closed(frames: Sequence[Frame], faults: FaultSettings, seed: int, at: int, steps: int) -> Iterator[Frame]:
    """On odometry alone up to the frame `at`. Then SLAM puts the pose right, in so many steps, and keeps it so."""
    for i, (frame, localisation) in enumerate(_followed(frames, faults, seed)):
        odom_from_base, share = localisation.odom_from_base, float(np.clip((i - at + 1) / steps, 0, 1))
        base = poses.interpolate(odom_from_base, localisation.map_from_base, share)
        yield believed(frame, base @ poses.invert(odom_from_base), odom_from_base)


def _followed(frames: Sequence[Frame], faults: FaultSettings, seed: int) -> Iterator[tuple[Frame, Localisation]]:
    bases = [frame.map_from_camera @ poses.invert(BASE_FROM_CAMERA) for frame in frames]
    localisation = Localisation(bases[0], faults, np.random.default_rng(seed))
    for frame, base in zip(frames, bases, strict=True):
        localisation.follow(base)
        yield frame, localisation
