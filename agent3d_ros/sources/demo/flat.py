"""The floor plan. +x is east and +y is north; the study, with the printer, is in the south-east."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.demo import rooms, textures
from agent3d_ros.sources.demo.shapes import Span, box, sheet
from agent3d_ros.sources.demo.small_things import small_things
from agent3d_ros.sources.demo.things import WHITE, DemoThing
from agent3d_ros.sources.scans.mesh import Mesh, merge

HEIGHT_M = 2.55
DOOR_HEIGHT_M = 2.05
DOOR_WIDTH_M = 1.0
HALF_WALL_M = 0.05
PAINTS = ((0.93, 0.9, 0.84), (0.84, 0.89, 0.9), (0.87, 0.9, 0.82), (0.95, 0.88, 0.82))


@dataclass(frozen=True, eq=False)
class Flat:
    """`things`, `floors` (each room's by its kind) and `doorways` (their ends) are the truth. Mapping sees `mesh`."""

    things: tuple[DemoThing, ...]
    floors: Mapping[str, DemoThing]
    doorways: Array

    @property
    def mesh(self) -> Mesh:
        return merge([thing.mesh for thing in self.things], needs_light=True)


def generate_flat(seed: int = 0) -> Flat:
    rng = np.random.default_rng(seed)
    while True:
        with suppress(rooms.Crowded):
            return _draw(rng)


def _draw(rng: np.random.Generator) -> Flat:
    edges = np.cumsum([0, rng.uniform(3.8, 4.3), rng.uniform(2.0, 2.3), rng.uniform(3.3, 3.8)])
    _, bath_x, study_x, width = edges
    middle = rng.uniform(3.6, 3.9)
    depth = middle + rng.uniform(4.1, 4.5)
    kitchen_x = study_x - rng.uniform(0.1, 0.3)
    doors = [(x, x + DOOR_WIDTH_M) for x in (bath_x - 1.3, bath_x + 0.35, study_x + 0.3)]
    arch = (middle + 0.5, middle + 2.5)

    things = []
    floors = {}
    for furnish, x, y, tiled in (
        (rooms.living_room, (0, kitchen_x), (middle, depth), False),
        (rooms.kitchen, (kitchen_x, width), (middle, depth), True),
        (rooms.bedroom, edges[0:2], (0, middle), False),
        (rooms.bathroom, edges[1:3], (0, middle), True),
        (rooms.study, edges[2:4], (0, middle), False),
    ):
        room = rooms.DemoRoom((x[0] + HALF_WALL_M, y[0] + HALF_WALL_M), (x[1] - HALF_WALL_M, y[1] - HALF_WALL_M), rng)
        for left, right in doors:
            room.keep_open((left - 0.1, middle - 0.85), (right + 0.1, middle + 0.85))
        room.keep_open((kitchen_x - 0.85, arch[0]), (kitchen_x + 0.85, arch[1]))
        furnish(room)
        color, texture = ((0.8, 0.8, 0.78), textures.tiles()) if tiled else ((0.84, 0.68, 0.5), textures.planks())
        corners = np.array([[(a, b, 0) for b in y] for a in x], float)
        floor = DemoThing.of("floor", sheet(corners, color, corners[..., :2] / 1.4, texture))
        floors[furnish.__name__.replace("_", " ")] = floor
        things += [floor, *room.things]

    paint = PAINTS[rng.integers(len(PAINTS))]
    for along_x, level, span, gaps in (
        (True, 0, (0, width), []),
        (True, depth, (0, width), []),
        (True, middle, (0, width), doors),
        (False, 0, (0, depth), []),
        (False, width, (0, depth), []),
        (False, kitchen_x, (middle, depth), [arch]),
        (False, bath_x, (0, middle), []),
        (False, study_x, (0, middle), []),
    ):
        wall = _wall(span, gaps, paint)
        things.append(wall.at(y=level) if along_x else wall.at(x=level, yaw=np.pi / 2))
    ceiling = np.array([[(x, y, HEIGHT_M) for x in (0, width)] for y in (0, depth)])
    things.append(DemoThing.of("ceiling", sheet(ceiling, (1.25, 1.25, 1.25))))
    doorways = np.array([*([(x, middle) for x in door] for door in doors), [(kitchen_x, y) for y in arch]])
    # Drawn last, so that they do not change where a seed puts the rooms and the furniture.
    return Flat((*things, *small_things(things, rng)), floors, doorways)


def _wall(span: Span, gaps: list[Span], paint: tuple[float, float, float]) -> DemoThing:
    across = (-HALF_WALL_M, HALF_WALL_M)
    trim = (-HALF_WALL_M - 0.012, HALF_WALL_M + 0.012)
    parts = [box(gap, across, (DOOR_HEIGHT_M, HEIGHT_M), paint) for gap in gaps]
    for start, end in np.reshape([span[0], *np.ravel(gaps), span[1]], (-1, 2)):
        parts.append(box((start, end), across, (0, HEIGHT_M), paint))
        parts.append(box((start - 0.005, end + 0.005), trim, (0, 0.09), WHITE))
    return DemoThing.of("wall", *parts)
