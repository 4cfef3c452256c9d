"""The zones of a stored map, for a run that must notice one that is drawn meanwhile."""

import logging
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.storage.loading import layout_of, version_of

log = logging.getLogger(__name__)


class ZoneWatch:
    """A call costs next to nothing until the folder is written."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).expanduser()
        self._version = version_of(self._folder)
        self._zones = layout_of(self._folder).zones

    def __call__(self) -> tuple[Zone, ...]:
        version = version_of(self._folder)
        if version != self._version:
            self._version = version
            try:
                self._zones = layout_of(self._folder).zones
            except InputError as error:
                log.warning("The keep-outs hold as they were last read. %s", error)
        return self._zones
