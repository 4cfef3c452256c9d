"""Poses in time, and the pose between them."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array


class PoseTrack:
    """A pose of None is lost tracking, and nothing is known between it and its neighbours."""

    def __init__(self, rows: list[tuple[float, Array | None]], longest_gap_s: float) -> None:
        ordered = sorted(rows, key=lambda row: row[0])
        self._times_s = np.array([time_s for time_s, _ in ordered])
        self._poses = [pose for _, pose in ordered]
        self._longest_gap_s = longest_gap_s

    def at(self, time_s: float, slack_s: float) -> Array | None:
        """Interpolated. Where that is not possible, the nearest pose within `slack_s`."""
        after = int(np.searchsorted(self._times_s, time_s))
        around = [i for i in (after - 1, after) if 0 <= i < len(self._poses)]
        known = [pose for pose in self._poses[max(after - 1, 0) : after + 1] if pose is not None]
        if len(known) == 2:
            start_s, end_s = self._times_s[around]
            if end_s - start_s <= self._longest_gap_s:
                return poses.interpolate(known[0], known[1], (time_s - start_s) / (end_s - start_s))
        nearest = min(around, key=lambda i: abs(self._times_s[i] - time_s), default=None)
        return self._poses[nearest] if nearest is not None and abs(self._times_s[nearest] - time_s) <= slack_s else None
