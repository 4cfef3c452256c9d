"""Where to prompt SAM. A prompt is a column and a row, as shares of the picture."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import depth_within

LEAST_GAP = 0.015  # the radius of a gap that is worth a prompt, as a share of the picture's side
MIN_SHARE = 0.0008  # of the picture, for a mask


def on_grid(per_side: int) -> Array:
    """In farthest-point order, so that each batch is spread over the whole picture."""
    points = (np.indices((per_side, per_side)).reshape(2, -1).T + 0.5) / per_side
    gap = np.linalg.norm(points - 0.5, axis=1) + 1
    order = []
    for _ in points:
        order.append(int(gap.argmax()))
        gap = np.minimum(gap, np.linalg.norm(points - points[order[-1]], axis=1))
    return points[order]


def on_spots(color: Array, masks: list[Array]) -> Array:
    """On small blobs that stand out and have no mask of their own, the strongest first."""
    lab = cv2.cvtColor(color, cv2.COLOR_RGB2LAB)
    contrast = np.linalg.norm(lab.astype(np.float32) - cv2.medianBlur(lab, len(color) // 12 * 2 + 1), axis=2)
    blobs = cv2.morphologyEx((contrast > 22).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    smallest_mask = np.full(blobs.shape, np.inf)  # the area of the smallest mask over each pixel
    for logits in masks:
        smallest_mask[logits > 0] = smallest_mask[logits > 0].clip(max=np.count_nonzero(logits > 0))
    count, blob = cv2.connectedComponents(blobs)
    inside = cv2.distanceTransform(blobs, cv2.DIST_L2, 3)
    spots = []
    for number in range(1, count):
        pixels = np.flatnonzero(blob == number)
        deepest = pixels[inside.flat[pixels].argmax()]
        if len(pixels) >= MIN_SHARE * blob.size and smallest_mask.flat[deepest] > 6 * len(pixels):
            row, column = divmod(deepest, len(color))
            spots.append((-contrast.flat[pixels].sum(), column, row))
    return (np.reshape(sorted(spots), (-1, 3))[:, 1:] + 0.5) / len(color)


def in_gaps(uncovered: Array, most: int) -> Array:
    """In the middle of the widest places that no mask covers."""
    clearance = depth_within(uncovered)
    side = len(uncovered)
    prompts: list[tuple[int, int]] = []
    while len(prompts) < most and clearance.max() >= LEAST_GAP * side:
        row, column = divmod(int(clearance.argmax()), side)
        prompts.append((column, row))
        cv2.circle(clearance, (column, row), int(2 * clearance[row, column] + 0.05 * side), 0, -1)
    return (np.reshape(prompts, (-1, 2)) + 0.5) / side
