"""How the place of a small thing looks in the views of another time.

A stereo camera's noise is as high as such a thing. It lifts the border of a rug off the floor, and hides a ball in it.
But it changes no colour.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.changes.traces import SMALL_TOLERANCE
from agent3d_ros.mapping.instances.small_detections import small_detections
from agent3d_ros.mapping.instances.small_tracks import REPEAT_M
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.tracking.registration.depth_test import SHOWN, DepthTest

MOSTLY_SAME = 0.8
SLACK_M = 0.08  # by which two visits may differ on a place
HIDDEN_M = 0.2  # what is this far before a place hides it
MOST_HIDDEN = 0.15
LEAST_ACROSS_PX = 4  # of the thing, in a view that would have shown its colour
SHADES = 1.3  # one colour may be this many times brighter or darker, on another side of a thing
SAME_COLOR = 25.0  # as a distance in RGB
LEAST_OWN = 0.3  # by this share a colour is commoner on the thing than in its whole place, if it is its own
SOME_COLOR, MUCH_COLOR = 0.35, 0.7  # of the area that has its colour in its own view
OTHER_LIGHT = 1.5  # a place whose usual brightness has changed by more cannot be judged


@lru_cache(32)
def depth_test_of(view: View) -> DepthTest:
    """Many places are looked up in the same few views, and each has a picture to decode."""
    return DepthTest(view)


class _Place(NamedTuple):
    """The pixels of one view around a place."""

    colors: Array
    pixel_m2: float

    @property
    def brightness(self) -> float:
        return float(np.median(self.colors.sum(axis=1))) + 30

    def area_m2(self, color: Array) -> float:
        return self.pixel_m2 * (int(_have_color(self.colors, color).sum()) + 0.1)


@dataclass(frozen=True, eq=False)
class PlaceLook:
    """`points` are the thing's own in `view`."""

    points: Array
    view: View
    others: Sequence[Keyframe]

    @property
    def is_alike(self) -> bool:
        """The other views have most of the points in their colours, as nearly as this view's depth can tell."""
        points, colors = self._pixels
        range_m = math.dist(self._center, self.view.map_from_camera[:3, 3])
        noise_m = SMALL_TOLERANCE.along_per_m2 * range_m**2
        tolerance = SMALL_TOLERANCE._replace(
            aside_m=SMALL_TOLERANCE.aside_m + noise_m, along_m=SMALL_TOLERANCE.along_m + noise_m, farthest_m=np.inf
        )
        was_shown = np.zeros(len(points), bool)
        for view in self._other_views:
            was_shown |= depth_test_of(view).at(points, colors, tolerance) == SHOWN
        return bool(len(points) and was_shown.mean() >= MOSTLY_SAME)

    @property
    def lacks_color(self) -> bool:
        """The thing has a colour of its own, and the other views that show the place well do not have it there."""
        shares = self._color_shares
        return len(shares) >= 2 and bool(np.percentile(shares, 75) < SOME_COLOR and max(shares) < MUCH_COLOR)

    @property
    def has_color(self) -> bool:
        shares = self._color_shares
        return len(shares) >= 2 and bool(np.median(shares) >= MUCH_COLOR)

    @cached_property
    def _color_shares(self) -> list[float]:
        """For each of those views: the area that has the thing's colour, against that in its own view."""
        own = self._place_in(self.view, SLACK_M / 2) if len(self._pixels[0]) else None
        color = own and self._own_color(own)
        if not own or color is None:
            return []
        shares = []
        for place in filter(None, (self._place_in(view, SLACK_M) for view in self._other_views)):
            gain = place.brightness / own.brightness
            if 1 / OTHER_LIGHT < gain < OTHER_LIGHT:
                shares.append(max(place.area_m2(gain * color), place.area_m2(color)) / own.area_m2(color))
        return shares

    @cached_property
    def _pixels(self) -> tuple[Array, Array]:
        """The points that the view shows, and their colours."""
        shown, row, column = self.view.shows(self.points if self.view.has_photo else self.points[:0])
        return self.points[shown], depth_test_of(self.view).frame.color[row, column].astype(float)

    @cached_property
    def _center(self) -> Array:
        return np.median(self.points, axis=0)

    @cached_property
    def _across_m(self) -> float:
        """Its longer side, as the camera sees it."""
        in_camera = poses.apply(poses.invert(self.view.map_from_camera), self.points)
        directions = in_camera[:, :2] / in_camera[:, 2:]
        return float(np.ptp(np.percentile(directions, [3, 97], axis=0), axis=0).max() * np.median(in_camera[:, 2]))

    @property
    def _other_views(self) -> list[View]:
        return [each.view for each in self.others if each.view.has_photo and each.may_see(self._center[None])[0]]

    def _own_color(self, place: _Place) -> Array | None:
        """That which is commonest on the thing, against the rest of its place."""
        colors = self._pixels[1]
        tried = colors[:: 1 + len(colors) // 30]
        leads = [_have_color(colors, color).mean() - _have_color(place.colors, color).mean() for color in tried]
        return tried[np.argmax(leads)] if max(leads) >= LEAST_OWN else None

    def _place_in(self, view: View, slack_m: float) -> _Place | None:
        """None unless the view has all of it, near enough and in the clear."""
        camera = view.intrinsics.strided(view.step)
        center = poses.apply(poses.invert(view.map_from_camera), self._center[None])
        inside, rows, columns = camera.project(center)
        depth_m = center[0, 2]
        if not len(inside) or self._across_m * camera.fx / depth_m < LEAST_ACROSS_PX:
            return None
        reach = round((self._across_m / 2 + slack_m) * camera.fx / depth_m)
        top, left = rows[0] - reach, columns[0] - reach
        bottom, right = rows[0] + reach + 1, columns[0] + reach + 1
        if min(top, left) < 0 or bottom > camera.height or right > camera.width:
            return None
        around_m = view.depth_mm[top + reach // 2 : bottom - reach // 2, left + reach // 2 : right - reach // 2] / 1000
        is_hidden = (around_m > 0) & (around_m < depth_m - HIDDEN_M - self._across_m)
        if is_hidden.mean() > MOST_HIDDEN:
            return None
        colors = depth_test_of(view).frame.color[top:bottom, left:right]
        return _Place(colors.reshape(-1, 3).astype(float), (depth_m / camera.fx) ** 2)


def _have_color(colors: Array, color: Array) -> Array:
    gains = (colors @ color / (color @ color + 1)).clip(1 / SHADES, SHADES)
    return np.linalg.norm(colors - gains[:, None] * color, axis=1) < SAME_COLOR


def small_region_at(points: Array, keyframe: Keyframe) -> Array:
    """The keyframe's own points of the small thing that is nearest to these. Another view's would lie beside it."""
    seen = keyframe.observation
    detections = list(small_detections(0, seen)) if seen and keyframe.has_regions else []
    center = np.median(points, axis=0)
    nearest = min(detections, key=lambda each: math.dist(each.center, center), default=None)
    return nearest.points if nearest and math.dist(nearest.center, center) < REPEAT_M else points
