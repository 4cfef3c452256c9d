"""The edits of named places and zones, and how these follow a loop closure."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, UNKNOWN
from agent3d_ros.core.geometry.voxel_map import VoxelMap, vectors
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.queries.names import plain_name, referents
from agent3d_ros.scene.rooms.layout import Layout, NamedPlace, Zone
from agent3d_ros.scene.rooms.places import CLEAR_M, checked_corners, place_from, zone_cells, zone_from
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import RobotShape
from agent3d_ros.tracking.loop_closure.deformation import Deformation

Named = TypeVar("Named", NamedPlace, Zone)
ANCHOR_POINTS = 100_000  # of the map, among which the nearest to each corner is sought


def on_its_storey(edit: Edit, built: SemanticMap) -> Edit:
    """With no storey, it is on the map's own. A later visit may renumber the storeys, so the floor's height is kept."""
    storey = built.storey if edit.storey is None else edit.storey
    if not 0 <= storey < len(built.storeys):
        raise InputError(f"The map has no storey {storey}. Its storeys are 0 to {len(built.storeys) - 1}.")
    return replace(edit, storey=storey, floor_z=round(built.floors_z[storey], 3))


def with_place_edit(layout: Layout, edit: Edit, free_name: Callable[[str | None], str | None]) -> Layout:
    """One that has the name already is replaced. `free_name` takes its name, and checks the edit's against others."""
    if edit.action == "remove-place":
        return replace(layout, places=_without(layout.places, edit.text, "place"))
    if edit.action == "remove-zone":
        return replace(layout, zones=_without(layout.zones, edit.text, "zone"))
    old = _called(layout.places, edit.text) if edit.action == "place" else _called(layout.zones, edit.text)
    name = free_name(old.name if old else None)
    if not name:
        raise InputError(f"A {edit.action} needs a name. Give one.")
    storey = edit.storey or 0
    if edit.action == "place":
        place = place_from(name, edit.points, storey, edit.floor_z)
        return replace(layout, places=(*(each for each in layout.places if each is not old), place))
    number = old.id if isinstance(old, Zone) else layout.next_id
    zone = zone_from(number, name, checked_corners(edit.points), edit.keep_out, storey, edit.floor_z)
    zones = (*(each for each in layout.zones if each is not old), zone)
    return replace(layout, zones=zones, next_id=max(layout.next_id, number + 1))


def _called(named: Sequence[Named], name: str) -> Named | None:
    return next((each for each in named if plain_name(each.name) == plain_name(name)), None)


def _without(named: Sequence[Named], name: str, kind: str) -> tuple[Named, ...]:
    if old := _called(named, name):
        return tuple(each for each in named if each is not old)
    known = f"Its {kind}s are: {', '.join(each.name for each in named)}." if named else "It has none."
    raise InputError(f"The map has no {kind} '{name}'. {known}")


def place_warnings(before: SemanticMap, after: SemanticMap) -> list[str]:
    """What a person may not have meant by the places and zones that are new in `after`."""
    warnings = []
    for place in (each for each in after.places if each not in before.places):
        grid = after.storeys[place.storey]
        if grid.cells[grid.index(np.array(place.center))] != FREE:
            warnings.append(f"'{place.name}' is not on floor that the map knows to be free, so no base may get there.")
    for zone in (each for each in after.zones if each not in before.zones):
        grid = after.storeys[zone.storey]
        if (grid.cells[zone_cells([zone], grid, CLEAR_M)] == UNKNOWN).all():
            warnings.append(f"'{zone.name}' lies outside all that is mapped. Check that it is in the map's frame.")
        old = _called(before.zones, zone.name)
        if old and old.keep_out and not zone.keep_out:
            warnings.append(f"'{zone.name}' was a keep-out, and is none now.")
        meant = referents(before).get(plain_name(zone.name))
        if meant and meant.rooms and not old:
            rooms = " and ".join(f"room {number}" for number in meant.rooms)
            warnings.append(f"'{zone.name}' now means this zone, and no longer {rooms}.")
    return warnings + [words for words in _shut_places(after) if words not in _shut_places(before)]


def _shut_places(built: SemanticMap) -> list[str]:
    margin_m = RobotShape().radius_m + CLEAR_M
    return [
        f"'{place.name}' lies in the keep-out '{zone.name}' or within {margin_m:g} m of it, so no base will go there."
        for place in built.places
        for zone in built.zones
        if zone.keep_out and zone.storey == place.storey and zone.depth_m(place.center) > -margin_m
    ]


class PlaceAnchors:
    """Ties what is drawn while a mapper runs to the voxels beside it. What a stored map brought stays, as that does."""

    def __init__(self) -> None:
        self._odometers_m: dict[str, Array] = {}  # by name: when the voxel nearest to each corner was seen

    def note(self, before: Layout, after: Layout, geometry: VoxelMap) -> None:
        drawn = [each for each in _all_of(after) if each not in _all_of(before)]
        if not (drawn and len(geometry)):
            return
        rows = geometry.thinned(ANCHOR_POINTS)[0]
        tree = cKDTree(vectors(rows)["position"])
        for each in drawn:
            self._odometers_m[each.name] = rows["odometer_m"][tree.query(_points_of(each))[1]]

    def moved(self, layout: Layout, deformation: Deformation) -> Layout:
        places = tuple(self._moved_place(each, deformation) for each in layout.places)
        return replace(layout, places=places, zones=tuple(self._moved_zone(each, deformation) for each in layout.zones))

    def _moved_place(self, place: NamedPlace, deformation: Deformation) -> NamedPlace:
        if place.name not in self._odometers_m:
            return place
        ((x, y, z),) = deformation.apply(_points_of(place), self._odometers_m[place.name]).round(3).tolist()
        (move,) = deformation.at(self._odometers_m[place.name])
        yaw = math.remainder(place.yaw + math.atan2(move[1, 0], move[0, 0]), math.tau)
        return replace(place, x=x, y=y, yaw=round(yaw, 4), floor_z=z)

    def _moved_zone(self, zone: Zone, deformation: Deformation) -> Zone:
        if zone.name not in self._odometers_m:
            return zone
        corners = deformation.apply(_points_of(zone), self._odometers_m[zone.name])
        floor_z = round(float(corners[:, 2].mean()), 3)
        return zone_from(zone.id, zone.name, corners[:, :2], zone.keep_out, zone.storey, floor_z)


def _all_of(layout: Layout) -> list[NamedPlace | Zone]:
    return [*layout.places, *layout.zones]


def _points_of(named: NamedPlace | Zone) -> Array:
    corners = named.outline if isinstance(named, Zone) else [named.center]
    return np.array([(x, y, named.floor_z) for x, y in corners])
