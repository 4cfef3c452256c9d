"""Seats, beds, tables and storage."""

from itertools import pairwise

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.sources.demo.shapes import Span, box, centred, lathe, legs, rod
from agent3d_ros.sources.demo.textures import fabric, wood
from agent3d_ros.sources.demo.things import BLACK, CLOTHS, STEEL, WHITE, WOODS, DemoThing
from agent3d_ros.sources.scans.mesh import Mesh


def sofa(cloth: Vector, seats: int) -> DemoThing:
    half = seats * 0.3
    parts = [
        box(centred(2 * half), (0.02, 0.86), (0.1, 0.3), cloth, fabric(), 0.03),
        box(centred(2 * half), (0, 0.18), (0.1, 0.78), cloth, fabric(), 0.06),
        *legs(centred(2 * half + 0.16), (0.08, 0.8), 0.12, WOODS[1]),
        *(box((side * half, side * (half + 0.18)), (0, 0.88), (0.1, 0.62), cloth, fabric(), 0.07) for side in (-1, 1)),
    ]
    for left in np.arange(seats) * 0.6 - half:
        parts.append(box((left, left + 0.6), (0.2, 0.9), (0.29, 0.46), cloth, fabric(), 0.06))
        cushion = box((left, left + 0.6), (0, 0.2), (0, 0.46), cloth, fabric(), 0.09)
        parts.append(cushion.moved(poses.from_euler([0, 0.2, 0.42], roll=0.2)))
    return DemoThing.of("sofa" if seats > 1 else "armchair", *parts)


def chair(timber: Vector, cloth: Vector) -> DemoThing:
    return DemoThing.of(
        "chair",
        *legs(centred(0.38), (0.02, 0.41), 0.43, timber, 0.018),
        box(centred(0.43), (0, 0.44), (0.42, 0.48), cloth, fabric(), 0.025),
        *(box((x - 0.018, x + 0.018), (0, 0.036), (0.43, 0.92), timber) for x in centred(0.38)),
        *(box(centred(0.38), (0.005, 0.03), (z, z + 0.07), timber, wood()) for z in (0.58, 0.71, 0.84)),
    )


def office_chair() -> DemoThing:
    grey = (0.2, 0.21, 0.24)
    tips = [(0.29 * np.cos(a), 0.28 + 0.29 * np.sin(a)) for a in np.arange(5) * 0.4 * np.pi]
    return DemoThing.of(
        "chair",
        *(rod((0, 0.28, 0.12), (x, y, 0.07), 0.02, BLACK) for x, y in tips),
        *(rod((x - 0.02, y, 0.03), (x + 0.02, y, 0.03), 0.03, BLACK) for x, y in tips),
        rod((0, 0.28, 0.1), (0, 0.28, 0.45), 0.028, STEEL),
        box(centred(0.48), (0.05, 0.53), (0.43, 0.52), grey, fabric(), 0.04),
        box(centred(0.45), (0, 0.08), (0.6, 1.05), grey, fabric(), 0.04),
        rod((0, 0.06, 0.45), (0, 0.01, 0.7), 0.025, BLACK),
        *(rod((x, 0.25, 0.46), (x, 0.25, 0.67), 0.015, BLACK) for x in centred(0.52)),
        *(box((x - 0.03, x + 0.03), (0.12, 0.4), (0.66, 0.69), BLACK, radius=0.012) for x in centred(0.52)),
    )


def table(label: str, width: float, depth: float, height: float, timber: Vector) -> DemoThing:
    return DemoThing.of(
        label,
        box(centred(width), (0, depth), (height - 0.04, height), timber, wood(), 0.01),
        box(centred(width - 0.12), (0.06, depth - 0.06), (height - 0.1, height - 0.04), timber, wood()),
        *legs(centred(width - 0.12), (0.06, depth - 0.06), height - 0.04, timber, 0.027),
    )


