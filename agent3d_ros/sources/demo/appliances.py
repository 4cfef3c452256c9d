"""Machines and plumbing."""

from itertools import pairwise

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.demo import textures
from agent3d_ros.sources.demo.shapes import box, centred, lathe, panel, rod
from agent3d_ros.sources.demo.things import BLACK, STEEL, WHITE, DemoThing
from agent3d_ros.sources.scans.mesh import Mesh


def printer() -> DemoThing:
    shell = (0.86, 0.86, 0.85)
    dark = (0.2, 0.21, 0.23)
    paper = (1.1, 1.1, 1.1)
    feed = [box(centred(0.27), (0, 0.012), (0, 0.17), dark), box(centred(0.21), (0.012, 0.018), (0, 0.23), paper)]
    buttons = ((-0.04, WHITE), (-0.09, WHITE), (-0.15, (0.2, 0.8, 0.3)))
    controls = [
        box(centred(0.44), (0, 0.02), (0, 0.075), dark, radius=0.008),
        box((0.03, 0.16), (0.02, 0.023), (0.012, 0.063), (0.4, 0.75, 1)),
        *(rod((x, 0.02, 0.037), (x, 0.026, 0.037), 0.011, color) for x, color in buttons),
    ]
    return DemoThing.of(
        "printer",
        box(centred(0.5), (0.04, 0.44), (0, 0.26), shell, radius=0.025),
        box(centred(0.49), (0.05, 0.4), (0.26, 0.3), dark, radius=0.014),
        box(centred(0.34), (0.43, 0.443), (0.085, 0.165), BLACK),
        box(centred(0.3), (0.43, 0.57), (0.08, 0.092), dark),
        box(centred(0.21), (0.43, 0.61), (0.092, 0.1), paper),
        box(centred(0.4), (0.43, 0.455), (0.012, 0.062), (0.7, 0.7, 0.7), radius=0.006),
        *(part.moved(poses.from_euler([0, 0.08, 0.26], roll=0.3)) for part in feed),
        *(part.moved(poses.from_euler([0, 0.45, 0.19], roll=0.6)) for part in controls),
    )


def screen(label: str, width: float, rng: np.random.Generator) -> DemoThing:
    bottom, top = 0.11, 0.11 + width * 0.58
    picture = textures.desktop() if label == "monitor" else textures.landscape(rng, sunset=False) // 5
    return DemoThing.of(
        label,
        box(centred(width), (0.09, 0.125), (bottom, top), BLACK, radius=0.006),
        panel(centred(width - 0.03), 0.127, (bottom + 0.02, top - 0.015), picture),
        box(centred(0.06), (0.06, 0.09), (0, 0.25), BLACK),
        box(centred(0.4 * width), (0, 0.2), (0, 0.015), BLACK, radius=0.007),
    )


def keyboard() -> DemoThing:
    keys = panel(centred(0.44), 0.021, (-0.14, 0), textures.keys()).moved(poses.from_euler([0, 0, 0], roll=np.pi / 2))
    return DemoThing.of("keyboard", box(centred(0.44), (0, 0.14), (0, 0.02), BLACK), keys)


def refrigerator() -> DemoThing:
    silver = (0.84, 0.86, 0.88)
    return DemoThing.of(
        "refrigerator",
        box(centred(0.7), (0, 0.6), (0, 1.8), (0.6, 0.62, 0.64), radius=0.01),
        *(box(centred(0.7), (0.605, 0.67), z, silver, radius=0.025) for z in ((0.06, 1.2), (1.22, 1.8))),
        *(rod((0.27, 0.69, low), (0.27, 0.69, high), 0.015, BLACK) for low, high in ((0.68, 1.14), (1.28, 1.58))),
        box((-0.22, -0.06), (0.67, 0.673), (1.38, 1.6), (1, 0.95, 0.6)),
    )


