"""Scanned things set down in a generated flat, a person's photos of each, and a robot's views of them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.shapes import box
from agent3d_ros.sources.demo.small_things import set_down
from agent3d_ros.sources.demo.things import WHITE, DemoThing
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan

SUPPORTS = ("table", "desk", "floor")
FLOOR_PATCH_M = 1.0
PHONE = Intrinsics.from_fov(600, 800, 50)
AIM_ERROR = 0.08  # radians
TRIES = 200
LEAST_CLEAR_M = 0.06


@dataclass(frozen=True, eq=False)
class StagedFlat:
    """`groups` are the scanned things on each support, and `others` all that the flat had already."""

    groups: list[list[DemoThing]]
    others: tuple[DemoThing, ...]
    seed: int

    @property
    def things(self) -> list[DemoThing]:
        return [thing for group in self.groups for thing in group]

    def photos_of(self, thing: DemoThing, count: int) -> list[Array]:
        """From all round, and not well aimed. The thing spans a quarter to a half of the photo's width."""
        rng = np.random.default_rng([self.seed, self.things.index(thing)])
        size_m = np.ptp(thing.bounds, axis=0).max()
        cameras = self._cameras([thing], count, (2.2 * size_m, 4.4 * size_m), (0.2, 0.9), rng)
        return [self._renderer.render(camera, PHONE).color for camera in cameras]

    def cameras(self, count: int) -> list[Array]:
        """So many for each support, from 1.3 to 2.2 m."""
        rng = np.random.default_rng(self.seed)
        return [camera for group in self.groups for camera in self._cameras(group, count, (1.3, 2.2), (0.3, 0.7), rng)]

    @cached_property
    def scan(self) -> Scan:
        return Scan(merge([thing.mesh for thing in (*self.others, *self.things)], needs_light=True), np.eye(4))

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self.scan.mesh)

    def _cameras(
        self,
        things: list[DemoThing],
        count: int,
        range_m: tuple[float, float],
        pitch: tuple[float, float],
        rng: np.random.Generator,
    ) -> Iterator[Array]:
        """Each from another side, as far as walls and furniture leave a line of sight."""
        centers = np.array([thing.bounds.mean(axis=0) for thing in things])
        radii_m = np.array([np.ptp(thing.bounds, axis=0).max() / 2 for thing in things])
        worth = np.ones(len(things))
        for number in range(count):
            # They stray ever farther from an even share of the circle, and the first of the best is taken.
            yaws = math.tau * number / count + rng.normal(0, np.linspace(0.2, math.tau, TRIES))
            downs = rng.uniform(*pitch, TRIES)
            sights = np.column_stack([np.cos(yaws) * np.cos(downs), np.sin(yaws) * np.cos(downs), -np.sin(downs)])
            eyes = centers.mean(axis=0) - sights * rng.uniform(*range_m, (TRIES, 1))
            gaps_m = np.linalg.norm(centers - eyes[:, None], axis=2)
            free_m = self._renderer.distances(eyes[:, None], (centers - eyes[:, None]) / gaps_m[..., None])
            is_shown = (free_m > gaps_m - radii_m) & (self._renderer.clearance(eyes) > LEAST_CLEAR_M)[:, None]
            best = np.argmax(is_shown @ worth)
            worth[is_shown[best]] /= 4
            yaw_error, down_error = rng.uniform(-AIM_ERROR, AIM_ERROR, 2)
            yield poses.look(eyes[best], yaws[best] + yaw_error, downs[best] + down_error)


def staged_flat(seed: int, models: Mapping[str, Mesh]) -> StagedFlat:
    """The things are shared out at random over the kitchen's table, the desk and the living room's floor."""
    flat = generate_flat(seed)
    rng = np.random.default_rng(seed)
    supports = {thing.label: thing for thing in flat.things}
    supports["floor"] = _free_patch(flat.floors["living room"], flat.things, rng)
    groups: dict[str, list[DemoThing]] = {name: [] for name in SUPPORTS}
    turns = cycle(SUPPORTS)
    for name in rng.permutation(sorted(models)).tolist():
        for _, where in zip(SUPPORTS, turns, strict=False):
            others = [
                each for each in flat.things if each is not supports[where] and each.label not in ("floor", "wall")
            ]
            if placed := set_down(DemoThing.of(name, models[name]), supports[where], others + groups[where], rng):
                groups[where] += placed
                break
        else:
            raise InputError(f"Flat {seed} has no room left for {name}. Give fewer or smaller things.")
    return StagedFlat([group for group in groups.values() if group], flat.things, seed)


def _free_patch(floor: DemoThing, things: tuple[DemoThing, ...], rng: np.random.Generator) -> DemoThing:
    """The square of the floor that is farthest from all furniture."""
    low, high = floor.bounds[:, :2]
    spots = rng.uniform(low + FLOOR_PATCH_M, high - FLOOR_PATCH_M, (200, 1, 2))
    boxes = np.array([each.bounds[:, :2] for each in things if each.label not in ("floor", "ceiling", "wall")])
    gaps_m = np.maximum(boxes[:, 0] - spots, spots - boxes[:, 1]).max(axis=2).min(axis=1)
    x, y = spots[gaps_m.argmax(), 0]
    half_m = FLOOR_PATCH_M / 2
    return DemoThing.of("floor", box((x - half_m, x + half_m), (y - half_m, y + half_m), (-0.01, 0), WHITE))
