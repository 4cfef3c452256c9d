"""How a map's objects lie to each other and to the room."""

import math
from itertools import chain

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core import surfaces, voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.floors import storey_of
from agent3d_ros.core.poses import Vector
from agent3d_ros.core.voxel_map import vectors
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

NEXT_TO_M = 0.6
DISTRICT_M = 12.0  # walls are gathered for a square of this size at a time, and half as far around it
INVERSE = {
    "on": "under",
    "under": "on",
    "above": "under",
    "left of": "right of",
    "right of": "left of",
    "in front of": "behind",
    "behind": "in front of",
    "next to": "next to",
}


def distance_m(a: MapObject, b: MapObject) -> float:
    """Between centres."""
    return math.dist(a.center, b.center)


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
    room = np.add(thing.size, holder.size) / 2 - np.abs(np.subtract(thing.center, holder.center))
    shared = np.minimum(room, np.minimum(thing.size, holder.size)).clip(0).prod()
    return bool(
        thing.label != holder.label
        and np.prod(holder.size) > np.prod(thing.size)
        and shared > 0.6 * np.prod(thing.size)
    )


class Relations:
    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map
        self._by_id: dict[int | None, MapObject] = {thing.id: thing for thing in semantic_map.objects}
        self._trees: dict[int, tuple[cKDTree, cKDTree]] = {}
        self._walls: dict[tuple[int, ...], tuple[Array, cKDTree]] = {}

    def points(self, thing: MapObject) -> Array:
        return self._tree(thing)[0].data

    def gap_m(self, a: MapObject, b: MapObject) -> float:
        """Between surfaces."""
        return float(self._tree(b)[0].query(self.points(a))[0].min())

    def related(self, relation: str, anchor: MapObject) -> list[MapObject]:
        """The named objects that are in a relation to `anchor`, the most telling first."""
        reach_m = 1.5 if relation in ("in front of", "behind", "left of", "right of", "above", "under") else NEXT_TO_M
        near = [
            o
            for o in self._map.objects
            if o is not anchor
            and _is_known(o)
            and o.storey == anchor.storey
            and (np.abs(np.subtract(o.center, anchor.center)) < np.add(o.size, anchor.size) / 2 + reach_m).all()
        ]
        gaps = {o: gap for o in near if (gap := self.gap_m(o, anchor)) < reach_m and self._holds(o, relation, anchor)}
        # What is beside a full bookshelf is beside the shelf, and not beside its books.
        gaps = {o: gap for o, gap in gaps.items() if not any(_lies_in(o, other) for other in gaps if other is not o)}
        # People find their way by furniture, not by what is fixed to the walls.
        return sorted(
            gaps,
            key=lambda o: -o.confidence * len(self.points(o)) ** 0.5 / (0.25 + gaps[o]) / (1 + 3 * self.is_fixture(o)),
        )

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
        size, center = (" × ".join(f"{v:.1f}" for v in thing.size), ", ".join(f"{v:.1f}" for v in thing.center))
        relations = [
            f"{wording} {other.label} {other.id}"
            for wording, relation in (("on", "under"), ("under", "above"), ("next to", "next to"))
            for other in self.related(relation, thing)[:2]
            if self._holds(thing, wording, other)
        ]
        room = self._map.layout.room(thing.room)
        relations += [f"in {room.title}"] if room and len(self._map.rooms) > 1 else []
        called = f' called "{thing.name}"' if thing.name else ""
        return f"{thing.id}: {thing.label}{called} at ({center}), {size} m; " + "; ".join(
            [*relations, self.place_in_room(thing)]
        )

    def _holds(self, thing: MapObject, relation: str, anchor: MapObject) -> bool:
        """Whether `thing` is `relation` `anchor`. Sides are as seen in the anchor's best view."""
        if relation == "on":
            return anchor.id in (thing.on, thing.inside)
        if self.wall_between(thing.center, anchor.center):
            return False
        # The surface under a thing is never seen, so it is enough to be within the larger one's outline and near it.
        small, large = sorted((thing, anchor), key=_area_m2)
        outline, shadow = np.array(large.footprint, np.float32), self._tree(small)[1].data
        inside = np.array([cv2.pointPolygonTest(outline, xy, True) > -0.1 for xy in shadow.tolist()])
        stacked = np.mean(inside & (self._tree(large)[1].query(shadow)[0] < 0.25)) > 0.5
        rise = thing.center[2] - anchor.center[2]
        if relation in ("above", "under"):
            return bool(stacked and rise * (1 if relation == "above" else -1) > 0.1)
        if relation == "next to" or stacked or not anchor.views:
            return not stacked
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
