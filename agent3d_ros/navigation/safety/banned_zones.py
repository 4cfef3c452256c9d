"""The standing keep-outs of a map, which bind every run with no word from its instruction."""

from collections.abc import Callable, Iterable

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.scene.rooms.places import keep_out_cells

ZoneSource = Callable[[], Iterable[Zone]]  # the zones as they are now. It is called at every tick of a drive.


class BannedZones:
    """A keep-out holds until the run ends, even if it is taken away, since a map that is reset loses its zones too."""

    def __init__(self, source: ZoneSource) -> None:
        self._source = source
        self._known: dict[Zone, None] = {}
        self._enforced = 0

    @property
    def has_grown(self) -> bool:
        """Whether one has been drawn since `forbidden` was last called."""
        return len(self.current()) > self._enforced

    def current(self) -> list[Zone]:
        self._known |= dict.fromkeys(zone for zone in self._source() if zone.keep_out)
        return list(self._known)

    def forbidden(self, occupancy: Occupancy, radius_m: float) -> Array:
        zones = self.current()
        self._enforced = len(zones)
        return keep_out_cells(zones, occupancy, radius_m)
