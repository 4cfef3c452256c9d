"""A demo flat on the next day: things are moved, added and taken away."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.demo import decor, furniture, small_things
from agent3d_ros.sources.demo.flat import Flat
from agent3d_ros.sources.demo.things import CLOTHS, WOODS, DemoThing
from agent3d_ros.sources.scans.placing import load_model

MOVABLE = ("chair", "armchair", "plant", "trash can", "lamp", "bookshelf", "wardrobe")
SMALL = ("cup", "bottle", "bowl", "vase", "laptop")
NO_OBSTACLES = ("floor", "ceiling", "rug", "wall")
LEAST_MOVE_M = 1.0
CLEAR_M = 0.25
WALL_CLEAR_M = 0.08
DOOR_CLEAR_M = 1.3


@dataclass(frozen=True, eq=False)
class TrueChange:
    before: DemoThing | None
    after: DemoThing | None

    @property
    def kind(self) -> str:
        return "new" if self.before is None else "gone" if self.after is None else "moved"

    @property
    def label(self) -> str:
        return next(thing.label for thing in (self.before, self.after) if thing)

    @property
    def is_small(self) -> bool:
        return self.label in SMALL


def rearranged(flat: Flat, rng: np.random.Generator) -> tuple[Flat, list[TrueChange]]:
    """Three pieces of furniture move, two go and two come, one of them to a freed place. So does a small thing each."""
    day = _Rearrangement(flat, rng)
    movable = [thing for thing in flat.things if thing.label in MOVABLE and thing.bounds[0, 2] < 0.1]
    movable = [movable[i] for i in rng.permutation(len(movable))]
    moving, leaving = movable[:3], movable[3:5]
    timber = WOODS[rng.integers(len(WOODS))]
    cloth = CLOTHS[rng.integers(len(CLOTHS))]
    stock = [furniture.chair(timber, cloth), furniture.sofa(cloth, 1), furniture.lamp(1.6)]
    stock += [decor.plant(rng), decor.trash_can(), furniture.cupboard("dresser", 0.9, 0.45, (0, 0.9), 1, 4, timber)]
    # If a thing came while another with its label went, that would be a move.
    coming = [stock[i] for i in rng.permutation(len(stock)) if all(stock[i].label != old.label for old in leaving)]

    for thing in leaving:
        day.change(thing, None)
    for new, old in product(coming, leaving):
        in_freed_place = _placed_at(new, _middle(old), 0.0)
        if day.has_room(in_freed_place, 0.02):
            coming.remove(new)
            day.change(None, in_freed_place)
            break
    day.change(None, day.somewhere(coming[0]))
    for thing in moving:
        if placed := day.somewhere(thing, away_from=_middle(thing)):
            day.change(thing, placed)

    small = [thing for thing in flat.things if thing.label in SMALL]
    carried, taken = (small[i] for i in rng.permutation(len(small))[:2])
    day.change(taken, None)
    if placed := day.on_a_table(carried, away_from=_middle(carried)):
        day.change(carried, placed)
    day.change(None, day.on_a_table((small_things.bottle if taken.label == "cup" else small_things.mug)(rng)))
    return replace(flat, things=tuple(day.things)), day.changes


def scanned_things(folder: Path) -> list[DemoThing]:
    """Each subfolder holds one model, and its name is the thing's label."""
    models = sorted(path for path in folder.glob("*") if path.is_dir())
    if not models:
        raise InputError(f"{folder} has no folder with a model in it. Give it one folder for each thing.")
    return [DemoThing(path.name.replace("_", " "), load_model(path)) for path in models]


def one_room(flat: Flat, kind: str) -> Flat:
    """All walls stay. The other rooms lose their floors and their furniture."""
    if kind not in flat.floors:
        raise InputError(f"A demo flat has no room '{kind}'. Give one of: {', '.join(flat.floors)}.")
    low, high = flat.floors[kind].bounds[:, :2]
    things = tuple(
        thing
        for thing in flat.things
        if thing.label in ("wall", "ceiling") or ((low < _middle(thing)) & (_middle(thing) < high)).all()
    )
    return replace(flat, things=things, floors={kind: flat.floors[kind]})


