"""A folder that a live mapper keeps up to date."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from agent3d_ros.app.revising import store_at
from agent3d_ros.core.geometry.pictures import to_jpeg
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.map_files import FORMAT, MANIFEST, journal_of, read_manifest
from agent3d_ros.storage.store import RevisionStep
from agent3d_ros.viewpoints.grid_picture import draw_storeys

LEAST_JOURNAL_BYTES = 50_000_000
MAX_ENTRIES = 100  # each is read when the map is opened


class Autosave:
    """Holds the map's lock until `close`. Changes go to the journal, until that has outgrown the map.

    A `run` stands for one map's life, from the start, a reset or a load. Its saves are one revision, and each edit
    begins another. After an undo, they go on with the revision that it has left.
    """

    def __init__(self, folder: Path, grid: int) -> None:
        self.folder, self._grid, self._holding = folder, grid, ExitStack()
        self.store = self._holding.enter_context(store_at(folder, is_for_long=True))
        self._run: object = None
        self._stored: SemanticMap | None = None
        self._has_saved = False
        self._found_until = self.store.folder.log.last_number  # later revisions are this mapper's

    def holds(self, run: object, stored: SemanticMap) -> None:
        """Note that this run carries on from the folder's map."""
        self._run, self._stored, self._has_saved = run, stored, stored.revision > self._found_until

    def is_of(self, run: object) -> bool:
        return run is self._run

    @property
    def takes_photos(self) -> bool:
        """Once a map has none, nor has the one after a reset."""
        return not self._stored or self._stored.provenance.has_photos

    def hand_over(self, old: object, run: object) -> None:
        """`run` carries on from what `old` has saved."""
        self._run = run if self._run is old else self._run

    @property
    def has_journal(self) -> bool:
        return bool(journal_of(self.store.folder.files))

    def save(self, run: object, built: SemanticMap, is_whole: bool = False, edit: Edit | None = None) -> None:
        if not self.folder.exists():  # someone has removed it, and our lock with it
            self.close()
            self.store = self._holding.enter_context(store_at(self.folder, is_for_long=True))
        stored = self._stored if run is self._run and (self.folder / MANIFEST).exists() else None
        step = RevisionStep("mapper", edit.words, (edit,)) if edit else RevisionStep("mapper", amends=self._has_saved)
        if stored and not is_whole and self._takes_entry(stored, built):
            self._stored = self.store.append(stored, built, step)
        else:
            self._stored = self.store.commit(with_grids(built, self._grid), step, stored.revision if stored else None)
        self._run, self._has_saved = run, True

    def close(self) -> None:
        self._holding.close()

    def _takes_entry(self, stored: SemanticMap, built: SemanticMap) -> bool:
        entries = journal_of(self.store.folder.files)
        journal_bytes = sum((self.folder / name).stat().st_size for name in entries)
        has_room = journal_bytes <= max(LEAST_JOURNAL_BYTES, 4 * (self.folder / "map.ply").stat().st_size)
        is_alike = stored.provenance.has_photos == built.provenance.has_photos
        return has_room and len(entries) < MAX_ENTRIES and is_alike and read_manifest(self.folder)["format"] == FORMAT


def with_grids(built: SemanticMap, grid: int) -> SemanticMap:
    return replace(built, grid_pictures=list(map(to_jpeg, draw_storeys(built, grid))))
