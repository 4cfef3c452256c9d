"""An object as it was last mapped, and what later views have said of that place."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, taken, vectors
from agent3d_ros.mapping.tuning import ChangeDetection
from agent3d_ros.scene.boxes import OrientedBox, body_of
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, UNSEEN, DepthTest
from agent3d_ros.tracking.tuning import DepthTolerance

MOST_SPOTS = 200
NEAR_M = 0.06
FOOT_M, SMALL_FOOT_M = 0.12, 0.035  # so near to what carries it, a point is seen whether the thing is there or not
SUREST = 2  # no run of looks outweighs this many later ones
TUNING = ChangeDetection()


@dataclass(frozen=True, eq=False)
class Shape:
    """An object's voxels."""

    rows: Array
    is_small: bool

    @cached_property
    def points(self) -> Array:
        return vectors(self.rows)["position"].astype(float)

    @cached_property
    def bounds(self) -> Array:
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    @cached_property
    def box(self) -> OrientedBox:
        return OrientedBox.around(body_of(self.points, VOXEL_M, None), VOXEL_M)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points)

    @cached_property
    def spots(self) -> Array:
        """The voxels that are looked for."""
        clear = np.flatnonzero(self.rows["z"] > self.bounds[0, 2] + (SMALL_FOOT_M if self.is_small else FOOT_M))
        clear = clear if len(clear) >= max(3, len(self.rows) / 5) else np.arange(len(self.rows))
        return taken(self.rows, np.random.default_rng(0).permutation(clear)[:MOST_SPOTS])

    @property
    def leeway(self) -> DepthTolerance:
        return TUNING.small if self.is_small else TUNING.large

    def is_near(self, points: Array, within_m: float = NEAR_M) -> Array:
        return np.isfinite(self.tree.query(points, distance_upper_bound=within_m)[0])

    def reaches(self, bounds: Array, within_m: float = NEAR_M) -> bool:
        return bool((self.bounds[0] < bounds[1] + within_m).all() and (self.bounds[1] > bounds[0] - within_m).all())

    def seen_by(self, look: DepthTest) -> Array:
        spots = vectors(self.spots)
        return look.at(spots["position"], spots["color"], self.leeway)


@dataclass(frozen=True, eq=False)
class Trace:
    """`taken_s` is when its shape was mapped, and `seen_s` when a look last bore it out, both on the map's clock.

    For each spot, `empty` rises when it is seen through and falls when it is seen. `strange` rises with a wrong colour
    too.
    """

    shape: Shape
    taken_s: float
    seen_s: float
    empty: Array
    strange: Array

    @classmethod
    def of(cls, shape: Shape, time_s: float) -> "Trace":
        return cls(shape, time_s, time_s, *np.zeros((2, len(shape.spots)), int))

    def after(self, states: Array, trusts_color: bool) -> "Trace":
        strict = np.where(states == UNLIKE, THROUGH, states) if trusts_color else states
        return replace(self, empty=emptier(self.empty, states), strange=emptier(self.strange, strict))

    @property
    def vacancy(self) -> float:
        return _share(self.empty)

    @property
    def strangeness(self) -> float:
        return _share(self.strange)

    @property
    def presence(self) -> float:
        return _share(-self.empty)

    @property
    def likeness(self) -> float:
        """The share that is there, and in its own colour."""
        return _share(-self.strange)

    @property
    def is_gone(self) -> bool:
        return self.vacancy >= TUNING.vacant or self.strangeness >= TUNING.unlike

    @property
    def was_other(self) -> bool:
        """Of a trace that earlier views judged. Colour alone is not enough, since their light was not checked."""
        return self.vacancy >= TUNING.vacant or (self.vacancy >= TUNING.changing and self.strangeness >= TUNING.unlike)

    @property
    def is_changing(self) -> bool:
        return self.vacancy >= TUNING.changing or self.strangeness >= 2 * TUNING.changing


def emptier(scores: Array | int, states: Array) -> Array:
    """After one more look."""
    return (scores + 2 * (states == THROUGH) - (states != UNSEEN)).clip(-SUREST, SUREST).astype(np.int8)


def is_sighting(states: Array) -> bool:
    return bool(np.sum(states == SHOWN) >= max(0.25 * len(states), 0.7 * np.sum(states != UNSEEN)))


def _share(scores: Array) -> float:
    return int(np.sum(scores > 0)) / max(float(np.count_nonzero(scores)), TUNING.least_judged * len(scores))
