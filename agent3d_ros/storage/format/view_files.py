"""The two files of a stored view. They are read when they are first needed, since an edit needs few of them."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agent3d_ros.core.files.spill import Spillable, SpillFile
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import NO_PHOTO
from agent3d_ros.perception.observation import REGION_ARRAYS, Observation
from agent3d_ros.storage.format import records
from agent3d_ros.storage.format.archives import unpacked


class _LazyFile:
    def __init__(self, checksum: str, read: Callable[[], Mapping[str, Array]], spill: SpillFile) -> None:
        self.checksum = checksum
        self._read = read
        self._spill = spill
        self._unread: dict[str, Spillable] = {}
        self._lock = threading.Lock()

    def member(self, name: str) -> Spillable:
        self._unread[name] = _LazyArray(self)
        return self._unread[name]

    def load(self) -> None:
        with self._lock:
            arrays = self._read() if self._unread else {}
            for name, member in self._unread.items():
                Spillable.__init__(member, arrays[name])
            self._spill.manage(*self._unread.values())
            self._unread = {}


class _LazyArray(Spillable):
    def __init__(self, file: _LazyFile) -> None:
        self.file = file

    def __getattr__(self, name: str) -> Any:
        """Python comes here for what `Spillable.__init__` has not yet set."""
        if name not in ("shape", "dtype", "nbytes", "_place"):
            raise AttributeError(name)
        self.file.load()
        return vars(self)[name]


def stored_observation(
    entry: records.Json, checksums: Mapping[str, str], read: Callable[[str], bytes], spill: SpillFile
) -> Observation:
    """`read` takes a checksum."""
    numbers = _LazyFile(checksums[entry["arrays"]], lambda: unpacked(read(numbers.checksum)), spill)
    jpeg = NO_PHOTO
    if entry["image"]:
        photo = _LazyFile(checksums[entry["image"]], lambda: {"": np.frombuffer(read(photo.checksum), np.uint8)}, spill)
        jpeg = photo.member("")
        vars(jpeg)["checksum"] = photo.checksum
    view = records.view_from(entry, jpeg, numbers.member("depth_mm"))
    observation = Observation(view, tuple(map(numbers.member, REGION_ARRAYS)) if entry["has_regions"] else ())
    note_checksum(observation, numbers.checksum)
    return observation


def note_checksum(observation: Observation, checksum: str) -> None:
    """Remember the checksum of the file with its arrays, so that a later save need not pack them to know it."""
    observation.view.stored_depth.saved_with = observation.stored, checksum


def noted_checksum(observation: Observation) -> str | None:
    others, checksum = observation.view.stored_depth.saved_with or ((), None)
    return checksum if others == observation.stored else None
