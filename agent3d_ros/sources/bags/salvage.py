"""Reading bag files from front to back, for those whose index a crash has lost.

Each reader yields what it can and then raises, if the file ends badly.
"""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags.rosbag1.reader import Header, RecordType, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from agent3d_ros.sources.bags.unpacking import unpack


@dataclass(frozen=True)
class Record:
    topic: str
    kind: str
    encoding: str  # cdr or ros1
    time_s: float
    data: bytes


def scan_mcap(path: Path) -> Iterator[Record]:
    kinds = {}
    channels = {}
    with path.open("rb") as stream:
        for record in _mcap_records(stream):
            if isinstance(record, records.Schema):
                kinds[record.id] = normalize_msgtype(record.name)
            elif isinstance(record, records.Channel):
                channels[record.id] = (record.topic, kinds.get(record.schema_id, "unknown"), record.message_encoding)
            elif isinstance(record, records.Message):
                yield Record(*channels[record.channel_id], record.log_time * 1e-9, record.data)


def _mcap_records(stream: BinaryIO) -> Iterator[records.McapRecord]:
    for record in StreamReader(stream, emit_chunks=True).records:
        if isinstance(record, records.Chunk):
            yield from breakup_chunk(replace(record, compression="", data=unpack(record.compression, record.data)))
        else:
            yield record


def scan_sqlite(path: Path) -> Iterator[Record]:
    # A write-ahead log holds the last messages, and `immutable` would leave it unread.
    access = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{access}", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that is shorter than its header says
        rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
        topics = {row[0]: row[1:] for row in rows}
        for topic, time_ns, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            name, kind, encoding = topics[topic]
            yield Record(name, kind, encoding, time_ns * 1e-9, data)


def scan_ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as stream:
        if stream.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it is not a ROS 1 bag of version 2.0")
        yield from _ros1_records(stream, path.stat().st_size, {})


def _ros1_records(stream: BinaryIO, size: int, connections: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while stream.tell() < size:
        header = Header.read(stream)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            # Its records follow as they are. The length is skipped, since the chunk that was open at a crash has none.
            read_uint32(stream)
        elif kind == RecordType.CHUNK:
            chunk = unpack(header.get_string("compression"), read_bytes(stream, read_uint32(stream)))
            yield from _ros1_records(io.BytesIO(chunk), len(chunk), connections)
        elif kind == RecordType.CONNECTION:
            topic = header.get_string("topic")
            connections[header.get_uint32("conn")] = topic, normalize_msgtype(Header.read(stream).get_string("type"))
        else:
            data = read_bytes(stream, read_uint32(stream))
            if kind == RecordType.MSGDATA:
                yield Record(*connections[header.get_uint32("conn")], "ros1", header.get_time("time") * 1e-9, data)
