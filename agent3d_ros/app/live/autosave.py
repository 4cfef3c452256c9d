"""A folder that a live mapper keeps up to date."""

from contextlib import ExitStack
from pathlib import Path

from agent3d_ros.app.live.runs import MappingRun
from agent3d_ros.app.revising import store_at, with_grids
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format.manifest import FORMAT, MANIFEST, journal_of, read_manifest
from agent3d_ros.storage.saving import RevisionStep
from agent3d_ros.storage.updates import NO_MAP

LEAST_JOURNAL_BYTES = 50_000_000
MAX_ENTRIES = 100  # each is read when the map is opened


class Autosave:
    """Holds the map's lock until `close`. Changes go to the journal, until that has outgrown the map.

    A run's saves are one revision, and each edit begins another. After an undo, they go on with the revision that it
    has left. `stored` is the folder's map, and `run` is the one that carries on from it.
    """

    def __init__(self, folder: Path, grid: int) -> None:
        self.folder = folder
        self.stored = NO_MAP
        self.run: MappingRun | None = None
        self._grid = grid
        self._holding = ExitStack()
        self.store = self._holding.enter_context(store_at(folder, is_for_long=True))
        self._has_saved = False
        self._found_until = self.store.folder.log.last_number  # later revisions are this mapper's

    @property
    def has_journal(self) -> bool:
        return bool(journal_of(self.store.folder.files))

    def carry_on(self, run: MappingRun, stored: SemanticMap) -> None:
        """Note that `run` has loaded the folder's map."""
        self.run = run
        self.stored = stored
        self._has_saved = stored.revision > self._found_until
        run.saved_revision = run.mapper.revision

    def save(self, run: MappingRun, is_whole: bool, edit: Edit | None = None) -> SemanticMap:
        """With `is_whole`, the map's own files are written, and never the journal."""
        revision = run.mapper.revision
        built = run.to_store(run.mapper, self.stored)
        if not self.folder.exists():  # someone has removed it, and our lock with it
            self.close()
            self.store = self._holding.enter_context(store_at(self.folder, is_for_long=True))
        carries_on = run is self.run and (self.folder / MANIFEST).exists()
        step = RevisionStep("mapper", edit.words, (edit,)) if edit else RevisionStep("mapper", amends=self._has_saved)
        if carries_on and not is_whole and self._journal_takes(built):
            self.stored = self.store.append(self.stored, built, step)
        else:
            parent = self.stored.revision if carries_on else None
            self.stored = self.store.commit(with_grids(built, self._grid), step, parent)
        self.run = run
        self._has_saved = True
        run.saved_revision = revision
        return built

    def close(self) -> None:
        self._holding.close()

    def _journal_takes(self, built: SemanticMap) -> bool:
        entries = journal_of(self.store.folder.files)
        journal_bytes = sum((self.folder / name).stat().st_size for name in entries)
        has_room = journal_bytes <= max(LEAST_JOURNAL_BYTES, 4 * (self.folder / "map.ply").stat().st_size)
        is_alike = self.stored.provenance.has_photos == built.provenance.has_photos
        return has_room and len(entries) < MAX_ENTRIES and is_alike and read_manifest(self.folder)["format"] == FORMAT
