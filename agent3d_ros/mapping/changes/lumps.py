"""Measuring a small thing that stands on a level surface, from depth and colour alone.

It needs no model, so every keyframe counts: also the near ones that are never labelled.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.changes.relief import FARTHEST_M, LEAST_PIXELS, LEAST_RISE_M, SAME_LEVEL_M
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.scene.boxes import OrientedBox, Triple, rounded
from agent3d_ros.scene.identity import Cues, same_odds

SLACK_M = 0.04  # by this much a view may show a thing beside its place
LEAST_SIDE_M = 0.07  # of a place. A far view has too few pixels in a smaller one.
SURROUNDINGS_M = 0.15
FOOT_M = 0.025  # what is lower is not told from the surface
LOW_M = 0.045  # a lower thing may be noise, or have been smoothed into its support before
LEAST_SUPPORT = 0.3  # of the pixels around a thing lie on its surface
SURE_RISE = 3.0  # times the surface's noise
MOST_HIDDEN = 0.25  # of a place's pixels
DISTINCT_COLOR = 40.0  # as a distance in RGB
LEAST_OWN = 0.4  # with fewer distinct pixels, they are only the pattern on a thing
MOST_VIEWS = 5
LEAST_AGREEMENT = 0.6  # of the views that show the place
LEAST_CONTRAST = DISTINCT_COLOR / 2
NEAR_VIEW_M = 1.8  # from farther, a blotch of a stereo camera's noise can be as high as a cup


@dataclass(frozen=True, eq=False)
class CutOut:
    """A thing in one view. `support_color` is that of the surface around it, which tells of the light.

    `contrast` is how far the usual colour of all that rises there lies from that, in RGB.
    """

    keyframe: Keyframe
    points: Array
    foot_z: float
    color: Array
    support_color: Array
    box: Box
    contrast: float

    @property
    def range_m(self) -> float:
        return float(np.linalg.norm(self.keyframe.view.map_from_camera[:3, 3] - self.points.mean(axis=0)))

    @cached_property
    def size(self) -> tuple[float, float]:
        """Its length and its height."""
        spots = self.points[:, :2] - self.points[:, :2].mean(axis=0)
        along = spots @ np.linalg.eigh(spots.T @ spots)[1][:, -1]
        return float(np.ptp(np.percentile(along, [2, 98]))), float(np.percentile(self.points[:, 2], 97) - self.foot_z)

    def cues_in(self, other: "CutOut") -> Cues:
        """As it would look in the light of another view of its place. Where that has no photo, only size counts."""
        length_m, height_m = self.size
        color = self.color * (other.support_color + 1) / (self.support_color + 1)
        if not other.keyframe.view.has_photo:
            color = other.color
        return Cues(np.zeros(0), size=(length_m, length_m, height_m), color=rounded(color))


@dataclass(frozen=True, eq=False)
class Lump:
    """The same thing in several views, the nearest first."""

    cut_outs: tuple[CutOut, ...]

    @cached_property
    def _typical(self) -> CutOut:
        """The one of middle length among the nearest: a view may cut a thing short, or take in its neighbour."""
        nearest = sorted(self.cut_outs[:3], key=lambda each: each.size[0])
        return nearest[len(nearest) // 2]

    @property
    def points(self) -> Array:
        """Of one view. More would be smeared by the errors of their poses."""
        return self._typical.points

    @property
    def view(self) -> View:
        """The one that its points are of."""
        return self._typical.keyframe.view

    @property
    def foot_z(self) -> float:
        return self._typical.foot_z

    @cached_property
    def outline(self) -> Array:
        """Its points, and those of its foot."""
        return np.vstack([self.points, self.points * (1, 1, 0) + (0, 0, self.foot_z)])

    @cached_property
    def bounds(self) -> Array:
        return np.array([self.outline.min(axis=0), self.outline.max(axis=0)])

    @cached_property
    def box(self) -> OrientedBox:
        return OrientedBox.around(self.outline, FOOT_M)

    @cached_property
    def color(self) -> Triple:
        return rounded(np.median([each.color for each in self.cut_outs], axis=0))

    @property
    def best_keyframes(self) -> list[Keyframe]:
        """Those that show it nearly as large as any does."""
        most = max(len(each.points) for each in self.cut_outs)
        return [each.keyframe for each in self.cut_outs if len(each.points) >= most / 2]

    @property
    def may_be_noise(self) -> bool:
        """It has the colour of the surface under it, and is low or has not been seen twice from near."""
        is_plain = np.median([each.contrast for each in self.cut_outs]) < LEAST_CONTRAST
        near_views = sum(each.range_m < NEAR_VIEW_M for each in self.cut_outs)
        return bool(is_plain and (self.box.size[2] < LOW_M or near_views < 2))

    def odds_of_being(self, earlier: "Lump") -> Array:
        """For two in one place: the log odds from each pair of views, which have sides and lights of their own."""
        pairs = product(self.cut_outs, earlier.cut_outs)
        return np.array([same_odds(now.cues_in(then), then.cues_in(then)) for now, then in pairs])

    def is_beside(self, other: "Lump") -> bool:
        return not any(a.box.holds(np.array([b.box.center]), 0)[0] for a, b in ((self, other), (other, self)))

    def holds(self, point: Array) -> bool:
        return bool(self.box.holds(point[None], SLACK_M)[0])


def lump_at(bounds: Array, keyframes: Iterable[Keyframe], least_views: int = 2) -> Lump | None:
    """What stands in a box, whose bottom is a level surface. None unless most of the nearest views agree on it."""
    center = bounds.mean(axis=0)
    margin_m = np.maximum(LEAST_SIDE_M - np.ptp(bounds, axis=0), 0) / 2
    bounds = bounds + margin_m * [[-1, -1, 0], [1, 1, 2]]
    near = (each for each in keyframes if each.may_see(center[None])[0])
    ranges_m = {each: np.linalg.norm(each.view.map_from_camera[:3, 3] - center) for each in near}
    found: list[CutOut] = []
    looks = 0
    for keyframe in sorted(ranges_m, key=ranges_m.__getitem__):
        if looks == MOST_VIEWS or ranges_m[keyframe] > FARTHEST_M:
            break
        window = _Window.on(bounds, keyframe.view)
        if window and window.shows_place:
            looks += 1
            found += filter(None, [window.cut_out(keyframe)])
    return Lump(tuple(found)) if len(found) >= max(least_views, LEAST_AGREEMENT * looks) else None


class _Window:
    """The pixels of a view around a place."""

    def __init__(self, bounds: Array, view: View, rows: slice, columns: slice) -> None:
        self._bounds = bounds
        self._view = view
        self._pixels = rows, columns
        camera = view.intrinsics.strided(view.step)
        row, column = np.mgrid[rows, columns]
        rays = np.dstack([(column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy, np.ones(row.shape)])
        self._rays = rays @ view.map_from_camera[:3, :3].T
        self._eye = view.map_from_camera[:3, 3]
        self._depth_m = view.depth_mm[rows, columns] / 1000
        self._points = self._eye + self._rays * self._depth_m[..., None]
        self._outside_m = np.maximum(bounds[0] - self._points, self._points - bounds[1]).max(axis=2)
        self._outside_m[self._depth_m == 0] = np.inf

    @classmethod
    def on(cls, bounds: Array, view: View) -> "_Window | None":
        """None unless the view has all of the place, from above."""
        if view.map_from_camera[2, 3] < bounds[0, 2] + SURROUNDINGS_M:
            return None
        camera = view.intrinsics.strided(view.step)
        corners = poses.apply(poses.invert(view.map_from_camera), np.array(list(product(*bounds.T))))
        inside, rows, columns = camera.project(corners)
        if len(inside) < len(corners):
            return None
        margin = int(SURROUNDINGS_M * camera.fx / corners[:, 2].mean()) + 1
        window_rows = slice(max(rows.min() - margin, 0), min(rows.max() + margin, camera.height))
        window_columns = slice(max(columns.min() - margin, 0), min(columns.max() + margin, camera.width))
        return cls(bounds, view, window_rows, window_columns)

    @property
    def shows_place(self) -> bool:
        """Little of it is behind something else, or has no depth. The slab method finds the rays that cross it."""
        depths_m = (self._bounds[:, None, None] - self._eye) / np.where(self._rays == 0, 1e-9, self._rays)
        enters_m = depths_m.min(axis=0).max(axis=2)
        crosses = enters_m < depths_m.max(axis=0).min(axis=2)
        is_hidden = self._depth_m[crosses] < enters_m[crosses] - 2 * SLACK_M
        return bool(crosses.sum() >= LEAST_PIXELS and is_hidden.mean() <= MOST_HIDDEN)

    def cut_out(self, keyframe: Keyframe) -> CutOut | None:
        heights_m = self._points[..., 2]
        is_around = (self._outside_m > SLACK_M / 2) & (self._outside_m < SURROUNDINGS_M)
        is_support = is_around & (np.abs(heights_m - self._bounds[0, 2]) < SAME_LEVEL_M)
        if is_support.sum() < max(LEAST_SUPPORT * is_around.sum(), 2 * LEAST_PIXELS):
            return None
        foot_z = float(np.median(heights_m[is_support]))
        noise_m = 1.48 * np.median(np.abs(heights_m[is_support] - foot_z))
        mask = self._risen(heights_m - foot_z, noise_m)
        if mask is None:
            return None
        colors = self._view.color[:: self._view.step, :: self._view.step][self._pixels].astype(float)
        support_color = np.median(colors[is_support & ~mask], axis=0)
        contrast = float(np.linalg.norm(np.median(colors[mask], axis=0) - support_color))
        weights = _distinctness(colors[mask], colors[(self._outside_m > SLACK_M) & (self._depth_m > 0) | is_support])
        color = np.average(colors[mask], axis=0, weights=weights)
        is_own = weights >= np.percentile(weights, 75) / 2
        if is_own.mean() >= LEAST_OWN:
            mask[mask] = is_own
        return CutOut(keyframe, self._points[mask], foot_z, color, support_color, self._box_of(mask), contrast)

    def _box_of(self, mask: Array) -> Box:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        left += self._pixels[1].start
        top += self._pixels[0].start
        box = np.divide((left, top, left + width, top + height), self._view.stored_depth.shape[::-1] * 2)
        return tuple(box.round(4).tolist())

    def _risen(self, rise_m: Array, noise_m: float) -> Array | None:
        """The mask of what rises in the place. A neighbour that only reaches into the slack is left out."""
        is_near = self._outside_m <= SLACK_M
        if is_near.sum() < LEAST_PIXELS:
            return None
        peak_m = np.sort(rise_m[is_near])[-LEAST_PIXELS // 2]
        if peak_m < max(LEAST_RISE_M, SURE_RISE * noise_m):
            return None
        is_risen = is_near & (rise_m > min(max(peak_m / 2, 2 * noise_m), max(FOOT_M, 2 * noise_m)))
        count, parts = cv2.connectedComponents(is_risen.astype(np.uint8))
        inside = np.bincount(parts[is_risen & (self._outside_m <= SLACK_M / 2)], minlength=count)
        mask = is_risen & (inside >= inside.max() / 3)[parts]
        return mask if inside.any() and mask.sum() >= LEAST_PIXELS else None


def _distinctness(colors: Array, around: Array) -> Array:
    """Depth's outline is not the picture's, so the pixels that look like the surroundings count for little."""
    distances = np.percentile(cdist(colors, around[:: 1 + len(around) // 100]), 10, axis=1)
    return np.clip(distances / DISTINCT_COLOR, 0.1, 1) ** 3
