"""The one writer of a stored map. Each write is a revision on a parent, and is made whole or not at all."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.files.atomic import WORKSPACE, Draft, drafting
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.archives import zipped
from agent3d_ros.storage.commits import Commit
from agent3d_ros.storage.map_files import DAMAGE, MANIFEST, damaged, journal_of, read_manifest, write_files
from agent3d_ros.storage.map_folder import MapFolder, version_of
from agent3d_ros.storage.ownership import KEPT, check_not_kept, owning
from agent3d_ros.storage.revision_log import Kind, Revision
from agent3d_ros.storage.shelf import checksum_of
from agent3d_ros.storage.updates import pack_update

log = logging.getLogger(__name__)
# Adds the report and the answers to a draft. The flag says whether the whole map is written, or a journal entry.
Show = Callable[[Draft, SemanticMap, bool], None]


@dataclass(frozen=True)
class RevisionStep:
    """What makes a revision. One that `amends` takes the head's place, so that a mapper's many saves are one step."""

    kind: Kind
    text: str = ""
    edits: tuple[Edit, ...] = ()
    amends: bool = False


class MapStore:
    """Made by `opened`, which holds the map's lock."""

    def __init__(self, path: Path, show: Show) -> None:
        self.path, self._show = path, show

    @classmethod
    @contextmanager
    def opened(cls, path: Path, show: Show, is_for_long: bool = False) -> Iterator["MapStore"]:
        check_destination(path := path.expanduser().resolve())
        with owning(path, is_for_long):
            yield cls(path, show)

    @property
    def folder(self) -> MapFolder:
        version_of(self.path)  # which finishes a save that was cut short
        return MapFolder(self.path)

    def commit(self, built: SemanticMap, step: RevisionStep, parent: int | None) -> SemanticMap:
        """`parent` is the revision that `built` carries on from. With None, it replaces whatever is there."""
        with self._committing(bool(step.edits)) as (folder, commit, draft):
            if parent is None and folder.files:
                _pin_if_edited(folder)
                commit.set_changed_files_aside()
                log.warning("%s gets a new map. agent3d undo brings back the one that it held.", self.path)
            if not built.provenance.has_photos and any(name.endswith(".jpg") for name in folder.files):
                log.warning("The earlier revisions of %s still hold photos. remove-photos deletes them.", self.path)
            built = _as_stored(built, _add_revision(folder, step, parent))
            with ThreadPoolExecutor(1) as beside:
                shown = beside.submit(self._show, draft, built, True)
                write_files(built, commit.put)
                commit.shelve_displaced()
                shown.result()
            commit.finish()
        return built

    def append(self, stored: SemanticMap, built: SemanticMap, step: RevisionStep) -> SemanticMap:
        """As `commit`, with only what differs from the head `stored`, as one more entry of the journal."""
        with self._committing(False) as (folder, commit, draft):
            commit.put_again(folder.files)
            built = _as_stored(built, _add_revision(folder, step, stored.revision))
            commit.put(f"journal/{len(journal_of(folder.files)):06d}.npz", lambda: pack_update(stored, built))
            commit.shelve_displaced()
            self._show(draft, built, False)
            commit.finish()
        return built

    def undo(
        self, number: int | None = None, check: Callable[[SemanticMap], object] = lambda built: None
    ) -> tuple[SemanticMap, Revision]:
        """Go back to the head's parent, or to any kept revision, unless `check` raises for its map.

        Gives that map, and the revision that is left.
        """
        with self._committing(True) as (folder, commit, draft):
            target, left = _target_of_undo(folder, number), folder.log.revisions[folder.log.head]
            if target != left.parent:
                _pin_if_edited(folder)
            files, built = folder.files_of(target), folder.open(target)
            check(built)
            folder.log.head = target
            folder.log.revisions[target] = replace(folder.log.revisions[target], is_pinned=False)
            with ThreadPoolExecutor(1) as beside:
                shown = beside.submit(self._show, draft, built, True)
                commit.put_again(files)
                commit.shelve_displaced()
                shown.result()
            commit.finish()
        return built, left

    def rewrite_all(self, change: Callable[[SemanticMap], SemanticMap]) -> SemanticMap:
        """Change every kept revision. What none of them needs after that is deleted, so this cannot be undone."""
        with self._committing(False) as (folder, commit, draft):
            built = change(folder.open())
            for number in folder.log.revisions.keys() - {folder.log.head}:
                try:
                    commit.describe(number, write_files(change(folder.open(number)), commit.shelve))
                except InputError as error:
                    log.warning("Revision %d is dropped. %s", number, error)
                    folder.log.drop(number)
            write_files(built, commit.put)
            self._show(draft, built, True)
            commit.shelve_displaced()
            folder.log.first_bytes = 0
            commit.finish()
        return built

    @contextmanager
    def _committing(self, is_small_step: bool) -> Iterator[tuple[MapFolder, Commit, Draft]]:
        try:
            with drafting(self.path, like=MANIFEST) as draft:
                folder = MapFolder(self.path)
                yield folder, Commit(folder, draft, is_small_step), draft
        except OSError as error:
            raise Agent3DError(
                f"Cannot save the map in {self.path}: {error.strerror or error}. Any earlier map there is unchanged."
            ) from error


