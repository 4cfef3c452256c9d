"""Recordings of the RealSense Viewer and SDK, which are bags with conventions of their own.

Up to SDK 2.57 they are ROS 1 bags. From 2.58 they are `.db3` files whose calibration is text, as 'name=value;...'.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import zstandard

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.transforms import TransformBuffer, pose_of
from agent3d_ros.sources.bags.cameras import Stream, camera_info
from agent3d_ros.sources.bags.reader import Bag, deserialize
from agent3d_ros.sources.bags.salvage import Record
from agent3d_ros.sources.bags.unpacking import unpack

_STREAM = re.compile(r"/device_\d+/sensor_\d+/([^/]+)/")
_TEXT_INFO = re.compile(_STREAM.pattern + "camera_info")
_PACKED_PIXELS = re.compile(r"(\w+); zstd; (\d+)x(\d+) step=(\d+)")  # SDK 2.59's format for what PNG cannot hold
_ENCODINGS = {"YUYV": "yuyv", "yuv422": "uyvy"}
_TEXT = "std_msgs/msg/String"
_DEPTH_UNITS_BYTES = 4


def is_realsense(bag: Bag) -> bool:
    return "/file_version" in bag.kinds and any(map(_STREAM.match, bag.kinds))


def read_message(record: Record) -> Any:
    """As a ROS driver would have sent it. Each stream gets a frame of its own, in place of a version number."""
    try:
        message = deserialize(record)
    except ValueError:  # since SDK 2.45 an image ends with its depth unit, which the sensor's options repeat
        message = deserialize(replace(record, data=record.data[:-_DEPTH_UNITS_BYTES]))
    if stream := _TEXT_INFO.fullmatch(record.topic):
        return _info_in(message.data, _frame(stream[1]))
    if hasattr(message, "header") and (stream := _STREAM.match(record.topic)):
        message = replace(message, header=replace(message.header, frame_id=_frame(stream[1])))
    if packed := _PACKED_PIXELS.fullmatch(getattr(message, "format", "")):
        message = _unpacked(message, packed)
    if getattr(message, "encoding", "") in _ENCODINGS:
        message.encoding = _ENCODINGS[message.encoding]
    return message


def text_infos(bag: Bag) -> list[Stream]:
    """The calibrations of SDK 2.58, which writes no CameraInfo."""
    infos = []
    for record in _first_records(bag, _TEXT_INFO.pattern):
        with _naming_damage(record):
            infos.append(Stream(record.topic, read_message(record)))
    return infos


def add_extrinsics(bag: Bag, transforms: TransformBuffer) -> None:
    """Each stream's topic `tf/N` or `tf/ref_N` takes points from the reference stream of group N into that stream."""
    for record in _first_records(bag, _STREAM.pattern + r"tf/(ref_)?\d+"):
        *_, stream, _, group = record.topic.split("/")
        with _naming_damage(record):
            reference_from_stream = poses.invert(_extrinsics(record))
        transforms.add(f"reference_{group}", _frame(stream), 0.0, reference_from_stream, static=True)


def depth_unit_m(bag: Bag, depth_topic: str) -> float:
    """A frame's own, or else its sensor's option, which a D555 lacks. 0 if neither is there."""
    sensor = re.escape("/".join(depth_topic.split("/")[:3]))
    for record in _first_records(bag, sensor + r"/Depth_\d+/image/metadata"):
        with _naming_damage(record):
            if record.kind == _TEXT and (unit := _fields(deserialize(record).data).get("depth_units")):
                return float(unit)
    for record in _first_records(bag, sensor + "/option/Depth[ _]Units/value"):
        with _naming_damage(record):
            return float(f"{float(deserialize(record).data):.6g}")
    return 0.0


def _info_in(text: str, frame: str) -> Any:
    fields = _fields(text)
    width, height, fx, fy, cx, cy = (
        _numbers(fields, name, 1)[0] for name in ("width", "height", "fx", "fy", "ppx", "ppy")
    )
    # Its kinds of Brown-Conrady have OpenCV's coefficients, as the maker's ROS driver takes them too.
    intrinsics = Intrinsics(int(width), int(height), fx, fy, cx, cy)
    return camera_info(frame, intrinsics, fields.get("model", ""), _numbers(fields, "coeffs", 5))


def _extrinsics(record: Record) -> Array:
    message = deserialize(record)
    if record.kind != _TEXT:
        return pose_of(message.translation, message.rotation)
    fields = _fields(message.data)
    columns = _numbers(fields, "rotation", 9).reshape(3, 3)
    return poses.rigid(poses.from_parts(columns.T, _numbers(fields, "translation", 3)))


def _unpacked(message: Any, form: re.Match[str]) -> Any:
    """The Image that a CompressedImage holds."""
    try:
        data = unpack("zstd", bytes(message.data))
    except zstandard.ZstdError as error:
        raise ValueError(f"A picture cannot be unpacked ({error})") from error
    width, height, step = map(int, form.groups()[1:])
    return SimpleNamespace(
        header=message.header, encoding=form[1], width=width, height=height, step=step, is_bigendian=0, data=data
    )


def _fields(text: str) -> dict[str, str]:
    return dict(re.findall(r"([^;=]+)=([^;]*)", text))


def _numbers(fields: dict[str, str], name: str, count: int) -> Array:
    numbers = np.array(re.findall("[^,]+", fields.get(name, "")), float)
    if len(numbers) != count:
        raise ValueError(f"'{name}' has {len(numbers)} numbers, and needs {count}")
    return numbers


def _first_records(bag: Bag, pattern: str) -> Iterator[Record]:
    for topic in bag.kinds:
        if re.fullmatch(pattern, topic) and (record := next(bag.records([topic]), None)):
            yield record


@contextmanager
def _naming_damage(record: Record) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"The calibration on {record.topic} is damaged ({error}). Copy or record it again.") from error


def _frame(stream: str) -> str:
    return f"{stream.lower()}_optical_frame"
