"""Where the base can go from where it stands, and what it can see from there. Nothing moves here."""

import math
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import OCCUPIED, Occupancy
from agent3d_ros.navigation.motion.blockages import Blockages
from agent3d_ros.navigation.planar import bearing_of, distances_from
from agent3d_ros.navigation.safety.ban_enforcement import Guard
from agent3d_ros.navigation.safety.banned_zones import BannedZones, ZoneSource
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.scene.paths import GridPlanner
from agent3d_ros.scene.rooms.places import with_keep_outs_shut

MARGIN_M = 0.02  # beyond the base's radius, for what the voxels round off
COMFORT_M = 0.15
SIGHT_LINE_M = 3.0  # longer ones are not tested, and count as clear
WALL_M = (1.1, 1.5)  # the heights at which a wall is looked for. Most furniture is lower.


class GlobalPlanner:
    """Paths avoid the map's obstacles, the `blockages`, the `keep_outs`, and the cells that the `guard` forbids."""

    def __init__(
        self, mapper: SearchMap, radius_m: float, ground: Callable[[], tuple[Floor, Occupancy]], zones: ZoneSource
    ) -> None:
        self.mapper = mapper
        self.radius_m = radius_m
        self.position = np.zeros(2)
        self.stops = 1  # each drive adds one
        self.guard: Guard | None = None
        self.keep_outs = BannedZones(zones)
        self.blockages = Blockages()
        self.missed_goals: list[Array] = []  # of the present search
        self._make_ground = ground

    @property
    def floor(self) -> Floor:
        return self._ground[0]

    @property
    def occupancy(self) -> Occupancy:
        return self._ground[1]

    @cached_property
    def _ground(self) -> tuple[Floor, Occupancy]:
        return self._make_ground()

    @cached_property
    def forbidden(self) -> Array:
        """The cells that the middle of the base must not enter."""
        standing = self.keep_outs.forbidden(self.occupancy, self.radius_m)
        return standing | self.guard.forbidden(self.occupancy) if self.guard else standing

    @cached_property
    def planner(self) -> GridPlanner:
        return self.planner_with(self.forbidden)

    def planner_with(self, forbidden: Array | None, shut: Array | None = None) -> GridPlanner:
        """`shut` are more points that are in the way. With nothing `forbidden`, it ignores the keep-outs too."""
        grid = self.blockages.drawn_in(self.occupancy, self.stops)
        if forbidden is not None:
            grid = with_keep_outs_shut(self.keep_outs.current(), grid, self.position)
        if shut is not None:
            grid.cells[grid.index(shut)] = OCCUPIED
        return GridPlanner(grid, self.position, self.radius_m + MARGIN_M, COMFORT_M, forbidden)

    def goals(self) -> Array:
        """Where the base may be sent: in known free space, with a path to it, and not where it failed to go."""
        goals = self.planner.goals(margin_m=0.02)
        for missed in self.missed_goals:
            goals = goals[distances_from(missed, goals) > 0.4]
        return goals

    def in_sight(self, spots: Array, points: Array) -> Array:
        """Whether no wall stands between each spot and the nearest of `points`."""
        around = self.mapper.geometry.around(
            points.min(axis=0) - SIGHT_LINE_M, points.max(axis=0) + SIGHT_LINE_M
        ).points
        heights_m = around[:, 2] - self.floor.z
        walls = np.zeros(self.occupancy.cells.shape, np.uint8)
        walls[self.occupancy.index(around[(heights_m > WALL_M[0]) & (heights_m < WALL_M[1])])] = 1
        walls = cv2.dilate(walls, np.ones((2, 2), np.uint8))
        walls[self.occupancy.index(points)] = 0
        # From well inside the thing, which may touch a wall.
        inner = (points[:, :2] + points[:, :2].mean(axis=0)) / 2
        gaps_m, nearest = cKDTree(inner).query(spots)
        near = np.flatnonzero(gaps_m < SIGHT_LINE_M)
        lines = np.linspace(spots[near], inner[nearest[near]], 40, endpoint=False)
        is_clear = np.ones(len(spots), bool)
        is_clear[near] = walls[self.occupancy.index(lines)].sum(axis=0) == 0
        return is_clear

    def can_see(self, points: Array) -> bool:
        """Whether no wall stands between the base and these points."""
        return bool(self.in_sight(self.position[None], points)[0])

    def stand_before(self, spot: Array, away_m: float) -> Array | None:
        """A goal from which to see a spot. None if the base is there already."""
        goals = self.goals()
        misfit_m = np.abs(distances_from(spot, goals) - away_m) + np.where(self.in_sight(goals, spot[None]), 0, 1)
        best = goals[np.argmin(self.planner.distances_m(goals) + 5 * misfit_m)] if len(goals) else self.position
        return best if math.dist(best, self.position) > 0.3 else None

    def bearing_to(self, point: Array) -> float:
        return bearing_of(point[:2] - self.position)

    def forget_blockages(self) -> bool:
        """Whether there were any. What was in the way may have left."""
        self.replan()
        return self.blockages.forget(self.stops)

    def replan(self) -> None:
        """The cached properties are made anew when they are next needed."""
        self.__dict__.pop("planner", None)
        self.__dict__.pop("forbidden", None)

    def renew_ground(self) -> None:
        self.__dict__.pop("_ground", None)
        self.replan()
