"""The pictures that go with a list of objects: marked lightly, so that no mark passes for a part of a thing."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import BLACK, WHITE, depth_within, draw_tag
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.photos import instances_in
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.viewpoints.bev import Bev

LEAST_SHARE = 0.002  # of a view. A thing that fills less gets no tag, unless it is asked about.
MARGIN_PX = 44
TAG_PX = np.array([32, 20])  # with the gap to the next
_TAG_COLOR = (20, 70, 230)
_GRID_COLOR = (150, 150, 150)


def view_with_ids(built: SemanticMap, index: int, wanted: Sequence[int]) -> Array:
    """A small tag near the top of each thing, and no outline."""
    ids = instances_in(built, index)
    picture = built.observations[index].view.color
    pixels = np.bincount(ids.ravel() + 1)[1:]
    spots: list[Array] = []
    shown = [i for i, count in enumerate(pixels) if count > (0 if i in wanted else LEAST_SHARE * ids.size)]
    for number in sorted(shown, key=lambda i: (i not in wanted, pixels[i])):
        depth = depth_within(ids == number)
        row, column = np.argwhere(depth >= min(depth.max(), 4))[0]
        spot = np.array([column, row]) * len(picture) / len(ids)
        if not any((np.abs(spot - other) < (26, 15)).all() for other in spots):
            spots.append(spot)
            draw_tag(picture, str(number), spot, 0.4, paper=_TAG_COLOR)
    return picture


def plan_with_ids(built: SemanticMap, objects: Sequence[MapObject]) -> Array:
    """The first object's storey from above, along the map's own axes, with their metres on its edges."""
    storey = objects[0].storey if objects else built.storey
    bev = Bev.of_storey(built.geometry, built.floors_z, storey, yaw=0.0)
    picture = cv2.copyMakeBorder(bev.picture, *[MARGIN_PX] * 4, cv2.BORDER_CONSTANT, value=WHITE)
    height, width = picture.shape[:2]
    step_m = math.ceil(bev.size_m.max() / 12)
    for axis, (low, high) in enumerate(zip(bev.corner, bev.corner + bev.size_m, strict=True)):
        for metres in range(math.ceil(low / step_m) * step_m, math.floor(high) + 1, step_m):
            at = int(bev.to_pixels(np.full(2, metres))[axis]) + MARGIN_PX
            start, end = ((at, MARGIN_PX), (at, height - 36)) if axis == 0 else ((36, at), (width - MARGIN_PX, at))
            cv2.line(picture, start, end, _GRID_COLOR, 1)
            draw_tag(picture, str(metres), (at, height - 22) if axis == 0 else (18, at), 0.55, BLACK, None)
    draw_tag(picture, "x", (width - 18, height - 22), 0.8, _TAG_COLOR, None)
    draw_tag(picture, "y", (18, 18), 0.8, _TAG_COLOR, None)
    shown = [thing for thing in objects if thing.storey == storey]
    centers = [bev.to_pixels(np.array(thing.center)) + MARGIN_PX for thing in shown]
    spots = spread_out(centers)
    for center, spot in zip(centers, spots, strict=True):
        cv2.line(picture, center.astype(int).tolist(), spot.astype(int).tolist(), _TAG_COLOR, 2, cv2.LINE_AA)
    for thing, spot in zip(shown, spots, strict=True):
        draw_tag(picture, str(thing.id), spot, 0.45, paper=_TAG_COLOR)
    return picture


def spread_out(centers: Sequence[Array]) -> list[Array]:
    """The nearest place to each for a tag that hides no earlier one: two that touch read as one number."""
    steps = np.indices((9, 9)).reshape(2, -1).T - 4
    offsets = sorted(steps * TAG_PX, key=np.linalg.norm)
    spots: list[Array] = []
    for center in centers:
        taken = np.reshape(spots, (-1, 2))
        free = (center + offset for offset in offsets if (np.abs(center + offset - taken) >= TAG_PX).any(axis=1).all())
        spots.append(next(free, center))
    return spots
