"""How a map's objects lie to each other and to the room."""

import math
from functools import cached_property
from itertools import chain
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import surfaces, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.core.geometry.voxel_map import vectors
from agent3d_ros.scene.objects import MapObject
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
DISTRICT_M = 12.0  # walls are gathered for a square of this size at a time, and half as far around it


def _heights(thing: MapObject) -> tuple[float, float]:
    return thing.center[2] - thing.size[2] / 2, thing.center[2] + thing.size[2] / 2


def _area_m2(thing: MapObject) -> float:
    return cv2.contourArea(np.array(thing.footprint, np.float32))


def _is_known(thing: MapObject) -> bool:
    return thing.is_named or thing.name is not None


def _flatten(found: Array) -> Array:
    return np.unique(np.fromiter(chain.from_iterable(found), int))


def _lies_in(thing: MapObject, holder: MapObject) -> bool:
    """Whether most of its box is inside the larger box of another kind of thing."""
    return thing.label != holder.label and math.prod(holder.size) > math.prod(thing.size) and _overlap(thing, holder)


def _repeats(thing: MapObject, other: MapObject) -> bool:
    is_surer = (other.confidence, other.id) > (thing.confidence, thing.id)
    return thing.label == other.label and is_surer and _overlap(thing, other)


def _overlap(a: MapObject, b: MapObject) -> bool:
    """Whether they share most of the smaller box."""
    room = np.add(a.size, b.size) / 2 - np.abs(np.subtract(a.center, b.center))
    shared = np.minimum(room, np.minimum(a.size, b.size)).clip(0).prod()
    return bool(shared > 0.6 * min(math.prod(a.size), math.prod(b.size)))


def outermost(things: list[MapObject]) -> list[MapObject]:
    """What is beside a full bookshelf is beside the shelf, and not beside its books."""
    return [thing for thing in things if not any(_lies_in(thing, other) for other in things if other is not thing)]


