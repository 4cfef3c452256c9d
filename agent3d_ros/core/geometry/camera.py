"""The pinhole camera and the posed RGB-D frame."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pinhole = tuple[float, float, float, float]  # fx, fy, cx and cy, as compiled code takes them
_QUARTER_TURN = np.array([[0.0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Intrinsics:
    """Pixel centres lie at whole coordinates, as in OpenCV and ROS."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov_deg: float) -> "Intrinsics":
        focal = width / 2 / math.tan(math.radians(horizontal_fov_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_matrix(cls, k: Array, width: int, height: int) -> "Intrinsics":
        return cls(width, height, float(k[0, 0]), float(k[1, 1]), float(k[0, 2]), float(k[1, 2]))

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def pinhole(self) -> Pinhole:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    @property
    def half_fov_rad(self) -> float:
        """Horizontally."""
        return math.atan(self.width / 2 / self.fx)

    def resized(self, width: int, height: int) -> "Intrinsics":
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Intrinsics(width, height, self.fx * sx, self.fy * sy, cx, cy)

    def refocused(self, scale: float) -> "Intrinsics":
        return replace(self, fx=self.fx * scale, fy=self.fy * scale)

    def strided(self, step: int) -> "Intrinsics":
        """The camera of `image[::step, ::step]`."""
        width, height = math.ceil(self.width / step), math.ceil(self.height / step)
        return Intrinsics(width, height, self.fx / step, self.fy / step, self.cx / step, self.cy / step)

    def rays(self) -> Array:
        """H×W×3 directions with z = 1, so that a ray times its depth is the point."""
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = ((np.arange(self.height) - self.cy) / self.fy)[:, None]
        return rays

    def project(self, points: Array) -> tuple[Array, Array, Array]:
        """The indices of the camera-frame points that fall in the picture, and their rows and columns."""
        z = np.maximum(points[:, 2], 1e-6)
        u = np.rint(points[:, 0] / z * self.fx + self.cx)
        v = np.rint(points[:, 1] / z * self.fy + self.cy)
        inside = np.flatnonzero((points[:, 2] > 0) & (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height))
        return inside, v[inside].astype(np.intp), u[inside].astype(np.intp)


@dataclass(frozen=True, eq=False)
class RangeImage:
    """One `side` of a cube around a lidar, as a depth picture. What is not measured lies between two returns."""

    depth_m: Array
    is_measured: Array
    intrinsics: Intrinsics
    camera_from_image: Array
    side: int


@dataclass(frozen=True, eq=False)
class Frame:
    """RGB bytes and float depth along z, pixel for pixel. Depth 0 means no measurement.

    A frame with no stamp is an exact render of a scan. `map_from_odom` is SLAM's correction, if there is one.
    A frame with `range_images` was measured as scattered points, and its own depth is only drawn from those.
    """

    color: Array
    depth_m: Array
    intrinsics: Intrinsics
    map_from_camera: Array
    stamp_s: float | None = None
    map_from_odom: Array | None = None
    map_from_base: Array | None = None
    camera: int = 0  # of a robot that has several
    range_images: tuple[RangeImage, ...] = ()

    def strided(self, step: int) -> "Frame":
        color = self.color[::step, ::step]
        depth_m = self.depth_m[::step, ::step]
        return replace(self, color=color, depth_m=depth_m, intrinsics=self.intrinsics.strided(step), range_images=())

    def turned(self, quarters: int) -> "Frame":
        """As if the camera had been rolled, so that its picture is turned anticlockwise."""
        if quarters % 4 == 0:
            return self
        own = self.intrinsics
        camera = Intrinsics(own.height, own.width, own.fy, own.fx, own.cy, own.width - 1 - own.cx)
        color, depth_m = (np.ascontiguousarray(np.rot90(picture)) for picture in (self.color, self.depth_m))
        pose = self.map_from_camera @ _QUARTER_TURN
        turned = replace(self, color=color, depth_m=depth_m, intrinsics=camera, map_from_camera=pose, range_images=())
        return turned.turned(quarters - 1)

    @property
    def quarters_to_upright(self) -> int:
        """The quarter turns that make the picture upright. 0 for a camera that looks nearly straight up or down."""
        up_x, up_y = self.map_from_camera[2, :2]
        return round(math.atan2(up_x, -up_y) / (math.pi / 2)) % 4 if math.hypot(up_x, up_y) > 0.3 else 0

    def points(self) -> tuple[Array, Array]:
        """The measured pixels as map points, and the mask of those pixels."""
        return unproject(self.depth_m, self.intrinsics, self.map_from_camera)


def unproject(depth_m: Array, intrinsics: Intrinsics, map_from_camera: Array) -> tuple[Array, Array]:
    valid = depth_m > 0
    in_camera = intrinsics.rays()[valid] * depth_m[valid][:, None]
    return in_camera @ map_from_camera[:3, :3].T + map_from_camera[:3, 3], valid
