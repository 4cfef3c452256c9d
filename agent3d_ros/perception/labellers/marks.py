"""Plain Set-of-Mark pictures, as in the paper and in the report: each region is tinted, outlined and tagged."""

from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import draw_tag, palette

TINT = 0.15


def draw_marks(color: Array, regions: Array, tags: Sequence[str], colors: Array, scale: float = 0.55) -> Array:
    """A region whose tag is empty is left as it is."""
    regions = cv2.resize(regions, color.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    marked = color.copy()
    centers = []
    for i, tag in enumerate(tags):
        mask = cv2.morphologyEx((regions == i).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)) > 0
        if not tag or not mask.any():
            continue
        marked[mask] = (1 - TINT) * color[mask] + TINT * colors[i]
        padded = np.pad(mask, 1).astype(np.uint8)
        outline = cv2.findContours(padded, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(-1, -1))[0]
        cv2.drawContours(marked, outline, -1, colors[i].tolist(), 1, cv2.LINE_AA)
        # The deepest point, since the centroid of a ring or an L lies on something else.
        centers.append((tag, cv2.minMaxLoc(cv2.distanceTransform(padded, cv2.DIST_L2, 3))[3]))
    for tag, center in centers:
        draw_tag(marked, tag, center, scale)
    return marked


def draw_labels(color: Array, regions: Array, valid: Array, labels: Array, names: Sequence[str]) -> Array:
    """Tag each region with the commonest of `labels`, which has an entry for each `valid` pixel."""
    best = commonest_labels(regions[valid], labels, regions.max() + 1, len(names))
    return draw_marks(color, regions, [[*names, "?"][i] for i in best], palette(len(names))[best], 0.42)


def commonest_labels(regions: Array, labels: Array, region_count: int, label_count: int) -> Array:
    """Of each region, from each pixel's region and label, or -1. In the result, `label_count` means no label."""
    counts = np.zeros((region_count + 1, label_count + 1), int)
    np.add.at(counts, (regions, labels), 1)
    return counts[:-1].argmax(axis=1)
