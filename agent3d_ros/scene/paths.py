"""Where a round base can get to, and by which way."""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.ndimage import binary_dilation, distance_transform_edt, label
from scipy.sparse.csgraph import dijkstra

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M, UNKNOWN, Occupancy

BAN_COMFORT_M = 0.3  # that a path keeps off forbidden cells, where that costs little
LEAST_WAY_OUT = 0.25  # of the largest stretch of allowed floor. A smaller one is a nook.


def clearance_m(blocked: Array) -> Array:
    """From each cell's centre to the nearest blocked cell's edge, at the least."""
    return (
        distance_transform_edt(~blocked) * RESOLUTION_M - RESOLUTION_M
        if blocked.any()
        else np.full(blocked.shape, np.inf)
    )


def most_open_spot(occupancy: Occupancy, radius_m: float) -> Array:
    """In the largest stretch of floor that a base can move on."""
    room_m = clearance_m(occupancy.cells != FREE)
    stretch = label(room_m >= radius_m)[0]
    largest = stretch == 1 + np.bincount(stretch.ravel(), minlength=2)[1:].argmax()
    return occupancy.position(*np.array(np.unravel_index((room_m * largest).argmax(), room_m.shape)))


def length_m(path: Array) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def cut_path(path: Array, limit_m: float) -> Array:
    """The first `limit_m` of a path."""
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    if along[-1] <= limit_m:
        return path
    return np.vstack([path[along < limit_m], [np.interp(limit_m, along, column) for column in path.T]])


def every_cm(path: Array) -> Array:
    legs = [np.linspace(a, b, 1 + int(100 * math.dist(a, b)), endpoint=False) for a, b in pairwise(path)]
    return np.vstack([*legs, path[-1:]])


def short_of(path: Array, metres: float) -> Array:
    """A path less its last `metres`."""
    left_m = length_m(path) - metres
    return path if not metres else cut_path(path, left_m) if left_m > 0 else path[:1]


class GridPlanner:
    """Shortest paths from `start` through known free space.

    They keep a further `comfort_m` off obstacles where that costs little. The base's middle enters no `forbidden` cell.
    One that stands among them has only the shortest way out, whose cells are `way_out`.
    """

    def __init__(
        self,
        occupancy: Occupancy,
        start: Array,
        radius_m: float,
        comfort_m: float = 0.0,
        forbidden: Array | None = None,
    ) -> None:
        self._occupancy, self._radius_m, self._comfort_m = occupancy, radius_m, comfort_m
        here = occupancy.index(start)
        self._positions = occupancy.position(*np.indices(occupancy.cells.shape))
        # A base stands on floor, and one that stands close to a wall or an edge must be able to leave.
        from_start_m = np.linalg.norm(self._positions - start[:2], axis=-1)
        under_base = (from_start_m <= radius_m + 2 * RESOLUTION_M) & (occupancy.cells == UNKNOWN)
        self._clearance_m = clearance_m((occupancy.cells != FREE) & ~under_base)
        self._known = occupancy.cells == FREE
        least_m = np.clip(self._clearance_m[here], 0, radius_m)
        leaving = (from_start_m <= 2 * radius_m + RESOLUTION_M) & (self._clearance_m >= least_m)
        passable = (self._clearance_m >= radius_m) | leaving
        toll = 1 + np.clip(radius_m + comfort_m - self._clearance_m, 0, comfort_m) / max(comfort_m, 1e-9)
        self._near_ban = np.zeros(passable.shape)
        self.way_out = np.zeros(passable.shape, bool)
        if forbidden is not None and forbidden.any():
            if forbidden[here]:
                self.way_out = _way_out(passable, toll, forbidden, here)
            passable &= ~forbidden | self.way_out
            self._near_ban = np.clip(1 - distance_transform_edt(~forbidden) * RESOLUTION_M / BAN_COMFORT_M, 0, 1)
            toll += self._near_ban
            self._near_ban += forbidden & ~self.way_out
            self._known &= ~forbidden
        self._distance_m, self._before = _distances(passable, toll, here)

    def goals(self, margin_m: float = 0.05) -> Array:
        """The reachable points that are in known free space with room to spare."""
        return self._positions[
            np.isfinite(self._distance_m) & self._known & (self._clearance_m >= self._radius_m + margin_m)
        ]

    def distances_m(self, points: Array) -> Array:
        """Along the grid, so up to 8% more than along `path_to`, and more where tight; infinite where no path leads."""
        return self._distance_m[self._occupancy.index(points)]

    def path_to(self, goal: Array) -> Array | None:
        """Points from the start to the goal's cell, or None if it cannot be reached."""
        cell = self._occupancy.index(goal)
        if not np.isfinite(self._distance_m[cell]):
            return None
        nodes = _nodes_to(int(np.ravel_multi_index(cell, self._distance_m.shape)), self._before)
        return self._straightened(self._positions.reshape(-1, 2)[nodes])

    def _straightened(self, path: Array) -> Array:
        kept, cells = [0], self._occupancy.index(path)
        room_m, near_ban = self._clearance_m[cells], self._near_ban[cells]
        for i in range(2, len(path)):
            line = self._occupancy.index(np.linspace(path[kept[-1]], path[i], 2 * (i - kept[-1]) + 1))
            had_m = room_m[kept[-1] : i + 1].min() - RESOLUTION_M / 2
            is_tighter = self._clearance_m[line].min() < np.clip(
                had_m, self._radius_m, self._radius_m + self._comfort_m
            )
            if is_tighter or self._near_ban[line].max() > near_ban[kept[-1] : i + 1].max():
                kept.append(i - 1)
        return path[[*kept, len(path) - 1]]


def _way_out(passable: Array, toll: Array, forbidden: Array, here: tuple[Array, Array]) -> Array:
    distance_m, before = _distances(passable, toll, here)
    stretch = label(np.isfinite(distance_m) & ~forbidden, np.ones((3, 3)))[0]
    sizes = np.bincount(stretch.ravel())
    is_exit = (stretch > 0) & (sizes[stretch] >= LEAST_WAY_OUT * sizes[1:].max(initial=0))
    way = np.zeros(passable.shape, bool)
    if is_exit.any():
        way.flat[_nodes_to(int(np.where(is_exit, distance_m, np.inf).argmin()), before)] = True
    return binary_dilation(way, np.ones((3, 3)))


def _distances(passable: Array, toll: Array, here: tuple[Array, Array]) -> tuple[Array, Array]:
    """To each cell; and for each node, the one before it."""
    start = np.ravel_multi_index(here, passable.shape)
    distance_m, before = dijkstra(_grid_graph(passable, toll), directed=False, indices=start, return_predecessors=True)
    return distance_m.reshape(passable.shape), before


def _nodes_to(node: int, before: Array) -> list[int]:
    nodes = [node]
    while before[nodes[-1]] >= 0:
        nodes.append(before[nodes[-1]])
    return nodes[::-1]


def _grid_graph(passable: Array, toll: Array) -> sparse.csr_matrix:
    row, column = np.nonzero(passable[:-1, 1:-1])
    column, width, edges = column + 1, passable.shape[1], []
    for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
        joined = passable[row + down, column + right]
        first = row[joined] * width + column[joined]
        second = first + down * width + right
        edges.append((RESOLUTION_M * np.hypot(down, right) * (toll.flat[first] + toll.flat[second]) / 2, first, second))
    length, a, b = map(np.concatenate, zip(*edges, strict=True))
    return sparse.csr_matrix((length, (a, b)), (passable.size, passable.size))
