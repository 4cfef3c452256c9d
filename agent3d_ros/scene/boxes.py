"""The box around an object's points."""

import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array

Triple = tuple[float, float, float]
MOST_POINTS = 1500  # the yaw is chosen on a sample of at most this many
LOOSEST = 1.25  # a box may cover this many times the tightest one's area, if its sides then follow the points
THIN_SHARE = 0.12  # of the longest side. A shorter side is that of a flat thing.
_YAWS = np.radians(np.arange(0, 90, 1.5))


@dataclass(frozen=True)
class OrientedBox:
    """Upright. `size` is length, width and height; the length lies along `yaw`, from -π/2 to π/2."""

    center: Triple
    size: Triple
    yaw: float

    @classmethod
    def around(cls, points: Array, least_m: float) -> "OrientedBox":
        yaw = _best_yaw(points)
        aligned = points @ _rotation(yaw)
        low, high = aligned.min(axis=0), aligned.max(axis=0)
        return cls._of(_rotation(yaw) @ (low + high) / 2, np.maximum(high - low, least_m), yaw)

    @classmethod
    def on(cls, footprint: Array, center_z: float, height_m: float) -> "OrientedBox":
        along, across = footprint[1] - footprint[0], footprint[2] - footprint[1]
        size = np.array([np.linalg.norm(along), np.linalg.norm(across), height_m])
        return cls._of(np.append(footprint.mean(axis=0), center_z), size, math.atan2(along[1], along[0]))

    @classmethod
    def _of(cls, center: Array, size: Array, yaw: float) -> "OrientedBox":
        if size[1] > size[0]:
            size = size[[1, 0, 2]]
            yaw += math.pi / 2
        return cls(rounded(center), rounded(size), round((yaw + math.pi / 2) % math.pi - math.pi / 2, 3))

    def holds(self, points: Array, margin_m: float) -> Array:
        offsets_m = np.abs((points - self.center) @ _rotation(self.yaw))
        return (offsets_m - np.divide(self.size, 2)).max(axis=1) <= margin_m

    @property
    def footprint(self) -> tuple[tuple[float, float], ...]:
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * self.size / 2
        return tuple(rounded(corner[:2]) for corner in corners @ _rotation(self.yaw).T + self.center)


def body_of(points: Array, spacing_m: float, floor_z: float | None) -> Array:
    """The points without their outliers. If `floor_z` is given, one point at that height is added."""
    aligned = points @ _rotation(_best_yaw(points))
    outer, inner = np.percentile(aligned, [[0.5, 99.5], [6, 94]], axis=0)
    # A flat thing takes in a fringe of the wall around it, which would double its thickness.
    is_thin = np.ptp(inner, axis=0) < THIN_SHARE * np.ptp(inner, axis=0).max()
    low, high = np.where(is_thin, inner, outer)
    core = points[((aligned >= low - spacing_m) & (aligned <= high + spacing_m)).all(axis=1)]
    core = core if len(core) else points
    return core if floor_z is None else np.vstack([core, [*core[0, :2], floor_z]])


def rounded(metres: Array) -> tuple:
    return tuple(metres.astype(float).round(3).tolist())


def _rotation(yaw: float) -> Array:
    return np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])


def _best_yaw(points: Array) -> float:
    """A camera sees two sides of a cupboard, and the tightest rectangle around those may lie along their diagonal."""
    spots = points[:: 1 + len(points) // MOST_POINTS, :2]
    spots = spots - spots.mean(axis=0)
    along = np.stack([spots @ [np.cos(_YAWS), np.sin(_YAWS)], spots @ [-np.sin(_YAWS), np.cos(_YAWS)]])
    low, high = along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)
    area_m2 = (high - low + 0.01).prod(axis=0)[0]
    inset_m = np.minimum(along - low, high - along).min(axis=0).mean(axis=0) + 0.01
    return float(_YAWS[np.argmin(np.where(area_m2 <= LOOSEST * area_m2.min(), inset_m * area_m2, np.inf))])
