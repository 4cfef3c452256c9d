"""Arrays that move to a temporary file when too many are in memory."""

import hashlib
import logging
import os
import tempfile
import threading
import weakref
from collections import deque
from functools import cached_property
from typing import IO

import numpy as np

from agent3d_ros.core.geometry.camera import Array

log = logging.getLogger(__name__)


class Spillable:
    """An array that never changes. It reads the same from memory and from disk."""

    saved_with: tuple[tuple["Spillable", ...], str] | None = None  # the arrays and checksum of its last file

    def __init__(self, array: Array) -> None:
        self.shape = array.shape
        self.dtype = array.dtype
        self.nbytes = array.nbytes
        self._place: Array | tuple[SpillFile, int] = array

    def read(self) -> Array:
        place = self._place  # read once, since another thread may move the array
        if not isinstance(place, tuple):
            return place
        file, offset = place
        return np.frombuffer(bytearray(file.read(offset, self.nbytes)), self.dtype).reshape(self.shape)

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.read().tobytes()).hexdigest()

    def move_to(self, file: "SpillFile") -> None:
        if not isinstance(self._place, tuple):
            self._place = file, file.append(self._place.tobytes())


class SpillFile:
    """Moves the oldest arrays out of memory. The file has no name, so that not even a kill leaves it behind."""

    def __init__(self, memory_mb: float) -> None:
        self._budget = memory_mb * 1e6
        self._in_memory: deque[tuple[weakref.ref[Spillable], int]] = deque()
        self._memory_bytes = self._file_bytes = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def manage(self, *arrays: Spillable) -> None:
        with self._lock:
            self._in_memory.extend((weakref.ref(array), array.nbytes) for array in arrays)
            self._memory_bytes += sum(array.nbytes for array in arrays)
            try:
                while self._memory_bytes > self._budget:
                    self._move_oldest()
            except OSError as error:
                log.warning("Keyframes stay in memory (%s). Set TMPDIR to a folder with room.", error.strerror)
                self._budget = 2 * self._memory_bytes

    def append(self, content: bytes) -> int:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="agent3d-keyframes-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        offset, written = self._file_bytes, 0
        while written < len(content):  # a full disk takes a part first, and fails only on the rest
            written += os.pwrite(self._file.fileno(), content[written:], offset + written)
        self._file_bytes += written
        return offset

    def read(self, offset: int, size: int) -> bytes:
        assert self._file
        return os.pread(self._file.fileno(), size, offset)

    def _move_oldest(self) -> None:
        reference, size = self._in_memory.popleft()
        self._memory_bytes -= size
        if (array := reference()) is not None:
            array.move_to(self)
