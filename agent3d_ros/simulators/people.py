"""People who walk about. They are drawn over a frame, so they appear in any simulator."""

from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.scene.paths import GridPlanner, cut_path, length_m

RADIUS_M = 0.24
WALKING_M_S = 1.0
POLITE_M = 0.9  # nobody steps nearer to the robot than this
# Upright cylinders: the radius, the bottom, the top and the colour.
BODY = ((0.16, 0.0, 0.85, (40, 50, 90)), (RADIUS_M, 0.85, 1.5, (170, 60, 50)), (0.1, 1.5, 1.75, (215, 170, 140)))


class People:
    """Each walks from one random spot that the robot could reach to the next, and turns back when the robot is near."""

    def __init__(self, count: int, occupancy: Occupancy, robot: Array, rng: np.random.Generator) -> None:
        self._occupancy = occupancy
        self._rng = rng
        self._spots = GridPlanner(occupancy, robot, RADIUS_M).goals()
        apart = self._spots[distances_from(robot, self._spots) > POLITE_M]
        self._ways = [rng.choice(apart)[None] for _ in range(count if len(apart) else 0)]
        self.standing = np.zeros((0, 2))  # others, who do not give way

    @property
    def positions(self) -> Array:
        return np.vstack([*(way[:1] for way in self._ways), self.standing])

    def touch(self, robot: Array, radius_m: float) -> bool:
        return bool((distances_from(robot, self.positions) < RADIUS_M + radius_m).any())

    def walk(self, seconds: float, robot: Array) -> None:
        self._ways = [self._walked(way, seconds * WALKING_M_S, robot) for way in self._ways]

    def drawn_in(self, frame: Frame) -> Frame:
        eye = frame.map_from_camera[:3, 3]
        rays = frame.intrinsics.rays() @ frame.map_from_camera[:3, :3].T.astype(np.float32)
        color, depth_m = frame.color.copy(), frame.depth_m.copy()
        for position in self.positions:
            draw_person(color, depth_m, eye - (*position, self._occupancy.floor_z), rays)
        return replace(frame, color=color, depth_m=depth_m)

    def _walked(self, way: Array, metres: float, robot: Array) -> Array:
        if len(way) < 2:
            path = GridPlanner(self._occupancy, way[0], RADIUS_M).path_to(self._rng.choice(self._spots))
            way = way if path is None else path
        position = cut_path(way, metres)[-1]
        gap_m = np.linalg.norm(position - robot)
        if gap_m < POLITE_M and gap_m < np.linalg.norm(way[0] - robot):
            return way[:1]
        return cut_path(way[::-1], length_m(way) - metres)[::-1] if length_m(way) > metres else way[-1:]


def draw_person(color: Array, depth_m: Array, eye: Array, rays: Array) -> None:
    """`eye` is measured from the floor under the person. `rays` have a length of one in depth."""
    flat = rays[..., 0] ** 2 + rays[..., 1] ** 2
    nearest = -(rays[..., 0] * eye[0] + rays[..., 1] * eye[1]) / flat
    miss_m2 = eye[0] ** 2 + eye[1] ** 2 - flat * nearest**2
    rows, columns = np.nonzero((miss_m2 < RADIUS_M**2) & (nearest > 0))
    flat, nearest, miss_m2, rise = (values[rows, columns] for values in (flat, nearest, miss_m2, rays[..., 2]))
    for radius_m, bottom_m, top_m, paint in BODY:
        inside_m2 = (radius_m**2 - miss_m2).clip(0)
        hit_m = nearest - np.sqrt(inside_m2 / flat)
        height_m = eye[2] + hit_m * rise
        behind_m = depth_m[rows, columns]
        shown = (inside_m2 > 0) & (hit_m > 0) & (height_m >= bottom_m) & (height_m <= top_m)
        shown &= (hit_m < behind_m) | (behind_m == 0)
        depth_m[rows[shown], columns[shown]] = hit_m[shown]
        color[rows[shown], columns[shown]] = np.outer(0.6 + 0.4 * np.sqrt(inside_m2[shown]) / radius_m, paint)
