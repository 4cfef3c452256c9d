"""One write to a map's folder: the new files, the blobs of those that they replace, and the log."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import Draft
from agent3d_ros.storage.format.manifest import DAMAGE, REPORT, Files, checksum_of
from agent3d_ros.storage.loading import MapFolder
from agent3d_ros.storage.revisions.blobs import is_compressed
from agent3d_ros.storage.revisions.log import LOG, Contents


class Commit:
    """Change `folder.log`, `put` the files of the new head, call `keep_replaced`, and `finish`.

    With `uses_deltas`, a replaced file is kept as a delta against its successor, which suits a small change.
    """

    def __init__(self, folder: MapFolder, draft: Draft, uses_deltas: bool) -> None:
        self.folder = folder
        self.draft = draft
        self._uses_deltas = uses_deltas
        self._blobs = folder.blobs
        self._log = folder.log
        self._old = dict(folder.files)
        self._new: dict[str, str] = {}
        self._successors: dict[str, bytes] = {}
        self._new_listings: dict[str, Files] = {}
        if self._old and self._log.head not in self._log.contents:
            self.describe(self._log.head, self._old)

    def put(self, name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
        """A file of the new head. With its `checksum` known, it is encoded only if the map lacks it."""
        content = None
        if checksum is None or checksum not in self._blobs:
            content = encode()
            checksum = checksum_of(content)
        self._new[name] = checksum
        if self._old.get(name) == checksum:
            return checksum
        self._check_is_ours(name)
        if checksum in self._blobs and is_compressed(name):
            self._blobs.take(self.draft, name, checksum)
            return checksum
        content = encode() if content is None else content
        self.draft.write(name, content)
        if self._uses_deltas and not is_compressed(name):
            self._successors[name] = content
        return checksum

    def put_again(self, files: Files) -> None:
        """The files of a revision that is kept."""
        for name, checksum in files.items():
            self.put(name, partial(self.folder.read, checksum), checksum)

    def put_blob(self, name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
        """As `put`, for another revision than the head."""
        if checksum is None or checksum not in self._blobs:
            content = encode()
            checksum = checksum_of(content)
            if checksum not in self._blobs:
                put = self._blobs.put_plain if is_compressed(name) else self._blobs.put
                put(self.draft, checksum, content)
        return checksum

    def describe(self, number: int, files: Files) -> None:
        """Enter a revision's files in the log."""
        top = {name: checksum for name, checksum in files.items() if "/" not in name}
        nested = {name: checksum for name, checksum in files.items() if "/" in name}
        # The slash has the listing stored plain, as a file in a subfolder would be.
        listing = self.put_blob("/", lambda: json.dumps(nested, sort_keys=True).encode())
        self._new_listings[listing] = nested
        self._log.contents[number] = Contents(top, listing)

    def set_changed_files_aside(self) -> None:
        """What someone has changed is no longer ours to replace."""
        for name, checksum in self._old.items():
            with suppress(OSError):
                if checksum_of((self.draft.folder / name).read_bytes()) == checksum:
                    continue
                self.draft.set_aside(name)
            self._old[name] = ""
            if self._blobs.current.get(checksum) == name:
                del self._blobs.current[checksum]

    def keep_replaced(self) -> None:
        """Once the head's files are put, keep the old ones that some revision needs."""
        self.describe(self._log.head, self._new)
        for name in self._old.keys() - self._new.keys():
            self.draft.remove(name)
        for checksum in self._needed() & self._blobs.current.keys() - self._blobs.entries.keys():
            self._keep_replaced(checksum)

    def finish(self) -> None:
        """After `keep_replaced`, and once the report is in the draft."""
        map_bytes = sum(map(self.draft.size, (*self._new, REPORT)))
        if self._log.head == self._log.first_number or not self._log.first_bytes:
            self._log.first_bytes = map_bytes
        self._prune(self._log.room_bytes(map_bytes))
        for checksum in self._blobs.entries.keys() - self._needed():
            self.draft.remove(self._blobs.entries[checksum].name)
        self.draft.write(LOG, json.dumps(self._log.model_dump()).encode())

    def _check_is_ours(self, name: str) -> None:
        path = self.draft.folder / name
        if name not in self._old and path.exists():
            raise InputError(f"{path} is yours, and the map needs a file of that name. Rename it first.")

    def _keep_replaced(self, checksum: str) -> None:
        name = self._blobs.current[checksum]
        path = self.draft.folder / name
        if not path.exists():
            return
        content = path.read_bytes()
        if checksum_of(content) != checksum:
            self.draft.set_aside(name)
        elif is_compressed(name):
            self._blobs.put_plain(self.draft, checksum)
        else:
            successor = (self._new[name], self._successors[name]) if name in self._successors else None
            self._blobs.put(self.draft, checksum, content, successor)

    def _needed(self) -> set[str]:
        """The checksums that the revisions in the log need, besides the head's own files."""
        listings = {contents.listing for contents in self._log.contents.values()}
        checksums = listings.union(*(contents.top.values() for contents in self._log.contents.values()))
        for listing in listings:
            with suppress(*DAMAGE):  # that revision is lost, and the others need not be
                known = self._new_listings.get(listing)
                checksums.update((self.folder.listing(listing) if known is None else known).values())
        return self._blobs.needed_for(checksums, set(self._new.values()))

    def _prune(self, room_bytes: float) -> None:
        """Drop old revisions until the blobs of the others fit."""
        sizes = {checksum: self.draft.size(entry.name) for checksum, entry in self._blobs.entries.items()}
        for number in self._log.droppable():
            if sum(sizes.get(checksum, 0) for checksum in self._needed()) <= room_bytes:
                return
            self._log.drop(number)
