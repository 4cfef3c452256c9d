"""Saving a map, by its one writer. Each write is a revision on a parent, and is made whole or not at all."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.files.atomic import WORKSPACE, Draft, drafting
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format.manifest import DAMAGE, MANIFEST, damaged, journal_of, read_manifest
from agent3d_ros.storage.format.writer import (
    as_stored,
    write_files,
)
from agent3d_ros.storage.loading import MapFolder, version_of
from agent3d_ros.storage.locking import MAPPER_MARK, check_not_kept, locked
from agent3d_ros.storage.revisions.commit import Commit
from agent3d_ros.storage.revisions.log import Kind, Revision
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


@dataclass(frozen=True)
class MapStore:
    """Made by `opened`, which holds the map's lock."""

    path: Path
    show: Show

    @classmethod
    @contextmanager
    def opened(cls, path: Path, show: Show, is_for_long: bool = False) -> Iterator["MapStore"]:
        path = path.expanduser().resolve()
        check_destination(path)
        with locked(path, is_for_long):
            yield cls(path, show)

    @property
    def folder(self) -> MapFolder:
        version_of(self.path)  # which finishes a save that was cut short
        return MapFolder(self.path)

    def commit(self, built: SemanticMap, step: RevisionStep, parent: int | None) -> SemanticMap:
        """`parent` is the revision that `built` carries on from. With None, it replaces whatever is there."""
        with self._committing(uses_deltas=bool(step.edits)) as commit:
            folder = commit.folder
            if parent is None and folder.files:
                _pin_if_edited(folder)
                commit.set_changed_files_aside()
                log.warning("%s gets a new map. agent3d undo brings back the one that it held.", self.path)
            if not built.provenance.has_photos and any(name.endswith(".jpg") for name in folder.files):
                log.warning("The earlier revisions of %s still hold photos. remove-photos deletes them.", self.path)
            built = as_stored(built, _add_revision(folder, step, parent))
            with self._showing(commit, built):
                write_files(built, commit.put)
                commit.keep_replaced()
        return built

    def append(self, stored: SemanticMap, built: SemanticMap, step: RevisionStep) -> SemanticMap:
        """As `commit`, with only what differs from the head `stored`, as one more entry of the journal."""
        with self._committing() as commit:
            folder = commit.folder
            commit.put_again(folder.files)
            built = as_stored(built, _add_revision(folder, step, stored.revision))
            commit.put(f"journal/{len(journal_of(folder.files)):06d}.npz", lambda: pack_update(stored, built))
            commit.keep_replaced()
            self.show(commit.draft, built, False)
        return built

    def checkpoint(self, head: SemanticMap) -> SemanticMap:
        """Write the `head` whole and draw its report, which empties the journal. It stays the same revision."""
        with self._committing(uses_deltas=True) as commit, self._showing(commit, head):
            write_files(head, commit.put)
            commit.keep_replaced()
        return head

    def undo(
        self,
        number: int | None = None,
        check: Callable[[SemanticMap], object] = lambda built: None,
        known: Mapping[int, SemanticMap] | None = None,
        is_whole: bool = True,
    ) -> tuple[SemanticMap, Revision]:
        """Go back to the head's parent, or to any kept revision, unless `check` raises for its map.

        The `known` revisions need not be read. Without `is_whole`, the journal stays, and no report is drawn.
        Gives that map, and the revision that is left.
        """
        with self._committing(uses_deltas=True) as commit:
            folder = commit.folder
            target = _target_of_undo(folder, number)
            left = folder.log.revisions[folder.log.head]
            if target != left.parent:
                _pin_if_edited(folder)
            built = (known or {}).get(target) or folder.open(target)
            files = folder.files_of(target)
            check(built)
            folder.log.head = target
            folder.log.set_pinned(target, False)
            with self._showing(commit, built, is_whole):
                if is_whole and journal_of(files) and folder.log.revisions[target].kind == "edit":
                    write_files(built, commit.put)
                else:
                    commit.put_again(files)
                commit.keep_replaced()
        return built, left

    def rewrite_all(self, change: Callable[[SemanticMap], SemanticMap]) -> SemanticMap:
        """Change every kept revision. What none of them needs after that is deleted, so this cannot be undone."""
        with self._committing() as commit:
            folder = commit.folder
            built = change(folder.open())
            for number in folder.log.revisions.keys() - {folder.log.head}:
                try:
                    commit.describe(number, write_files(change(folder.open(number)), commit.put_blob))
                except InputError as error:
                    log.warning("Revision %d is dropped. %s", number, error)
                    folder.log.drop(number)
            write_files(built, commit.put)
            self.show(commit.draft, built, True)
            commit.keep_replaced()
            folder.log.first_bytes = 0
        return built

    @contextmanager
    def _committing(self, uses_deltas: bool = False) -> Iterator[Commit]:
        """The commit takes effect if the block succeeds."""
        try:
            with drafting(self.path, like=MANIFEST) as draft:
                commit = Commit(MapFolder(self.path), draft, uses_deltas)
                yield commit
                commit.finish()
        except OSError as error:
            raise Agent3DError(
                f"Cannot save the map in {self.path}: {error.strerror or error}. Any earlier map there is unchanged."
            ) from error

    @contextmanager
    def _showing(self, commit: Commit, built: SemanticMap, is_whole: bool = True) -> Iterator[None]:
        """The report is drawn in another thread while the block runs."""
        with ThreadPoolExecutor(1) as pool:
            shown = pool.submit(self.show, commit.draft, built, is_whole)
            yield
            shown.result()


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
    if folder.exists() and {path.name for path in folder.iterdir()} - {WORKSPACE, MAPPER_MARK}:
        try:
            read_manifest(folder)
        except InputError as error:
            raise InputError(f"{folder} exists and is left as it is. Name a new or empty folder. ({error})") from error
    check_not_kept(folder)


def _add_revision(folder: MapFolder, step: RevisionStep, parent: int | None) -> int:
    revisions = folder.log
    head = folder.log.head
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
    """Keep the head from being pruned if it holds people's edits, or may do."""
    try:
        has_edits = folder.open().has_edits
    except InputError:
        has_edits = True
    folder.log.set_pinned(folder.log.head, has_edits)


def _target_of_undo(folder: MapFolder, number: int | None) -> int:
    folder.require_map()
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
