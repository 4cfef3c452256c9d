"""A frame's brightness and inverse depth at a few small sizes, which is what direct alignment compares."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array, Intrinsics

LONG_SIDES_PX = (160, 80, 40)
FARTHEST_MEDIANS = 3.0  # depth is noisy beyond this many times its median. No unit is assumed, since it may be wrong.
EDGE_SHARE = 0.06  # of the depth. A larger spread within one pixel is an edge, and no surface.
LOWER_QUARTILE = 0.78  # of the size of a second difference, in deviations of normal noise
SHADING_PX = 5.0  # brightness that changes more slowly than this is light and exposure


@dataclass(frozen=True, eq=False)
class PyramidLevel:
    """`contrast` is the logarithm of brightness less its local mean. `inverse_depth` is NaN where unmeasured."""

    contrast: Array
    inverse_depth: Array
    intrinsics: Intrinsics

    @cached_property
    def channels(self) -> Array:
        """For each pixel: contrast and its slopes along the row and the column, then the same of inverse depth."""
        pictures = self.contrast, self.inverse_depth
        return np.dstack([each for picture in pictures for each in (picture, *np.gradient(picture)[::-1])])

    @cached_property
    def noise(self) -> float:
        """Of inverse depth, by the lower quartile of its second differences, which are 0 on a plane."""
        bends = np.abs(self.inverse_depth[:, :-4] - 2 * self.inverse_depth[:, 2:-2] + self.inverse_depth[:, 4:])
        bends = bends[np.isfinite(bends)]
        return float(np.quantile(bends, 0.25)) / LOWER_QUARTILE if len(bends) else 0.0

    @cached_property
    def points(self) -> Array:
        """x, y, z and contrast of the measured pixels. Of the finest level, only every other one."""
        is_used = np.isfinite(self.inverse_depth)
        if max(is_used.shape) == LONG_SIDES_PX[0]:
            is_used &= np.indices(is_used.shape).sum(axis=0) % 2 == 0
        in_camera = self.intrinsics.rays()[is_used] / self.inverse_depth[is_used, None]
        return np.column_stack([in_camera, self.contrast[is_used]])


@dataclass(frozen=True, eq=False)
class Pyramid:
    levels: tuple[PyramidLevel, ...]  # the finest first
    median_depth_m: float

    @classmethod
    def of(cls, grey: Array, depth_m: Array, intrinsics: Intrinsics) -> "Pyramid":
        sample = depth_m[::8, ::8]
        median_m = float(np.median(sample[sample > 0])) if sample.any() else 1.0
        is_measured = ((depth_m > 0) & (depth_m < FARTHEST_MEDIANS * median_m)).astype(np.float32)
        inverse = is_measured / np.maximum(depth_m, np.float32(1e-6))
        sums: list[Array] = [grey.astype(np.float32), is_measured, inverse, inverse * inverse]
        levels = []
        for side_px in LONG_SIDES_PX:
            camera = with_long_side(intrinsics, side_px)
            sums = [cv2.resize(each, (camera.width, camera.height), interpolation=cv2.INTER_AREA) for each in sums]
            levels.append(PyramidLevel(_contrast(sums[0]), _mean_on_one_surface(*sums[1:]), camera))
        return cls(tuple(levels), median_m)

    def refocused(self, scale: float) -> "Pyramid":
        """With another focal length, and with none of the cached arrays."""
        levels = (replace(each, intrinsics=each.intrinsics.refocused(scale)) for each in self.levels)
        return Pyramid(tuple(levels), self.median_depth_m)


def with_long_side(intrinsics: Intrinsics, side_px: int) -> Intrinsics:
    scale = side_px / max(intrinsics.width, intrinsics.height)
    return intrinsics.resized(max(4, round(intrinsics.width * scale)), max(4, round(intrinsics.height * scale)))


def _contrast(grey: Array) -> Array:
    brightness = np.log(cv2.GaussianBlur(grey, (3, 3), 0.7) + 20)
    return brightness - cv2.GaussianBlur(brightness, (0, 0), SHADING_PX)


def _mean_on_one_surface(measured_share: Array, total: Array, total_of_squares: Array) -> Array:
    share = np.maximum(measured_share, np.float32(1e-6))
    mean = total / share
    variance = total_of_squares / share - mean * mean
    return np.where((measured_share > 0.3) & (variance < (EDGE_SHARE * mean) ** 2), mean, np.float32(np.nan))