def cupboard(label: str, width: float, depth: float, z: Span, columns: int, rows: int, color: Vector) -> DemoThing:
    """Several rows are drawers; one row is doors."""
    grain = wood() if tuple(color) in WOODS else None
    parts = [box(centred(width), (0, depth - 0.02), z, np.multiply(color, 0.8), grain)]
    plinth = 0.07 if z[0] == 0 else 0
    front = (depth - 0.02, depth)
    y = depth + 0.015  # of the handles
    for column, (left, right) in enumerate(pairwise(np.linspace(-width / 2, width / 2, columns + 1))):
        for bottom, top in pairwise(np.linspace(z[0] + plinth, z[1], rows + 1)):
            parts.append(box((left + 0.008, right - 0.008), front, (bottom + 0.008, top - 0.008), color, grain))
            x = (left + right) / 2
            level = (bottom + top) / 2
            if rows > 1:
                parts.append(rod((x - 0.07, y, level), (x + 0.07, y, level), 0.011, BLACK))
            else:
                x = left + 0.06 if column % 2 else right - 0.06
                parts.append(rod((x, y, level - 0.09), (x, y, level + 0.09), 0.011, BLACK))
    return DemoThing.of(label, *parts)


def desk(timber: Vector) -> DemoThing:
    drawers = cupboard("", 0.4, 0.62, (0, 0.7), 1, 3, timber).at(x=0.48)
    top = box(centred(1.4), (0, 0.68), (0.7, 0.74), timber, wood(), 0.008)
    return DemoThing.of("desk", top, drawers.mesh, box((-0.68, -0.64), (0, 0.64), (0, 0.7), timber, wood()))


def bed(timber: Vector, cloth: Vector) -> DemoThing:
    pillow = box(centred(0.62), (0, 0.4), (0, 0.15), WHITE, fabric(), 0.07)
    return DemoThing.of(
        "bed",
        box(centred(1.6), (0, 0.06), (0, 1.05), timber, wood(), 0.02),
        box(centred(1.58), (0.05, 2.08), (0.12, 0.32), timber, wood(), 0.01),
        *legs(centred(1.48), (0.12, 2.0), 0.14, timber, 0.035),
        box(centred(1.52), (0.06, 2.04), (0.3, 0.53), WHITE, fabric(), 0.07),
        box(centred(1.64), (0.7, 2.1), (0.24, 0.58), cloth, fabric(), 0.1),
        box(centred(1.65), (0.62, 0.9), (0.3, 0.6), WHITE, fabric(), 0.09),
        *(pillow.moved(poses.from_euler([x, 0.13, 0.64], roll=-0.35)) for x in (-0.37, 0.37)),
    )


def bookshelf(timber: Vector, rng: np.random.Generator) -> DemoThing:
    parts = [box(centred(0.9), (0, 0.015), (0, 1.85), timber, wood())]
    parts += [box((x - 0.013, x + 0.013), (0, 0.32), (0, 1.85), timber, wood()) for x in centred(0.9)]
    for z in np.linspace(0.04, 1.825, 6):
        parts.append(box(centred(0.9), (0, 0.32), (z, z + 0.025), timber, wood()))
        if z < 1.7:
            parts += _books(z + 0.025, rng)
    return DemoThing.of("bookshelf", *parts)


def _books(z: float, rng: np.random.Generator) -> list[Mesh]:
    books = []
    x = -0.43
    end = rng.uniform(0.15, 0.38)
    while x < end:
        thick = rng.uniform(0.025, 0.05)
        color = rng.choice([*CLOTHS, WHITE, BLACK]) * rng.uniform(0.75, 1)
        depth = rng.uniform(0.23, 0.28)
        books.append(box((x, x + thick - 0.003), (0.04, depth), (z, z + rng.uniform(0.19, 0.29)), color))
        x += thick
    return books


def lamp(height: float) -> DemoThing:
    r = 0.13 if height < 1 else 0.22
    stand = lathe([(0, 0), (0.7 * r, 0), (0.7 * r, 0.025), (0.014, 0.04), (0.014, height - r)], BLACK, (0, r, 0))
    shade = lathe([(r, height - 1.4 * r), (0.6 * r, height), (0, height)], (1.25, 1.15, 0.88), (0, r, 0))
    return DemoThing.of("lamp", stand, shade)
