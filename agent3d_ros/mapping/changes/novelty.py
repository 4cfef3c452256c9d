"""What a view of a later round shows that the earlier rounds do not explain. Models need to run only there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import vectors
from agent3d_ros.mapping.changes.place_looks import PlaceLook, depth_test_of
from agent3d_ros.mapping.changes.traces import LARGE_TOLERANCE
from agent3d_ros.mapping.changes.visibility import NEAREST_M
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.perception.segmenters.supports import Supports
from agent3d_ros.tracking.registration.depth_test import SHOWN, UNSEEN, DepthTolerance

STRIDE = 4  # of the depth picture, between the points that are tested
NEAR_TOLERANCE = LARGE_TOLERANCE._replace(farthest_m=8.0)
FAR_M = 3.0  # from here on, a point's own error counts too
FAR_TOLERANCE = DepthTolerance(aside_m=0.12, aside_rad=0.01, along_m=0.3, along_per_m2=0.008, farthest_m=8.0)
NEARER = 2.5  # a view from so many times nearer may show things that the earlier ones passed over
LEAST_CHANGE_M2 = 0.02  # of one connected patch
LEAST_BLOB_PX = 12
LEAST_UNMAPPED_M2 = 0.25
LEAST_UNNAMED = 0.4  # of a view
AT_CHANGE_M = 0.1
CONTEXT_M = 0.3  # around what is new


class Novelty:
    """`earlier` are the labelled keyframes of earlier rounds, and `table` has this round's changes so far."""

    def __init__(self, earlier: Sequence[Keyframe], table: ObjectTable) -> None:
        self._earlier = [each for each in earlier if each.has_regions]
        self._geometry = table.background.geometry
        changing = (trace for trace in table.traces.values() if trace.is_changing)
        traces = [*changing, *(trace for _, trace in table.vacated)]
        changes = [trace.shape.points for trace in traces] + [lump.points for lump in table.background.arrivals]
        self._changes = cKDTree(np.concatenate([np.zeros((0, 3)), *changes]))

    def focused(self, view: View) -> View | None:
        """The view with a region of interest around what is new in it. None if nothing is."""
        points, is_measured = view.points(STRIDE)
        if not (self._earlier and len(points)):
            return view
        ranges_m = np.linalg.norm(points - view.map_from_camera[:3, 3], axis=1)
        colors = view.frame().color[::STRIDE, ::STRIDE][is_measured]
        is_named, is_shown, is_contradicted = self._compared(points, colors, ranges_m)
        areas_m2 = (ranges_m * view.step * STRIDE / view.intrinsics.fx) ** 2

        is_new = np.isfinite(self._changes.query(points, distance_upper_bound=AT_CHANGE_M)[0])
        is_new |= _in_patches(is_contradicted & ~is_shown, is_measured, areas_m2, LEAST_CHANGE_M2)
        is_unmapped = ~is_shown
        if is_unmapped.any():
            is_unmapped[~is_shown] = ~self._was_mapped(points[~is_shown], ranges_m[~is_shown])
        is_new |= _in_patches(is_unmapped, is_measured, areas_m2, LEAST_UNMAPPED_M2)
        if np.mean(~is_named) > LEAST_UNNAMED:
            is_new |= ~is_named
        news = np.concatenate([points[is_new], *self._small_things_in(view)])
        if not len(news):
            return None
        wanted = np.zeros(is_measured.shape, np.uint8)
        wanted[is_measured] = np.isfinite(cKDTree(news).query(points, distance_upper_bound=CONTEXT_M)[0])
        wanted = cv2.resize(cv2.dilate(wanted, np.ones((3, 3))), view.stored_depth.shape[::-1])
        return replace(view, region_of_interest=wanted > 0)

    def _small_things_in(self, view: View) -> Iterator[Array]:
        """The points of each that stands on a level surface, in a colour that was not there."""
        picture = view.point_picture()
        for blob in Supports(view).blobs(LEAST_BLOB_PX):
            points = picture[blob & (view.depth_mm > 0)]
            if len(points) and PlaceLook(points, view, self._earlier).lacks_color:
                yield points

    def _compared(self, points: Array, colors: Array, ranges_m: Array) -> Array:
        """For each point, whether an earlier view: named it from about as near; named it; showed something else.

        A view still shows a thing that has gone since, but has no region on it. So it is new when it comes back.
        """
        is_named, is_shown, is_contradicted = verdicts = np.zeros((3, len(points)), bool)
        for keyframe in self._earlier:
            open_ = np.flatnonzero(~is_named & keyframe.may_see(points))
            if not len(open_):
                continue
            depth_test = depth_test_of(keyframe.view)
            states = depth_test.at(points[open_], colors[open_], NEAR_TOLERANCE)
            far = np.flatnonzero(ranges_m[open_] > FAR_M)
            states[far] = depth_test.at(points[open_[far]], colors[open_[far]], FAR_TOLERANCE)
            is_contradicted[open_] |= (states != SHOWN) & (states != UNSEEN)
            shown = open_[states == SHOWN]
            in_camera = poses.apply(poses.invert(keyframe.view.map_from_camera), points[shown])
            has_region = keyframe.has_region_at(in_camera)
            is_shown[shown] |= has_region
            is_named[shown] = has_region & (in_camera[:, 2] < NEARER * np.maximum(ranges_m[shown], NEAREST_M))
        return verdicts

    def _was_mapped(self, points: Array, ranges_m: Array) -> Array:
        """Few of a recording's frames are kept as views, and the voxels know more."""
        rows = self._geometry.around(points.min(axis=0), points.max(axis=0)).unsorted_rows()
        gaps_m = cKDTree(vectors(rows)["position"], balanced_tree=False).query(points, distance_upper_bound=0.5)[0]
        return gaps_m < LARGE_TOLERANCE.along_m + LARGE_TOLERANCE.along_per_m2 * ranges_m**2


def _in_patches(is_marked: Array, is_measured: Array, areas_m2: Array, least_m2: float) -> Array:
    """The marked points that lie in a patch of that area. Thin lines are the edges of things, and do not count."""
    picture = np.zeros(is_measured.shape, np.uint8)
    picture[is_measured] = is_marked
    patch = cv2.connectedComponents(cv2.morphologyEx(picture, cv2.MORPH_OPEN, np.ones((3, 3))))[1][is_measured]
    return (patch > 0) & (np.bincount(patch, areas_m2)[patch] >= least_m2)
