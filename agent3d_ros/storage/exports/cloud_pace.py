"""A rate limit for publishing the whole map as one cloud."""

from agent3d_ros.core.geometry.voxel_map import VoxelMap

POINTS_PER_S = 100_000  # 2.8 MB a second
SMALL_POINTS = 300_000
LARGE_CHANGE = 0.25


class CloudPace:
    """A small map goes out with every change.

    A large one goes to those who listen, ever more seldom as it grows. With no listener, only a large change is sent,
    so that the latched cloud is never far behind; a new listener gets the present one at once.
    """

    def __init__(self) -> None:
        self._sent: VoxelMap | None = None
        self._sent_s = 0.0
        self._listeners = 0

    def is_due(self, geometry: VoxelMap, listeners: int, now_s: float) -> bool:
        """Whether to publish the cloud now. True also records it as published."""
        has_new_listener = listeners > self._listeners
        self._listeners = listeners
        if geometry is self._sent:
            return False
        if self._sent is not None and len(geometry) > SMALL_POINTS and not has_new_listener:
            if now_s - self._sent_s < len(geometry) / POINTS_PER_S:
                return False
            changed = sum(map(len, geometry.changes_since(self._sent).values()))
            if not listeners and changed < LARGE_CHANGE * len(geometry):
                return False
        self._sent = geometry
        self._sent_s = now_s
        return True
