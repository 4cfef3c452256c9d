"""Two rooms with a door, and furniture that an observer knows by its colour. For protocols, and not for accuracy."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.provenance import Visit
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.recording import Capture
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support.mappers import label_all

LABELS = load_labels("indoor")
CAMERA = Intrinsics.from_fov(160, 120, 80)
DAY_S = 86_400.0
DOOR_Y = (1.5, 2.4)
# Each label's colour channels and size.
KINDS = {
    "sofa": ((1, 0, 0), (1.9, 0.85, 0.8)),
    "refrigerator": ((0, 1, 0), (0.7, 0.7, 1.7)),
    "dresser": ((0, 0, 1), (0.9, 0.5, 0.9)),
    "bed": ((1, 1, 0), (1.9, 1.3, 0.55)),
    "washing machine": ((0, 1, 1), (0.6, 0.6, 0.85)),
    "box": ((1, 0, 1), (0.5, 0.4, 0.35)),
}
# A thing is its label, x and y, and perhaps the height of its bottom.
SOFA = ("sofa", 1.6, 0.5)
DRESSER = ("dresser", 1.0, 3.6)
BED = ("bed", 6.0, 0.75)
BOX = ("box", 1.0, 3.6, 0.9)
FURNISHED = (SOFA, DRESSER, BED)
LOUNGE_STOP = (2.3, 2.1)
BEDROOM_STOP = (5.4, 2.5)


def mesh_of(things, with_floor=True):
    grey = (0.8, 0.8, 0.8)
    tall = (0, 2.4)
    parts = [shapes.box((0, 7.1), y, tall, grey) for y in ((-0.1, 0), (4, 4.1))]
    parts += [shapes.box(x, (0, 4), tall, grey) for x in ((-0.1, 0), (7.1, 7.2))]
    parts += [shapes.box((4, 4.1), y, tall, grey) for y in ((0, DOOR_Y[0]), (DOOR_Y[1], 4))]
    if with_floor:
        parts.append(shapes.sheet(np.array([[(x, y, 0.0) for y in (0, 4)] for x in (0, 7.1)]), (0.5, 0.5, 0.5)))
    for label, x, y, *lift in things:
        channels, (length, width, height) = KINDS[label]
        z = sum(lift)
        sides = (x - length / 2, x + length / 2), (y - width / 2, y + width / 2), (z, z + height)
        parts.append(shapes.box(*sides, 0.08 + 0.8 * np.array(channels)))
    return merge(parts, needs_light=True)


@cache
def frames_of(things=FURNISHED, stops=(LOUNGE_STOP, BEDROOM_STOP), turn=0.0):
    renderer = Renderer(mesh_of(things))
    yaws = turn + np.arange(10) * np.pi / 5
    return [renderer.render(poses.look([*stop, 1.5], yaw, 0.5), CAMERA) for stop in stops for yaw in yaws]


def by_color(view):
    """Region 0 is all that is grey."""
    color = view.frame().color.astype(int)
    is_lit = color > 2 * color.min(axis=2, keepdims=True) + 20
    regions = sum(i * (is_lit == channels).all(axis=2) for i, (channels, _) in enumerate(KINDS.values(), 1))
    chances = np.eye(len(LABELS.labels), dtype=np.float32)[[LABELS.index_of(name) for name in ("wall", *KINDS)]]
    regions = np.where(view.depth_mm > 0, regions, -1).astype(np.int16)
    return Observation.of(view, regions, np.eye(len(chances), 768, dtype=np.float32), chances)


def captures(frames, start_s, map_from_world=None):
    moved = np.eye(4) if map_from_world is None else map_from_world
    pictures = (partial(tuple, (frame.color, frame.depth_m, frame.intrinsics)) for frame in frames)
    pairs = enumerate(zip(frames, pictures, strict=True))
    return [Capture(start_s + 10 * i, moved @ frame.map_from_camera, own) for i, (frame, own) in pairs]


def drive(frames, start=None, observer=by_color, start_s=None):
    """A visit, as `map` and `update` make it."""
    visits = start.provenance.visits if start else []
    mapper = Mapper(load_settings(), start.model_labels if start else LABELS, observer, start=start)
    for capture in captures(frames, 1e9 + len(visits) * DAY_S if start_s is None else start_s):
        mapper.integrate(capture.frame())
    label_all(mapper)
    if start:
        mapper.close_round()
    mapper.find_rooms()
    built = mapper.snapshot()
    about = replace(
        built.provenance,
        models={"embeddings": load_settings().embedding_model},
        visits=[*visits, Visit("test", mapper.first_stamp_s).entry()],
    )
    return replace(built, provenance=about)


@cache
def first_day():
    return drive(frames_of())


def next_day(things=FURNISHED, start=None, stops=(LOUNGE_STOP, BEDROOM_STOP), **options):
    return drive(frames_of(things, stops, turn=0.3), start or first_day(), **options)


def the(label, built):
    (thing,) = (thing for thing in built.objects if thing.label == label)
    return thing


def told(built):
    return sorted((change.kind, change.label) for change in built.changes)
