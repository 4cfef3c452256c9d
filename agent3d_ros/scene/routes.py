"""The way from one thing or room to another, for a round base of a given width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, Occupancy
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.paths import GridPlanner, clearance_m, length_m, most_open_spot
from agent3d_ros.scene.queries.relations import Relations
from agent3d_ros.scene.rooms.layout import NamedPlace, Room, Spot, Zone
from agent3d_ros.scene.rooms.places import keep_out_cells, keep_out_mask, keep_outs_in_words, with_keep_outs_shut
from agent3d_ros.scene.semantic_map import SemanticMap

ARM_M = 1.2  # a base that is farther than this from an object is not at it


@dataclass(frozen=True)
class Position:
    """A place that is neither an object nor a room: the robot's, or a doorway's."""

    center: Spot
    storey: int
    title: str = "robot"


Place = MapObject | Room | Position | NamedPlace


@dataclass(frozen=True)
class Route:
    """`rooms` are the ids of the rooms that it passes. With no way, `path` is empty and `note` says why."""

    path: tuple[Spot, ...] = ()
    length_m: float | None = None
    rooms: tuple[int, ...] = ()
    note: str = ""


def route(semantic_map: SemanticMap, start: Place, goal: Place, width_m: float) -> Route:
    """The shortest way over floor that was seen to be free, and round the keep-outs."""
    if not 0 < width_m < math.inf:
        raise InputError(f"A base cannot be {width_m} m wide. Give its width in metres, such as 0.4.")
    if start.storey != goal.storey:
        note = f"They are on storeys {start.storey} and {goal.storey}, and the map knows no way between those."
        return Route(note=note)
    grid = semantic_map.storeys[start.storey]
    radius_m = width_m / 2
    relations = Relations(semantic_map)
    has_room = clearance_m(grid.cells != FREE) >= radius_m
    forbidden = keep_out_cells(semantic_map.zones, grid, radius_m)
    ends = _ends(grid, has_room & ~forbidden, (start, goal), relations)
    if ends is None:
        if forbidden.any() and _ends(grid, has_room, (start, goal), relations) is not None:
            keep_outs = keep_outs_in_words(zone for zone in semantic_map.zones if zone.keep_out and zone.is_on(grid))
            return Route(note=f"No known way keeps out of {keep_outs}.")
        if _ends(grid, clearance_m(grid.cells == OCCUPIED) >= radius_m, (start, goal), relations) is None:
            return Route(note=f"No way is wide enough for a base {width_m:g} m wide.")
        return Route(note=f"No way for a base {width_m:g} m wide is known. One may lead over floor that was not seen.")
    path = GridPlanner(grid, ends[0], radius_m, forbidden=forbidden).path_to(ends[1])
    assert path is not None
    steps = np.vstack([np.linspace(a, b, 2 + int(math.dist(a, b) / 0.2)) for a, b in pairwise(path)])
    passed = (room for room in semantic_map.layout.rooms_at(steps, [start.storey] * len(steps)) if room is not None)
    corners = tuple(map(tuple, path.round(3).tolist()))
    return Route(corners, round(length_m(path), 2), tuple(room for room, _ in groupby(passed)))


def planner_from(start: Array, grid: Occupancy, radius_m: float, zones: Sequence[Zone]) -> GridPlanner:
    """Its paths and goals stay out of the keep-outs among the `zones`."""
    forbidden = keep_out_cells(zones, grid, radius_m)
    return GridPlanner(with_keep_outs_shut(zones, grid, start), start, radius_m, forbidden=forbidden)


def open_spot(grid: Occupancy, radius_m: float, zones: Sequence[Zone]) -> Array:
    """Where to start from if the robot's place is not known: on the most open floor outside the keep-outs."""
    return most_open_spot(replace(grid, cells=np.where(keep_out_mask(zones, grid), OCCUPIED, grid.cells)), radius_m)


def stands_at(place: Place, spots: Array, relations: Relations) -> Iterator[int]:
    """The indices of the spots from which a base is at a thing or in a room, the nearest first."""
    if isinstance(place, Room):
        near = np.flatnonzero(place.bounds_hold(spots))
    elif isinstance(place, Position | NamedPlace):
        near = np.flatnonzero(np.linalg.norm(spots - place.center, axis=1) < ARM_M / 2)
    else:
        gaps_m = cKDTree(relations.points(place)[:, :2]).query(spots, distance_upper_bound=ARM_M)[0]
        near = np.flatnonzero(np.isfinite(gaps_m))
    for i in near[np.argsort(np.linalg.norm(spots[near] - place.center[:2], axis=1))].tolist():
        if _is_at(spots[i], place, relations):
            yield i


def _is_at(spot: Array, place: Place, relations: Relations) -> bool:
    """The nearest spot may be behind a wall."""
    if isinstance(place, Room):
        return place.depth_m(spot) > 0
    return isinstance(place, Position | NamedPlace) or not relations.walls.lie_between(spot, place.center)


def _ends(grid: Occupancy, passable: Array, places: tuple[Place, Place], relations: Relations) -> Array | None:
    """A spot at each place, both on one connected area of floor."""
    component = ndimage.label(passable, np.ones((3, 3)))[0]
    cells = np.nonzero(component)
    spots = grid.position(*cells)
    components = component[cells]
    # For each place, its nearest spot in each component. That comes last, and so replaces the others.
    nearest = [{components[i]: i for i in reversed(list(stands_at(place, spots, relations)))} for place in places]
    pairs = [spots[[nearest[0][each], nearest[1][each]]] for each in nearest[0].keys() & nearest[1].keys()]
    centers = [place.center[:2] for place in places]
    return min(pairs, key=lambda pair: np.linalg.norm(pair - centers, axis=1).sum(), default=None)
