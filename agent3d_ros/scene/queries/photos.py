"""The pictures that show a thing or a room best: crops of the map's views, or the map drawn from a new pose."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.occupancy import UNKNOWN
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.surfels import surfel_mesh

CAMERA = Intrinsics.from_fov(512, 384, 65)
LEAST_HALF_PX = 48
OTHER_SIDE_RAD = 0.5


@dataclass(frozen=True, eq=False)
class Photo:
    """`picture` is RGB. `view` is the index of the view that it is cut from, or None if it is drawn from the map."""

    picture: Array
    view: int | None


def instances_in(built: SemanticMap, index: int) -> Array:
    """The object id under each pixel of a view's depth picture, or -1."""
    points, valid = built.observations[index].view.points()
    ids = np.full(valid.shape, -1, np.int32)
    ids[valid] = built.geometry.values_at(points, "instance")
    return ids


def crops(built: SemanticMap, thing: MapObject, margin: float) -> Iterator[Photo]:
    """The thing in each view that shows it, best first, with `margin` times its size around it."""
    for index in thing.views:
        if box := _box_in(built, thing, index):
            yield _crop(built, index, box, margin)


def from_another_side(built: SemanticMap, thing: MapObject, margin: float) -> Photo | None:
    """A real view that shows a good part of the thing, from the direction least like those of its best two."""
    points = built.points_of(thing)
    views = [observation.view for observation in built.observations]
    bearings = [math.atan2(*(thing.center - view.map_from_camera[:3, 3])[1::-1]) for view in views]
    turns = [min((abs(poses.wrap(each - bearings[i])) for i in thing.views[:2]), default=0.0) for each in bearings]
    for index in sorted((i for i, turn in enumerate(turns) if turn > OTHER_SIDE_RAD), key=lambda i: -turns[i]):
        if box := views[index].box_around(points[:: 1 + len(points) // 300], least_share=0.3):
            return _crop(built, index, box, margin)
    return None


def _crop(built: SemanticMap, index: int, box: Box, margin: float) -> Photo:
    color = built.observations[index].view.color
    low, high = np.reshape(box, (2, 2)) * color.shape[1::-1]
    half = np.maximum((high - low) * (0.5 + margin), LEAST_HALF_PX)
    left, top = np.maximum((low + high) / 2 - half, 0).astype(int)
    right, bottom = ((low + high) / 2 + half).astype(int)
    return Photo(color[top:bottom, left:right], index)


def _box_in(built: SemanticMap, thing: MapObject, index: int) -> Box | None:
    if stored := [each.box for each in thing.crops if each.view == index]:
        return stored[0]
    mask = instances_in(built, index) == thing.id
    if not mask.any():
        return None
    (top, left), (bottom, right) = np.percentile(np.argwhere(mask), [2, 98], axis=0) / mask.shape
    return left, top, right, bottom


def overview(built: SemanticMap, things: Sequence[MapObject], count: int) -> list[int]:
    """Views that together show the most of these things, chosen greedily."""
    unseen = list(things)
    chosen = []
    options = sorted({view for thing in things for view in thing.views}) or list(range(len(built.observations)))
    for _ in range(min(count, len(options))):
        shown = np.bincount([view for thing in unseen for view in thing.views[:3]], minlength=len(built.observations))
        chosen.append(max((i for i in options if i not in chosen), key=lambda i: shown[i]))
        unseen = [thing for thing in unseen if chosen[-1] not in thing.views[:3]]
    return chosen


def rendered(built: SemanticMap, thing: MapObject, shown: Sequence[int]) -> Photo:
    """Drawn from the voxels, at a pose that sees the thing well and from another side than the `shown` views do."""
    center = np.array(thing.center)
    reach_m = 0.8 + 0.8 * max(thing.size)
    part = built.geometry.around(center - reach_m - 2, center + reach_m + 2)
    occupancy = built.storeys[thing.storey]
    near = np.linalg.norm(part.points - center, axis=1) < reach_m + 2
    renderer = Renderer(surfel_mesh(part.points[near].astype(float), part.colors[near] / np.float32(255)))
    points = built.points_of(thing)
    targets = points[:: 1 + len(points) // 200].astype(float)
    earlier = [poses.heading(built.observations[index].view.map_from_camera) for index in shown]

    def merit(camera: Array) -> float:
        eye = camera[:3, 3]
        visible = np.mean(renderer.distances(eye, targets - eye) > 0.9)
        turn = min((abs(poses.wrap(poses.heading(camera) - yaw)) for yaw in earlier), default=1.0)
        indoors = occupancy.cells[occupancy.index(eye)] != UNKNOWN
        return float(visible * (0.2 + min(turn, 1.0)) * np.linalg.norm(eye - center) ** 0.5 * (0.01 + indoors))

    down = 0.45 if center[2] < occupancy.floor_z + 1.2 else 0.0
    cameras = [
        poses.look(center, yaw, down) @ poses.from_euler([0, 0, -share * reach_m])
        for yaw in np.arange(12) * math.tau / 12
        for share in (1, 0.7, 0.45)
    ]
    return Photo(renderer.render(max(cameras, key=merit), CAMERA).color, None)
