"""The bird's-eye view (BEV): a picture of the scene from above, and where its pixels lie in the map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.surfaces import walls_of
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken, vectors
from agent3d_ros.sources.scans.renderer import Renderer

LONG_SIDE_PX = 840
CUT_HEIGHT_M = 1.95  # below door lintels, so that doorways show as gaps
MAX_POINTS = 400_000
PAPER = 255


@dataclass(frozen=True, eq=False)
class Bev:
    """`yaw` is the map direction of the picture's right; `corner` is the map point at its bottom left."""

    picture: Array
    corner: Array
    yaw: float
    metres_per_px: float

    @classmethod
    def blank(cls, points: Array, yaw: float, around: Array | None = None) -> "Bev":
        turn = _turn(yaw)
        low, high = np.percentile(points[:, :2] @ turn, [0.02, 99.98], axis=0) + np.array([[-0.05], [0.05]])
        if around is not None:
            low, high = np.minimum(low, around[:2] @ turn - 2), np.maximum(high, around[:2] @ turn + 2)
        scale = (high - low).max() / LONG_SIDE_PX
        size = np.maximum(np.round((high - low) / scale), LONG_SIDE_PX // 3).astype(int)
        corner = turn @ ((low + high) / 2 - size * scale / 2)
        return cls(np.full((size[1], size[0], 3), PAPER, np.uint8), corner, yaw, float(scale))

    @property
    def size_m(self) -> Array:
        return np.array(self.picture.shape[1::-1]) * self.metres_per_px

    def to_map(self, shares: Array) -> Array:
        """Map x and y of shares of the picture, measured from its bottom left."""
        return self.corner + (shares * self.size_m) @ _turn(self.yaw).T

    def to_pixels(self, points: Array) -> Array:
        """Columns and rows."""
        pixels = (points[..., :2] - self.corner) @ _turn(self.yaw) / self.metres_per_px
        return np.stack([pixels[..., 0], self.picture.shape[0] - pixels[..., 1]], axis=-1)

    def cut_from(self, whole: "Bev") -> "Bev":
        """Filled from a picture that lies the same way."""
        scale = self.metres_per_px / whole.metres_per_px
        left, bottom = whole.to_pixels(self.corner)
        height, width = self.picture.shape[:2]
        warp = np.array([[scale, 0, left], [0, scale, bottom - scale * height]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(whole.picture, warp, (width, height), flags=flags, borderValue=(PAPER,) * 3)
        return replace(self, picture=picture)

    def rendered(self, renderer: Renderer, floor_z: float) -> "Bev":
        height, width = self.picture.shape[:2]
        across, up = np.meshgrid((np.arange(width) + 0.5) / width, 1 - (np.arange(height) + 0.5) / height)
        shares = np.stack([across, up], axis=-1)
        origins = np.dstack([self.to_map(shares), np.full((height, width), floor_z + CUT_HEIGHT_M)])
        color, distance = renderer.shoot(origins, np.array([0, 0, -1.0]))
        return replace(self, picture=np.where(distance[..., None] > 0, color, PAPER).astype(np.uint8))

    @classmethod
    def of_storey(
        cls,
        geometry: VoxelMap,
        floors_z: Sequence[float],
        storey: int,
        around: Array | None = None,
        yaw: float | None = None,
    ) -> "Bev":
        """A voxel map's points as squares, the highest on top. The picture also takes in 2 m `around` a point.

        With no `yaw`, it lies square to the walls.
        """
        rows, size_m = geometry.thinned(MAX_POINTS)
        is_own = storey_of(rows["z"], floors_z) == storey
        fields = vectors(taken(rows, is_own) if is_own.any() else rows)
        points = np.ascontiguousarray(fields["position"])
        yaw = walls_of(points[:: 1 + len(points) // 150_000]) if yaw is None else yaw
        bev = cls.blank(points, yaw, around)
        order = np.argsort(points[:, 2])
        order = order[points[order, 2] < floors_z[storey] + CUT_HEIGHT_M]
        top = bev._splat(points[order], np.arange(1.0, len(order) + 1), size_m + 0.005).astype(int)
        return replace(bev, picture=np.concatenate([[[PAPER] * 3], fields["color"][order]]).astype(np.uint8)[top])

    def with_walls(self, points: Array, normals: Array, floor_z: float) -> "Bev":
        """A scanned wall has no thickness, so from above it is invisible until it is drawn."""
        height = points[:, 2] - floor_z
        wall = (np.abs(normals[:, 2]) < 0.3) & (height > CUT_HEIGHT_M - 0.5) & (height < CUT_HEIGHT_M)
        return replace(self, picture=np.where(self.mask(points[wall], 0.04)[..., None], np.uint8(45), self.picture))

    def mask(self, points: Array, size_m: float) -> Array:
        return self._splat(points, np.ones(len(points)), size_m) > 0

    def _splat(self, points: Array, values: Array, size_m: float) -> Array:
        """Each point as a square of its value. Where squares overlap, the largest value wins."""
        column, row = np.floor(self.to_pixels(points)).astype(int).T
        image = np.zeros(self.picture.shape[:2], np.float32)
        inside = (column >= 0) & (column < self.picture.shape[1]) & (row >= 0) & (row < self.picture.shape[0])
        image[row[inside], column[inside]] = values[inside]
        side = int(size_m / self.metres_per_px) + 2
        return cv2.dilate(image, np.ones((side, side), np.uint8))


def _turn(yaw: float) -> Array:
    return poses.from_euler([0, 0, 0], yaw=yaw)[:2, :2]
