"""Where to prompt SAM. A prompt is a column and a row, as shares of the picture."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import depth_within

LEAST_GAP = 0.015  # the radius of a gap that is worth a prompt, as a share of the picture's side
MIN_SHARE = 0.0008  # of the picture, for a mask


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
    room, side = depth_within(uncovered), len(uncovered)
    prompts: list[tuple[int, int]] = []
    while len(prompts) < most and room.max() >= LEAST_GAP * side:
        row, column = divmod(int(room.argmax()), side)
        prompts.append((column, row))
        cv2.circle(room, (column, row), int(2 * room[row, column] + 0.05 * side), 0, -1)
    return (np.reshape(prompts, (-1, 2)) + 0.5) / side
