"""What stood in a place earlier, going by the views and the geometry that the map had then."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap, vectors
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.mapping.changes.traces import TUNING, Shape, Trace, emptier
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.tracking.registration.depth_test import DepthTest

CELL_M = 0.08
RAY_REACH_M = 3.5
RAY_GAP_M = 0.15  # before its surface, a line of sight shows nothing for sure
LEAST_RAYS = 3  # through a cell that was empty
CLEAR_M = 0.1  # from the earlier surfaces


class VisibilityCheck:
    """`keyframes` are the views that earlier labels came from, and `geometry` is that of the earlier rounds."""

    def __init__(self, keyframes: Sequence[Keyframe], geometry: VoxelMap) -> None:
        self._keyframes, self._geometry = sorted(keyframes, key=lambda each: each.time_s), geometry
        self._bounds = np.reshape([keyframe.bounds for keyframe in self._keyframes], (-1, 2, 3))
        self._looks: dict[Keyframe, DepthTest] = {}

    def past_of(self, shape: Shape) -> Trace:
        """Its `vacancy` says how much of the place was empty before these voxels were there."""
        trace = Trace.of(shape, 0)
        for look in self._looks_at(shape):
            trace = trace.after(shape.seen_by(look), trusts_color=True)
        if shape.is_small or trace.empty.all():
            return trace
        was_clear = (trace.empty == 0) & self._was_crossed(vectors(shape.spots)["position"].astype(float))
        return replace(trace, empty=trace.empty + was_clear, strange=trace.strange + was_clear)

    def was_empty(self, rows: Array) -> Array:
        scores, voxel = np.zeros(len(rows), np.int8), vectors(rows)
        for look in self._looks_at(Shape(rows, False)) if len(rows) else ():
            scores = emptier(scores, look.at(voxel["position"], voxel["color"], TUNING.large))
        return scores > 0

    def _looks_at(self, shape: Shape) -> Iterator[DepthTest]:
        is_near = ((self._bounds[:, 0] < shape.bounds[1]) & (self._bounds[:, 1] > shape.bounds[0])).all(axis=1)
        first_s = np.median(shape.rows["first_s"])
        for keyframe in (self._keyframes[i] for i in np.flatnonzero(is_near)):
            if np.float32(keyframe.time_s) < first_s:
                yield self._looks.setdefault(keyframe, DepthTest(keyframe.view))

    def _was_crossed(self, points: Array) -> Array:
        """Few of a recording's frames are kept as views, but each voxel knows the line along which it was seen."""
        low, high = points.min(axis=0) - CELL_M, points.max(axis=0) + CELL_M
        rays = np.zeros(np.ceil((high - low) / CELL_M).astype(int), np.int32)
        for block in self._geometry.around(low - RAY_REACH_M, high + RAY_REACH_M).blocks.values():
            _count_rays(rays, block.rows, low)
        near = cKDTree(vectors(self._geometry.around(low, high).unsorted_rows())["position"])
        is_clear = np.isinf(near.query(points, distance_upper_bound=CLEAR_M)[0])
        return is_clear & (rays[tuple(((points - low) / CELL_M).astype(int).T)] >= LEAST_RAYS)


@kernel
def _count_rays(rays: Array, rows: Array, corner: Array) -> None:
    start, way = np.empty(3), np.empty(3)
    for i in range(len(rows)):
        row = rows[i]
        start[0], start[1], start[2] = row.x - corner[0], row.y - corner[1], row.z - corner[2]
        way[0], way[1], way[2] = row.eye_x_cm / 100, row.eye_y_cm / 100, row.eye_z_cm / 100
        length_m = np.sqrt(way[0] ** 2 + way[1] ** 2 + way[2] ** 2) + 1e-6
        enters, leaves = RAY_GAP_M / length_m, 1.0
        for axis in range(3):
            a, b = -start[axis] / (way[axis] + 1e-9), (rays.shape[axis] * CELL_M - start[axis]) / (way[axis] + 1e-9)
            enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
        share = enters + CELL_M / 2 / length_m
        while share < leaves:
            x, y, z = start[0] + share * way[0], start[1] + share * way[1], start[2] + share * way[2]
            if x / CELL_M < rays.shape[0] and y / CELL_M < rays.shape[1] and z / CELL_M < rays.shape[2]:
                rays[int(x / CELL_M), int(y / CELL_M), int(z / CELL_M)] += 1
            share += CELL_M / length_m
