"""What has been in the way and is not in the map. The planner treats it as occupied."""

import math
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import OCCUPIED, Occupancy

BLOCKED_STOPS = 8  # for which something that may leave is planned round
# Beyond the rim of a base that is held up. What holds it may be much wider than the base.
_BARRIER = np.array([(x, y, 0) for x in np.arange(0.05, 0.4, 0.04) for y in np.arange(-0.5, 0.51, 0.04)])


class Blockages:
    """Time is counted in the navigator's stops."""

    def __init__(self) -> None:
        self._entries: list[tuple[Array, float]] = []  # points, and the last stop at which they count

    def add(self, points: Array, stop: int, is_lasting: bool = False) -> None:
        self._entries.append((points, math.inf if is_lasting else stop + BLOCKED_STOPS))

    def add_barrier(self, map_from_base: Array, radius_m: float) -> None:
        """Before a base that was held up there, for good."""
        self._entries.append((poses.apply(map_from_base, _BARRIER + np.array([radius_m, 0, 0])), math.inf))

    def drawn_in(self, occupancy: Occupancy, stop: int) -> Occupancy:
        cells = occupancy.cells.copy()
        for points, until in self._entries:
            if stop <= until:
                cells[occupancy.index(points)] = OCCUPIED
        return replace(occupancy, cells=cells)

    def forget(self, stop: int) -> bool:
        """All that may have left. Whether any of that still counted."""
        has_changed = any(stop <= until < math.inf for _, until in self._entries)
        self._entries = [(points, until) for points, until in self._entries if until == math.inf]
        return has_changed
