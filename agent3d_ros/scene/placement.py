"""What each object stands on, and what it lies in."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.kinds import word_lists

AROUND_M = 0.25  # the surface under a thing is never seen, so that around it stands for it
SUNK_M = 0.12
RAISED_M = 0.15
LEAST_DEPTH_M = 0.15  # of what can carry or hold a thing. A picture cannot.
HEADROOM_M = 0.06  # a holder's points that are nearer above a thing may be the thing's own
LEAST_RIM_M = 0.08  # above a thing's bottom. A lower rim is only the roughness of the surface that it lies on.
LIFTED_M = 0.25  # above a holder's bottom, for a thing of a kind that stands on the floor
_Contact = tuple[float | None, bool]  # the gap to a holder's surface if it rests on it, and whether it lies in it


class Placement:
    """Measures a pair of objects again only when one of them has changed."""

    def __init__(self) -> None:
        self._contacts: dict[tuple[MapObject, MapObject], _Contact] = {}

    def placed(
        self, things: Sequence[MapObject], labels: LabelSet, points_of: Callable[[MapObject], Array]
    ) -> list[MapObject]:
        """Sets `on` to the nearest carrier, with named ones first, and `inside` to the smallest container."""
        known = self._contacts
        self._contacts = {}
        carriers: dict[int, list[tuple[float, int]]] = {}
        containers: dict[int, list[tuple[float, int]]] = {}
        for thing, holder in _pairs(things, labels):
            gap_m, is_inside = known.get((thing, holder)) or _contact(thing, holder, points_of(holder))
            self._contacts[thing, holder] = gap_m, is_inside
            if gap_m is not None:
                rank = gap_m - 1 if holder.is_named else gap_m
                carriers.setdefault(thing.id, []).append((rank, holder.id))
            if is_inside:
                containers.setdefault(thing.id, []).append((_area_m2(holder), holder.id))
        on = {number: min(ranked)[1] for number, ranked in carriers.items()}
        inside = {number: min(ranked)[1] for number, ranked in containers.items()}
        return [replace(thing, on=on.get(thing.id), inside=inside.get(thing.id)) for thing in things]


def is_a_top(thing: MapObject) -> bool:
    """Things lie on it, and never in it."""
    return is_among(thing, "tops")


def hangs(thing: MapObject) -> bool:
    return is_among(thing, "hanging")


def is_among(thing: MapObject, listed: str) -> bool:
    """By its label's last word too, so a "coffee table" is a table. A mere guess rules nothing out."""
    return thing.is_named and not {thing.label, thing.label.split()[-1]}.isdisjoint(word_lists()[listed])


def _area_m2(thing: MapObject) -> float:
    return thing.own_size[0] * thing.own_size[1]


def _pairs(things: Sequence[MapObject], labels: LabelSet) -> list[tuple[MapObject, MapObject]]:
    """Each thing with each larger one that it lies over or in."""
    if not things:
        return []
    centers = np.array([thing.center for thing in things])
    pairs = []
    tree = cKDTree(centers[:, :2])
    hints = {label.name: label for label in labels.labels}
    for holder in things:
        assert holder.box
        is_upright = holder.is_named and hints[holder.label].upright
        if holder.box.size[1] < LEAST_DEPTH_M or is_upright or hangs(holder) or is_among(holder, "holding nothing"):
            continue
        near = np.array(tree.query_ball_point(holder.center[:2], holder.box.size[0]), int)
        level = np.column_stack([centers[near, :2], np.full(len(near), holder.box.center[2])])
        for thing in (things[i] for i in near[holder.box.holds(level, 0.08)]):
            rise_m = thing.bottom_z - holder.bottom_z
            stands = thing.is_named and hints[thing.label].stands
            least_rise_m = LIFTED_M if stands else 0.05  # a chair under a table is not on it
            is_over_it = (-SUNK_M if holder.size[2] < SUNK_M else least_rise_m) < rise_m < holder.size[2] + RAISED_M
            if _area_m2(thing) < _area_m2(holder) and is_over_it and not hangs(thing):
                pairs.append((thing, holder))
    return pairs


def _contact(thing: MapObject, holder: MapObject, points: Array) -> _Contact:
    assert thing.box
    level = np.column_stack([points[:, :2], np.full(len(points), thing.box.center[2])])
    rise_m = thing.bottom_z - points[thing.box.holds(level, AROUND_M), 2]
    is_surface = (rise_m > -SUNK_M) & (rise_m < RAISED_M)
    # What is in a bookshelf has some of it overhead. A pillow on a sofa has the back only beside it.
    is_covered = points[thing.box.holds(level, 0), 2] > thing.top_z + HEADROOM_M
    is_lower = thing.top_z < holder.top_z + 0.03
    is_inside = is_lower and not is_a_top(holder) and (np.sum(is_covered) >= 3 or _is_surrounded(thing, points))
    rests = np.sum(is_surface) >= 3 and (is_lower or np.median(rise_m) > -SUNK_M)
    return float(np.abs(np.median(rise_m[is_surface]))) if rests else None, bool(is_inside)


def _is_surrounded(thing: MapObject, points: Array) -> bool:
    """As in a box or a bathtub: on all four sides, the holder reaches above the thing's middle."""
    rim = points[points[:, 2] > max(thing.center[2], thing.bottom_z + LEAST_RIM_M)]
    offsets = rim[:, :2] - thing.center[:2]
    sectors = np.floor(np.arctan2(offsets[:, 1], offsets[:, 0]) / (np.pi / 4)) % 8
    return len(np.unique(sectors)) == 8