def with_things(flat: Flat, things: Sequence[DemoThing], rng: np.random.Generator) -> tuple[Flat, list[TrueChange]]:
    """Every second one goes on a table, if there is room, and the others on open floor."""
    day = _Rearrangement(flat, rng)
    for count, index in enumerate(rng.permutation(len(things))):
        on_a_table = day.on_a_table(things[index]) if count % 2 else None
        day.change(None, on_a_table or day.somewhere(things[index]))
    return replace(flat, things=tuple(day.things)), day.changes


def swapped(flat: Flat, things: Sequence[DemoThing], rng: np.random.Generator) -> tuple[Flat, list[TrueChange]]:
    """The things change places in pairs. Those of like height are paired, since they are the hardest to tell apart."""
    day = _Rearrangement(flat, rng)
    by_height = sorted(things, key=lambda thing: -np.ptp(thing.bounds[:, 2]))
    for pair in zip(by_height[::2], by_height[1::2], strict=False):
        for thing, other in (pair, pair[::-1]):
            day.change(thing, _placed_at(thing, _middle(other), rng.uniform(0, math.tau)).at(z=other.bounds[0, 2]))
    return replace(flat, things=tuple(day.things)), day.changes


def _middle(thing: DemoThing) -> Array:
    return thing.bounds.mean(axis=0)[:2]


def _placed_at(thing: DemoThing, spot: Array, yaw: float) -> DemoThing:
    x, y = _middle(thing)
    return thing.at(-x, -y, -thing.bounds[0, 2]).at(spot[0], spot[1], yaw=yaw)


class _Rearrangement:
    def __init__(self, flat: Flat, rng: np.random.Generator) -> None:
        self._flat = flat
        self._rng = rng
        self._floors = np.array([floor.bounds[:, :2] for floor in flat.floors.values()])
        self.things = list(flat.things)
        self.changes: list[TrueChange] = []

    def change(self, before: DemoThing | None, after: DemoThing | None) -> None:
        if before or after:
            self.things = [thing for thing in (*self.things, after) if thing and thing is not before]
            self.changes.append(TrueChange(before, after))

    def has_room(self, thing: DemoThing, clear_m: float) -> bool:
        low, high = thing.bounds[:, :2]
        is_indoors = ((self._floors[:, 0] + WALL_CLEAR_M < low) & (high < self._floors[:, 1] - WALL_CLEAR_M)).all(1)
        taken = np.array([other.bounds[:, :2] for other in self.things if other.label not in NO_OBSTACLES])
        overlaps = ((taken[:, 0] < high + clear_m) & (taken[:, 1] > low - clear_m)).all(1)
        return bool(is_indoors.any() and not overlaps.any())

    def somewhere(self, thing: DemoThing, away_from: Array | None = None) -> DemoThing | None:
        """On free floor, where it blocks no doorway."""
        for _ in range(300):
            spot = self._rng.uniform(self._floors.min(axis=(0, 1)), self._floors.max(axis=(0, 1)))
            placed = _placed_at(thing, spot, self._rng.uniform(0, math.tau))
            to_door_m = np.linalg.norm(self._flat.doorways.mean(axis=1) - spot, axis=1).min()
            if _is_away(placed, away_from) and to_door_m > DOOR_CLEAR_M and self.has_room(placed, CLEAR_M):
                return placed
        return None

    def on_a_table(self, thing: DemoThing, away_from: Array | None = None) -> DemoThing | None:
        tables = [other for other in self.things if other.label in ("table", "desk", "coffee table")]
        for table in (tables[i] for i in self._rng.permutation(len(tables))):
            others = [other for other in (*self._flat.things, *self.things) if other is not table]
            for placed in small_things.set_down(_placed_at(thing, np.zeros(2), 0.0), table, others, self._rng):
                if _is_away(placed, away_from):
                    return placed
        return None


def _is_away(thing: DemoThing, place: Array | None) -> bool:
    return place is None or math.dist(_middle(thing), place) > LEAST_MOVE_M
