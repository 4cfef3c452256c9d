"""Doors, windows, what hangs on walls, rugs, plants and bins."""

import numpy as np

from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.sources.demo import textures
from agent3d_ros.sources.demo.shapes import WHOLE_PICTURE, box, centred, lathe, panel, rod, sheet
from agent3d_ros.sources.demo.things import BLACK, STEEL, WHITE, WOODS, DemoThing


def door(timber: Vector) -> DemoThing:
    insets = [(x, z) for x in ((-0.33, -0.05), (0.05, 0.33)) for z in ((0.2, 0.85), (1.05, 1.85))]
    return DemoThing.of(
        "door",
        box(centred(1.04), (0, 0.025), (0, 2.1), WHITE),
        box(centred(0.88), (0, 0.045), (0, 2.02), timber, textures.wood()),
        *(box(x, (0.03, 0.06), z, np.multiply(timber, 0.85), textures.wood(), 0.014) for x, z in insets),
        rod((0.38, 0.04, 1), (0.38, 0.1, 1), 0.022, STEEL),
        rod((0.38, 0.09, 1), (0.25, 0.09, 1), 0.012, STEEL),
    )


def window(rng: np.random.Generator) -> DemoThing:
    return DemoThing.of(
        "window",
        panel(centred(1.2), 0.012, (1.0, 2.15), textures.landscape(rng, sunset=False)),
        *(box((x - 0.03, x + 0.03), (0, 0.05), (1.0, 2.15), WHITE) for x in (-0.6, 0, 0.6)),
        *(box(centred(1.26), (0, 0.048), (z - 0.025, z + 0.025), WHITE) for z in (1.75, 2.15)),
        box(centred(1.34), (0, 0.09), (0.96, 1.0), WHITE),
    )


def curtain(cloth: Vector) -> DemoThing:
    x, z = np.meshgrid(np.linspace(-0.2, 0.2, 41), [0.85, 2.3], indexing="ij")
    return DemoThing.of("curtain", sheet(np.stack([x, 0.1 + 0.03 * np.sin(x * 63), z], axis=-1), cloth))


def picture(rng: np.random.Generator) -> DemoThing:
    return DemoThing.of(
        "picture",
        box(centred(0.84), (0, 0.03), (1.3, 1.92), WOODS[1], textures.wood()),
        box(centred(0.77), (0, 0.032), (1.335, 1.885), WHITE),
        panel(centred(0.68), 0.034, (1.38, 1.84), textures.landscape(rng, sunset=True)),
    )


def clock() -> DemoThing:
    def on_dial(radius: float, turns: float) -> Vector:
        return (radius * np.sin(turns * 2 * np.pi), 0.04, 1.85 + radius * np.cos(turns * 2 * np.pi))

    return DemoThing.of(
        "clock",
        rod((0, 0, 1.85), (0, 0.035, 1.85), 0.19, BLACK),
        rod((0, 0, 1.85), (0, 0.038, 1.85), 0.17, (1.1, 1.1, 1.1)),
        *(rod(on_dial(0.125, hour / 12), on_dial(0.155, hour / 12), 0.006, BLACK) for hour in range(12)),
        *(rod(on_dial(0, 0), on_dial(length, turns), 0.007, BLACK) for length, turns in ((0.085, 0.16), (0.125, 0.84))),
    )


def rug(rng: np.random.Generator) -> DemoThing:
    points = np.dstack([WHOLE_PICTURE * (2.0, 1.3) - (1.0, 0), np.full((2, 2), 0.012)])
    return DemoThing.of("rug", sheet(points, (1, 1, 1), WHOLE_PICTURE, textures.rug(rng)))


def plant(rng: np.random.Generator) -> DemoThing:
    pot = [(0, 0), (0.12, 0), (0.17, 0.32), (0.15, 0.32), (0.15, 0.29), (0, 0.29)]
    parts = [lathe(pot, (0.72, 0.38, 0.24), (0, 0.36, 0))]
    along = np.linspace(0, 1, 9)[:, None]
    for angle in rng.uniform(0, 2 * np.pi, 34):
        out = np.array([np.cos(angle), np.sin(angle), 0])
        side = np.array([-np.sin(angle), np.cos(angle), 0])
        reach = out * rng.uniform(0.1, 0.35)
        rise = np.array([0, 0, rng.uniform(0.4, 0.95)])
        green = np.multiply((0.2, 0.5, 0.2), rng.uniform(0.7, 1.3))
        spine = (0, 0.36, 0.29) + reach * along**2 + rise * np.sin(1.9 * along)
        half = side * (0.004 + 0.05 * np.sin(np.pi * along**2))
        parts.append(sheet(np.stack([spine - half, spine - 0.012 * out, spine + half], axis=1), green))
    return DemoThing.of("plant", *parts)


def trash_can() -> DemoThing:
    body = [(0, 0), (0.125, 0), (0.165, 0.4), (0.15, 0.4), (0.12, 0.03), (0, 0.03)]
    bag = [(0.165, 0.34), (0.172, 0.405), (0.148, 0.405), (0.14, 0.3)]
    return DemoThing.of("trash can", lathe(body, (0.25, 0.27, 0.3), (0, 0.18, 0)), lathe(bag, WHITE, (0, 0.18, 0)))
