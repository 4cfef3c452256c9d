"""Free floor that was seen and that no path leads to, and a second look at what shuts it off.

That is often someone who has since walked on, or floor that was too near for a fixed camera to see.
"""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from agent3d_ros.core.camera import Array
from agent3d_ros.core.occupancy import FREE, RESOLUTION_M
from agent3d_ros.navigation.navigator import Decision, Navigator
from agent3d_ros.scene.paths import clearance_m

LEAST_M2 = 0.3  # of places for the middle of the base
WIDEST_GAP_M = 2.0
VANTAGE_M = 1.8
LOOKS = 3  # that clear a place in the map
SAME_GAP_M = 0.6
TRIES_PER_GAP, MOST_TRIES = 2, 14


class CutOff:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator, self._tries = navigator, 0
        self._checked: list[Array] = []

    @property
    def area_m2(self) -> float:
        return len(self._spots()) * RESOLUTION_M**2

    def look_again(self) -> Decision | None:
        """One step towards opening a way: a move, or some looks. None if nothing is left to try."""
        navigator = self._navigator
        if self._tries == MOST_TRIES or (gap := self._gap()) is None:
            return None
        self._tries += 1
        reason = f"Floor beyond ({gap[0]:.1f}, {gap[1]:.1f}) is free, and the way to it is not."
        if (stand := navigator.stand_before(gap, VANTAGE_M)) is not None and self._tries % 3:
            return Decision("step back", reason, stand, gap)
        for _ in range(LOOKS):
            navigator.look(navigator.turn_to(gap))
        self._checked.append(gap)
        return Decision("look again", reason, navigator.position)

    def _spots(self) -> Array:
        navigator, grid = self._navigator, self._navigator.occupancy
        is_roomy = clearance_m(grid.cells != FREE) >= navigator.radius_m + RESOLUTION_M
        if navigator.guard:
            is_roomy &= ~navigator.guard.forbidden(grid)
        is_roomy[is_roomy] = np.isinf(navigator.planner.distances_m(grid.position(*np.nonzero(is_roomy))))
        patch = ndimage.label(is_roomy)[0]
        is_large = np.bincount(patch.ravel()) * RESOLUTION_M**2 >= LEAST_M2
        return grid.position(*np.nonzero(is_roomy & is_large[patch]))

    def _gap(self) -> Array | None:
        """The middle of the narrowest one that has not had its tries."""
        navigator, spots = self._navigator, self._spots()
        reached = np.vstack([navigator.position, navigator.planner.goals(margin_m=0)])
        widths_m, nearest = cKDTree(reached).query(spots)
        middles = (spots + reached[nearest]) / 2
        for i in np.argsort(widths_m)[: np.sum(widths_m < WIDEST_GAP_M)]:
            if sum(math.dist(middles[i], other[:2]) < SAME_GAP_M for other in self._checked) < TRIES_PER_GAP:
                return np.append(middles[i], navigator.floor.z)
        return None
