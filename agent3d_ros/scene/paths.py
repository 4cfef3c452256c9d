"""Where a round base can get to, and by which way."""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.ndimage import binary_dilation, distance_transform_edt, label
from scipy.sparse.csgraph import dijkstra

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M, UNKNOWN, Occupancy

BAN_COMFORT_M = 0.3  # a path keeps this far from forbidden cells, where that costs little
LEAST_WAY_OUT = 0.25  # of the largest connected area of allowed floor. A way out of a ban leads to no smaller one.


def clearance_m(blocked: Array) -> Array:
    """A lower bound on the distance from each cell's centre to the edge of the nearest blocked cell."""
    if not blocked.any():
        return np.full(blocked.shape, np.inf)
    return distance_transform_edt(~blocked) * RESOLUTION_M - RESOLUTION_M


def most_open_spot(occupancy: Occupancy, radius_m: float) -> Array:
    """The place with the most clearance, in the largest connected area of floor that a base can move on."""
    room_m = clearance_m(occupancy.cells != FREE)
    component = label(room_m >= radius_m)[0]
    largest = component == 1 + np.bincount(component.ravel(), minlength=2)[1:].argmax()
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
    """A path without its last `metres`."""
    if not metres:
        return path
    left_m = length_m(path) - metres
    return cut_path(path, left_m) if left_m > 0 else path[:1]


class GridPlanner:
    """Shortest paths from `start` through known free space.

    They keep a further `comfort_m` off obstacles where that costs little. The base's middle enters no `forbidden` cell.
    A base that starts among forbidden cells may use only the shortest way out, whose cells are `way_out`.
    """

    def __init__(
        self,
        occupancy: Occupancy,
        start: Array,
        radius_m: float,
        comfort_m: float = 0.0,
        forbidden: Array | None = None,
    ) -> None:
        self._occupancy = occupancy
        self._radius_m = radius_m
        self._comfort_m = comfort_m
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
        cost = 1 + np.clip(radius_m + comfort_m - self._clearance_m, 0, comfort_m) / max(comfort_m, 1e-9)
        self._near_ban = np.zeros(passable.shape)
        self.way_out = np.zeros(passable.shape, bool)
        if forbidden is not None and forbidden.any():
            if forbidden[here]:
                self.way_out = _way_out(passable, cost, forbidden, here)
            passable &= ~forbidden | self.way_out
            self._near_ban = np.clip(1 - distance_transform_edt(~forbidden) * RESOLUTION_M / BAN_COMFORT_M, 0, 1)
            cost += self._near_ban
            self._near_ban += forbidden & ~self.way_out
            self._known &= ~forbidden
        self._distance_m, self._predecessors = _dijkstra(passable, cost, here)

    def goals(self, margin_m: float = 0.05) -> Array:
        """The reachable points that are in known free space with room to spare."""
        has_room = self._clearance_m >= self._radius_m + margin_m
        return self._positions[np.isfinite(self._distance_m) & self._known & has_room]

    def distances_m(self, points: Array) -> Array:
        """Along the grid, so up to 8% more than along `path_to`, and more where tight; infinite where no path leads."""
        return self._distance_m[self._occupancy.index(points)]

    def path_to(self, goal: Array) -> Array | None:
        """Points from the start to the goal's cell, or None if it cannot be reached."""
        cell = self._occupancy.index(goal)
        if not np.isfinite(self._distance_m[cell]):
            return None
        nodes = _nodes_to(int(np.ravel_multi_index(cell, self._distance_m.shape)), self._predecessors)
        return self._straightened(self._positions.reshape(-1, 2)[nodes])

    def _straightened(self, path: Array) -> Array:
        """Corners are cut wherever the shortcut comes no nearer to an obstacle or a ban than the path did."""
        kept = [0]
        cells = self._occupancy.index(path)
        room_m = self._clearance_m[cells]
        near_ban = self._near_ban[cells]
        for i in range(2, len(path)):
            line = self._occupancy.index(np.linspace(path[kept[-1]], path[i], 2 * (i - kept[-1]) + 1))
            had_m = room_m[kept[-1] : i + 1].min() - RESOLUTION_M / 2
            needed_m = np.clip(had_m, self._radius_m, self._radius_m + self._comfort_m)
            is_tighter = self._clearance_m[line].min() < needed_m
            if is_tighter or self._near_ban[line].max() > near_ban[kept[-1] : i + 1].max():
                kept.append(i - 1)
        return path[[*kept, len(path) - 1]]


def _way_out(passable: Array, cost: Array, forbidden: Array, here: tuple[Array, Array]) -> Array:
    distance_m, predecessors = _dijkstra(passable, cost, here)
    component = label(np.isfinite(distance_m) & ~forbidden, np.ones((3, 3)))[0]
    sizes = np.bincount(component.ravel())
    is_exit = (component > 0) & (sizes[component] >= LEAST_WAY_OUT * sizes[1:].max(initial=0))
    way = np.zeros(passable.shape, bool)
    if is_exit.any():
        way.flat[_nodes_to(int(np.where(is_exit, distance_m, np.inf).argmin()), predecessors)] = True
    return binary_dilation(way, np.ones((3, 3)))


def _dijkstra(passable: Array, cost: Array, here: tuple[Array, Array]) -> tuple[Array, Array]:
    """The distance to each cell, and each node's predecessor."""
    start = np.ravel_multi_index(here, passable.shape)
    distance_m, before = dijkstra(_grid_graph(passable, cost), directed=False, indices=start, return_predecessors=True)
    return distance_m.reshape(passable.shape), before


def _nodes_to(node: int, predecessors: Array) -> list[int]:
    nodes = [node]
    while predecessors[nodes[-1]] >= 0:
        nodes.append(predecessors[nodes[-1]])
    return nodes[::-1]


def _grid_graph(passable: Array, cost: Array) -> sparse.csr_matrix:
    row, column = np.nonzero(passable[:-1, 1:-1])
    column += 1
    width = passable.shape[1]
    edges = []
    for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
        joined = passable[row + down, column + right]
        first = row[joined] * width + column[joined]
        second = first + down * width + right
        edges.append((RESOLUTION_M * np.hypot(down, right) * (cost.flat[first] + cost.flat[second]) / 2, first, second))
    length, a, b = map(np.concatenate, zip(*edges, strict=True))
    return sparse.csr_matrix((length, (a, b)), (passable.size, passable.size))
