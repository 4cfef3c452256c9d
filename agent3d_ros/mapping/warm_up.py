"""Making Numba compile the mapper's kernels, by running each on a tiny frame."""

from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.mapping.changes.traces import LARGE_TOLERANCE
from agent3d_ros.mapping.geometry.integration import Integrator
from agent3d_ros.mapping.geometry.storeys import ground_under
from agent3d_ros.settings import FusionSettings
from agent3d_ros.sources.streams.deskewing import moved_by_knots
from agent3d_ros.sources.streams.range_images import range_images, returns_in
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from agent3d_ros.tracking.registration.depth_test import DepthTest


def compile_kernels(settings: FusionSettings) -> None:
    pose = np.eye(4)
    depth_m = np.full((24, 32), settings.max_depth_m / 2, np.float32)
    frame = Frame(np.zeros((24, 32, 3), np.uint8), depth_m, Intrinsics.from_fov(32, 24, 60), pose)
    integrator = Integrator(settings.max_depth_m)
    for stamp_s in (0.0, 1.0):
        view = integrator.integrate(replace(frame, stamp_s=stamp_s, map_from_odom=pose)).view
    _compile_for_clouds(integrator, frame)
    depth = DepthMap.of(frame)
    depth.agreement(depth, pose)
    depth.pull(depth, pose, pose, 1.0)
    DepthTest(view).at(np.ones((1, 3)), np.ones((1, 3)), LARGE_TOLERANCE)
    ground_under(integrator.geometry, integrator.waypoints, (), integrator.people, np.zeros((0, 3)), settings)


def _compile_for_clouds(integrator: Integrator, frame: Frame) -> None:
    returns = returns_in(frame.depth_m, frame.intrinsics)
    moved_by_knots(returns.points, np.zeros(len(returns.points)), np.eye(4)[None], np.zeros(3), 0.0)
    integrator.integrate(replace(frame, stamp_s=2.0, range_images=range_images(returns)))
