"""A frame that a map keeps."""

from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics, unproject
from agent3d_ros.core.geometry.pictures import Box, from_jpeg, to_jpeg

WORKING_WIDTH_PX = 320
NO_PHOTO = Spillable(np.zeros(0, np.uint8))


@dataclass(frozen=True, eq=False)
class View:
    """A frame packed small for keeping: the whole picture as JPEG, and depth at every `step`-th pixel."""

    stored_jpeg: Spillable
    stored_depth: Spillable
    intrinsics: Intrinsics
    step: int
    map_from_camera: Array
    stamp_s: float | None
    region_of_interest: Array | None = None  # the depth pixels that models need to look at, if not all. It is not kept.

    @classmethod
    def of(cls, frame: Frame, depth_m: Array | None = None) -> "View":
        """`depth_m`, at the working size, replaces the frame's own."""
        step = working_step(frame.intrinsics)
        depth_mm = 1000 * (frame.depth_m[::step, ::step] if depth_m is None else depth_m) + 0.5
        depth_mm = np.where(depth_mm < 65535, depth_mm, 0).astype(np.uint16)
        jpeg = np.frombuffer(to_jpeg(frame.color), np.uint8)
        return cls(Spillable(jpeg), Spillable(depth_mm), frame.intrinsics, step, frame.map_from_camera, frame.stamp_s)

    @property
    def has_photo(self) -> bool:
        """A map may have had its photos taken out. Its views keep their depth and their regions."""
        return self.stored_jpeg is not NO_PHOTO

    def without_photo(self) -> "View":
        return replace(self, stored_jpeg=NO_PHOTO)

    @property
    def jpeg(self) -> bytes:
        return self.stored_jpeg.read().tobytes()

    @property
    def depth_mm(self) -> Array:
        return self.stored_depth.read()

    @property
    def color(self) -> Array:
        """Plain grey if there is no photo."""
        if not self.has_photo:
            return np.full((self.intrinsics.height, self.intrinsics.width, 3), 128, np.uint8)
        return from_jpeg(self.jpeg)

    def frame(self) -> Frame:
        """The view at the working size."""
        color = self.color[:: self.step, :: self.step]
        depth_m = self.depth_mm / np.float32(1000)
        return Frame(color, depth_m, self.intrinsics.strided(self.step), self.map_from_camera, self.stamp_s)

    def whole_frame(self) -> Frame:
        """The view at the camera's size. Its depth is as coarse as it was stored."""
        height, width = self.stored_depth.shape
        rows = ((np.arange(self.intrinsics.height) + self.step // 2) // self.step).clip(max=height - 1)
        columns = ((np.arange(self.intrinsics.width) + self.step // 2) // self.step).clip(max=width - 1)
        depth_m = self.depth_mm[rows[:, None], columns] / np.float32(1000)
        return Frame(self.color, depth_m, self.intrinsics, self.map_from_camera, self.stamp_s)

    def points(self, stride: int = 1) -> tuple[Array, Array]:
        """Map points of `depth_mm[::stride, ::stride]`, and the mask of its measured pixels."""
        depth_m = self.depth_mm[::stride, ::stride] / np.float32(1000)
        return unproject(depth_m, self.intrinsics.strided(self.step * stride), self.map_from_camera)

    def point_picture(self) -> Array:
        """The map point of each pixel of `depth_mm`, or NaN."""
        points, is_measured = self.points()
        picture = np.full((*is_measured.shape, 3), np.nan)
        picture[is_measured] = points
        return picture

    def shows(self, points: Array) -> tuple[Array, Array, Array]:
        """The indices of the map points that lie on the view's surface, and their rows and columns."""
        in_camera = poses.apply(poses.invert(self.map_from_camera), points)
        inside, row, column = self.intrinsics.strided(self.step).project(in_camera)
        shown = np.abs(self.depth_mm[row, column] / 1000 - in_camera[inside, 2]) < 0.1
        return inside[shown], row[shown], column[shown]

    def box_around(self, points: Array, least_share: float = 0.15) -> Box | None:
        """Around those map points that the view shows, unless most are hidden or outside it."""
        shown, row, column = self.shows(points)
        if len(shown) < max(4, least_share * len(points)):
            return None
        pixels = np.percentile([column, row], [1, 99], axis=1)
        pixels[1] += 1  # to the far edge of the last pixel
        return tuple((pixels / self.stored_depth.shape[::-1]).ravel())


def working_step(intrinsics: Intrinsics) -> int:
    return max(1, round(intrinsics.width / WORKING_WIDTH_PX))
