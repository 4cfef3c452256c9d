"""A content-addressed store: the contents ("blobs") of all revisions' files, by checksum.

Those of the current revision are the map's own files. The others are in revisions/: as they were, compressed, or as
a delta against the file that replaced them.
"""

import re
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import zstandard

from agent3d_ros.core.files.atomic import Draft
from agent3d_ros.storage.format.manifest import Files, checksum_of

BLOB_FOLDER = "revisions"
WINDOW_BYTES = 1 << 18  # a window is compressed with the same part of the base as its dictionary
MARGIN_BYTES = 1 << 15  # and with this much more on each side, since contents shift
_ENTRY = re.compile(r"(?P<checksum>[0-9a-f]{64})(\.(?P<base>[0-9a-f]{64}))?(?P<packed>\.zst)?")
_LENGTH = struct.Struct("<I")


class Blob(NamedTuple):
    """The file that holds a content. A packed one needs the content with the checksum `base`, if there is one."""

    name: str
    base: str | None = None
    is_packed: bool = False


def is_compressed(name: str) -> bool:
    """Whether such a file would gain nothing from being packed."""
    return "/" in name or name.endswith(".jpg")


class BlobStore:
    """`current` are the files in the folder. Raises ValueError or OSError for a content that is not as it was."""

    def __init__(self, folder: Path, current: Files) -> None:
        self._folder = folder
        self.current = {checksum: name for name, checksum in current.items()}
        names = (path.name for path in (folder / BLOB_FOLDER).glob("*"))
        self.entries = {
            match["checksum"]: Blob(f"{BLOB_FOLDER}/{match[0]}", match["base"], bool(match["packed"]))
            for match in filter(None, map(_ENTRY.fullmatch, names))
        }

    def __contains__(self, checksum: str) -> bool:
        return checksum in self.current or checksum in self.entries

    def read(self, checksum: str) -> bytes:
        deltas: list[Blob] = []
        link: str | None = checksum
        # The bound on the length ends a chain that damage has made a circle.
        while link and self._entry(link).is_packed and len(deltas) <= len(self.entries):
            deltas.append(self._entry(link))
            link = deltas[-1].base
        content = (self._folder / self._entry(link).name).read_bytes() if link else b""
        for entry in reversed(deltas):
            content = apply_delta(content, (self._folder / entry.name).read_bytes())
        if checksum_of(content) != checksum:
            raise ValueError(f"{self._entry(checksum).name} has changed since it was saved")
        return content

    @staticmethod
    def read_plain(folder: Path, checksum: str) -> bytes:
        """A blob that is not packed, with no need to list the folder."""
        content = (folder / BLOB_FOLDER / Path(checksum).name).read_bytes()
        if checksum_of(content) != checksum:
            raise ValueError(f"{BLOB_FOLDER}/{checksum} has changed since it was saved")
        return content

    def take(self, draft: Draft, name: str, checksum: str) -> None:
        """Give the folder's file `name` this content."""
        entry = self._entry(checksum)
        if entry.is_packed:
            draft.write(name, self.read(checksum))
        else:
            draft.link(name, entry.name)

    def put(self, draft: Draft, checksum: str, content: bytes, successor: tuple[str, bytes] | None = None) -> None:
        """`successor` is the checksum and content of a similar file, which becomes the base and must then be kept."""
        base, base_content = successor or (None, b"")
        entry = Blob(f"{BLOB_FOLDER}/{'.'.join(filter(None, (checksum, base)))}.zst", base, True)
        draft.write(entry.name, encode_delta(content, base_content))
        self.entries[checksum] = entry

    def put_plain(self, draft: Draft, checksum: str, content: bytes | None = None) -> None:
        """With no `content`, it is that of one of the folder's files."""
        self.entries[checksum] = entry = Blob(f"{BLOB_FOLDER}/{checksum}")
        if content is None:
            draft.link(entry.name, self.current[checksum])
        else:
            draft.write(entry.name, content)

    def needed_for(self, checksums: Iterable[str], in_folder: set[str]) -> set[str]:
        """These and their bases, less what will lie in the folder."""
        needed: set[str] = set()
        waiting = set(checksums) - in_folder
        while waiting:
            needed |= waiting
            bases = {self.entries[each].base for each in waiting if each in self.entries}
            waiting = set(filter(None, bases)) - in_folder - needed
        return needed

    def _entry(self, checksum: str) -> Blob:
        if checksum not in self:
            raise ValueError(f"{BLOB_FOLDER}/{checksum} is missing")
        return Blob(self.current[checksum]) if checksum in self.current else self.entries[checksum]


def _dictionary(base: bytes, start: int) -> zstandard.ZstdCompressionDict | None:
    near = base[max(start - MARGIN_BYTES, 0) : start + WINDOW_BYTES + MARGIN_BYTES]
    return zstandard.ZstdCompressionDict(near, zstandard.DICT_TYPE_RAWCONTENT) if near else None


def encode_delta(content: bytes, base: bytes) -> bytes:
    """For each window, a length and a zstd frame. The length is 0 where the base has the same."""
    parts = []
    for start in range(0, len(content), WINDOW_BYTES):
        window = content[start : start + WINDOW_BYTES]
        is_same = window == base[start : start + WINDOW_BYTES]
        frame = b"" if is_same else zstandard.ZstdCompressor(dict_data=_dictionary(base, start)).compress(window)
        parts.append(_LENGTH.pack(len(frame)) + frame)
    return b"".join(parts)


def apply_delta(base: bytes, delta: bytes) -> bytes:
    windows: list[bytes] = []
    at = 0
    try:
        while at < len(delta):
            start = len(windows) * WINDOW_BYTES
            (length,) = _LENGTH.unpack_from(delta, at)
            at += _LENGTH.size + length
            if length:
                unpacker = zstandard.ZstdDecompressor(dict_data=_dictionary(base, start))
                windows.append(unpacker.stream_reader(delta[at - length : at]).read(WINDOW_BYTES))
            else:
                windows.append(base[start : start + WINDOW_BYTES])
    except (zstandard.ZstdError, struct.error) as error:
        raise ValueError(f"a file in {BLOB_FOLDER}/ cannot be unpacked") from error
    return b"".join(windows)
