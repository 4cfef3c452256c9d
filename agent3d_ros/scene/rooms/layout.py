"""Rooms, the doorways between them, and the places and zones that people have named."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.scene.objects import MapObject

UNKNOWN_KIND = "room"  # the label of a room whose kind is not clear
REACH_M = 1.0  # a wardrobe, or a picture in its wall, lies outside a room's outline by up to this much
ZONE_KIND = "zone"
SAME_STOREY_M = 1.0
ZONE_EDGE_M = 0.15  # a thing whose centre is this near outside a zone may be meant to be in it
Spot = tuple[float, float]


@dataclass(frozen=True)
class Room:
    """`label` is its kind and `name` a person's. `center` lies inside it, far from its walls.

    `enclosed` is the share of its outline that is wall or doorway. Along the rest, nothing further was seen.
    """

    id: int
    label: str
    name: str | None
    storey: int
    outline: tuple[Spot, ...] = field(repr=False)
    area_m2: float
    neighbours: tuple[int, ...]
    center: Spot
    enclosed: float
    floor_z: float

    @property
    def title(self) -> str:
        return self.name or (f"room {self.id}" if self.label == UNKNOWN_KIND else self.label)

    def holds(self, thing: MapObject) -> bool | None:
        """Whether the thing is in it. None: the map cannot tell."""
        return None if thing.room is None else thing.room == self.id

    def depth_m(self, place: Vector) -> float:
        """How far inside its outline a place is; negative outside."""
        return cv2.pointPolygonTest(np.array(self.outline, np.float32), (float(place[0]), float(place[1])), True)

    def bounds_hold(self, places: Array, margin_m: float = 0.0) -> Array:
        """Which places are in the bounding rectangle of its outline."""
        low, high = np.min(self.outline, axis=0) - margin_m, np.max(self.outline, axis=0) + margin_m
        return ((places[:, :2] > low) & (places[:, :2] < high)).all(axis=1)

    def values_in(self, layer: Array, grid: Occupancy) -> Array:
        """The values that a layer of `grid` has within its outline."""
        corners = np.column_stack(grid.index(np.array(self.outline)))
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0) + 1
        mask = np.zeros((bottom - top, right - left), np.uint8)
        cv2.fillPoly(mask, [(corners - (top, left))[:, ::-1].astype(np.int32)], 1)
        return layer[top:bottom, left:right][mask > 0]


@dataclass(frozen=True)
class Zone(Room):
    """An area that a person drew and named. Queries take it as they take a room, and no room has its id.

    It may overlap rooms and other zones. No base may enter it if it is a `keep_out`.
    """

    name: str
    keep_out: bool = False

    def is_on(self, grid: Occupancy) -> bool:
        """By the height of its floor, since each map numbers its storeys itself."""
        return abs(self.floor_z - grid.floor_z) < SAME_STOREY_M

    def holds(self, thing: MapObject) -> bool | None:
        if thing.storey != self.storey:
            return False
        depth_m = self.depth_m(thing.center)
        if depth_m >= 0:
            return True
        reaches_in = any(self.depth_m(corner) > ZONE_EDGE_M for corner in thing.footprint)
        return None if depth_m > -ZONE_EDGE_M or reaches_in else False


@dataclass(frozen=True)
class NamedPlace:
    """A pose for the base, such as at its dock. `yaw` is in radians, anticlockwise from the map's x axis."""

    name: str
    x: float
    y: float
    yaw: float
    storey: int = 0
    floor_z: float = 0.0

    @property
    def center(self) -> Spot:
        return self.x, self.y

    @property
    def title(self) -> str:
        return self.name

    def arrow(self, length_m: float) -> tuple[Spot, ...]:
        """The outline of an arrowhead that shows the pose on a plan. Its notch is the place itself."""
        cos, sin = length_m * math.cos(self.yaw), length_m * math.sin(self.yaw)
        shape = ((1.0, 0.0), (-0.4, 0.5), (0.0, 0.0), (-0.4, -0.5))
        return tuple((round(self.x + cos * a - sin * b, 3), round(self.y + sin * a + cos * b, 3)) for a, b in shape)


@dataclass(frozen=True)
class Doorway:
    """`ends` are the two sides of its narrowest place."""

    rooms: tuple[int, int]
    storey: int
    ends: tuple[Spot, Spot]

    @property
    def width_m(self) -> float:
        return round(math.dist(*self.ends), 2)

    @property
    def center(self) -> Array:
        return np.mean(self.ends, axis=0)


@dataclass(frozen=True)
class Layout:
    """`lapsed` are named rooms that have merged with another, as when a wall is hidden. They may come back.

    `drawn` are the rooms that people have split or joined, with the outlines that they had then.
    """

    rooms: tuple[Room, ...] = ()
    doorways: tuple[Doorway, ...] = ()
    next_id: int = 0
    lapsed: tuple[Room, ...] = ()
    drawn: tuple[Room, ...] = ()
    places: tuple[NamedPlace, ...] = ()
    zones: tuple[Zone, ...] = ()

    @property
    def known_rooms(self) -> tuple[Room, ...]:
        return self.rooms + self.lapsed

    def room(self, number: int | None) -> Room | None:
        """The room or the zone with this id."""
        return next((room for room in (*self.rooms, *self.zones) if room.id == number), None)

    def on_storeys(self, floors_z: Sequence[float]) -> "Layout":
        """Its places and zones, each on the storey whose floor is nearest to its own."""

        def storey_at(floor_z: float) -> int:
            return int(np.abs(np.subtract(floors_z, floor_z)).argmin())

        places = tuple(replace(each, storey=storey_at(each.floor_z)) for each in self.places)
        zones = tuple(replace(each, storey=storey_at(each.floor_z)) for each in self.zones)
        return replace(self, places=places, zones=zones)

    def rooms_of(self, things: Sequence[MapObject]) -> list[int | None]:
        return self.rooms_at(np.array([thing.center for thing in things]), [thing.storey for thing in things])

    def placed_in_rooms(self, things: Sequence[MapObject]) -> list[MapObject]:
        """The objects, each with its room."""
        pairs = zip(things, self.rooms_of(things), strict=True)
        return [thing if thing.room == room else replace(thing, room=room) for thing, room in pairs]

    def rooms_at(self, places: Array, storeys: Sequence[int]) -> list[int | None]:
        """The id of the room that each place is in, or just outside."""
        if not len(places):
            return []
        found: list[int | None] = [None] * len(places)
        best_m = np.full(len(places), -REACH_M)
        for room in self.rooms:
            is_near = room.bounds_hold(places, REACH_M) & np.equal(storeys, room.storey)
            for i in np.flatnonzero(is_near).tolist():
                if (depth_m := room.depth_m(places[i])) > best_m[i]:
                    found[i] = room.id
                    best_m[i] = depth_m
        return found
