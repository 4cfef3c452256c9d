"""The way from one thing or room to another, for a round base of a given width."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, Occupancy
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.paths import GridPlanner, clearance_m, length_m, most_open_spot
from agent3d_ros.scene.queries.relations import Relations
from agent3d_ros.scene.rooms.layout import Room, Spot
from agent3d_ros.scene.semantic_map import SemanticMap

ARM_M = 1.2  # farther from the object than this, a pose is not at it


@dataclass(frozen=True)
class Position:
    """Of a robot."""

    center: Spot
    storey: int
    title: str = "robot"


Place = MapObject | Room | Position


@dataclass(frozen=True)
class Route:
    """`rooms` are the ids of those that it passes. With no way, `path` is empty and `note` says why."""

    path: tuple[Spot, ...] = ()
    length_m: float | None = None
    rooms: tuple[int, ...] = ()
    note: str = ""


def route(semantic_map: SemanticMap, start: Place, goal: Place, width_m: float) -> Route:
    """The shortest way over floor that was seen to be free."""
    if not 0 < width_m < math.inf:
        raise InputError(f"A base cannot be {width_m} m wide. Give its width in metres, such as 0.4.")
    if start.storey != goal.storey:
        return Route(
            note=f"They are on storeys {start.storey} and {goal.storey}, and the map knows no way between those."
        )
    grid, radius_m, relations = semantic_map.storeys[start.storey], width_m / 2, Relations(semantic_map)
    if (ends := _ends(grid, grid.cells != FREE, (start, goal), radius_m, relations)) is None:
        if _ends(grid, grid.cells == OCCUPIED, (start, goal), radius_m, relations) is not None:
            return Route(
                note=f"No way for a base {width_m:g} m wide is known. One may lead over floor that was not seen."
            )
        return Route(note=f"No way is wide enough for a base {width_m:g} m wide.")
    path = GridPlanner(grid, ends[0], radius_m).path_to(ends[1])
    assert path is not None
    steps = np.vstack([np.linspace(a, b, 2 + int(math.dist(a, b) / 0.2)) for a, b in zip(path, path[1:], strict=False)])
    passed = (room for room in semantic_map.layout.rooms_at(steps, [start.storey] * len(steps)) if room is not None)
    corners = tuple(map(tuple, path.round(3).tolist()))
    return Route(corners, round(length_m(path), 2), tuple(room for room, _ in groupby(passed)))


def route_from_open_floor(semantic_map: SemanticMap, goal: Place, width_m: float) -> Route:
    x, y = most_open_spot(semantic_map.storeys[goal.storey], width_m / 2).tolist()
    return route(semantic_map, Position((x, y), goal.storey), goal, width_m)


def stands_at(place: Place, spots: Array, relations: Relations) -> Iterator[int]:
    """The indices of the spots from which a base is at a thing or in a room, the nearest first."""
    if isinstance(place, Room):
        low, high = np.min(place.outline, axis=0), np.max(place.outline, axis=0)
        near = np.flatnonzero(((spots > low) & (spots < high)).all(axis=1))
    elif isinstance(place, Position):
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
    return isinstance(place, Position) or not relations.wall_between(spot, place.center)


def _ends(
    grid: Occupancy, blocked: Array, places: tuple[Place, Place], radius_m: float, relations: Relations
) -> Array | None:
    """A spot at each place, both on one stretch of floor."""
    stretch = ndimage.label(clearance_m(blocked) >= radius_m, np.ones((3, 3)))[0]
    cells = np.nonzero(stretch)
    spots, stretches = grid.position(*cells), stretch[cells]
    nearest = []
    for place in places:
        nearest.append({stretches[i]: i for i in reversed(list(stands_at(place, spots, relations)))})
    pairs = [spots[[nearest[0][each], nearest[1][each]]] for each in nearest[0].keys() & nearest[1].keys()]
    centers = [place.center[:2] for place in places]
    return min(pairs, key=lambda pair: np.linalg.norm(pair - centers, axis=1).sum(), default=None)
