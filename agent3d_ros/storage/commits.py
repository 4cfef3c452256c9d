"""One write to a map's folder: the new files, the shelving of those that they displace, and the log."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import Draft
from agent3d_ros.storage.map_files import DAMAGE, REPORT
from agent3d_ros.storage.map_folder import MapFolder
from agent3d_ros.storage.revision_log import LOG, Contents
from agent3d_ros.storage.shelf import Files, checksum_of, is_compressed


class Commit:
    """Change `log`, `put` the head's files, shelve the displaced ones, and `finish`.

    A small step shelves files as differences.
    """

    def __init__(self, folder: MapFolder, draft: Draft, is_small_step: bool) -> None:
        self._folder, self._draft, self._is_small_step = folder, draft, is_small_step
        self._shelf, self._old = folder.shelf, dict(folder.files)
        self._successors: dict[str, Callable[[], bytes]] = {}
        self._new_listings: dict[str, Files] = {}
        self.log, self.files = folder.log, dict[str, str]()
        if self._old and self.log.head not in self.log.contents:
            self.describe(self.log.head, self._old)

    def put(self, name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
        """A file of the new head. With its `checksum` known, it is encoded only if the map lacks it."""
        if checksum is None or checksum not in self._shelf:
            checksum = checksum_of(content := encode())
            encode = partial(bytes, content)
        self.files[name] = checksum
        if self._old.get(name) != checksum:
            self._check_is_ours(name)
            if checksum in self._shelf and is_compressed(name):
                self._shelf.take(self._draft, name, checksum)
            else:
                self._draft.write(name, content := encode())
                self._successors |= {} if is_compressed(name) else {name: partial(bytes, content)}
        return checksum

    def put_again(self, files: Files) -> None:
        """Those of a revision that is kept."""
        for name, checksum in files.items():
            self.put(name, partial(self._folder.read, checksum), checksum)

    def shelve(self, name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
        """As `put`, for another revision than the head."""
        if checksum is None or checksum not in self._shelf:
            checksum = checksum_of(content := encode())
            if checksum not in self._shelf:
                (self._shelf.put_as_it_is if is_compressed(name) else self._shelf.put)(self._draft, checksum, content)
        return checksum

    def describe(self, number: int, files: Files) -> None:
        others = {name: checksum for name, checksum in files.items() if "/" in name}
        listing = self.shelve("/", lambda: json.dumps(others, sort_keys=True).encode())
        self._new_listings[listing] = others
        self.log.contents[number] = Contents({name: files[name] for name in files if name not in others}, listing)

    def set_changed_files_aside(self) -> None:
        """What someone has changed is no longer ours to replace."""
        for name, checksum in self._old.items():
            with suppress(OSError):
                if checksum_of((self._draft.folder / name).read_bytes()) == checksum:
                    continue
                self._draft.set_aside(name)
            self._old[name] = ""
            if self._shelf.current.get(checksum) == name:
                del self._shelf.current[checksum]

    def shelve_displaced(self) -> None:
        """Once the head's files are put."""
        self.describe(self.log.head, self.files)
        for name in self._old.keys() - self.files.keys():
            self._draft.remove(name)
        for checksum in self._needed() & self._shelf.current.keys() - self._shelf.entries.keys():
            self._shelve_displaced(checksum)

    def finish(self) -> None:
        """After `shelve_displaced`, and once the report is in the draft."""
        map_bytes = sum(map(self._draft.size, (*self.files, REPORT)))
        if self.log.head == self.log.first_number or not self.log.first_bytes:
            self.log.first_bytes = map_bytes
        self._thin(self.log.room_bytes(map_bytes))
        for checksum in self._shelf.entries.keys() - self._needed():
            self._draft.remove(self._shelf.entries[checksum].name)
        self._draft.write(LOG, json.dumps(self.log.model_dump()).encode())

    def _check_is_ours(self, name: str) -> None:
        if name not in self._old and (path := self._draft.folder / name).exists():
            raise InputError(f"{path} is yours, and the map needs a file of that name. Rename it first.")

    def _shelve_displaced(self, checksum: str) -> None:
        name = self._shelf.current[checksum]
        if not (path := self._draft.folder / name).exists():
            return
        if checksum_of(content := path.read_bytes()) != checksum:
            self._draft.set_aside(name)
            return
        if is_compressed(name):
            self._shelf.put_as_it_is(self._draft, checksum)
            return
        has_successor = self._is_small_step and name in self._successors
        successor = (self.files[name], self._successors[name]()) if has_successor else None
        self._shelf.put(self._draft, checksum, content, successor)

    def _needed(self) -> set[str]:
        listings = {contents.listing for contents in self.log.contents.values()}
        checksums = listings.union(*(contents.top.values() for contents in self.log.contents.values()))
        for listing in listings:
            with suppress(*DAMAGE):  # that revision is lost, and the others need not be
                known = self._new_listings.get(listing)
                checksums.update((self._folder.listing(listing) if known is None else known).values())
        return self._shelf.needed_for(checksums, set(self.files.values()))

    def _thin(self, room_bytes: float) -> None:
        sizes = {checksum: self._draft.size(entry.name) for checksum, entry in self._shelf.entries.items()}
        for number in self.log.droppable():
            if sum(sizes.get(checksum, 0) for checksum in self._needed()) <= room_bytes:
                return
            self.log.drop(number)
