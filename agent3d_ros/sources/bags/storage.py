"""The messages of a bag, whatever its container, and whether they are all there."""

import logging
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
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
_SCANNERS = {".mcap": scan_mcap, ".db3": scan_sqlite, ".bag": scan_ros1}
_NAME = re.compile(r"(\.mcap|\.db3|\.bag)(\.active|\.zstd)?$", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def bag_files(path: Path) -> list[Path]:
    """The file itself, or a folder's parts in order. Empty if `path` is no bag."""
    files = [
        file for file in (path.iterdir() if path.is_dir() else [path]) if _NAME.search(file.name) and file.is_file()
    ]
    # rosbag2 leaves an unpacked copy beside a compressed part that it has played.
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    return sorted(
        files, key=lambda file: [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", file.name)]
    )


class _Part:
    """One file. Parts are opened singly, because rosbags can yield nothing from an old folder, and say nothing."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path, warn
        self._suffix = next(suffix for suffix in _SCANNERS if suffix in "".join(path.suffixes[-2:]).lower())
        self.kinds: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.start_s, self.end_s = float("inf"), float("-inf")
        try:
            self._read_index()
            self._indexed = True
        except Exception:  # any failure of the index leaves the plain scan, which reports real damage
            self._indexed = False
            for record in self.records(None):
                self.kinds[record.topic] = record.kind
                self.counts[record.topic] += 1
                self.start_s, self.end_s = min(self.start_s, record.time_s), max(self.end_s, record.time_s)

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

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        read, last_s = 0, self.start_s
        try:
            for record in self._by_index(topics or ()) if self._indexed else _SCANNERS[self._suffix](self._path):
                last_s = record.time_s
                if topics is None or record.topic in topics:
                    read += 1
                    yield record
        except Exception as error:  # each container fails in its own way
            if self._indexed or topics is None:
                kept = f"Its first {last_s - self.start_s:.1f} s are used" if read else "Nothing in it can be read"
                self._warn(f"{self._path.name} is cut off or damaged ({str(error) or 'it ends early'}). {kept}.")
        else:
            if (
                self._indexed
                and topics is not None
                and read < (declared := sum(self.counts[topic] for topic in topics))
            ):
                self._warn(
                    f"{self._path.name} declares {declared} messages on the topics in use, and only {read} could be "
                    "read."
                )
            elif self._suffix == ".bag" and topics is None:
                self._warn(
                    f"{self._path.name} has no index, so the recording was probably cut off. What it holds is used."
                )

    def _by_index(self, topics: Collection[str]) -> Iterator[Record]:
        with self._reader() as reader:
            wanted = [connection for connection in reader.connections if connection.topic in topics]
            for connection, time_ns, data in reader.messages(wanted) if wanted else ():
                encoding = getattr(connection.ext, "serialization_format", "ros1")
                yield Record(connection.topic, connection.msgtype, encoding, time_ns * 1e-9, data)


class Bag:
    def __init__(self, path: Path) -> None:
        limit_rosbags()
        self.path = path
        self.warnings: list[str] = []
        self._unpacked = tempfile.TemporaryDirectory(prefix="agent3d-bag-")
        self._parts = [
            _Part(self._unpack(file) if file.suffix == ".zstd" else file, self.warn) for file in bag_files(path)
        ]
        self.counts: Counter[str] = Counter()
        for part in self._parts:
            self.counts.update(part.counts)
        self.kinds = {
            topic: TF if kind == "tf/msg/tfMessage" else kind
            for part in self._parts
            for topic, kind in part.kinds.items()
        }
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
        kind, types = TF if record.kind == "tf/msg/tfMessage" else record.kind, _types(record.encoding)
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
