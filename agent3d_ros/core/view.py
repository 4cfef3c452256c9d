"""A frame that is kept."""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Frame, Intrinsics, unproject
from agent3d_ros.core.pictures import Box, from_jpeg, to_jpeg

WORKING_WIDTH_PX = 320


@dataclass(frozen=True, eq=False)
class View:
    """A frame packed small for keeping: the whole picture as JPEG, and depth at the working size."""

    jpeg: bytes
    intrinsics: Intrinsics
    depth_mm: Array
    step: int
    map_from_camera: Array
    stamp_s: float | None

    @classmethod
    def of(cls, frame: Frame) -> "View":
        step = max(1, round(frame.intrinsics.width / WORKING_WIDTH_PX))
        depth_mm = frame.depth_m[::step, ::step] * 1000 + 0.5
        depth_mm = np.where(depth_mm < 65535, depth_mm, 0).astype(np.uint16)
        return cls(to_jpeg(frame.color), frame.intrinsics, depth_mm, step, frame.map_from_camera, frame.stamp_s)

    @property
    def color(self) -> Array:
        return from_jpeg(self.jpeg)

    def frame(self) -> Frame:
        """The view at the working size."""
        color, depth_m = self.color[:: self.step, :: self.step], self.depth_mm / np.float32(1000)
        return Frame(color, depth_m, self.intrinsics.strided(self.step), self.map_from_camera, self.stamp_s)

    def points(self, stride: int = 1) -> tuple[Array, Array]:
        """Map points of `depth_mm[::stride, ::stride]`, and the mask of its measured pixels."""
        depth_m = self.depth_mm[::stride, ::stride] / np.float32(1000)
        return unproject(depth_m, self.intrinsics.strided(self.step * stride), self.map_from_camera)

    def box_around(self, points: Array) -> Box | None:
        """Around those map points that the view shows, unless most are hidden or outside it."""
        in_camera = poses.apply(poses.invert(self.map_from_camera), points)
        inside, row, column = self.intrinsics.strided(self.step).project(in_camera)
        shown = np.abs(self.depth_mm[row, column] / 1000 - in_camera[inside, 2]) < 0.1
        if shown.sum() < max(4, 0.15 * len(points)):
            return None
        pixels = np.percentile([column[shown], row[shown]], [1, 99], axis=1)
        return tuple((pixels / self.depth_mm.shape[::-1]).ravel())
