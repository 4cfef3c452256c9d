"""Serving a growing map by revision, and keeping a copy of it that way."""

import threading
import uuid
from dataclasses import dataclass, replace

from agent3d_ros.core.files.spill import SpillFile
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format.manifest import VIEW_MEMORY_MB
from agent3d_ros.storage.updates import NO_MAP, apply_update, pack_update, step_towards

MAX_UPDATE_BYTES = 24_000_000  # before compression
KEPT_REVISIONS = 4  # one for each client. A client whose revision is forgotten starts again.


@dataclass(frozen=True)
class Update:
    """It leads from the revision `since`, which is empty for no map, to `revision`."""

    since: str
    revision: str
    complete: bool
    archive: bytes


class RevisionServer:
    """Remembers what each client holds. That costs little, since revisions share their unchanged blocks."""

    def __init__(self) -> None:
        self._served: dict[str, SemanticMap] = {}
        self._lock = threading.Lock()

    def update(self, since: str, current: SemanticMap) -> Update:
        current = replace(current, transcript=())  # no client reads it
        with self._lock:
            earlier = self._served.pop(since, NO_MAP)
            step = step_towards(earlier, current, MAX_UPDATE_BYTES)
            revision = uuid.uuid4().hex
            self._served[revision] = step
            if len(self._served) > KEPT_REVISIONS:
                del self._served[next(iter(self._served))]
        return Update("" if earlier is NO_MAP else since, revision, step is current, pack_update(earlier, step))


class Replica:
    """`map` is whole after a complete update."""

    def __init__(self) -> None:
        self.map = NO_MAP
        self.revision = ""
        self._spill = SpillFile(VIEW_MEMORY_MB)

    def apply(self, update: Update) -> None:
        self.map = apply_update(self.map if update.since else NO_MAP, update.archive, self._spill)
        self.revision = update.revision
