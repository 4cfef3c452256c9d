"""The pictures that a VLM is shown: crops, views and a BEV with object ids, and further looks."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Intrinsics
from agent3d_ros.core.occupancy import UNKNOWN
from agent3d_ros.core.pictures import Box, draw_tag
from agent3d_ros.language.grounding import Grounding, Subject
from agent3d_ros.perception.marks import draw_marks
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.sources.renderer import Renderer
from agent3d_ros.sources.surfels import surfel_mesh
from agent3d_ros.viewpoints.bev import Bev

CAMERA = Intrinsics.from_fov(512, 384, 65)


def instances_in(ground: Grounding, index: int) -> Array:
    """The object id under each pixel of a view's depth picture, or -1."""
    points, valid = ground.map.observations[index].view.points()
    ids = np.full(valid.shape, -1, np.int32)
    ids[valid] = ground.map.geometry.values_at(points, "instance")
    return ids


def view_with_ids(ground: Grounding, index: int) -> Array:
    ids = instances_in(ground, index)
    pixels = np.bincount(ids.ravel() + 1)[1:]
    tags = [str(i) if count > 0.002 * ids.size else "" for i, count in enumerate(pixels)]
    return draw_marks(ground.map.observations[index].view.color, ids, tags, tint=0)


def bev_with_ids(ground: Grounding, objects: Sequence[MapObject]) -> Array:
    """Of the first object's storey."""
    storey = objects[0].storey if objects else ground.map.storey
    bev = Bev.of_storey(ground.map.geometry, ground.map.floors_z, storey)
    for thing in (thing for thing in objects if thing.storey == storey):
        draw_tag(bev.picture, str(thing.id), bev.to_pixels(np.array(thing.center)), 0.5)
    return bev.picture


def crops(ground: Grounding, subject: Subject, margin: float) -> Iterator[tuple[int, Array]]:
    """The subject in each view that shows it, best first, with `margin` times its size around it."""
    for index in subject.views:
        if box := _box_in(ground, subject, index):
            color = ground.map.observations[index].view.color
            low, high = np.reshape(box, (2, 2)) * color.shape[1::-1]
            half = np.maximum((high - low) * (0.5 + margin), 48)
            left, top = np.maximum((low + high) / 2 - half, 0).astype(int)
            right, bottom = ((low + high) / 2 + half).astype(int)
            yield index, color[top:bottom, left:right]


def _box_in(ground: Grounding, subject: Subject, index: int) -> Box | None:
    if not subject.objects:
        mask = ground.map.observations[index].regions == dict(subject.glimpses[::-1])[index]
    elif stored := [each.box for each in subject.objects[0].crops if each.view == index]:
        return stored[0]
    else:
        mask = instances_in(ground, index) == subject.objects[0].id
    if not mask.any():
        return None
    (top, left), (bottom, right) = np.percentile(np.argwhere(mask), [2, 98], axis=0) / mask.shape
    return left, top, right, bottom


def overview(ground: Grounding, count: int) -> list[int]:
    """Views that between them show the most objects."""
    unseen, chosen = list(ground.map.objects), []
    for _ in range(min(count, len(ground.map.observations))):
        others = (i for i in range(len(ground.map.observations)) if i not in chosen)
        chosen.append(max(others, key=lambda i: sum(i in thing.views[:3] for thing in unseen)))
        unseen = [thing for thing in unseen if chosen[-1] not in thing.views[:3]]
    return chosen


def further_look(ground: Grounding, thing: MapObject, shown: Sequence[int]) -> Array:
    """The map drawn from a new pose: one that sees the object well, from another side than the `shown` views."""
    center, built = np.array(thing.center), ground.map
    reach_m = 0.8 + 0.8 * max(thing.size)
    part, occupancy = built.geometry.around(center - reach_m - 2, center + reach_m + 2), built.storeys[thing.storey]
    near = np.linalg.norm(part.points - center, axis=1) < reach_m + 2
    renderer = Renderer(surfel_mesh(part.points[near].astype(float), part.colors[near] / np.float32(255)))
    targets = ground.relations.points(thing)[:: 1 + len(ground.relations.points(thing)) // 200]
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
    return renderer.render(max(cameras, key=merit), CAMERA).color
