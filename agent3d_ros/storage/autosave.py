"""Keeping a folder up to date with a map that grows."""

import logging
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from agent3d_ros.core.folders import replacing
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage import journal
from agent3d_ros.storage.map_files import ADDED_IN_FORMAT_2, FORMAT, OWN_FILES, read_manifest
from agent3d_ros.storage.store import check_destination, version_of

log = logging.getLogger(__name__)
LEAST_JOURNAL_BYTES = 50_000_000
MAX_ENTRIES = 100  # each is read when the map is opened


class Autosave:
    """Adds what has changed to the journal, and writes the whole map once the journal has outgrown it.

    A `run` stands for one map's life, from the start, a reset or a load. Hold `lock` from taking a snapshot until
    it is saved, so that an older one never replaces a newer.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self._run: object = None
        self._stored: SemanticMap | None = None
        self._version: tuple[int, int] | None = None

    def holds(self, run: object, stored: SemanticMap) -> None:
        """Note that the folder holds this map of this run."""
        self._run, self._stored, self._version = run, stored, version_of(self.folder)

    def replaces(self, old: object, run: object) -> None:
        """What `old` has saved is void, and is written over."""
        if self._run is old:
            self._run, self._stored = run, None

    def add(self, run: object, current: SemanticMap, write_whole: Callable[[SemanticMap, Path], None]) -> None:
        if self._stored is None or not self._is_ours(run) or self._should_rewrite():
            self.rewrite(run, current, write_whole)
        else:
            journal.append(self.folder, self._stored, current)
            self._stored = current

    def rewrite(self, run: object, current: SemanticMap, write_whole: Callable[[SemanticMap, Path], None]) -> None:
        if version_of(self.folder) and not self._is_ours(run):
            self._set_aside()
        write_whole(current, self.folder)
        self.holds(run, current)

    def _is_ours(self, run: object) -> bool:
        return run is self._run and version_of(self.folder) == self._version

    def _should_rewrite(self) -> bool:
        entries = journal.entries(self.folder)
        journal_bytes = sum(entry.stat().st_size for entry in entries)
        outgrown = journal_bytes > max(LEAST_JOURNAL_BYTES, 4 * (self.folder / "map.ply").stat().st_size)
        return (
            outgrown or len(entries) >= MAX_ENTRIES or (not entries and read_manifest(self.folder)["format"] < FORMAT)
        )

    def _set_aside(self) -> None:
        """The folder holds another map, which nobody asked to lose."""
        check_destination(previous := self.folder.with_name(f"{self.folder.name}.previous"))
        with replacing(previous, (*OWN_FILES, *ADDED_IN_FORMAT_2)) as draft:
            shutil.copytree(self.folder, draft, symlinks=True, dirs_exist_ok=True)
        log.warning("%s gets a new map. The one that it held is now in %s.", self.folder, previous)
