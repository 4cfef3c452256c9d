"""Where to prompt SAM. A prompt is a column and a row, as shares of the picture."""

from functools import cache

import cv2
import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.view import View

SIDE_PX = 112  # depth is cut into surfaces at this size
SMOOTH = 0.95  # the length of the mean of neighbouring normals, inside a surface
JUMP_M, JUMP_SHARE = 0.05, 0.05  # of the depth: a step that parts two surfaces
LEAST_INSIDE_PX = 1.5
LEAST_GAP = 0.015  # the radius of a gap that is worth a prompt, as a share of the picture's side
MIN_SHARE = 0.0008  # of the picture, for a mask
_WINDOW = np.ones((3, 3), np.uint8)


def on_surfaces(view: View) -> Array:
    """One in the middle of each smooth surface that depth shows, the widest first."""
    is_inside = _is_inside_surface(view).astype(np.uint8)
    surface = cv2.connectedComponents(is_inside, connectivity=4)[1].ravel()
    room = _room_in(is_inside).ravel()
    deepest_first = np.argsort(-room, kind="stable")
    middles = deepest_first[np.sort(np.unique(surface[deepest_first], return_index=True)[1])]
    rows, columns = np.divmod(middles[room[middles] >= LEAST_INSIDE_PX], SIDE_PX)
    return (np.column_stack([columns, rows]) + 0.5) / SIDE_PX


def _is_inside_surface(view: View) -> Array:
    """Away from creases, from jumps in depth and from its holes."""
    offsets_m = np.nan_to_num(view.point_picture() - view.map_from_camera[:3, 3])
    points, depth_m = (
        cv2.resize(each.astype(np.float32), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_NEAREST)
        for each in (offsets_m, view.depth_mm / 1000)
    )
    points = cv2.GaussianBlur(points, (3, 3), 0)
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-9)
    is_smooth = np.linalg.norm(cv2.blur(normals, (3, 3)), axis=2) > SMOOTH
    step_m = cv2.dilate(depth_m, _WINDOW) - cv2.erode(depth_m, _WINDOW)
    return is_smooth & (depth_m > 0) & (step_m < JUMP_M + JUMP_SHARE * depth_m)


def _room_in(mask: Array) -> Array:
    """Each pixel's distance from the edge of the mask, or of the picture."""
    return cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]


@cache
def on_grid(per_side: int) -> Array:
    """Ordered so that each batch is spread over all of it."""
    points = (np.indices((per_side, per_side)).reshape(2, -1).T + 0.5) / per_side
    order, gap = [], np.linalg.norm(points - 0.5, axis=1) + 1
    for _ in points:
        order.append(int(gap.argmax()))
        gap = np.minimum(gap, np.linalg.norm(points - points[order[-1]], axis=1))
    return points[order]


def on_spots(color: Array, masks: list[Array]) -> Array:
    """On small blobs that stand out and have no mask of their own, the strongest first."""
    lab = cv2.cvtColor(color, cv2.COLOR_RGB2LAB)
    contrast = np.linalg.norm(lab.astype(np.float32) - cv2.medianBlur(lab, len(color) // 12 * 2 + 1), axis=2)
    blobs = cv2.morphologyEx((contrast > 22).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    smallest = np.min(
        [np.where(m > 0, np.count_nonzero(m > 0), np.inf) for m in masks] or [np.full(blobs.shape, np.inf)], axis=0
    )
    (count, blob), inside, spots = cv2.connectedComponents(blobs), cv2.distanceTransform(blobs, cv2.DIST_L2, 3), []
    for own in (np.flatnonzero(blob == i) for i in range(1, count)):
        deepest = own[inside.flat[own].argmax()]
        if len(own) >= MIN_SHARE * blob.size and smallest.flat[deepest] > 6 * len(own):
            spots.append((-contrast.flat[own].sum(), *divmod(deepest, len(color))[::-1]))
    return (np.reshape(sorted(spots), (-1, 3))[:, 1:] + 0.5) / len(color)


def in_gaps(uncovered: Array, most: int) -> Array:
    """In the middle of the widest places that no mask covers."""
    room, side = _room_in(uncovered), len(uncovered)
    prompts: list[tuple[int, int]] = []
    while len(prompts) < most and room.max() >= LEAST_GAP * side:
        row, column = divmod(int(room.argmax()), side)
        prompts.append((column, row))
        cv2.circle(room, (column, row), int(2 * room[row, column] + 0.05 * side), 0, -1)
    return (np.reshape(prompts, (-1, 2)) + 0.5) / side
