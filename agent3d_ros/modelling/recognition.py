"""What our own perception takes a made model for, when it stands in a room."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.close_views import CLOSE_CAMERA

SIZES_M = (0.05, 2.5)  # of what a room could hold. Other models are scaled to the nearer end.
ON_TABLE_M = 0.6  # a smaller thing stands on a table
TABLE_HEIGHT_M = 0.75
YAWS_RAD = (1.15, 2.1)  # of the two views, both from the front


def seen_as(model: Mesh, mapper: Mapper) -> str:
    """In words for the critic. `model` stands on the origin, and `mapper` is empty."""
    own_side_m = float(np.ptp(model.vertices, axis=0).max())
    side_m = np.clip(own_side_m, *SIZES_M)
    scale = side_m / own_side_m
    base_m = TABLE_HEIGHT_M if side_m < ON_TABLE_M else 0.0
    model = model.moved(poses.from_euler([0, 0, base_m]) @ np.diag([scale, scale, scale, 1]))
    low, high = model.vertices.min(axis=0), model.vertices.max(axis=0)
    renderer = Renderer(merge([model, *_room(base_m)], needs_light=True))
    for yaw in YAWS_RAD:
        camera = poses.look((low + high) / 2, yaw, 0.35) @ poses.from_euler([0, 0, -0.5 - 1.6 * side_m])
        mapper.observe(mapper.integrate(renderer.render(camera, CLOSE_CAMERA)).view)
    mapper.fuse_labels()
    found = [
        thing
        for thing in mapper.snapshot().objects
        if ((low - 0.03 <= thing.center) & (thing.center <= high + 0.03)).all() and max(thing.size) < 1.5 * side_m
    ]
    if not found:
        return "nothing: it finds no object there"
    largest = max(found, key=lambda thing: np.linalg.norm(thing.size))
    if largest.is_named:
        name = f'"{largest.label}", {largest.confidence:.0%} sure'
    else:
        name = f'an unnamed thing, most like "{largest.guess}"'
    return f"{name}, and as {len(found)} separate things" if len(found) > 1 else name


def _room(table_m: float) -> list[Mesh]:
    paint = (0.88, 0.86, 0.8)
    floor = shapes.box((-3, 3), (-6, 2), (-0.1, 0), (0.55, 0.42, 0.3))
    back = shapes.box((-3, 3), (2, 2.1), (0, 2.6), paint)
    sides = [shapes.box(x, (-6, 2), (0, 2.6), paint) for x in ((-3.1, -3), (3, 3.1))]
    table = [shapes.box((-0.7, 0.7), (-0.45, 0.45), (table_m - 0.04, table_m), (0.75, 0.62, 0.45))] if table_m else []
    return [floor, back, *sides, *table]
