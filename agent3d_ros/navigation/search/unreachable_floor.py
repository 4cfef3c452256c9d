"""Free floor that was seen and that no path leads to, and a second look at what shuts it off.

That is often someone who has since walked on, or floor that was too near for a fixed camera to see.
"""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.search.decision import Decision
from agent3d_ros.scene.paths import clearance_m

LEAST_M2 = 0.3  # of places for the middle of the base
WIDEST_GAP_M = 2.0
NEAREST_M, FARTHEST_M = 1.3, 3.5  # from which a gap can be seen
VANTAGE_M = 1.8
SHARP_M = 2.3  # a second try is from nearer, since far depth may be too noisy to clear its own specks
LOOKS = 2  # that clear a place in the map
SAME_GAP_M = 1.0
ASIDE_COST = 0.3  # a metre farther from where the base is heading counts as this much more width
TRIES_PER_GAP = 2
MOST_TRIES = 8
MOST_MOVES = 5


class UnreachableFloor:
    """With a spot to head `towards`, the gaps on the way there come first."""

    def __init__(self, navigator: Navigator, towards: Array | None = None) -> None:
        self._navigator = navigator
        self._towards = towards
        self._moves = 0
        self._checked: list[Array] = []

    @property
    def area_m2(self) -> float:
        return len(self._spots()) * RESOLUTION_M**2

    def look_again(self) -> Decision | None:
        """A move to where a gap can be seen, or a stay once a way has opened. None if nothing is left to try."""
        navigator = self._navigator
        before_m2 = self.area_m2
        while len(self._checked) < MOST_TRIES and (gap := self._gap()) is not None:
            if (stand := self._stand_for(gap)) is not None:
                self._moves += 1
                reason = f"Something at ({gap[0]:.1f}, {gap[1]:.1f}) shuts off free floor."
                return Decision("step back", reason, stand, gap)
            for _ in range(LOOKS):
                navigator.look(navigator.bearing_to(gap))
            self._checked.append(gap)
            if self.area_m2 <= before_m2 - LEAST_M2:
                return Decision("look again", "A way has opened.", navigator.position)
        return None

    def _stand_for(self, gap: Array) -> Array | None:
        navigator = self._navigator
        farthest_m = SHARP_M if self._tries_at(gap) else FARTHEST_M
        is_seen = NEAREST_M < math.dist(navigator.position, gap[:2]) < farthest_m
        if self._moves == MOST_MOVES or (is_seen and navigator.can_see(gap[None])):
            return None
        return navigator.stand_before(gap, VANTAGE_M)

    def _spots(self) -> Array:
        navigator = self._navigator
        grid = self._navigator.occupancy
        is_roomy = clearance_m(grid.cells != FREE) >= navigator.radius_m + RESOLUTION_M
        is_roomy &= ~navigator.forbidden
        is_roomy[is_roomy] = np.isinf(navigator.planner.distances_m(grid.position(*np.nonzero(is_roomy))))
        patch = ndimage.label(is_roomy)[0]
        is_large = np.bincount(patch.ravel()) * RESOLUTION_M**2 >= LEAST_M2
        return grid.position(*np.nonzero(is_roomy & is_large[patch]))

    def _gap(self) -> Array | None:
        """The middle of the narrowest one that has not had its tries."""
        navigator = self._navigator
        spots = self._spots()
        reached = np.vstack([navigator.position, navigator.planner.goals(margin_m=0)])
        widths_m, nearest = cKDTree(reached).query(spots)
        middles = (spots + reached[nearest]) / 2
        costs_m = widths_m if self._towards is None else widths_m + ASIDE_COST * distances_from(self._towards, middles)
        for i in np.argsort(costs_m):
            if widths_m[i] < WIDEST_GAP_M and self._tries_at(middles[i]) < TRIES_PER_GAP:
                return np.append(middles[i], navigator.floor.z)
        return None

    def _tries_at(self, gap: Array) -> int:
        return sum(math.dist(gap[:2], other[:2]) < SAME_GAP_M for other in self._checked)
