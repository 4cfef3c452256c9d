"""What a user's skill is told of the thing that it is to act on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.boxes import OrientedBox, Triple, body_of
from agent3d_ros.scene.objects import MapObject

REACH_M = 1.0  # from the middle of the base to the thing's surface
SPACING_M = 0.02
MARGIN_M = 0.05
LEAST_SHARED = 0.2  # of each of two boxes, for them to be of one thing
_LATTICE = (np.mgrid[:5, :5, :5].reshape(3, -1).T - 2) / 5


@dataclass(frozen=True)
class SkillCall:
    """`thing` is what the skill acts on, in the instruction's words. The rest is of what the base has come to.

    That is the thing itself, or for `place` what it is put on. A room and the start have only a `position`.
    `object` is None also for a thing that was measured, but is no object of the map.
    `chance` is that of its being the thing that is meant. Under 0.8, it is only probably that.
    `yaw` is that of a named place.
    """

    skill: str
    thing: str
    position: Triple
    object: int | None = None
    box: OrientedBox | None = None
    chance: float | None = None
    yaw: float | None = None


Skill = Callable[[SkillCall], bool]


def box_around(points: Array) -> OrientedBox:
    return OrientedBox.around(body_of(points, SPACING_M, None), SPACING_M)


def object_in(box: OrientedBox, objects: Sequence[MapObject]) -> MapObject | None:
    """The one that fills the box, and is no larger. A cup lies in its desk's box, but is not the desk."""

    def shared(thing: MapObject) -> float:
        return min(_share_in(box, thing.box), _share_in(thing.box, box)) if thing.box else 0.0

    best = max(objects, key=shared, default=None)
    return best if best and shared(best) >= LEAST_SHARED else None


def object_at(point: Array, objects: Sequence[MapObject]) -> MapObject | None:
    """The smallest that holds it."""
    holders = [thing for thing in objects if thing.box and thing.box.holds(point[None], MARGIN_M)[0]]
    return min(holders, key=lambda thing: math.prod(thing.size), default=None)


def _share_in(box: OrientedBox, other: OrientedBox) -> float:
    x, y, z = (_LATTICE * box.size).T
    cos, sin = math.cos(box.yaw), math.sin(box.yaw)
    points = np.column_stack([cos * x - sin * y, sin * x + cos * y, z]) + box.center
    return float(other.holds(points, MARGIN_M).mean())
