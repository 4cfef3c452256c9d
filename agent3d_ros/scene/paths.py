"""Where a round base can get to, and by which way."""

import numpy as np
from scipy import sparse
from scipy.ndimage import distance_transform_edt, label
from scipy.sparse.csgraph import dijkstra

from agent3d_ros.core.camera import Array
from agent3d_ros.core.occupancy import FREE, RESOLUTION_M, UNKNOWN, Occupancy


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


def short_of(path: Array, metres: float) -> Array:
    """A path less its last `metres`."""
    left_m = length_m(path) - metres
    return path if not metres else cut_path(path, left_m) if left_m > 0 else path[:1]


class GridPlanner:
    """Shortest paths from `start` through known free space."""

    def __init__(self, occupancy: Occupancy, start: Array, radius_m: float) -> None:
        self._occupancy, self._radius_m = occupancy, radius_m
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
        node = np.arange(passable.size).reshape(passable.shape)
        distance, self._before = dijkstra(
            _grid_graph(passable), directed=False, indices=node[here], return_predecessors=True
        )
        self._distance_m = distance.reshape(passable.shape)

    def goals(self, margin_m: float = 0.05) -> Array:
        """The reachable points that are in known free space with room to spare."""
        return self._positions[
            np.isfinite(self._distance_m) & self._known & (self._clearance_m >= self._radius_m + margin_m)
        ]

    def distances_m(self, points: Array) -> Array:
        """Along the grid, so up to 8% more than along `path_to`; infinite where no path leads."""
        return self._distance_m[self._occupancy.index(points)]

    def path_to(self, goal: Array) -> Array | None:
        """Points from the start to the goal's cell, or None if it cannot be reached."""
        cell = self._occupancy.index(goal)
        if not np.isfinite(self._distance_m[cell]):
            return None
        nodes = [int(np.ravel_multi_index(cell, self._distance_m.shape))]
        while self._before[nodes[-1]] >= 0:
            nodes.append(self._before[nodes[-1]])
        return self._straightened(self._positions.reshape(-1, 2)[nodes[::-1]])

    def _straightened(self, path: Array) -> Array:
        kept = [0]
        for i in range(2, len(path)):
            line = np.linspace(path[kept[-1]], path[i], 2 * (i - kept[-1]) + 1)
            if self._clearance_m[self._occupancy.index(line)].min() < self._radius_m:
                kept.append(i - 1)
        return path[[*kept, len(path) - 1]]


def _grid_graph(passable: Array) -> sparse.csr_matrix:
    row, column = np.nonzero(passable[:-1, 1:-1])
    column, width, edges = column + 1, passable.shape[1], []
    for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
        joined = passable[row + down, column + right]
        first = row[joined] * width + column[joined]
        edges.append((np.full(len(first), RESOLUTION_M * np.hypot(down, right)), first, first + down * width + right))
    length, a, b = map(np.concatenate, zip(*edges, strict=True))
    return sparse.csr_matrix((length, (a, b)), (passable.size, passable.size))
