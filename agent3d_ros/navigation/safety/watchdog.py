"""How old the camera, the laser and each link of the transform chain are."""

from collections.abc import Callable
from dataclasses import dataclass

Clock = Callable[[], float]
# The most seconds that each may be old for a base to move.
FRESH_POSE_S = 0.5
FRESH_LINK_S = 2.0
FRESH_CAMERA_S = 1.5
FRESH_LASER_S = 1.0


@dataclass(frozen=True)
class Overdue:
    name: str
    age_s: float


@dataclass(frozen=True)
class _Feed:
    stamp_s: float
    changed_s: float
    behind_s: float
    fresh_s: float
    clock: Clock

    @property
    def age_s(self) -> float:
        return max(self.clock() - self.changed_s, self.behind_s)


class Watchdog:
    """Age is the time since a stamp last changed, so a robot's clock need not agree with ours."""

    def __init__(self) -> None:
        self._feeds: dict[str, _Feed] = {}

    def note(self, name: str, stamp_s: float, fresh_s: float, clock: Clock, behind_s: float = 0.0) -> None:
        """`behind_s` is how far the stamp lags the robot's own newest. What comes often may still be old."""
        last = self._feeds.get(name)
        changed_s = last.changed_s if last and last.stamp_s == stamp_s else clock()
        # A new dict, since another thread may be reading the old one.
        self._feeds = self._feeds | {name: _Feed(stamp_s, changed_s, behind_s, fresh_s, clock)}

    def forget(self, name: str) -> None:
        self._feeds = {other: feed for other, feed in self._feeds.items() if other != name}

    def overdue(self) -> list[Overdue]:
        """The oldest first. A picture with no pose cannot be placed, so one cause may show in several."""
        overdue = [Overdue(name, feed.age_s) for name, feed in self._feeds.items() if feed.age_s > feed.fresh_s]
        return sorted(overdue, key=lambda each: -each.age_s)
