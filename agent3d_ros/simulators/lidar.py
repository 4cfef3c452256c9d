"""A spinning lidar. It is cast on the scene's mesh, whatever draws the pictures."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import LidarSettings
from agent3d_ros.simulators.people import draw_person
from agent3d_ros.sources.scans.renderer import Renderer

LIDAR_FRAME = "lidar"
SWEEP_S = 0.1
RETURN = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("t", "<u4")])  # t is in ns from the start, as Ouster's


def lidar_mount(settings: LidarSettings) -> Array:
    return poses.from_euler([0, 0, settings.lidar_height_m])


class SimulatedLidar:
    def __init__(self, renderer: Renderer, settings: LidarSettings, seed: int) -> None:
        self._renderer = renderer
        self._noise_m = settings.lidar_noise_m
        self._rng = np.random.default_rng(seed)
        self.base_from_lidar = lidar_mount(settings)
        self._shares = np.arange(settings.lidar_columns) / settings.lidar_columns
        up = math.radians(settings.lidar_fov_deg) * np.linspace(0.5, -0.5, settings.lidar_rings)[:, None]
        around = math.pi - math.tau * self._shares  # clockwise, from behind
        self._rays = np.dstack(
            np.broadcast_arrays(np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up))
        )

    def sweep(self, start: Array, end: Array, people: Sequence[poses.Vector] = ()) -> Array:
        """A row for each ring, with NaN for no return, while the lidar moves from one pose to the other.

        Each point is in the lidar's frame as that was at its own time. `people` are the places of their feet.
        """
        turns = Slerp([0, 1], Rotation.from_matrix([start[:3, :3], end[:3, :3]]))(self._shares).as_matrix()
        origins = start[:3, 3] + self._shares[:, None] * (end - start)[:3, 3]
        rays = np.einsum("cij,rcj->rci", turns, self._rays)
        ranges_m = np.nan_to_num(self._renderer.distances(origins, rays), posinf=0)
        for feet in people:
            draw_person(np.zeros(rays.shape, np.uint8), ranges_m, origins.mean(axis=0) - feet, rays)
        ranges_m = np.where(ranges_m > 0, ranges_m + self._rng.normal(0, self._noise_m, ranges_m.shape), np.nan)
        points = np.zeros(ranges_m.shape, RETURN)
        points["x"], points["y"], points["z"] = np.moveaxis(self._rays * ranges_m[..., None], 2, 0)
        points["t"] = self._shares * SWEEP_S * 1e9
        return points
