"""What stood in a place earlier, going by the views and the geometry that the map had then."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap, vectors
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.changes.traces import LARGE_TOLERANCE, SMALL_TOLERANCE, Shape, Trace, add_evidence
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.tracking.registration.depth_test import SHOWN, DepthTest

CELL_M = 0.08
RAY_REACH_M = 3.5
RAY_GAP_M = 0.15  # before its surface, a line of sight shows nothing for sure
LEAST_RAYS = 3  # through a cell that was empty
CLEAR_M = 0.1  # from the earlier surfaces
BEST_VIEWS = 3
NEAREST_M = 1.0  # a nearer view names nothing better


class VisibilityCheck:
    """`keyframes` are the views that earlier labels came from, and `geometry` is that of the earlier rounds."""

    def __init__(self, keyframes: Sequence[Keyframe], geometry: VoxelMap) -> None:
        self._keyframes = sorted(keyframes, key=lambda each: each.time_s)
        self._geometry = geometry
        self._bounds = np.reshape([keyframe.bounds for keyframe in self._keyframes], (-1, 2, 3))
        self._cache: dict[Keyframe, DepthTest] = {}

    def past_of(self, shape: Shape, found_in: Sequence[Keyframe] = ()) -> Trace:
        """Its `vacancy` says how much of the place was empty before these voxels were there."""
        trace = Trace.of(shape, 0)
        own_views = [keyframe.view for keyframe in found_in]
        for depth_test in self._depth_tests(shape):
            trace = trace.after(shape.seen_by(depth_test, own_views), trusts_color=True)
        if shape.is_small or trace.empty.all():
            return trace
        was_clear = (trace.empty == 0) & self._was_crossed(vectors(shape.samples)["position"].astype(float))
        return replace(trace, empty=trace.empty + was_clear, different=trace.different + was_clear)

    def detail_of(self, shape: Shape, keyframes: Iterable[Keyframe]) -> Array:
        """For each of its samples, the pixels to a metre of the few keyframes that show it best, added up."""
        samples = vectors(shape.samples)
        tolerance = SMALL_TOLERANCE if shape.is_small else LARGE_TOLERANCE
        tolerance = tolerance._replace(farthest_m=LARGE_TOLERANCE.farthest_m)
        details = [np.zeros(len(samples))]
        for keyframe in (each for each in keyframes if shape.reaches(each.bounds)):
            view = keyframe.view
            states = self._depth_test(keyframe).at(samples["position"], samples["color"], tolerance)
            ranges_m = np.linalg.norm(samples["position"] - view.map_from_camera[:3, 3], axis=1)
            details.append((states == SHOWN) * view.intrinsics.fx / np.maximum(ranges_m, NEAREST_M))
        return np.sort(details, axis=0)[-BEST_VIEWS:].sum(axis=0)

    def was_empty(self, rows: Array) -> Array:
        scores = np.zeros(len(rows), np.int8)
        voxel = vectors(rows)
        for depth_test in self._depth_tests(Shape(rows, False)) if len(rows) else ():
            scores = add_evidence(scores, depth_test.at(voxel["position"], voxel["color"], LARGE_TOLERANCE))
        return scores > 0

    def _depth_tests(self, shape: Shape) -> Iterator[DepthTest]:
        """Of the views that were taken before the shape's voxels were made."""
        first_s = np.median(shape.rows["first_s"])
        for keyframe in (self._keyframes[i] for i in overlapping(self._bounds, shape.bounds)):
            if np.float32(keyframe.time_s) < first_s:
                yield self._depth_test(keyframe)

    def _depth_test(self, keyframe: Keyframe) -> DepthTest:
        return self._cache.setdefault(keyframe, DepthTest(keyframe.view))

    def _was_crossed(self, points: Array) -> Array:
        """Few of a recording's frames are kept as views, but each voxel knows the line along which it was seen."""
        low = points.min(axis=0) - CELL_M
        high = points.max(axis=0) + CELL_M
        rays = np.zeros(np.ceil((high - low) / CELL_M).astype(int), np.int32)
        for block in self._geometry.around(low - RAY_REACH_M, high + RAY_REACH_M).blocks.values():
            _count_rays(rays, block.rows, low)
        near = cKDTree(vectors(self._geometry.around(low, high).unsorted_rows())["position"])
        is_clear = np.isinf(near.query(points, distance_upper_bound=CLEAR_M)[0])
        return is_clear & (rays[tuple(((points - low) / CELL_M).astype(int).T)] >= LEAST_RAYS)


@kernel
def _count_rays(rays: Array, rows: Array, corner: Array) -> None:
    """Add to each cell of a grid the lines from voxels to their cameras that cross it. The slab method clips them."""
    start = np.empty(3)
    way = np.empty(3)
    for i in range(len(rows)):
        row = rows[i]
        start[0], start[1], start[2] = row.x - corner[0], row.y - corner[1], row.z - corner[2]
        way[0], way[1], way[2] = row.eye_x_cm / 100, row.eye_y_cm / 100, row.eye_z_cm / 100
        length_m = np.sqrt(way[0] ** 2 + way[1] ** 2 + way[2] ** 2) + 1e-6
        enters = RAY_GAP_M / length_m
        leaves = 1.0
        for axis in range(3):
            a = -start[axis] / (way[axis] + 1e-9)
            b = (rays.shape[axis] * CELL_M - start[axis]) / (way[axis] + 1e-9)
            enters = max(enters, min(a, b))
            leaves = min(leaves, max(a, b))
        share = enters + CELL_M / 2 / length_m
        while share < leaves:
            x, y, z = start[0] + share * way[0], start[1] + share * way[1], start[2] + share * way[2]
            if x / CELL_M < rays.shape[0] and y / CELL_M < rays.shape[1] and z / CELL_M < rays.shape[2]:
                rays[int(x / CELL_M), int(y / CELL_M), int(z / CELL_M)] += 1
            share += CELL_M / length_m