def check_destination(folder: Path) -> None:
    """Refuse a place where saving would fail, or that holds something else than a map."""
    existing = next(place for place in (folder.resolve(), *folder.resolve().parents) if place.exists())
    if existing == folder.resolve() and not existing.is_dir():
        raise InputError(f"{folder} exists and is left as it is. Name a new or empty folder.")
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write {folder}: {existing} is not a folder that you may write to. Choose another place."
        )
    version_of(folder)
    if folder.exists() and {path.name for path in folder.iterdir()} - {WORKSPACE, KEPT}:
        try:
            read_manifest(folder)
        except InputError as error:
            raise InputError(f"{folder} exists and is left as it is. Name a new or empty folder. ({error})") from error
    check_not_kept(folder)


def pack_map(built: SemanticMap) -> bytes:
    """The map's files as one zip archive, to send to another process."""
    with tempfile.TemporaryDirectory() as place:

        def write(name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
            (path := Path(place, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(content := encode())
            return checksum_of(content)

        write_files(_as_stored(built, 0), write)
        return zipped(Path(place))


def _as_stored(built: SemanticMap, revision: int) -> SemanticMap:
    return replace(built if built.provenance.has_photos else built.without_photos(), revision=revision)


def _add_revision(folder: MapFolder, step: RevisionStep, parent: int | None) -> int:
    revisions, head = folder.log, folder.log.head
    if head and parent not in (None, head):
        raise Agent3DError(
            f"Something else has changed {folder.path} meanwhile, and it is left as it is. Open it again, or save "
            "in another folder."
        )
    new = Revision(revisions.last_number + 1, head or None, step.kind, step.text, round(time.time()), step.edits)
    is_amending = step.amends and parent == head
    if parent is None or (is_amending and head == revisions.first_number):
        revisions.first_number = new.number
    if is_amending:
        new = replace(revisions.revisions[head], number=new.number, time=new.time)
        revisions.drop(head)
    revisions.add(new)
    return new.number


def _pin_if_edited(folder: MapFolder) -> None:
    try:
        has_edits = folder.open().has_edits
    except InputError:
        has_edits = True
    head = folder.log.head
    folder.log.revisions[head] = replace(folder.log.revisions[head], is_pinned=has_edits)


def _target_of_undo(folder: MapFolder, number: int | None) -> int:
    if not folder.files:
        read_manifest(folder.path)
    target = folder.log.revisions[folder.log.head].parent if number is None else number
    if target is None:
        raise InputError(f"{folder.path} has no earlier revision, so there is nothing to take back.")
    if target not in folder.log.revisions:
        raise InputError(f"Revision {target} of {folder.path} is not kept. agent3d history lists those that are.")
    try:
        folder.files_of(target)
    except DAMAGE as error:
        raise damaged(folder.path, error) from error
    return target
