"""How a map's objects lie to each other and to the room."""

import math
from functools import cached_property
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import vectors
from agent3d_ros.perception.labels import Label
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.placement import hangs, is_among
from agent3d_ros.scene.queries.walls import WallIndex
from agent3d_ros.scene.semantic_map import SemanticMap

Relation = Literal["on", "in", "under", "above", "next to", "near", "left of", "right of", "in front of", "behind"]
Placing = Literal["on floor", "on wall", "against wall", "in corner", "in middle of room"]
NEXT_TO_M = 0.6
# Gaps between surfaces: up to the first the relation holds, and past the second it does not.
GAPS_M = {"next to": (NEXT_TO_M, 0.9), "near": (1.0, 2.0)}
OTHER_GAPS_M = (1.5, 2.0)
TOUCH_M = 0.12
BETWEEN_M = 0.5  # from the line between two things
FLAT_M = 0.1
UNDER_LOW_M = 0.35  # nothing taller fits under a bed or a sofa
RAISED_M = 0.7  # what is lower is not on a wall
# A thing that is deeper and lower than this rather stands on something that the map lacks.
THIN_M = 0.25
HIGH_M = 1.3


def _area_m2(thing: MapObject) -> float:
    return cv2.contourArea(np.array(thing.footprint, np.float32))


def _lies_in(thing: MapObject, holder: MapObject) -> bool:
    """Whether most of its box is inside the larger box of another kind of thing."""
    return thing.label != holder.label and math.prod(holder.size) > math.prod(thing.size) and _overlap(thing, holder)


def _duplicates(thing: MapObject, other: MapObject) -> bool:
    is_surer = (other.confidence, other.id) > (thing.confidence, thing.id)
    return thing.label == other.label and is_surer and _overlap(thing, other)


def _overlap(a: MapObject, b: MapObject) -> bool:
    """Whether they share most of the smaller box."""
    overlap_m = np.add(a.size, b.size) / 2 - np.abs(np.subtract(a.center, b.center))
    shared = np.minimum(overlap_m, np.minimum(a.size, b.size)).clip(0).prod()
    return bool(shared > 0.6 * min(math.prod(a.size), math.prod(b.size)))


def outermost(things: list[MapObject]) -> list[MapObject]:
    """What is beside a full bookshelf is beside the shelf, and not beside its books."""
    return [thing for thing in things if not any(_lies_in(thing, other) for other in things if other is not thing)]


