"""A planar laser in the middle of a simulated base. It is cast on the scene's mesh, whatever draws the pictures."""

import math

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.simulators.people import BODY
from agent3d_ros.sources.scans.renderer import Renderer

RAYS = 360
LEAST_M, MOST_M = 0.12, 8.0
_ANGLES = np.arange(RAYS) * math.tau / RAYS - math.pi


class SimulatedLaser:
    def __init__(self, renderer: Renderer, height_m: float) -> None:
        self._renderer = renderer
        self.base_from_laser = poses.from_euler([0, 0, height_m])

    def ranges_m(self, map_from_base: Array, people: Array) -> Array:
        pose = map_from_base @ self.base_from_laser
        rays = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(RAYS)]) @ pose[:3, :3].T
        ranges_m = self._renderer.distances(pose[:3, 3], rays)
        for offset in people - pose[:2, 3]:
            along_m = rays[:, :2] @ offset
            inside_m2 = BODY[0][0] ** 2 - offset @ offset + along_m**2
            is_hit = (inside_m2 > 0) & (along_m > 0)
            ranges_m = np.where(is_hit, np.minimum(ranges_m, along_m - np.sqrt(inside_m2.clip(0))), ranges_m)
        return np.select([ranges_m < LEAST_M, ranges_m >= MOST_M], [-np.inf, np.inf], ranges_m)

    def sweep(self, ranges_m: Array, odom_from_base: Array) -> Sweep:
        return Sweep(ranges_m, _ANGLES[0], math.tau / RAYS, LEAST_M, MOST_M, self.base_from_laser, odom_from_base)
