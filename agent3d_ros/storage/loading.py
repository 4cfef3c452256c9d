"""Loading a map, or any of its revisions, from its folder. That takes no lock."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import is_inside, settle
from agent3d_ros.scene.placement import Placement
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format.manifest import DAMAGE, MANIFEST, Files, checksum_of, damaged, files_in, read_manifest
from agent3d_ros.storage.format.reader import MapReader
from agent3d_ros.storage.revisions.blobs import BlobStore
from agent3d_ros.storage.revisions.log import LOG, Contents, Revision, RevisionLog

T = TypeVar("T")


class MapFolder:
    """The folder as it is now. A map that the log does not know, as an earlier release's, is a `found` revision."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.log = RevisionLog()
        self._listings: dict[str, Files] = {}
        self.files: Files = {}
        if (path / LOG).exists():
            try:
                self.log = RevisionLog.parse((path / LOG).read_bytes())
            except ValueError:
                raise InputError(
                    f"{path / LOG} is damaged, or is not ours. Move it away: the map then opens without its history."
                ) from None
        if (path / MANIFEST).exists():
            try:
                self.files = self._logged_files() or self._found_files()
            except DAMAGE as error:
                raise damaged(path, error) from error

    @cached_property
    def blobs(self) -> BlobStore:
        return BlobStore(self.path, self.files)

    def files_of(self, number: int) -> Files:
        if number == self.log.head and self.files:
            return self.files
        return self._files_in(self.log.contents[number])

    def listing(self, checksum: str) -> Files:
        if checksum not in self._listings:
            self._listings[checksum] = json.loads(BlobStore.read_plain(self.path, checksum))
        return self._listings[checksum]

    def require_map(self) -> None:
        if not self.files:
            read_manifest(self.path)  # which says why there is none

    def open(self, number: int | None = None) -> SemanticMap:
        """The head, or another revision. Its views are read when they are first needed."""
        self.require_map()
        number = number or self.log.head
        try:
            reader = MapReader(self.files_of(number), self.read)
            stored = reader.read()
        except DAMAGE as error:
            raise damaged(self.path, error) from error
        return replace(stored if reader.has_rooms or stored.rooms else _with_relations(stored), revision=number)

    def read(self, checksum: str) -> bytes:
        """A content. If a save has moved it since this was opened, it is looked for again."""
        with suppress(*DAMAGE):
            return self.blobs.read(checksum)
        try:
            settle(self.path)
            return MapFolder(self.path).blobs.read(checksum)
        except DAMAGE as error:
            raise damaged(self.path, error) from error

    def _logged_files(self) -> Files:
        contents = self.log.contents.get(self.log.head)
        if not contents or contents.top[MANIFEST] != checksum_of((self.path / MANIFEST).read_bytes()):
            return {}
        return self._files_in(contents)

    def _files_in(self, contents: Contents) -> Files:
        files = {**contents.top, **self.listing(contents.listing)}
        return {name: checksum for name, checksum in files.items() if is_inside(name)}

    def _found_files(self) -> Files:
        time_s = round((self.path / MANIFEST).stat().st_mtime)
        self.log.add(Revision(self.log.last_number + 1, None, "found", "as it was found", time_s))
        return files_in(self.path)


def load_map(folder: str | Path) -> SemanticMap:
    """Open a folder that `map` wrote."""

    def whole(opened: MapFolder) -> SemanticMap:
        stored = opened.open()
        for observation in stored.observations:
            for array in observation.arrays:
                _ = array.nbytes  # which reads it
        return stored

    return _read_consistently(Path(folder), whole)


def open_map(folder: Path) -> SemanticMap:
    """As `load_map`, but a view is read only when it is needed."""
    return _read_consistently(folder, MapFolder.open)


def layout_of(folder: Path) -> Layout:
    """The stored rooms, places and zones alone."""

    def read(opened: MapFolder) -> Layout:
        opened.require_map()
        try:
            return MapReader(opened.files, opened.read).read_layout()
        except DAMAGE as error:
            raise damaged(opened.path, error) from error

    return _read_consistently(folder, read)


def revisions_of(folder: str | Path) -> tuple[list[Revision], int]:
    """The kept revisions, oldest first, and the number of the current one."""

    def listed(opened: MapFolder) -> tuple[list[Revision], int]:
        opened.require_map()
        return list(opened.log.revisions.values()), opened.log.head

    return _read_consistently(Path(folder), listed)


def version_of(folder: Path) -> list[tuple[int, int]]:
    """A value that changes with each write. A save that was cut short is finished first."""
    try:
        settle(folder)
    except OSError as error:
        raise InputError(
            f"A save in {folder} was cut short, and cannot be finished: {error.strerror}. "
            "Open the map once where it may be written."
        ) from error
    versions = []
    for name in (MANIFEST, LOG):
        with suppress(OSError):
            status = (folder / name).stat()
            versions.append((status.st_ino, status.st_mtime_ns))
    return versions


def _read_consistently(folder: Path, read: Callable[[MapFolder], T]) -> T:
    """A save may come between two files. Their checksums then tell, and the reading starts again."""
    while True:
        version = version_of(folder)
        try:
            opened = MapFolder(folder.resolve())
            if version_of(folder) == version:
                return read(opened)
        except InputError:
            if version_of(folder) == version:
                raise


def _with_relations(stored: SemanticMap) -> SemanticMap:
    """For a map from a release that stored no rooms and no relations."""
    from agent3d_ros.scene.rooms.layout_finder import find_layout  # Numba is slow to import, and other maps need none

    placed = replace(stored, objects=Placement().placed(stored.objects, stored.label_set, stored.points_of))
    return placed.with_layout(find_layout(placed))
