"""Where a map's walls are, seen from above."""

import math
from itertools import chain

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import surfaces, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.core.geometry.voxel_map import vectors
from agent3d_ros.scene.semantic_map import SemanticMap

TILE_M = 12.0  # wall points are gathered for a square of this size at a time, and half as far around it


class WallIndex:
    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map
        self._tiles: dict[tuple[int, ...], tuple[Array, cKDTree]] = {}

    def lie_between(self, a: Vector, b: Vector) -> bool:
        """Whether wall lies on the line between two places, with one on each side of it. `b` has a height."""
        ends = np.array([a[:2], b[:2]])
        points, normals = self._near(b, np.linspace(ends[0], ends[1], 2 + int(math.dist(*ends) / 0.08)), 0.08)
        sides = np.einsum("enc,nc->en", ends[:, None] - points, normals)
        return bool(np.sum((sides[0] * sides[1] < 0) & (np.abs(sides).min(axis=0) > 0.03)) > 8)

    def directions_beside(self, center: Vector, spots: Array) -> int:
        """How many directions the walls beside these spots have: 0 in the open, 1 at a wall, 2 in a corner."""
        _, normals = self._near(center, spots, 0.45)
        if len(normals) < 10:
            return 0
        return 2 if np.linalg.eigvalsh(normals.T @ normals / len(normals))[0] > 0.15 else 1

    def _near(self, place: Vector, spots: Array, reach_m: float) -> tuple[Array, Array]:
        """The wall points within reach of any of the spots, and their normals. `place` picks the tile."""
        tile = (int(place[0] // TILE_M), int(place[1] // TILE_M), self._map.storey_at(place[2]))
        if tile not in self._tiles:
            self._tiles[tile] = self._gathered(*tile)
        normals, tree = self._tiles[tile]
        near = np.unique(np.fromiter(chain.from_iterable(tree.query_ball_point(spots, reach_m)), int))
        return tree.data[near], normals[near]

    def _gathered(self, column: int, row: int, storey: int) -> tuple[Array, cKDTree]:
        low = np.array([column - 0.5, row - 0.5, -100]) * TILE_M
        rows = self._map.geometry.around(low, low + np.array([2, 2, 200]) * TILE_M).rows
        is_wall = np.array([*(label.structure == "wall" for label in self._map.label_set.labels), False])
        is_on_storey = storey_of(rows["z"], self._map.floors_z) == storey
        points = vectors(rows)["position"][is_wall[rows["label"]] & is_on_storey]
        points = points[voxels.thin(points, 0.1)]
        normals = surfaces.normals_of(points, surfaces.neighbours(points, 9)[1]) if len(points) > 9 else 0 * points
        return normals[:, :2], cKDTree(points[:, :2])