class Relations:
    """It keeps what it has measured, so keep one for each map."""

    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map
        self._by_id: dict[int | None, MapObject] = {thing.id: thing for thing in semantic_map.objects}
        self._trees: dict[int, tuple[cKDTree, cKDTree]] = {}
        self._gaps_m: dict[tuple[int, int], float] = {}
        self._verdicts: dict[tuple[int, str, int], bool | None] = {}
        self.walls = WallIndex(semantic_map)

    @cached_property
    def duplicates(self) -> frozenset[int]:
        """Objects that take up the place of a surer one of their label. They are likely a part of it, or a mistake."""
        named = (thing for thing in self._map.objects if thing.is_named and not (thing.name or thing.corrected))
        return frozenset(thing.id for thing in named if any(_duplicates(thing, o) for o in self.around(thing, 0)))

    def points(self, thing: MapObject) -> Array:
        return self._tree(thing)[0].data

    def colors(self, thing: MapObject) -> Array:
        return vectors(self._map.voxels_of(thing))["color"]

    def gap_m(self, a: MapObject, b: MapObject) -> float:
        """Between surfaces."""
        key = min(a.id, b.id), max(a.id, b.id)
        if key not in self._gaps_m:
            small, large = sorted((a, b), key=lambda thing: len(self.points(thing)))
            self._gaps_m[key] = float(self._tree(large)[0].query(self.points(small))[0].min())
        return self._gaps_m[key]

    def around(self, anchor: MapObject, reach_m: float = OTHER_GAPS_M[1]) -> list[MapObject]:
        """The other objects of its storey whose boxes come this near to its own."""
        centers, sizes = self._boxes
        is_near = (np.abs(centers - anchor.center) < (sizes + anchor.size) / 2 + reach_m).all(axis=1)
        near = (self._map.objects[i] for i in np.flatnonzero(is_near))
        return [thing for thing in near if thing.id != anchor.id and thing.storey == anchor.storey]

    def related(self, relation: str, anchor: MapObject) -> list[MapObject]:
        """The named objects that are in a relation to `anchor`, the most salient first."""
        near = self.around(anchor, GAPS_M.get(relation, OTHER_GAPS_M)[0])
        found = [thing for thing in near if thing.has_title and self.holds(thing, relation, anchor)]
        return sorted(outermost(found), key=lambda thing: -self.salience(thing, anchor))

    def salience(self, thing: MapObject, anchor: MapObject) -> float:
        """People find their way by furniture, and not by what is fixed to the walls, lies flat or is in a heap."""
        bulk = thing.confidence * len(self.points(thing)) ** 0.5
        is_poor_landmark = self.is_fixture(thing) or thing.size[2] < FLAT_M or self._label_of(thing).pile
        return bulk / (0.25 + self.gap_m(thing, anchor)) / (4 if is_poor_landmark else 1)

    def holds(self, thing: MapObject, relation: str, anchor: MapObject) -> bool | None:
        """Whether `thing` is `relation` `anchor`, or None on the border. Sides are as in the anchor's best view."""
        key = thing.id, relation, anchor.id
        if key not in self._verdicts:
            self._verdicts[key] = self._verdict(thing, relation, anchor)
        return self._verdicts[key]

    def is_placed(self, thing: MapObject, placing: str) -> bool | None:
        rise_m = thing.bottom_z - self._map.floors_z[thing.storey]
        if placing == "on floor":
            is_doubtful = 0.2 <= rise_m < 0.5 and thing.on is None
            return None if is_doubtful else bool(rise_m < 0.2)
        own = self.place_in_room(thing)
        if own == placing or (placing, own) == ("against wall", "in corner"):
            return True
        if self._map.layout.room(thing.room) is None or (placing == "in corner" and own != "in middle of room"):
            return None
        return None if {own, placing} == {"on wall", "against wall"} and rise_m > 0.3 else False

    def is_between(self, thing: MapObject, a: MapObject, b: MapObject) -> bool | None:
        """None if only a part of it is."""
        if len({thing.id, a.id, b.id}) < 3 or not thing.room == a.room == b.room:
            return False
        line = np.subtract(b.center, a.center)[:2]
        offsets = np.vstack([thing.center[:2], self._tree(thing)[1].data]) - a.center[:2]
        shares = offsets @ line / max(line @ line, 1e-6)
        aside_m = np.linalg.norm(offsets - np.outer(shares, line), axis=1)
        is_along = (shares > 0.1) & (shares < 0.9)
        if is_along[0] and aside_m[0] < BETWEEN_M:
            return True
        return None if (is_along & (aside_m < TOUCH_M)).any() else False

    def is_fixture(self, thing: MapObject) -> bool:
        return self._label_of(thing).upright or hangs(thing)

    def place_of(self, thing: MapObject) -> tuple[str, MapObject | None]:
        """A few words for where an object is, and the landmark that they name."""
        for wording, number in (("in", thing.inside), ("on top of", thing.on)):
            holder = self._by_id.get(number)
            if holder and holder.has_title and holder.label != thing.label:
                return f"{wording} {holder.title}", holder
        for other in self.related("above", thing):
            is_larger = other.label != thing.label and _area_m2(other) > _area_m2(thing)
            if is_larger and not self.is_fixture(other) and self.gap_m(thing, other) < NEXT_TO_M:
                return f"under {other.title}", other
        if beside := next((o for o in self.related("next to", thing) if o.label != thing.label), None):
            return f"next to {beside.title}", beside
        return self.place_in_room(thing), None

    def place_in_room(self, thing: MapObject) -> str:
        walls = self.walls.directions_beside(thing.center, self._tree(thing)[1].data)
        if walls and self._may_hang(thing):
            return "on wall"
        return ("in middle of room", "against wall", "in corner")[walls]

    def _label_of(self, thing: MapObject) -> Label:
        return self._map.label_set.labels[self._map.labels.index(thing.likeliest_label)]

    def _may_hang(self, thing: MapObject) -> bool:
        rise_m = thing.bottom_z - self._map.floors_z[thing.storey]
        if rise_m <= RAISED_M or thing.on is not None or thing.inside is not None:
            return False
        if self.is_fixture(thing):
            return True
        is_clear = all(self.gap_m(thing, below) > 0.1 for below in self.related("under", thing))
        return is_clear and (thing.own_size[1] < THIN_M or rise_m > HIGH_M)

    def _verdict(self, thing: MapObject, relation: str, anchor: MapObject) -> bool | None:
        if relation in ("on", "in"):
            return self._rests(thing, relation, anchor)
        sure_m, most_m = GAPS_M.get(relation, OTHER_GAPS_M)
        box_gap_m = np.abs(np.subtract(thing.center, anchor.center)) - np.add(thing.size, anchor.size) / 2
        if box_gap_m.max() > most_m:
            return False
        gap_m = self.gap_m(thing, anchor)
        if gap_m > most_m or self.walls.lie_between(thing.center, anchor.center):
            return False
        if not self._lies(thing, relation, anchor):
            return False
        if relation in ("above", "under"):
            lower, upper = (anchor, thing) if relation == "above" else (thing, anchor)
            if _area_m2(lower) < _area_m2(upper) and not self._is_overhead(upper, lower):
                return None
        return True if gap_m < sure_m else None

    def _is_overhead(self, upper: MapObject, lower: MapObject) -> bool:
        """A stool may be within a corner sofa's outline, with none of the sofa over it."""
        if is_among(upper, "low") and lower.size[2] > UNDER_LOW_M:
            return False
        points = self.points(upper)
        higher = cKDTree(points[points[:, 2] > lower.top_z - FLAT_M / 2, :2])
        return bool(np.mean(higher.query(self._tree(lower)[1].data)[0] < TOUCH_M) > 0.5)

    def _rests(self, thing: MapObject, relation: str, anchor: MapObject) -> bool | None:
        if anchor.id == thing.inside or (anchor.id == thing.on and relation == "on"):
            return True
        carrier = self._by_id.get(thing.on)
        if anchor.id == thing.on or (carrier and anchor.id in (carrier.on, carrier.inside)):
            return None
        assert anchor.box
        is_smaller = max(thing.size) < max(anchor.size) and thing.bottom_z > anchor.bottom_z + 0.1
        if not (is_smaller and anchor.box.holds(np.array([thing.center]), 2 * TOUCH_M)[0]) or thing.on is not None:
            return False
        if self.gap_m(thing, anchor) > TOUCH_M or self.walls.lie_between(thing.center, anchor.center):
            return False
        is_hung_on_it = self._label_of(anchor).upright and not self.is_fixture(thing)
        return True if is_hung_on_it and relation == "on" else None

    def _lies(self, thing: MapObject, relation: str, anchor: MapObject) -> bool:
        if relation in GAPS_M:
            carries = anchor.id in (thing.on, thing.inside) or thing.id in (anchor.on, anchor.inside)
            return relation == "near" or not carries
        # The surface under a thing is never seen, so it is enough to be within the larger one's outline and near it.
        small, large = sorted((thing, anchor), key=_area_m2)
        outline = np.array(large.footprint, np.float32)
        shadow = self._tree(small)[1].data
        inside = np.array([cv2.pointPolygonTest(outline, xy, True) > -0.1 for xy in shadow.tolist()])
        stacked = np.mean(inside & (self._tree(large)[1].query(shadow)[0] < 0.25)) > 0.5
        rise = thing.center[2] - anchor.center[2]
        if relation in ("above", "under"):
            return bool(stacked and rise * (1 if relation == "above" else -1) > 0.1)
        if stacked or not anchor.views:
            return False
        camera = self._map.observations[anchor.views[0]].view.map_from_camera
        ahead = np.subtract(anchor.center[:2], camera[:2, 3])
        offset = np.subtract(thing.center[:2], anchor.center[:2])
        forward = offset @ ahead
        left = ahead[0] * offset[1] - ahead[1] * offset[0]
        along, across = {
            "left of": (left, forward),
            "right of": (-left, forward),
            "behind": (forward, left),
            "in front of": (-forward, left),
        }[relation]
        return bool(along > 0.7 * abs(across))

    @cached_property
    def _boxes(self) -> tuple[Array, Array]:
        boxes = np.reshape([(thing.center, thing.size) for thing in self._map.objects], (-1, 2, 3))
        return boxes[:, 0], boxes[:, 1]

    def _tree(self, thing: MapObject) -> tuple[cKDTree, cKDTree]:
        """Search trees of its points, and of their projection on the floor."""
        if thing.id not in self._trees:
            points = self._map.points_of(thing)
            self._trees[thing.id] = cKDTree(points), cKDTree(points[voxels.thin(points * (1, 1, 0), 0.06), :2])
        return self._trees[thing.id]