class Relations:
    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map
        self._by_id: dict[int | None, MapObject] = {thing.id: thing for thing in semantic_map.objects}
        self._trees: dict[int, tuple[cKDTree, cKDTree]] = {}
        self._gaps_m: dict[tuple[int, int], float] = {}
        self._verdicts: dict[tuple[int, str, int], bool | None] = {}
        self._walls: dict[tuple[int, ...], tuple[Array, cKDTree]] = {}

    @cached_property
    def repeats(self) -> frozenset[int]:
        """Objects that take up the place of a surer one of their label. They are likely a part of it, or a mistake."""
        named = (thing for thing in self._map.objects if thing.is_named and not thing.name)
        return frozenset(thing.id for thing in named if any(_repeats(thing, o) for o in self.around(thing, 0)))

    def points(self, thing: MapObject) -> Array:
        return self._tree(thing)[0].data

    def colors(self, thing: MapObject) -> Array:
        return vectors(self._map.voxels_of(thing))["color"]

    def gap_m(self, a: MapObject, b: MapObject) -> float:
        """Between surfaces."""
        if (key := (min(a.id, b.id), max(a.id, b.id))) not in self._gaps_m:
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
        """The named objects that are in a relation to `anchor`, the most telling first."""
        near = self.around(anchor, GAPS_M.get(relation, OTHER_GAPS_M)[0])
        found = [thing for thing in near if _is_known(thing) and self.holds(thing, relation, anchor)]
        found = [thing for thing in found if thing.id not in self.repeats]
        return sorted(outermost(found), key=lambda thing: -self.salience(thing, anchor))

    def salience(self, thing: MapObject, anchor: MapObject) -> float:
        """People find their way by furniture, and not by what is fixed to the walls or lies flat on the floor."""
        bulk = thing.confidence * len(self.points(thing)) ** 0.5
        return bulk / (0.25 + self.gap_m(thing, anchor)) / (1 + 3 * (self.is_fixture(thing) or thing.size[2] < FLAT_M))

    def holds(self, thing: MapObject, relation: str, anchor: MapObject) -> bool | None:
        """Whether `thing` is `relation` `anchor`, or None on the border. Sides are as in the anchor's best view."""
        if (key := (thing.id, relation, anchor.id)) not in self._verdicts:
            self._verdicts[key] = self._verdict(thing, relation, anchor)
        return self._verdicts[key]

    def is_placed(self, thing: MapObject, placing: str) -> bool | None:
        rise_m = _heights(thing)[0] - self._map.floors_z[thing.storey]
        if placing == "on floor":
            return True if rise_m < 0.2 else None if rise_m < 0.5 and thing.on is None else False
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
        return self._map.label_set.labels[self._map.labels.index(thing.likeliest_label)].upright

    def place_of(self, thing: MapObject) -> tuple[str, MapObject | None]:
        """A few words for where an object is, and the landmark that they name."""
        for wording, number in (("in", thing.inside), ("on top of", thing.on)):
            if (holder := self._by_id.get(number)) and _is_known(holder) and holder.label != thing.label:
                return f"{wording} {holder.title}", holder
        for other in self.related("above", thing):
            is_larger = other.label != thing.label and _area_m2(other) > _area_m2(thing)
            if is_larger and not self.is_fixture(other) and self.gap_m(thing, other) < NEXT_TO_M:
                return f"under {other.title}", other
        if beside := next((o for o in self.related("next to", thing) if o.label != thing.label), None):
            return f"next to {beside.title}", beside
        return self.place_in_room(thing), None

    def place_in_room(self, thing: MapObject) -> str:
        walls = self._walls_beside(thing)
        raised = _heights(thing)[0] > self._map.floors_z[thing.storey] + 0.7
        hangs = self.is_fixture(thing) or all(self.gap_m(thing, below) > 0.1 for below in self.related("under", thing))
        if walls and raised and hangs:
            return "on wall"
        return ("in middle of room", "against wall", "in corner")[walls]

    def wall_between(self, a: Vector, b: Vector) -> bool:
        """Whether wall lies on the line between two places, with one on each side of it. `b` has a height."""
        (normals, tree), ends = self._walls_around(b), np.array([a[:2], b[:2]])
        near = _flatten(tree.query_ball_point(np.linspace(ends[0], ends[1], 2 + int(math.dist(*ends) / 0.08)), 0.08))
        sides = np.einsum("enc,nc->en", ends[:, None] - tree.data[near], normals[near])
        return bool(np.sum((sides[0] * sides[1] < 0) & (np.abs(sides).min(axis=0) > 0.03)) > 8)

    def facts(self, thing: MapObject) -> str:
        """One line for a VLM."""
        size, center = (" × ".join(f"{v:.2f}" for v in thing.own_size), ", ".join(f"{v:.1f}" for v in thing.center))
        relations = [
            f"{wording} {other.label} {other.id}"
            for wording, relation in (("on", "under"), ("under", "above"), ("next to", "next to"))
            for other in self.related(relation, thing)[:2]
            if self.holds(thing, wording, other)
        ]
        room = self._map.layout.room(thing.room)
        relations += [f"in {room.title}"] if room and len(self._map.rooms) > 1 else []
        called = f' called "{thing.name}"' if thing.name else ""
        called += f" ({thing.description})" if thing.description else ""
        return f"{thing.id}: {thing.label}{called} at ({center}), {size} m; " + "; ".join(
            [*relations, self.place_in_room(thing)]
        )

    def _verdict(self, thing: MapObject, relation: str, anchor: MapObject) -> bool | None:
        if relation in ("on", "in"):
            return self._rests(thing, relation, anchor)
        sure_m, most_m = GAPS_M.get(relation, OTHER_GAPS_M)
        box_gap_m = np.abs(np.subtract(thing.center, anchor.center)) - np.add(thing.size, anchor.size) / 2
        if box_gap_m.max() > most_m or (gap_m := self.gap_m(thing, anchor)) > most_m:
            return False
        if self.wall_between(thing.center, anchor.center) or not self._lies(thing, relation, anchor):
            return False
        return True if gap_m < sure_m else None

    def _rests(self, thing: MapObject, relation: str, anchor: MapObject) -> bool | None:
        if anchor.id == thing.inside or (anchor.id == thing.on and relation == "on"):
            return True
        carrier = self._by_id.get(thing.on)
        if anchor.id == thing.on or (carrier and anchor.id in (carrier.on, carrier.inside)):
            return None
        assert anchor.box
        is_smaller = max(thing.size) < max(anchor.size) and _heights(thing)[0] > _heights(anchor)[0] + 0.1
        if not (is_smaller and anchor.box.holds(np.array([thing.center]), 2 * TOUCH_M)[0]) or thing.on is not None:
            return False
        if self.gap_m(thing, anchor) > TOUCH_M or self.wall_between(thing.center, anchor.center):
            return False
        hangs = self.is_fixture(anchor) and not self.is_fixture(thing) and thing.label != "curtain"
        return True if hangs and relation == "on" else None

    def _lies(self, thing: MapObject, relation: str, anchor: MapObject) -> bool:
        if relation in GAPS_M:
            carries = anchor.id in (thing.on, thing.inside) or thing.id in (anchor.on, anchor.inside)
            return relation == "near" or not carries
        # The surface under a thing is never seen, so it is enough to be within the larger one's outline and near it.
        small, large = sorted((thing, anchor), key=_area_m2)
        outline, shadow = np.array(large.footprint, np.float32), self._tree(small)[1].data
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
        forward, left = offset @ ahead, ahead[0] * offset[1] - ahead[1] * offset[0]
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
        """Of its points, and of its shadow on the floor."""
        if thing.id not in self._trees:
            points = self._map.points_of(thing)
            self._trees[thing.id] = cKDTree(points), cKDTree(points[voxels.thin(points * (1, 1, 0), 0.06), :2])
        return self._trees[thing.id]

    def _walls_beside(self, thing: MapObject) -> int:
        """How many of the room's two wall directions pass close by."""
        normals, tree = self._walls_around(thing.center)
        facing = normals[_flatten(tree.query_ball_point(self._tree(thing)[1].data, 0.45))]
        if len(facing) < 10:
            return 0
        return 1 + int(np.linalg.eigvalsh(facing.T @ facing / len(facing))[0] > 0.15)

    def _walls_around(self, place: Vector) -> tuple[Array, cKDTree]:
        district = (int(place[0] // DISTRICT_M), int(place[1] // DISTRICT_M), self._map.storey_at(place[2]))
        if district not in self._walls:
            self._walls[district] = self._walls_in(*district)
        return self._walls[district]

    def _walls_in(self, column: int, row: int, storey: int) -> tuple[Array, cKDTree]:
        low = np.array([column - 0.5, row - 0.5, -100]) * DISTRICT_M
        rows = self._map.geometry.around(low, low + np.array([2, 2, 200]) * DISTRICT_M).rows
        is_wall = np.array([*(label.structure == "wall" for label in self._map.label_set.labels), False])
        points = vectors(rows)["position"][
            is_wall[rows["label"]] & (storey_of(rows["z"], self._map.floors_z) == storey)
        ]
        points = points[voxels.thin(points, 0.1)]
        normals = (
            surfaces.normals_of(points, surfaces.neighbours(points, 9)[1]) if len(points) > 9 else np.zeros_like(points)
        )
        return normals[:, :2], cKDTree(points[:, :2])
