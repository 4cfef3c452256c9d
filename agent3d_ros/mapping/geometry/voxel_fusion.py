"""Fusing one frame into the blocks that it can see. The rest of the map is not touched."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.voxel_map import BLOCK_M, VOXEL, VOXEL_M, BlockKey, VoxelMap, blocks_of, taken
from agent3d_ros.mapping.geometry import voxel_kernels
from agent3d_ros.mapping.geometry.depth_filter import FilteredFrame
from agent3d_ros.mapping.geometry.voxel_kernels import CHANGED, CLEARED, KEPT, REVISIT_M

BLOCK_RADIUS_M = BLOCK_M * 3**0.5 / 2 + VOXEL_M
CLEARING_M = 6.0  # how far a pixel that is out of range shows the way to be clear
BEYOND_M = 0.5  # points this far behind the farthest measurement may still move towards it
Clearance = Callable[[Array], Array]  # from the voxels in view, how far the way is clear at each pixel


@dataclass(frozen=True, eq=False)
class FusedFrame:
    geometry: VoxelMap
    measured: Array  # the frame's own voxels
    cleared: int  # the count of voxels that it removed
    overwritten: Array  # the voxels of an earlier pass that it moved, joined or cleared, as they were before


def voxel_step(intrinsics: Intrinsics) -> int:
    """The stride that gives as few pixels as still leave no voxel out at 5 m."""
    return max(1, int(intrinsics.fx * VOXEL_M / 5))


def nearest_around(depth_m: Array) -> Array:
    """The nearest depth around each pixel, so that neither an edge nor a gap in the depth clears a true surface."""
    return cv2.erode(depth_m, np.ones((3, 3), np.uint8), borderValue=0)


def fuse(
    geometry: VoxelMap,
    seen: FilteredFrame,
    usable: Array,
    time_s: float,
    odometer_m: float,
    clearance: Clearance | None = None,
) -> FusedFrame:
    """Only `usable` pixels add points. The others, which are too far or have moved, still show the way to be clear.

    `clearance` says how far it is clear, where the depth itself would say too much.
    """
    frame = seen.frame
    depth_m = frame.depth_m * usable
    pinhole = frame.intrinsics.pinhole
    pose = np.array(frame.map_from_camera, float, order="C")
    reach_m = max(float(depth_m.max()), min(float(frame.depth_m.max()), CLEARING_M)) + BEYOND_M
    first, counts, keys = blocks_in_view(frame, reach_m)
    before = geometry.part(keys).unsorted_rows()

    # The known voxels come first, and the frame's own are written after them.
    rows = np.empty(len(before) + depth_m.size, VOXEL)
    known = slice(len(before))
    rows.view(np.uint8)[: before.nbytes] = before.view(np.uint8)  # far faster than a copy field by field
    states = np.full(len(rows), CHANGED, np.uint8)
    steadied_m = depth_m.copy()
    states[known] = KEPT
    if frame.stamp_s is not None or time_s > 0:  # the views of a first scan cannot contradict each other
        nearest_m = clearance(before) if clearance else nearest_around(frame.depth_m)
        states[known] = voxel_kernels.revise(
            rows[known], depth_m, seen.noise_m, nearest_m, steadied_m, pinhole, pose, odometer_m
        )
    cleared = int(np.count_nonzero(states[known] == CLEARED))

    color = np.array(frame.color, order="C")
    new = rows[len(before) :]
    count = voxel_kernels.measure(new, color, steadied_m, seen.noise_m, pinhole, pose)
    new = new[:count]
    new["first_s"] = new["last_s"] = time_s
    new["odometer_m"] = odometer_m
    measured = taken(new, slice(None))
    rows = rows[: len(before) + count]
    states = states[: len(before) + count]
    voxel_kernels.merge(rows, states, np.inf)

    touched = states[known] != KEPT
    taken_over = (states[known] == CLEARED) | (rows["odometer_m"][known] != before["odometer_m"])
    overwritten = taken(before, taken_over & (before["odometer_m"] < odometer_m - REVISIT_M))
    left = voxel_kernels.block_indices(before, first, counts)[touched]
    changes = _regrouped(rows, states, left, first, counts)
    return FusedFrame(geometry.with_blocks(changes), measured, cleared, overwritten)


def blocks_in_view(frame: Frame, reach_m: float) -> tuple[Array, Array, list[BlockKey]]:
    """The first block and the size of a box around the camera's view, and the blocks in it that the view touches."""
    camera = frame.intrinsics
    pixels = np.array([(0, 0), (camera.width, 0), (camera.width, camera.height), (0, camera.height)]) - 0.5
    edges = np.column_stack([(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(4)])
    corners = blocks_of(poses.apply(frame.map_from_camera, np.vstack([np.zeros(3), edges * reach_m])))
    first = corners.min(axis=0) - 1
    counts = np.ptp(corners, axis=0) + 3

    blocks = np.indices(counts).reshape(3, -1).T + first
    centers = poses.apply(poses.invert(frame.map_from_camera), (blocks + 0.5) * BLOCK_M - voxels.SHIFT * VOXEL_M)
    inward = np.cross(edges, np.roll(edges, -1, axis=0))
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    inside = ((centers @ inward.T).min(axis=1) > -BLOCK_RADIUS_M) & (centers[:, 2] < reach_m + BLOCK_RADIUS_M)
    return first, counts, list(map(tuple, blocks[inside].tolist()))


def _regrouped(rows: Array, states: Array, left: Array, first: Array, counts: Array) -> dict[BlockKey, Array]:
    """The new rows of each block in which something changed. `left` are the blocks that the changed rows were in."""
    block = voxel_kernels.block_indices(rows, first, counts)
    changed = np.zeros(counts.prod(), bool)
    changed[left] = changed[block[states == CHANGED]] = True
    kept = np.flatnonzero(changed[block] & (states != CLEARED))
    order = kept[np.argsort(block[kept], kind="stable")]
    indices = np.flatnonzero(changed)
    groups = np.split(order, np.searchsorted(block[order], indices[1:]))
    keys = np.transpose(np.unravel_index(indices, counts)) + first
    return {tuple(key): taken(rows, group) for key, group in zip(keys.tolist(), groups, strict=False)}
