"""Writing messages, described as dictionaries, to a ROS 2 MCAP file."""

from typing import Any, BinaryIO

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from agent3d_ros.storage.exports.messages import Fields
from agent3d_ros.storage.exports.scene_messages import DEFINITIONS

_FOREVER = "{sec: 9223372036, nsec: 854775807}"
# Reliable and transient-local, by the numbers that both Humble's and Jazzy's rosbag2 read.
_LATCHED = (
    f"- {{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {_FOREVER}, lifespan: {_FOREVER}, "
    f"liveliness: 1, liveliness_lease_duration: {_FOREVER}, avoid_ros_namespace_conventions: false}}"
)


def to_message(types: Any, kind: str, fields: Fields) -> Any:
    """A rosbags message. Fields that are left out are zero or empty."""

    def build(node: Nodetype, detail: Any, value: Any) -> Any:
        if node == Nodetype.NAME:
            return to_message(types, detail, value or {})
        if node == Nodetype.BASE:
            return ("" if detail[0] == "string" else 0) if value is None else value
        (inner, inner_detail), length = detail
        if value is None:
            value = [0] * length if node == Nodetype.ARRAY else []
        if inner == Nodetype.BASE and inner_detail[0] != "string":
            return np.asarray(value, inner_detail[0])
        return [build(inner, inner_detail, item) for item in value]

    # ROS 1 spells some fields in capitals.
    values = [(spec, fields.get(name, fields.get(name.lower()))) for name, spec in types.fielddefs[kind][1]]
    return types.types[kind](*(build(spec[0], spec[1], value) for spec, value in values))


class BagWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)
        for name, definition in DEFINITIONS.items():
            self._types.register(get_types_from_msg(definition, f"agent3d_ros/msg/{name}"))
        self._writer = Writer(stream, compression=CompressionType.ZSTD)
        self._writer.start(profile="ros2", library="agent3d_ros")
        self._channels: dict[str, int] = {}

    def write(self, topic: str, kind: str, stamp_s: float, fields: Fields, latched: bool = False) -> None:
        if topic not in self._channels:
            definition, _ = self._types.generate_msgdef(kind, ros_version=2)
            schema = self._writer.register_schema(kind, "ros2msg", definition.encode())
            metadata = {"offered_qos_profiles": _LATCHED if latched else ""}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, metadata)
        data = self._types.serialize_cdr(to_message(self._types, kind, fields), kind)
        time_ns = round(stamp_s * 1e9)
        self._writer.add_message(self._channels[topic], time_ns, bytes(data), time_ns)

    def finish(self) -> None:
        self._writer.finish()
