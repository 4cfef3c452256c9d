"""The coloured triangle mesh that every scan and synthetic scene becomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array

FINE_M = 0.015  # between vertices whose colours can show a small thing
GREY = (0.7, 0.7, 0.7)  # of what has no colour


@dataclass(frozen=True, eq=False)
class Mesh:
    """A point's colour is its vertices' `colors` (0 to 1) times its triangle's texture, if it has one."""

    vertices: Array
    triangles: Array
    colors: Array
    uv: Array
    texture_ids: Array
    textures: tuple[Array, ...] = ()
    needs_light: bool = False  # a scan's colours already hold the room's light; a model's do not

    @classmethod
    def of(
        cls,
        vertices: Array,
        triangles: Array,
        colors: poses.Vector,
        uv: Array | None = None,
        texture: Array | None = None,
    ) -> "Mesh":
        count = len(vertices)
        return cls(
            np.asarray(vertices, float),
            np.asarray(triangles, np.int32).reshape(-1, 3),
            np.broadcast_to(np.asarray(colors, np.float32), (count, 3)),
            np.zeros((count, 2), np.float32) if uv is None else np.asarray(uv, np.float32),
            np.full(len(triangles), -1 if texture is None else 0, np.int32),
            () if texture is None else (texture,),
        )

    def moved(self, a_from_b: Array) -> "Mesh":
        return replace(self, vertices=poses.apply(a_from_b, self.vertices))

    @property
    def bounds(self) -> Array:
        """The lowest corner of its box, and the highest."""
        return np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @property
    def area_m2(self) -> float:
        return float(np.linalg.norm(self.area_normals(), axis=1).sum() / 2)

    @property
    def is_coarse(self) -> bool:
        """Whether its colours are too far apart to show a small thing, however near the camera comes."""
        if self.textures or self.needs_light:
            return False
        some = self.triangles[:: 1 + len(self.triangles) // 10_000]
        edges_m = np.linalg.norm(self.vertices[some[:, 0]] - self.vertices[some[:, 1]], axis=1)
        return bool(np.median(edges_m) > FINE_M)

    def even_sample(self) -> tuple[Array, Array]:
        """Points and normals, 2.5 cm apart in a room and no more than 5 cm in a building."""
        return self.sample(0.025, at_most=int(np.clip(self.area_m2 / 0.05**2, 400_000, 3_000_000)))[:2]

    def area_normals(self) -> Array:
        """Each triangle's normal, as long as twice its area."""
        a, b, c = (self.vertices[self.triangles[:, i]] for i in range(3))
        return np.cross(b - a, c - a)

    def sample(self, spacing_m: float, at_most: int = 400_000) -> tuple[Array, Array, Array]:
        """Points spread evenly over the surface, with their normals and triangle indices."""
        a, b, c = (self.vertices[self.triangles[:, i]] for i in range(3))
        cross = self.area_normals()
        area = np.linalg.norm(cross, axis=1) / 2
        count = int(np.clip(area.sum() / spacing_m**2, 1000, at_most))
        rng = np.random.default_rng(0)
        index = np.searchsorted(np.cumsum(area), (np.arange(count) + 0.5) / count * area.sum())
        # The square root makes the points uniform within a triangle.
        root = np.sqrt(rng.random((count, 1)))
        share = rng.random((count, 1))
        points = a[index] * (1 - root) + root * (b[index] * (1 - share) + c[index] * share)
        return points, cross[index] / (2 * area[index, None]), index


def merge(parts: Sequence[Mesh], needs_light: bool = False) -> Mesh:
    textures = {id(texture): texture for part in parts for texture in part.textures}
    slot = {key: i for i, key in enumerate(textures)}
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=False)]).astype(np.int32),
        np.concatenate([part.colors for part in parts]),
        np.concatenate([part.uv for part in parts]),
        np.concatenate([np.array([*(slot[id(t)] for t in part.textures), -1])[part.texture_ids] for part in parts]),
        tuple(textures.values()),
        needs_light,
    )
