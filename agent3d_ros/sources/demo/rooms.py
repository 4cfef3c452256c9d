"""Furnishing: which things each room gets, and where they fit."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.demo import appliances, decor, furniture
from agent3d_ros.sources.demo.shapes import box, centred
from agent3d_ros.sources.demo.things import CLOTHS, WHITE, WOODS, DemoThing
from agent3d_ros.sources.scans.mesh import merge

YAW = {"south": 0.0, "east": math.pi / 2, "north": math.pi, "west": -math.pi / 2}
WALKWAY_M = 0.6


class Crowded(Exception):
    """The draw left no place for something that every flat must have."""


class DemoRoom:
    """`low` and `high` are opposite corners of the floor."""

    def __init__(self, low: Sequence[float], high: Sequence[float], rng: np.random.Generator) -> None:
        self.low = np.array(low)
        self.high = np.array(high)
        self.rng = rng
        self.things: list[DemoThing] = []
        self._solid: list[Array] = []
        self._open: list[Array] = []
        self.timber = WOODS[rng.integers(len(WOODS))]
        self.cloth = CLOTHS[rng.integers(len(CLOTHS))]

    def keep_open(self, low: Sequence[float], high: Sequence[float]) -> None:
        self._open.append(np.array([[*low, 0], [*high, 2.1]]))

    def put(self, group: list[DemoThing], *walls: str, share: float | None = None, optional: bool = False) -> None:
        """Stand a group against one of `walls`, `share` of the way from its west or south end, behind a walkway."""
        low, high = merge([thing.mesh for thing in group]).bounds
        hull = DemoThing("", box((low[0], high[0]), (low[1], high[1]), (low[2], high[2]), WHITE))
        front = DemoThing("", box((low[0], high[0]), (high[1], high[1] + WALKWAY_M), (0.2, 0.8), WHITE))
        half = max(-low[0], high[0]) + 0.03
        needs_walkway = low[2] < 0.5  # what hangs on a wall needs none
        for _ in range(60):
            wall = str(self.rng.choice(walls or list(YAW)))
            along = int(wall in ("east", "west"))
            spot = self.low + 0.005 if wall in ("south", "west") else self.high - 0.005
            position = self.rng.random() if share is None else share
            spot[along] = np.interp(position, (0, 1), (self.low[along] + half, self.high[along] - half))
            body, walkway = (outline.at(spot[0], spot[1], yaw=YAW[wall]).bounds for outline in (hull, front))
            if _overlaps(body, self._solid + self._open) or (needs_walkway and _overlaps(walkway, self._solid)):
                continue
            self._solid.append(body)
            if needs_walkway:
                self._open.append(walkway)
            self.things += [thing.at(spot[0], spot[1], yaw=YAW[wall]) for thing in group]
            return
        if not optional:
            raise Crowded

    def window(self, wall: str, share: float | None = None, curtains: bool = True) -> None:
        drapes = [decor.curtain(self.cloth).at(x) for x in (-0.82, 0.82) if curtains]
        self.put([decor.window(self.rng), *drapes], wall, share=share)


def _overlaps(bounds: Array, others: list[Array]) -> bool:
    return any(((bounds[0] < other[1]) & (other[0] < bounds[1])).all() for other in others)


def living_room(room: DemoRoom) -> None:
    rng = room.rng
    coffee_table = furniture.table("coffee table", 1.05, 0.55, 0.42, room.timber).at(y=1.4)
    sofa = furniture.sofa(room.cloth, int(rng.integers(2, 4)))
    room.put([sofa, coffee_table, decor.rug(rng).at(y=1.0), decor.picture(rng)], "west", share=0.6)
    stand = furniture.cupboard("tv stand", 1.4, 0.4, (0, 0.48), 2, 2, room.timber)
    room.put([stand, appliances.screen("tv", 1.1, rng).at(y=0.08, z=0.48)], "north", "east", "south")
    room.put([decor.door(WOODS[1])], "north", "south")
    room.window("north")
    for extra in (
        furniture.lamp(1.6),
        decor.plant(rng),
        furniture.sofa(CLOTHS[rng.integers(len(CLOTHS))], 1),
        furniture.bookshelf(room.timber, rng),
    ):
        room.put([extra], optional=True)


def kitchen(room: DemoRoom) -> None:
    rng = room.rng
    paint = ((0.45, 0.58, 0.56), WHITE, WOODS[0])[room.rng.integers(3)]
    run = [
        furniture.cupboard("cabinet", 2.0, 0.58, (0, 0.86), 4, 1, paint).at(-0.7),
        DemoThing.of("counter", box(centred(2.0), (0, 0.62), (0.86, 0.9), (0.27, 0.27, 0.29), radius=0.008)).at(-0.7),
        furniture.cupboard("cabinet", 2.0, 0.33, (1.5, 2.2), 4, 1, paint).at(-0.7),
        appliances.kitchen_sink().at(-0.45, z=0.9),
        appliances.microwave().at(-1.35, 0.08, 0.9),
        appliances.stove().at(0.62),
        appliances.refrigerator().at(1.32),
    ]
    room.put(run, "north", share=float(rng.integers(2)))
    seats = [(-0.35, 0.0, 0.0), (0.35, 1.5, math.pi), (0.35, 0.0, 0.0), (-0.35, 1.5, math.pi)][: rng.integers(2, 5)]
    chairs = [furniture.chair(room.timber, room.cloth).at(x, y, yaw=yaw) for x, y, yaw in seats]
    dining = [furniture.table("table", 1.35, 0.8, 0.75, room.timber).at(y=0.35), *chairs]
    room.put([thing.at(0.75, 0.7, yaw=math.pi / 2) for thing in dining], "east")
    room.window("east", curtains=False)
    room.put([decor.trash_can()], optional=True)
    room.put([decor.clock()], optional=True)


def bedroom(room: DemoRoom) -> None:
    group = [furniture.bed(room.timber, room.cloth), decor.picture(room.rng)]
    for x in (-1.08, 1.08)[: room.rng.integers(1, 3)]:
        group.append(furniture.cupboard("nightstand", 0.44, 0.4, (0, 0.52), 1, 2, room.timber).at(x))
        group.append(furniture.lamp(0.45).at(x, 0.06, 0.52))
    room.put(group, "west", "south", share=0.4)
    room.window("south" if room.rng.random() < 0.5 else "west")
    room.put([furniture.cupboard("wardrobe", 1.1, 0.56, (0, 2.0), 2, 1, room.timber)])
    room.put([furniture.cupboard("dresser", 0.9, 0.45, (0, 0.9), 1, 4, room.timber)], optional=True)


def bathroom(room: DemoRoom) -> None:
    room.put([appliances.bathtub()], "south")
    room.put([appliances.toilet()], "east", "west")
    room.put([appliances.washbasin()], "east", "west")


def study(room: DemoRoom) -> None:
    rng = room.rng
    stand = furniture.cupboard("cabinet", 0.7, 0.58, (0, 0.72), 2, 1, room.timber)
    room.put([stand, appliances.printer().at(z=0.72)], "south", share=1.0)
    workplace = [
        furniture.desk(room.timber),
        appliances.screen("monitor", 0.58, rng).at(-0.1, 0.08, 0.74),
        appliances.keyboard().at(-0.1, 0.42, 0.74),
        furniture.office_chair().at(-0.2, 1.3, yaw=math.pi + rng.uniform(-0.4, 0.4)),
    ]
    room.put(workplace, "west", "south", "east")
    room.window("east", curtains=False)
    room.put([furniture.bookshelf(room.timber, rng)])
    for extra in (decor.trash_can(), decor.plant(rng), decor.picture(rng)):
        room.put([extra], optional=True)
