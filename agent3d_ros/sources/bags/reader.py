"""The messages of a bag, whatever its container, and whether they are all there."""

import logging
import math
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.sources.bags.salvage import Record, scan_mcap, scan_ros1, scan_sqlite
from agent3d_ros.sources.bags.unpacking import limit_rosbags, unpack, unpack_file

log = logging.getLogger(__name__)
TF = "tf2_msgs/msg/TFMessage"
_RENAMED = {"tf/msg/tfMessage": TF}  # tf's type from before tf2 has the same fields
_SCANNERS = {".mcap": scan_mcap, ".db3": scan_sqlite, ".bag": scan_ros1}
_NAME = re.compile(r"(\.mcap|\.db3|\.bag)(\.active|\.zstd)?$", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def bag_files(path: Path) -> list[Path]:
    """The file itself, or a folder's parts in order. Empty if `path` is no bag."""
    files = list(path.iterdir()) if path.is_dir() else [path]
    files = [file for file in files if _NAME.search(file.name) and file.is_file()]
    # rosbag2 leaves an unpacked copy beside a compressed part that it has played.
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> list[int | str]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", file.name)]


class _BagFile:
    """The files of a bag are opened one by one, since rosbags may read an old folder as empty, with no error."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path = path
        self._warn = warn
        self._suffix = next(suffix for suffix in _SCANNERS if suffix in "".join(path.suffixes[-2:]).lower())
        self.kinds: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.start_s, self.end_s = math.inf, -math.inf
        try:
            self._read_index()
            self._is_indexed = True
        except Exception:  # any failure of the index leaves the plain scan, which reports real damage
            self._is_indexed = False
            self._count_by_scanning()

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if self._is_indexed:
            yield from self._by_index(topics)
        else:
            with suppress(Exception):  # _count_by_scanning has reported the damage
                yield from (record for record in _SCANNERS[self._suffix](self._path) if record.topic in topics)

    def _reader(self) -> Any:
        if Path(f"{self._path}-wal").is_file() and Path(f"{self._path}-wal").stat().st_size:
            raise ValueError("the database was not closed")
        return (rosbag1 if self._suffix == ".bag" else rosbag2).Reader(self._path)

    def _read_index(self) -> None:
        with self._reader() as reader:
            if reader.message_count:
                self.start_s, self.end_s = reader.start_time * 1e-9, reader.end_time * 1e-9
            for connection in reader.connections:
                self.kinds[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount
            if self._suffix == ".mcap" and not _is_fully_indexed(reader):
                raise ValueError("its messages have no index")

    def _count_by_scanning(self) -> None:
        self.counts.clear()
        last_s = math.inf
        try:
            for record in _SCANNERS[self._suffix](self._path):
                self.kinds[record.topic] = record.kind
                self.counts[record.topic] += 1
                last_s = record.time_s
                self.start_s, self.end_s = min(self.start_s, last_s), max(self.end_s, last_s)
        except Exception as error:  # each container fails in its own way
            self._warn_of_damage(error, last_s)
            return
        if self._suffix == ".bag":
            self._warn(f"{self._path.name} has no index, so the recording was probably cut off. What it holds is used.")

    def _by_index(self, topics: Collection[str]) -> Iterator[Record]:
        count = 0
        last_s = math.inf
        try:
            with self._reader() as reader:
                wanted = [connection for connection in reader.connections if connection.topic in topics]
                for connection, time_ns, data in reader.messages(wanted) if wanted else ():
                    count += 1
                    last_s = time_ns * 1e-9
                    encoding = getattr(connection.ext, "serialization_format", "ros1")
                    yield Record(connection.topic, connection.msgtype, encoding, last_s, data)
        except Exception as error:  # each container fails in its own way
            self._warn_of_damage(error, last_s)
            return
        declared = sum(self.counts[topic] for topic in topics)
        if count < declared:
            name = self._path.name
            self._warn(f"{name} declares {declared} messages on the topics in use, and only {count} could be read.")

    def _warn_of_damage(self, error: Exception, last_s: float) -> None:
        """`last_s` is the time of the last message that could be read, and is infinite if there was none."""
        kept = f"Its first {last_s - self.start_s:.1f} s are used" if last_s < math.inf else "Nothing in it can be read"
        self._warn(f"{self._path.name} is cut off or damaged ({str(error) or 'it ends early'}). {kept}.")


def _is_fully_indexed(reader: Any) -> bool:
    """Each part of an MCAP's index is optional. rosbags skips a chunk that has no message index, with no error."""
    indexed = sum(sum(chunk.channel_count.values()) for chunk in reader.storage.chunks)
    return bool(indexed == reader.message_count == sum(connection.msgcount for connection in reader.connections) > 0)


class Bag:
    """`kinds` has each topic's message type, and `counts` its number of messages."""

    def __init__(self, path: Path) -> None:
        limit_rosbags()
        self.path = path
        self.warnings: list[str] = []
        self._unpacked = tempfile.TemporaryDirectory(prefix="agent3d-bag-")
        files = (self._unpack(file) if file.suffix == ".zstd" else file for file in bag_files(path))
        self._parts = [_BagFile(file, self.warn) for file in files]
        self.counts: Counter[str] = Counter()
        self.kinds: dict[str, str] = {}
        for part in self._parts:
            self.counts.update(part.counts)
            self.kinds |= {topic: _RENAMED.get(kind, kind) for topic, kind in part.kinds.items()}
        if not self.kinds and self.warnings:
            raise InputError(f"{self.warnings[0]} Copy or record it again.")
        self.duration_s = max(0.0, max(part.end_s for part in self._parts) - min(part.start_s for part in self._parts))
        if (declared := self._declared()) > self.counts.total():
            self.warn(
                f"metadata.yaml declares {declared} messages and the files hold {self.counts.total()}: "
                "a part is missing or cut off."
            )

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for part in self._parts:
            if any(part.counts[topic] for topic in topics):
                yield from part.records(topics)

    def _declared(self) -> int:
        metadata = self.path / "metadata.yaml"
        if not metadata.is_file():
            return 0
        try:
            return int(read_yaml(metadata)["rosbag2_bagfile_information"]["message_count"])
        except (InputError, LookupError, TypeError, ValueError):
            self.warn("metadata.yaml is damaged, so there is no telling whether the bag is whole.")
            return 0

    def _unpack(self, file: Path) -> Path:
        target = Path(self._unpacked.name) / file.stem
        try:
            unpack_file(file, target)
        except zstandard.ZstdError as error:
            self.warn(f"{file.name} cannot be unpacked whole ({error}).")
        return target

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            log.warning("%s", message)


def deserialize(record: Record) -> Any:
    """By the standard definitions, which have not changed for the types that we read. A bag needs none."""
    try:
        kind = _RENAMED.get(record.kind, record.kind)
        types = _types(record.encoding)
        if record.encoding == "ros1":
            return types.deserialize_ros1(record.data, kind)
        packed = record.data[:4] == _ZSTD_MAGIC
        return types.deserialize_cdr(unpack("zstd", record.data) if packed else record.data, kind)
    except Exception as error:  # the generated readers fail in many ways
        raise ValueError(f"A {record.kind} on {record.topic} cannot be read ({error!r})") from error


@cache
def _types(encoding: str) -> Any:
    types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
    if TF not in types.types:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return types
