"""What fusing a cloud needs beyond fusing a depth picture: care for the gaps between its rays, and its colour."""

from dataclasses import replace

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, RangeImage
from agent3d_ros.core.geometry.splatting import coarse, same_surface_m, splat
from agent3d_ros.core.geometry.voxel_map import FIXED, NO_COLOR, VOXEL_M, VoxelMap, is_colored, taken, vectors
from agent3d_ros.mapping.geometry.depth_filter import FilteredFrame
from agent3d_ros.mapping.geometry.voxel_fusion import blocks_in_view, nearest_around
from agent3d_ros.tracking.registration.depth_maps import SEEN_THROUGH, DepthMap

VOXEL_RADIUS_M = 0.7 * VOXEL_M  # discs of this size leave no hole in a surface
NOISE_M = 0.015  # a lidar's does not grow with the range, as a depth camera's does
WIDEST_GAP_PX = 7
RECENT_S = 15.0  # what the lidar saw within this time may fill a gap in the camera's depth
COLOR_SHARE = 0.3  # of a new sighting, in a voxel's colour


def side_frame(frame: Frame, image: RangeImage) -> FilteredFrame:
    """One side of a sweep, as the frame of a further camera that sees no colour."""
    side = replace(
        frame,
        color=np.dstack([np.full(image.depth_m.shape, level, np.uint8) for level in NO_COLOR]),
        depth_m=image.depth_m,
        intrinsics=image.intrinsics,
        map_from_camera=frame.map_from_camera @ image.camera_from_image,
        camera=-1 - image.side - 6 * frame.camera,
        range_images=(),
    )
    return FilteredFrame(side, np.full(image.depth_m.shape, NOISE_M, np.float32))


def clear_depth(side: Frame, is_measured: Array, rows: Array) -> Array:
    """How far the way is clear at each pixel of a side, for these voxels.

    A table top or a rail can lie between two rings. So between the rays, only what is too thick for that is cleared.
    """
    gap_px = min(round(np.count_nonzero(side.depth_m) / np.count_nonzero(is_measured)), WIDEST_GAP_PX)
    window = np.ones((2 * gap_px + 1,) * 2, np.uint8)
    has_depth = (side.depth_m > 0).astype(np.uint8)
    # A gap that was too long to bridge, as on far floor, is clear up to its nearer end.
    ends_m = cv2.erode(np.where(has_depth, side.depth_m, np.float32(np.inf)), window)
    is_gap = cv2.morphologyEx(has_depth, cv2.MORPH_CLOSE, window) > has_depth
    clear_m = nearest_around(np.where(is_gap, ends_m, side.depth_m))

    points = vectors(rows)["position"]
    states = DepthMap(side.depth_m, side.intrinsics, clear_m).compare(points, side.map_from_camera)[0]
    pierced = splat(points[states == SEEN_THROUGH], VOXEL_RADIUS_M, poses.invert(side.map_from_camera), side.intrinsics)
    is_thick = cv2.dilate(cv2.erode((pierced > 0).astype(np.uint8), window), window, iterations=2) > 0
    return clear_m * (is_measured | is_thick)


def completed(frame: Frame, geometry: VoxelMap, now_s: float, reach_m: float) -> Frame:
    """With depth from the last sweeps where this one has none, and with none where they show that it is hidden."""
    rows = _in_view(geometry, frame, reach_m).unsorted_rows()
    is_recent = (rows["last_s"] >= now_s - RECENT_S) & (rows["odometer_m"] != FIXED)
    camera = coarse(frame.intrinsics)
    mapped_m = splat(vectors(rows)["position"][is_recent], VOXEL_RADIUS_M, poses.invert(frame.map_from_camera), camera)
    # Discs are wider than what they cover.
    behind_m = cv2.dilate(np.where(mapped_m > 0, mapped_m, np.float32(np.inf)), np.ones((3, 3), np.uint8))
    behind_m += 2 * same_surface_m(behind_m)
    size = frame.depth_m.shape[::-1]
    mapped_m, behind_m = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT) for each in (mapped_m, behind_m)
    )
    return replace(frame, depth_m=np.where(frame.depth_m > 0, frame.depth_m * (frame.depth_m < behind_m), mapped_m))


def painted(geometry: VoxelMap, frame: Frame, usable: Array, reach_m: float) -> tuple[VoxelMap, Array]:
    """The map with the picture's colours on the voxels that its `usable` pixels show; and those voxels."""
    part = _in_view(geometry, frame, reach_m)
    rows = part.unsorted_rows()
    fields = vectors(rows)
    points = poses.apply(poses.invert(frame.map_from_camera).astype(np.float32), fields["position"])
    inside, row, column = frame.intrinsics.project(points)
    depth_m = frame.depth_m[row, column] * usable[row, column]
    to_camera = frame.map_from_camera[:3, 3] - fields["position"][inside]
    is_shown = np.abs(depth_m - points[inside, 2]) < same_surface_m(depth_m)
    is_shown &= np.einsum("nc,nc->n", to_camera, fields["eye_cm"][inside]) > 0  # not the other face of a thin wall
    shown = inside[is_shown]
    own = fields["color"][shown]
    share = np.where(is_colored(own), COLOR_SHARE, 1.0)[:, None]
    fields["color"][shown] = (1 - share) * own + share * frame.color[row[is_shown], column[is_shown]] + 0.5

    ends = np.cumsum([0, *(len(block.rows) for block in part.blocks.values())])
    is_changed = np.diff(np.searchsorted(shown, ends)) > 0
    changes = {key: taken(rows, slice(ends[i], ends[i + 1])) for i, key in enumerate(part.blocks) if is_changed[i]}
    return geometry.with_blocks(changes), taken(rows, shown)


def _in_view(geometry: VoxelMap, frame: Frame, reach_m: float) -> VoxelMap:
    return geometry.part(blocks_in_view(frame, reach_m)[2])
