"""What a patrol is to see of one room, and how much of that its views have shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, vectors
from agent3d_ros.mapping.arrays import euclidean_clusters
from agent3d_ros.mapping.changes.traces import LARGE_TOLERANCE, SMALL_TOLERANCE
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.chances import SURE
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.semantic_map import SemanticMap


class Need(NamedTuple):
    """How a spot must be seen: so often, from within `reach_m`, and from sides that are `apart_rad` apart.

    `worth` is that of each look, where a square metre of floor has 1. `naming` is that of a model's look at it.
    """

    looks: int
    reach_m: float
    apart_rad: float
    worth: float
    naming: float


# A little less than the distances within which the map can tell a change.
FAR_M = LARGE_TOLERANCE.farthest_m - 0.7
NEAR_M = SMALL_TOLERANCE.farthest_m - 0.4
FLOOR_STEP_M = 0.3
FLOOR = Need(1, FAR_M, 0.0, FLOOR_STEP_M**2, 0.0)
TOP = Need(2, NEAR_M, 0.4, 0.12, 0.08)  # a hand's breadth of a table or a shelf, where small things are put down
FURNITURE = Need(1, FAR_M, 0.0, 2.0, 0.0)
DOUBTED = Need(2, NEAR_M + 0.5, 0.8, 2.0, 1.0)
SMALL_THING = Need(2, NEAR_M, 0.4, 1.5, 0.5)
ARRIVAL = Need(3, NEAR_M + 0.5, 1.1, 2.5, 4.0)  # what stands on floor that the map has as free
SPOT = np.dtype(
    [
        ("position", float, 3),
        *((name, float) for name in Need._fields),
        ("slack_m", float),  # a surface this far in front of it does not hide it
        ("thing", int),  # an object's id, or -1
        ("sides", float, 3),  # the bearings from which it was seen, and NaN for the looks that it has not had
        ("misses", int),  # how often it was hidden from a stop that was chosen for it
    ]
)
SAMPLES = 12  # of each object
ENOUGH = 0.5  # of an object's samples
LEAST_SHOWN = 0.25  # with less, the map cannot tell that an object has gone
MOST_MISSES = 2
TOPS_M = (0.25, 1.1)  # above the floor
BODY_M = (0.2, 1.8)
ARRIVAL_CELL_M = 0.1
LEAST_ARRIVAL_CELLS = 8
CLEAR_M = 0.15  # of an arrival from all that was mapped
SAME_ARRIVAL_M = 0.6
RECENT_S = 3600.0  # parts of a map whose ages differ by much less count as equally old


class Checklist:
    """`staleness` is from 0 for the newest part of the map to 1 for the oldest, and `doubt` from 0 to 1 likewise."""

    def __init__(self, room: Room, known: SemanticMap, times_s: tuple[float, float]) -> None:
        """`times_s` are the earliest and the latest at which any part of the map was last seen."""
        self.room = room
        self._known = known
        self._bounds = (
            np.append(np.min(room.outline, axis=0), room.floor_z),
            np.append(np.max(room.outline, axis=0), room.floor_z + BODY_M[1]),
        )
        part = known.geometry.around(self._bounds[0] - CLEAR_M, self._bounds[1] + CLEAR_M)
        rows = part.unsorted_rows()
        self._mapped = cKDTree(vectors(rows)["position"])
        self.things = [thing for thing in known.objects if room.holds(thing)]
        self.spots = np.concatenate([self._floor(), self._tops(part), *map(self._on, self.things)])
        self._mapped_count = len(self.spots)

        oldest_s, newest_s = times_s
        seen_s = np.append(rows["last_s"], newest_s)[self._mapped.query(self.spots["position"])[1]]
        staleness = (newest_s - seen_s) / max(newest_s - oldest_s, RECENT_S)
        self.spots["worth"] *= 1 + staleness
        self.staleness = float(staleness.mean()) if len(staleness) else 0.0
        self.doubt = float(np.mean([_is_doubted(thing) for thing in self.things])) if self.things else 0.0
        self.was_entered = False
        self._noticed = 0
        self._shown: dict[View, Array] = {}  # the indices of the spots

    @property
    def looks_had(self) -> Array:
        return np.isfinite(self.spots["sides"]).sum(axis=1)

    @property
    def open(self) -> Array:
        """The indices of the spots that are still worth a look."""
        spots = self.spots
        is_met = self.looks_had >= spots["looks"]
        for thing in self.things:
            is_own = spots["thing"] == thing.id
            is_met[is_own] |= is_own.any() and is_met[is_own].mean() >= ENOUGH
        return np.flatnonzero(~is_met & (spots["misses"] < MOST_MISSES))

    @property
    def seen_share(self) -> float:
        """Of its free floor and its table tops."""
        mapped = slice(self._mapped_count)
        is_seen = self.looks_had[mapped][self.spots["thing"][mapped] < 0] > 0
        return float(is_seen.mean()) if len(is_seen) else 0.0

    @property
    def unseen_things(self) -> list[MapObject]:
        is_seen = self.looks_had > 0
        return [thing for thing in self.things if is_seen[self.spots["thing"] == thing.id].mean() < LEAST_SHOWN]

    def notice(self, views: Sequence[View]) -> None:
        """`views` are all of the patrol's so far."""
        for view in views[self._noticed :]:
            self.was_entered |= self.room.depth_m(view.map_from_camera[:2, 3]) > 0
            self._tick_off(view, first=0)
        self._noticed = len(views)

    def add_arrivals(self, geometry: VoxelMap, views: Sequence[View]) -> None:
        """A model names a new thing better, and tells better where it came from, if it has seen all its sides."""
        first = len(self.spots)
        for points in self._arrivals(geometry):
            middle = (points.min(axis=0) + points.max(axis=0)) / 2
            if (np.linalg.norm(self.spots["position"][self._mapped_count :] - middle, axis=1) > SAME_ARRIVAL_M).all():
                slack_m = float(np.linalg.norm(np.ptp(points[:, :2], axis=0))) / 2 + 2 * CLEAR_M
                self.spots = np.concatenate([self.spots, _spots(middle[None], ARRIVAL, slack_m)])
        if len(self.spots) > first:
            for view in views[: self._noticed]:
                self._tick_off(view, first)

    def views_to_name(self, least_gain: float) -> list[View]:
        """The best first. Each look at a spot halves the worth of the next."""
        worth = self.spots["naming"].copy()
        left = dict(self._shown)
        chosen = []

        def gain(view: View) -> float:
            away_m = np.linalg.norm(self.spots["position"][left[view]] - view.map_from_camera[:3, 3], axis=1)
            return float(worth[left[view]] @ np.minimum(1, NEAR_M / 1.5 / away_m))

        while left and gain(best := max(left, key=gain)) >= least_gain:
            chosen.append(best)
            worth[left.pop(best)] /= 2
        return chosen

    def _tick_off(self, view: View, first: int) -> None:
        """A view that sees through a spot has checked it too."""
        spots = self.spots
        in_camera = poses.apply(poses.invert(view.map_from_camera), spots["position"])
        inside, rows, columns = view.intrinsics.strided(view.step).project(in_camera)
        away_m = in_camera[inside, 2]
        depth_m = view.depth_mm[rows, columns] / 1000
        is_shown = (away_m < spots["reach_m"][inside]) & (depth_m > np.maximum(away_m - spots["slack_m"][inside], 0))
        shown = inside[is_shown & (inside >= first)]
        if not len(shown):
            return
        self._shown[view] = np.concatenate([self._shown.get(view, shown[:0]), shown])
        eye = view.map_from_camera[None, :2, 3]
        had = self.looks_had[shown]
        counts = is_a_new_side(spots[shown], eye)[0] & (had < SPOT["sides"].shape[0])
        spots["sides"][shown[counts], had[counts]] = _bearings(spots[shown[counts]], eye)[0]

    def _inside(self, points: Array) -> Array:
        points = points[self.room.bounds_hold(points)]
        return points[np.array([self.room.depth_m(point) > 0 for point in points], bool)]

    def _floor(self) -> Array:
        grid = self._known.storeys[self.room.storey]
        low, high = self._bounds
        lattice = np.mgrid[low[0] : high[0] : FLOOR_STEP_M, low[1] : high[1] : FLOOR_STEP_M].reshape(2, -1).T
        free = self._inside(lattice[grid.cells[grid.index(lattice)] == FREE])
        return _spots(np.column_stack([free, np.full(len(free), self.room.floor_z)]), FLOOR, 0.4)

    def _tops(self, part: VoxelMap) -> Array:
        tiles = np.concatenate([np.zeros((0, 3)), *(block.level_tiles for block in part.blocks.values())])
        heights_m = tiles[:, 2] - self.room.floor_z
        return _spots(self._inside(tiles[(heights_m > TOPS_M[0]) & (heights_m < TOPS_M[1])]), TOP, 0.3)

    def _on(self, thing: MapObject) -> Array:
        points = self._known.points_of(thing)
        chosen = np.random.default_rng(0).permutation(len(points))[:SAMPLES]
        points = points[chosen] if len(points) else np.array([thing.center])
        is_small = max(thing.size) <= SMALL_M
        need = SMALL_THING if is_small else DOUBTED if _is_doubted(thing) else FURNITURE
        naming = max(need.naming, DOUBTED.naming * _is_doubted(thing))
        spots = _spots(
            np.array(points), need._replace(worth=need.worth / len(points), naming=naming / len(points)), 0.15
        )
        spots["thing"] = thing.id
        return spots

    def _arrivals(self, geometry: VoxelMap) -> list[Array]:
        points = vectors(geometry.around(*self._bounds).unsorted_rows())["position"].astype(float)
        grid = self._known.storeys[self.room.storey]
        heights_m = points[:, 2] - self.room.floor_z
        points = points[(heights_m > BODY_M[0]) & (heights_m < BODY_M[1]) & (grid.cells[grid.index(points)] == FREE)]
        points = points[voxels.thin(points, ARRIVAL_CELL_M)]
        points = self._inside(points[self._mapped.query(points, distance_upper_bound=CLEAR_M)[0] > CLEAR_M])
        if not len(points):
            return []
        cluster = euclidean_clusters(points, 2 * ARRIVAL_CELL_M)
        return [points[cluster == each] for each in np.flatnonzero(np.bincount(cluster) >= LEAST_ARRIVAL_CELLS)]


def times_seen_s(known: SemanticMap) -> tuple[float, float]:
    """The earliest and the latest time at which a block of the map was last seen."""
    times_s = [float(block.rows["last_s"].max()) for block in known.geometry.blocks.values()]
    return min(times_s), max(times_s)


def is_a_new_side(spots: Array, eyes: Array) -> Array:
    """For each eye and each spot: whether a look from there would differ enough from those that it has had."""
    turns_rad = (_bearings(spots, eyes)[..., None] - spots["sides"] + np.pi) % (2 * np.pi) - np.pi
    return ~(np.abs(turns_rad) <= spots["apart_rad"][:, None]).any(axis=-1)


def _bearings(spots: Array, eyes: Array) -> Array:
    offsets = eyes[:, None, :2] - spots["position"][:, :2]
    return np.arctan2(offsets[..., 1], offsets[..., 0])


def _is_doubted(thing: MapObject) -> bool:
    return not thing.is_named or thing.confidence < SURE


def _spots(positions: Array, need: Need, slack_m: float) -> Array:
    spots = np.zeros(len(positions), SPOT)
    for name, value in (need._asdict() | {"position": positions, "slack_m": slack_m, "thing": -1}).items():
        spots[name] = value
    spots["sides"] = np.nan
    return spots