def stove() -> DemoThing:
    burner = [(0.09, 0.9), (0.09, 0.915), (0.05, 0.915), (0.04, 0.9)]
    return DemoThing.of(
        "stove",
        box(centred(0.6), (0, 0.6), (0, 0.89), STEEL, radius=0.008),
        box(centred(0.58), (0.02, 0.58), (0.89, 0.9), BLACK),
        *(lathe(burner, STEEL, (x, y, 0)) for x in (-0.14, 0.14) for y in (0.16, 0.43)),
        box(centred(0.48), (0.6, 0.606), (0.22, 0.64), BLACK),
        rod((-0.24, 0.63, 0.7), (0.24, 0.63, 0.7), 0.013, WHITE),
        *(rod((x, 0.6, 0.81), (x, 0.63, 0.81), 0.022, BLACK) for x in np.linspace(-0.22, 0.22, 5)),
    )


def microwave() -> DemoThing:
    return DemoThing.of(
        "microwave",
        box(centred(0.5), (0, 0.35), (0.01, 0.3), WHITE, radius=0.012),
        box((-0.1, 0.22), (0.35, 0.354), (0.05, 0.26), BLACK),
        box((-0.23, -0.15), (0.35, 0.354), (0.22, 0.26), (0.1, 0.4, 0.25)),
        rod((-0.125, 0.365, 0.06), (-0.125, 0.365, 0.25), 0.008, STEEL),
        *(rod((-0.19, 0.35, z), (-0.19, 0.365, z), 0.022, STEEL) for z in (0.08, 0.16)),
    )


def _tap(y: float, z: float) -> list[Mesh]:
    path = [(0, y, z), (0, y, z + 0.2), (0, y + 0.06, z + 0.25), (0, y + 0.15, z + 0.24), (0, y + 0.17, z + 0.17)]
    return [rod(start, end, 0.014, STEEL) for start, end in pairwise(path)]


def kitchen_sink() -> DemoThing:
    basin = box(centred(0.48), (0.14, 0.5), (0, 0.014), (0.42, 0.44, 0.47))
    drain = lathe([(0.03, 0.016), (0, 0.016)], BLACK, (0, 0.32, 0))
    rim = box(centred(0.56), (0.05, 0.54), (0, 0.012), (0.85, 0.87, 0.9))
    return DemoThing.of("sink", rim, basin, drain, *_tap(0.09, 0))


def washbasin() -> DemoThing:
    outside = [(0.11, 0), (0.08, 0.1), (0.08, 0.62), (0.22, 0.7), (0.29, 0.82), (0.29, 0.85), (0.25, 0.85)]
    inside = lathe([(0.25, 0.85), (0.18, 0.75), (0, 0.72)], (0.82, 0.84, 0.86), (0, 0.26, 0), 0.8)
    ledge = box(centred(0.5), (0, 0.1), (0.76, 0.86), WHITE, radius=0.02)
    return DemoThing.of("sink", lathe(outside, WHITE, (0, 0.26, 0), 0.8), inside, ledge, *_tap(0.05, 0.8))


def toilet() -> DemoThing:
    bowl = [(0.13, 0), (0.11, 0.15), (0.17, 0.3), (0.19, 0.39), (0.2, 0.4), (0.2, 0.43), (0.13, 0.43)]
    return DemoThing.of(
        "toilet",
        lathe(bowl, WHITE, (0, 0.44, 0), 1.3),
        lathe([(0.13, 0.43), (0.1, 0.3), (0, 0.27)], (0.72, 0.78, 0.82), (0, 0.44, 0), 1.3),
        box(centred(0.22), (0.03, 0.35), (0, 0.39), WHITE, radius=0.04),
        box(centred(0.4), (0, 0.19), (0.38, 0.77), WHITE, radius=0.035),
        box(centred(0.42), (0, 0.2), (0.77, 0.8), WHITE, radius=0.012),
        rod((0, 0.1, 0.8), (0, 0.1, 0.81), 0.025, STEEL),
    )


def bathtub() -> DemoThing:
    sides = [box(centred(1.6), y, (0, 0.55), WHITE, radius=0.035) for y in ((0, 0.1), (0.65, 0.75))]
    ends = [box(x, (0, 0.75), (0, 0.55), WHITE, radius=0.035) for x in ((-0.8, -0.68), (0.68, 0.8))]
    bottom = box(centred(1.5), (0.05, 0.7), (0, 0.15), (0.85, 0.9, 0.93))
    return DemoThing.of("bathtub", *sides, *ends, bottom, *_tap(0.05, 0.5))
