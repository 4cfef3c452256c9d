"""An object as it was last mapped, and what later views have said of that place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, taken, vectors
from agent3d_ros.mapping.changes.relief import is_bare
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.scene.boxes import OrientedBox, body_of
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, UNSEEN, DepthTest, DepthTolerance

MOST_SAMPLES = 200
NEAR_M = 0.06
FOOT_M = 0.12  # so near to what carries it, a point is seen whether the thing is there or not
SMALL_FOOT_M = 0.035
SUREST = 2  # evidence is clamped to this, so that a few later views can overturn it

# Chosen on drives through the demo flats 0 to 2, and on the rescans of ScanNet's rooms 0, 1 and 3.
LARGE_TOLERANCE = DepthTolerance(aside_m=0.05, aside_rad=0.01, along_m=0.08, along_per_m2=0.008, farthest_m=4.0)
SMALL_TOLERANCE = DepthTolerance(aside_m=0.025, aside_rad=0.007, along_m=0.04, along_per_m2=0.008, farthest_m=2.5)
LEAST_JUDGED = 0.5  # a share of a thing's points is never taken of less than this share of all of them
VACANT = 0.5  # of a thing's points are seen through when it is gone, or were before it came
DIFFERENT = 0.8  # or are seen through or in another colour
CHANGING = 0.2
LEAST_MOVE_M = 0.3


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
    def samples(self) -> Array:
        """The voxels that are looked for: a fixed random choice, from above its foot if enough are."""
        clear = np.flatnonzero(self.rows["z"] > self.bounds[0, 2] + (SMALL_FOOT_M if self.is_small else FOOT_M))
        clear = clear if len(clear) >= max(3, len(self.rows) / 5) else np.arange(len(self.rows))
        return taken(self.rows, np.random.default_rng(0).permutation(clear)[:MOST_SAMPLES])

    def is_near(self, points: Array, within_m: float = NEAR_M) -> Array:
        return np.isfinite(self.tree.query(points, distance_upper_bound=within_m)[0])

    def reaches(self, bounds: Array, within_m: float = NEAR_M) -> bool:
        return bool((self.bounds[0] < bounds[1] + within_m).all() and (self.bounds[1] > bounds[0] - within_m).all())

    def seen_by(self, depth_test: DepthTest, own_views: Sequence[View] = ()) -> Array:
        """The state of each sample. With the views that a small thing was found in, even a low one can be missed."""
        if self.is_small and own_views and is_bare(self.bounds, depth_test.view, own_views):
            return np.full(len(self.samples), THROUGH, np.uint8)
        samples = vectors(self.samples)
        tolerance = SMALL_TOLERANCE if self.is_small else LARGE_TOLERANCE
        return depth_test.at(samples["position"], samples["color"], tolerance)

    def seen_from(self, keyframes: Iterable[Keyframe]) -> Iterator[Array]:
        """The same, for each keyframe that reaches it."""
        return (self.seen_by(DepthTest(each.view)) for each in keyframes if self.reaches(each.bounds))


@dataclass(frozen=True, eq=False)
class Trace:
    """A shape, and the evidence that it is still there. Times are on the map's clock."""

    shape: Shape
    taken_s: float  # when the shape was mapped
    seen_s: float  # when a view last confirmed it
    empty: Array  # for each sample: rises when it is seen through, and falls when it is seen
    different: Array  # the same, but a wrong colour makes it rise too

    @classmethod
    def of(cls, shape: Shape, time_s: float) -> "Trace":
        return cls(shape, time_s, time_s, *np.zeros((2, len(shape.samples)), int))

    def after(self, states: Array, trusts_color: bool) -> "Trace":
        strict = np.where(states == UNLIKE, THROUGH, states) if trusts_color else states
        return replace(self, empty=add_evidence(self.empty, states), different=add_evidence(self.different, strict))

    @property
    def vacancy(self) -> float:
        """The share that is seen through."""
        return _share(self.empty)

    @property
    def mismatch(self) -> float:
        return _share(self.different)

    @property
    def presence(self) -> float:
        return _share(-self.empty)

    @property
    def likeness(self) -> float:
        """The share that is there, and in its own colour."""
        return _share(-self.different)

    @property
    def is_gone(self) -> bool:
        return self.vacancy >= VACANT or self.mismatch >= DIFFERENT

    @property
    def was_other(self) -> bool:
        """Whether earlier views saw something else here. Colour alone is not enough: their light was not checked."""
        return self.vacancy >= VACANT or (self.vacancy >= CHANGING and self.mismatch >= DIFFERENT)

    @property
    def is_changing(self) -> bool:
        return self.vacancy >= CHANGING or self.mismatch >= 2 * CHANGING


def add_evidence(scores: Array | int, states: Array) -> Array:
    """One up for each point that a view saw through, and one down for each that it saw."""
    return (scores + 2 * (states == THROUGH) - (states != UNSEEN)).clip(-SUREST, SUREST).astype(np.int8)


def is_sighting(states: Array) -> bool:
    """Whether a view shows a good part of a thing, and little against it."""
    return bool(np.sum(states == SHOWN) >= max(0.25 * len(states), 0.7 * np.sum(states != UNSEEN)))


def _share(scores: Array) -> float:
    return int(np.sum(scores > 0)) / max(float(np.count_nonzero(scores)), LEAST_JUDGED * len(scores))
