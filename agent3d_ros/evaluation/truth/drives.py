"""Simulated drives with true poses, and the same frames with the faults of odometry, a localiser or SLAM."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.scene.paths import GridPlanner
from agent3d_ros.settings import FaultSettings
from agent3d_ros.simulators.faults import Localisation
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.renderer import Renderer

CAMERA = Intrinsics.from_fov(240, 180, 80)
BASE_FROM_CAMERA = poses.look([0, 0, 1.2], 0, 0.3)
# From one frame to the next.
STEP_M = 0.1
STEP_RAD = 0.15
PERIOD_S = 0.2
# The fall at the edge of `ledge`, and where that edge is.
FALLS_M = (0.2, 1.5, math.inf)
EDGE_X = 3.02
PAINT = (0.8, 0.7, 0.6)


def bases_along(path: Array, yaw: float, z: float = 0.0) -> list[Array]:
    """A base that starts at `yaw`, turns on the spot at each corner, and drives each leg straight."""
    bases = [poses.from_euler([*path[0], z], yaw=yaw)]
    for start, end in pairwise(path):
        length_m = math.dist(start, end)
        if length_m < 1e-6:
            continue
        turn = poses.wrap(math.atan2(*(end - start)[::-1]) - yaw)
        for angle in np.linspace(yaw, yaw + turn, 1 + round(abs(turn) / STEP_RAD))[1:]:
            bases.append(poses.from_euler([*start, z], yaw=angle))
        yaw += turn
        for spot in np.linspace(start, end, 1 + math.ceil(length_m / STEP_M))[1:]:
            bases.append(poses.from_euler([*spot, z], yaw=yaw))
    return bases


def path_towards(planner: GridPlanner, place: Array, margin_m: float) -> Array:
    """As near to the place as a base gets."""
    goals = planner.goals(margin_m=margin_m)
    path = planner.path_to(goals[np.linalg.norm(goals - place[:2], axis=1).argmin()])
    assert path is not None
    return path


def film(mesh: Mesh, bases: Iterable[Array], camera: Intrinsics = CAMERA) -> list[Frame]:
    """With true poses, and no shading, which geometry does not need."""
    renderer = Renderer(replace(mesh, needs_light=False))
    return [
        replace(renderer.render(base @ BASE_FROM_CAMERA, camera), stamp_s=i * PERIOD_S, map_from_base=base)
        for i, base in enumerate(bases)
    ]


def localised(frames: Sequence[Frame], faults: FaultSettings, seed: int) -> Iterator[Frame]:
    """Under a localiser that is right but for its noise, as AMCL is."""
    for frame, localisation in _followed(frames, faults, seed):
        yield _with_poses(frame, localisation.map_from_odom, localisation.odom_from_base)


def loop_closed(frames: Sequence[Frame], faults: FaultSettings, seed: int, at: int, steps: int) -> Iterator[Frame]:
    """On odometry alone up to the frame `at`. Then SLAM puts the pose right, in so many steps, and keeps it so."""
    for i, (frame, localisation) in enumerate(_followed(frames, faults, seed)):
        odom_from_base = localisation.odom_from_base
        share = float(np.clip((i - at + 1) / steps, 0, 1))
        base = poses.interpolate(odom_from_base, localisation.map_from_base, share)
        yield _with_poses(frame, base @ poses.invert(odom_from_base), odom_from_base)


def _followed(frames: Sequence[Frame], faults: FaultSettings, seed: int) -> Iterator[tuple[Frame, Localisation]]:
    bases = [frame.map_from_camera @ poses.invert(BASE_FROM_CAMERA) for frame in frames]
    localisation = Localisation(bases[0], faults, np.random.default_rng(seed))
    for frame, base in zip(frames, bases, strict=True):
        localisation.follow(base)
        yield frame, localisation


def _with_poses(frame: Frame, map_from_odom: Array, odom_from_base: Array) -> Frame:
    base = map_from_odom @ odom_from_base
    return replace(frame, map_from_camera=base @ BASE_FROM_CAMERA, map_from_odom=map_from_odom, map_from_base=base)


def ledge(fall_m: float) -> Mesh:
    """A hall whose floor ends at `EDGE_X`. With an endless fall, nothing lies beyond."""
    parts = [shapes.box((-2, EDGE_X), y, (0, 2.4), PAINT) for y in ((-2.1, -2), (2, 2.1))]
    parts.append(shapes.box((-2, EDGE_X), (-2, 2), (-min(fall_m, 0.2), 0), PAINT))
    if math.isfinite(fall_m):
        parts += [shapes.box((EDGE_X, 8), (-4, 4), (-fall_m - 0.1, -fall_m), PAINT)]
        parts += [shapes.box((8, 8.1), (-4, 4), (-fall_m, 2.4), PAINT)]
    return merge(parts)
