"""Recordings of the RealSense Viewer and SDK, which are bags with conventions of their own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import TransformBuffer, pose_of
from agent3d_ros.sources.bags.reader import Bag, deserialize
from agent3d_ros.sources.bags.salvage import Record

_STREAM = re.compile(r"/device_\d+/sensor_\d+/([^/]+)/")
_ENCODINGS = {"YUYV": "yuyv", "yuv422": "uyvy"}
_DEPTH_UNITS_BYTES = 4


def is_realsense(bag: Bag) -> bool:
    return "/file_version" in bag.kinds and any(map(_STREAM.match, bag.kinds))


def read_message(record: Record) -> Any:
    """As a ROS driver would have sent it. Each stream gets a frame of its own, in place of a version number."""
    try:
        message = deserialize(record)
    except ValueError:  # since SDK 2.45 an image ends with its depth unit, which the sensor's options repeat
        message = deserialize(replace(record, data=record.data[:-_DEPTH_UNITS_BYTES]))
    if hasattr(message, "header") and (stream := _STREAM.match(record.topic)):
        message = replace(message, header=replace(message.header, frame_id=_frame(stream[1])))
    if getattr(message, "encoding", "") in _ENCODINGS:
        message = replace(message, encoding=_ENCODINGS[message.encoding])
    # Its kinds of Brown-Conrady have OpenCV's coefficients, as the maker's ROS driver takes them too.
    if getattr(message, "distortion_model", "").startswith("Kannala"):
        message = replace(message, distortion_model="equidistant", D=np.asarray(message.D)[:4])
    return message


def add_extrinsics(bag: Bag, transforms: TransformBuffer) -> None:
    """Each stream's topic `tf/N` takes points from the reference stream of group N into that stream."""
    for topic, message in _first_messages(bag, r"/tf/\d+$"):
        if stream := _STREAM.match(topic):
            stream_from_reference = pose_of(message.translation, message.rotation)
            reference = f"reference_{topic.rpartition('/')[2]}"
            transforms.add(reference, _frame(stream[1]), 0.0, poses.invert(stream_from_reference), static=True)


def depth_unit_m(bag: Bag, depth_topic: str) -> float:
    sensor = "/".join(depth_topic.split("/")[:3])
    units = _first_messages(bag, f"^{re.escape(sensor)}/option/Depth Units/value$")
    return next((float(f"{message.data:.6g}") for _, message in units), 0.0)


def _first_messages(bag: Bag, pattern: str) -> Iterator[tuple[str, Any]]:
    for topic in bag.kinds:
        if re.search(pattern, topic) and (record := next(bag.records([topic]), None)):
            yield topic, deserialize(record)


def _frame(stream: str) -> str:
    return f"{stream.lower()}_optical_frame"
