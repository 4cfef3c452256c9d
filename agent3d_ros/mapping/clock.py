"""The time of a map's voxels and waypoints: seconds from its first frame."""

import math
import time
from typing import NamedTuple

from agent3d_ros.core.geometry.transforms import REWIND_S
from agent3d_ros.scene.semantic_map import SemanticMap

LEAST_BREAK_S = 10.0
LONGEST_BREAK_S = 400 * 86_400.0  # a longer one is due to another clock, and would use up the voxels' precision


class Moment(NamedTuple):
    """When a change is noticed. `time_s` and `round_s` are on the map's clock, as the voxels' times are."""

    visit: int
    stamp_s: float
    time_s: float
    round_s: float  # the current round began after this


class MapClock:
    """A later visit always lies after the stored map, even a scan, or a simulation that starts at 0 again.

    Likewise, when the stamps start again, as those of a bag that loops do, the new lap lies after the last.
    """

    def __init__(self, start: SemanticMap | None) -> None:
        blocks = start.geometry.blocks.values() if start else ()
        self.start_s = start.provenance.start_s if start else None
        self._visit = len(start.provenance.visits) if start else 0
        self._stored_until_s = max((float(block.rows["last_s"].max()) for block in blocks), default=-math.inf)
        self.round_s = self._stored_until_s
        self.now_s = max(self._stored_until_s + LEAST_BREAK_S, 0.0)
        self.stamp_s = float(round(time.time()))  # of the newest frame. A scan has the time of its mapping.
        self.first_stamp_s: float | None = None
        self._zeros_s: list[float] = []  # for each lap, the stamp at which the map's time is 0
        self._last: dict[int, tuple[int, float]] = {}  # by camera: the lap and the stamp of its last frame

    @property
    def moment(self) -> Moment:
        return Moment(self._visit, round(self.stamp_s, 2), self.now_s, self.round_s)

    def count_from(self, stamp_s: float) -> None:
        """Only the first call counts."""
        if not self._zeros_s:
            self.first_stamp_s = stamp_s
            self.start_s = stamp_s if self.start_s is None else self.start_s
            follows_on = 0 < stamp_s - self.start_s - self._stored_until_s < LONGEST_BREAK_S
            self._zeros_s.append(self.start_s if follows_on else stamp_s - self.now_s)

    def tick(self, stamp_s: float | None, camera: int = 0) -> float:
        if stamp_s is not None:
            self.count_from(stamp_s)
            self.stamp_s = stamp_s
            self.now_s = stamp_s - self._zeros_s[self._lap_of(stamp_s, camera)]
        return self.now_s

    def _lap_of(self, stamp_s: float, camera: int) -> int:
        """Each camera is compared with itself, since one may lag behind another."""
        lap, last_s = self._last.get(camera, (len(self._zeros_s) - 1, stamp_s))
        if stamp_s < last_s - REWIND_S:
            lap += 1
        if lap == len(self._zeros_s):
            self._zeros_s.append(stamp_s - self.now_s - LEAST_BREAK_S)
        self._last[camera] = lap, stamp_s
        return lap
