"""The contents of all revisions' files, by checksum. What the current revision has lies in the map's folder alone.

The rest is in revisions/: as it was, compressed, or as its difference from the file that replaced it.
"""

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import zstandard

from agent3d_ros.core.files.atomic import Draft

SHELF = "revisions"
WINDOW_BYTES, MARGIN_BYTES = 1 << 18, 1 << 15  # a window is compressed with its counterpart as the dictionary
_ENTRY = re.compile(r"(?P<checksum>[0-9a-f]{64})(\.(?P<base>[0-9a-f]{64}))?(?P<packed>\.zst)?")
_LENGTH = struct.Struct("<I")
Files = Mapping[str, str]  # checksums by file name


class ShelfEntry(NamedTuple):
    name: str
    base: str | None = None
    is_packed: bool = False


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_compressed(name: str) -> bool:
    return "/" in name or name.endswith(".jpg")


class Shelf:
    """`current` are the files in the folder. Raises ValueError or OSError for a content that is not as it was."""

    def __init__(self, folder: Path, current: Files) -> None:
        self._folder = folder
        self.current = {checksum: name for name, checksum in current.items()}
        names = (path.name for path in (folder / SHELF).glob("*"))
        self.entries = {
            match["checksum"]: ShelfEntry(f"{SHELF}/{match[0]}", match["base"], bool(match["packed"]))
            for match in filter(None, map(_ENTRY.fullmatch, names))
        }

    def __contains__(self, checksum: str) -> bool:
        return checksum in self.current or checksum in self.entries

    def read(self, checksum: str) -> bytes:
        differences: list[ShelfEntry] = []
        link: str | None = checksum
        while link and (entry := self._entry(link)).is_packed and len(differences) <= len(self.entries):
            differences.append(entry)
            link = entry.base
        content = (self._folder / entry.name).read_bytes() if link else b""
        for entry in reversed(differences):
            content = _patched(content, (self._folder / entry.name).read_bytes())
        if checksum_of(content) != checksum:
            raise ValueError(f"{self._entry(checksum).name} has changed since it was saved")
        return content

    @staticmethod
    def read_as_it_is(folder: Path, checksum: str) -> bytes:
        if checksum_of(content := (folder / SHELF / Path(checksum).name).read_bytes()) != checksum:
            raise ValueError(f"{SHELF}/{checksum} has changed since it was saved")
        return content

    def take(self, draft: Draft, name: str, checksum: str) -> None:
        """Give the folder's file `name` this content."""
        if (entry := self._entry(checksum)).is_packed:
            draft.write(name, self.read(checksum))
        else:
            draft.link(name, entry.name)

    def put(self, draft: Draft, checksum: str, content: bytes, successor: tuple[str, bytes] | None = None) -> None:
        """`successor` is the checksum and content of a like file, which must then be kept for this one's sake."""
        base, base_content = successor or (None, b"")
        entry = ShelfEntry(f"{SHELF}/{'.'.join(filter(None, (checksum, base)))}.zst", base, True)
        draft.write(entry.name, b"".join(_difference(content, base_content)))
        self.entries[checksum] = entry

    def put_as_it_is(self, draft: Draft, checksum: str, content: bytes | None = None) -> None:
        """With no `content`, it is that of one of the folder's files."""
        self.entries[checksum] = entry = ShelfEntry(f"{SHELF}/{checksum}")
        if content is None:
            draft.link(entry.name, self.current[checksum])
        else:
            draft.write(entry.name, content)

    def needed_for(self, checksums: Iterable[str], in_folder: set[str]) -> set[str]:
        """These and their bases, less what will lie in the folder."""
        needed, waiting = set[str](), set(checksums) - in_folder
        while waiting:
            needed |= waiting
            bases = {self.entries[each].base for each in waiting if each in self.entries}
            waiting = set(filter(None, bases)) - in_folder - needed
        return needed

    def _entry(self, checksum: str) -> ShelfEntry:
        if checksum not in self:
            raise ValueError(f"{SHELF}/{checksum} is missing")
        return ShelfEntry(self.current[checksum]) if checksum in self.current else self.entries[checksum]


def _dictionary(base: bytes, start: int) -> zstandard.ZstdCompressionDict | None:
    near = base[max(start - MARGIN_BYTES, 0) : start + WINDOW_BYTES + MARGIN_BYTES]
    return zstandard.ZstdCompressionDict(near, zstandard.DICT_TYPE_RAWCONTENT) if near else None


def _difference(content: bytes, base: bytes) -> Iterator[bytes]:
    """For each window, a length and a zstd frame. The length is 0 where the base has the same."""
    for start in range(0, len(content), WINDOW_BYTES):
        window, frame = content[start : start + WINDOW_BYTES], b""
        if window != base[start : start + WINDOW_BYTES]:
            frame = zstandard.ZstdCompressor(dict_data=_dictionary(base, start)).compress(window)
        yield _LENGTH.pack(len(frame)) + frame


def _patched(base: bytes, difference: bytes) -> bytes:
    windows: list[bytes] = []
    at = 0
    try:
        while at < len(difference):
            start, (length,) = len(windows) * WINDOW_BYTES, _LENGTH.unpack_from(difference, at)
            at += _LENGTH.size + length
            if length:
                unpacker = zstandard.ZstdDecompressor(dict_data=_dictionary(base, start))
                windows.append(unpacker.stream_reader(difference[at - length : at]).read(WINDOW_BYTES))
            else:
                windows.append(base[start : start + WINDOW_BYTES])
    except (zstandard.ZstdError, struct.error) as error:
        raise ValueError(f"a file in {SHELF}/ cannot be unpacked") from error
    return b"".join(windows)
