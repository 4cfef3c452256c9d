"""What people ask a robot to fetch, and setting it down on the furniture."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from agent3d_ros.sources.demo import textures
from agent3d_ros.sources.demo.shapes import box, centred, lathe, panel, rod
from agent3d_ros.sources.demo.things import BLACK, STEEL, WHITE, DemoThing

GLAZES = ((0.8, 0.16, 0.14), (0.16, 0.32, 0.7), (0.95, 0.75, 0.15), (0.2, 0.55, 0.4))
CLEAR_M = 0.06  # around a thing that is set down
Maker = Callable[[np.random.Generator], DemoThing]


def _glaze(rng: np.random.Generator) -> tuple[float, float, float]:
    return GLAZES[rng.integers(len(GLAZES))]


def mug(rng: np.random.Generator) -> DemoThing:
    glaze = _glaze(rng)
    angles = np.linspace(-math.pi / 2, math.pi / 2, 8)
    handle = [(0.04 + 0.033 * math.cos(angle), 0, 0.053 + 0.03 * math.sin(angle)) for angle in angles]
    return DemoThing.of(
        "cup",
        lathe([(0, 0), (0.038, 0), (0.043, 0.008), (0.043, 0.1)], glaze),
        lathe([(0.043, 0.1), (0.038, 0.1), (0.038, 0.07)], WHITE),
        lathe([(0.038, 0.07), (0, 0.07)], (0.25, 0.13, 0.06)),
        *(rod(start, end, 0.007, glaze) for start, end in pairwise(handle)),
    )


def bottle(rng: np.random.Generator) -> DemoThing:
    glass = ((0.1, 0.3, 0.12), (0.35, 0.17, 0.06))[rng.integers(2)]
    return DemoThing.of(
        "bottle",
        lathe([(0, 0), (0.038, 0), (0.038, 0.17), (0.03, 0.2), (0.015, 0.225), (0.014, 0.28)], glass),
        lathe([(0.039, 0.05), (0.039, 0.14)], (0.95, 0.92, 0.8)),
        lathe([(0.016, 0.26), (0.016, 0.3), (0, 0.3)], GLAZES[0]),
    )


def bowl(rng: np.random.Generator) -> DemoThing:
    outside = [(0, 0), (0.04, 0), (0.042, 0.008), (0.07, 0.025), (0.09, 0.055), (0.097, 0.085)]
    inside = [(0.097, 0.085), (0.091, 0.085), (0.084, 0.056), (0.065, 0.03), (0.035, 0.016), (0, 0.013)]
    return DemoThing.of("bowl", lathe(outside, _glaze(rng)), lathe(inside, WHITE))


def vase(rng: np.random.Generator) -> DemoThing:
    body = [(0, 0), (0.04, 0), (0.068, 0.06), (0.072, 0.11), (0.05, 0.17), (0.028, 0.21), (0.03, 0.24), (0.045, 0.27)]
    band = [(0.0705, 0.08), (0.073, 0.11)]
    return DemoThing.of("vase", lathe([*body, (0.02, 0.22)], _glaze(rng)), lathe(band, WHITE))


def remote_control(rng: np.random.Generator) -> DemoThing:
    spots = [(x, y) for x in (-0.015, 0, 0.015) for y in np.arange(-0.07, 0.06, 0.02)]
    return DemoThing.of(
        "remote control",
        box(centred(0.052), centred(0.19), (0, 0.022), BLACK, radius=0.008),
        *(rod((x, y, 0.02), (x, y, 0.025), 0.005, STEEL) for x, y in spots),
        rod((0.014, 0.078, 0.02), (0.014, 0.078, 0.025), 0.006, GLAZES[0]),
    )


def laptop(rng: np.random.Generator) -> DemoThing:
    keys = [(x, y) for x in np.arange(-0.14, 0.13, 0.022) for y in np.arange(-0.09, 0.02, 0.022)]
    return DemoThing.of(
        "laptop",
        box(centred(0.33), centred(0.23), (0, 0.016), STEEL, radius=0.005),
        *(box((x, x + 0.018), (y, y + 0.018), (0.015, 0.018), BLACK) for x, y in keys),
        box(centred(0.33), (-0.12, -0.11), (0.01, 0.23), BLACK),
        panel(centred(0.3), -0.109, (0.03, 0.215), textures.landscape(rng, sunset=False)),
    )


KEPT_ON: dict[str, tuple[Maker, ...]] = {
    "table": (bowl, mug, bottle),
    "desk": (mug,),
    "counter": (bottle,),
    "coffee table": (laptop, remote_control),
    "dresser": (vase,),
}


def small_things(things: Sequence[DemoThing], rng: np.random.Generator) -> list[DemoThing]:
    """To add to a furnished flat. What finds no free spot is left out."""
    added: list[DemoThing] = []
    for support in things:
        for make in KEPT_ON.get(support.label, ()):
            others = [thing for thing in (*things, *added) if thing is not support]
            added += set_down(make(rng), support, others, rng)
    return added


def set_down(
    thing: DemoThing, support: DemoThing, others: Sequence[DemoThing], rng: np.random.Generator
) -> list[DemoThing]:
    """The thing on a free spot of the support, or an empty list."""
    low, high = support.bounds
    reach_m = np.linalg.norm(thing.mesh.vertices[:, :2], axis=1).max() + CLEAR_M
    taken = np.array([other.bounds for other in others])
    # Chair backs beside a table take no room on it.
    taken = taken[(taken[:, 0, 2] > high[2] - 0.2) & (taken[:, 0, 2] < high[2] + 0.3)]
    for _ in range(40):
        spot = rng.uniform(low[:2] + reach_m, high[:2] - reach_m)
        if not ((taken[:, 0, :2] < spot + reach_m) & (taken[:, 1, :2] > spot - reach_m)).all(axis=1).any():
            return [thing.at(spot[0], spot[1], high[2], rng.uniform(0, math.tau))]
    return []
