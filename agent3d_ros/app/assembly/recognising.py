"""What our own perception takes a made model for, when it stands in a room."""

import logging

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry import poses
from agent3d_ros.modelling.exports import standing
from agent3d_ros.modelling.solids import Solid
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.close_views import CLOSE_CAMERA

log = logging.getLogger(__name__)
SIZES_M = (0.05, 2.5)  # of what a room could hold. Other models are scaled to the nearer end.
ON_TABLE_M, TABLE_M = 0.6, 0.75  # a smaller thing stands on a table this high
YAWS_RAD = (1.15, 2.1)  # of the two views, both from the front


class Recogniser:
    def __init__(self, settings: Settings) -> None:
        self._height_m = settings.height_m
        self._parts = Parts(settings.changed(labeller="embedding"))
        self._has_failed = False

    def __call__(self, solid: Solid) -> str:
        """In words for the critic. Nothing if the models cannot run, since an object can be made without them."""
        try:
            return "" if self._has_failed else self._seen_as(solid)
        except Agent3DError as error:
            log.warning("The critic is not told what the mapping models see. %s", error)
            self._has_failed = True
            return ""

    def _seen_as(self, solid: Solid) -> str:
        model = standing(solid, self._height_m).mesh
        side_m = float(np.ptp(model.vertices, axis=0).max())
        scale, side_m = np.clip(side_m, *SIZES_M) / side_m, float(np.clip(side_m, *SIZES_M))
        base_m = TABLE_M * (side_m < ON_TABLE_M)
        model = model.moved(poses.from_euler([0, 0, base_m]) @ np.diag([scale, scale, scale, 1]))
        low, high = model.vertices.min(axis=0), model.vertices.max(axis=0)
        renderer, mapper = (
            Renderer(merge([model, *_room(base_m)], needs_light=True)),
            self._parts.mapper(floors_z=[0.0]),
        )
        for yaw in YAWS_RAD:
            camera = poses.look((low + high) / 2, yaw, 0.35) @ poses.from_euler([0, 0, -0.5 - 1.6 * side_m])
            mapper.observe(mapper.integrate(renderer.render(camera, CLOSE_CAMERA)).view)
        mapper.fuse_labels()
        on_it = [
            thing
            for thing in mapper.snapshot().objects
            if ((low - 0.03 <= thing.center) & (thing.center <= high + 0.03)).all() and max(thing.size) < 1.5 * side_m
        ]
        if not on_it:
            return "nothing: it finds no object there"
        largest = max(on_it, key=lambda thing: np.linalg.norm(thing.size))
        name = (
            f'"{largest.label}", {largest.confidence:.0%} sure'
            if largest.is_named
            else f'an unnamed thing, most like "{largest.guess}"'
        )
        return name + (f", and as {len(on_it)} separate things" if len(on_it) > 1 else "")


def _room(table_m: float) -> list[Mesh]:
    paint, wood = (0.88, 0.86, 0.8), (0.55, 0.42, 0.3)
    walls = [
        shapes.box((-3, 3), (2, 2.1), (0, 2.6), paint),
        *(shapes.box(x, (-6, 2), (0, 2.6), paint) for x in ((-3.1, -3), (3, 3.1))),
    ]
    table = [shapes.box((-0.7, 0.7), (-0.45, 0.45), (table_m - 0.04, table_m), (0.75, 0.62, 0.45))] if table_m else []
    return [shapes.box((-3, 3), (-6, 2), (-0.1, 0), wood), *walls, *table]
