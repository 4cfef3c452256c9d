"""Frames as a robot would publish them, and bags of those messages."""

from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from agent3d_ros.core.geometry import poses
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.exports.bag_writer import to_message
from support.encodings import COLORS, DEPTHS

TF = "tf2_msgs/msg/TFMessage"
INFO = "sensor_msgs/msg/CameraInfo"
START_S = 1_700_000_000.0
PERIOD_S = 0.2
MOUNT = poses.from_euler([0.1, 0.02, 0.9], pitch=0.1)


def tf(topic, parent, child, stamp_s, pose):
    return stamp_s, topic, TF, {"transforms": [messages.transform(parent, child, stamp_s, pose)]}


def image(topic, frame_id, stamp_s, encoded):
    kind, fields = encoded
    if "format" in fields:
        topic += "/compressedDepth" if "compressedDepth" in fields["format"] else "/compressed"
    return stamp_s, topic, kind, {"header": messages.header(frame_id, stamp_s), **fields}


def info(topic, frame_id, stamp_s, intrinsics):
    return stamp_s, topic, INFO, messages.camera_info(messages.header(frame_id, stamp_s), intrinsics)


def record(frames, color="rgb8", depth="16UC1", name="camera", optical=True, pose_topic=None, start_s=START_S):
    """Entries of time, topic, type and fields. The camera sits on a base, under map and odom."""
    frame_id = f"{name}_optical_frame" if optical else f"{name}_link"
    base_from_camera = MOUNT @ poses.BODY_FROM_OPTICAL
    entries = [tf("/tf_static", "base_link", frame_id, start_s, base_from_camera if optical else MOUNT)]
    for i, frame in enumerate(frames):
        stamp_s = start_s + i * PERIOD_S
        base = frame.map_from_camera @ poses.invert(base_from_camera)
        head = messages.header("odom", stamp_s)
        if pose_topic == "/odom":
            odometry = {"header": head, "child_frame_id": "base_link", "pose": {"pose": messages.pose(base)}}
            entries.append((stamp_s, "/odom", "nav_msgs/msg/Odometry", odometry))
        elif pose_topic:
            stamped = {"header": head, "pose": messages.pose(base)}
            entries.append((stamp_s, pose_topic, "geometry_msgs/msg/PoseStamped", stamped))
        else:
            entries += [tf("/tf", "map", "odom", stamp_s, np.eye(4)), tf("/tf", "odom", "base_link", stamp_s, base)]
        entries += [
            info(f"/{name}/color/camera_info", frame_id, stamp_s, frame.intrinsics),
            image(f"/{name}/color/image_raw", frame_id, stamp_s, COLORS[color](frame.color)),
            image(f"/{name}/depth/image_raw", frame_id, stamp_s, DEPTHS[depth](frame.depth_m)),
        ]
    return entries


def without(entries, word):
    return [entry for entry in entries if word not in entry[1]]


@cache
def _types(store):
    types = get_typestore(store)
    if TF not in types.types:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return types


def write_bag(path, entries, storage="mcap", compress=None):
    """A ROS 1 file if `path` ends in .bag, else a ROS 2 folder."""
    if path.suffix == ".bag":
        types = _types(Stores.ROS1_NOETIC)
        serialize = types.serialize_ros1
        writer = rosbag1.Writer(path)
        if compress:
            writer.set_compression(writer.CompressionFormat[compress])
    else:
        types = _types(Stores.ROS2_HUMBLE)
        serialize = types.serialize_cdr
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compress:
            writer.set_compression(rosbag2.CompressionMode[compress], rosbag2.CompressionFormat.ZSTD)
    kinds = {topic: kind for _, topic, kind, _ in entries}
    with writer:
        connections = {topic: writer.add_connection(topic, kind, typestore=types) for topic, kind in kinds.items()}
        for time_s, topic, kind, fields in sorted(entries, key=lambda entry: entry[0]):
            writer.write(connections[topic], round(time_s * 1e9), serialize(to_message(types, kind, fields), kind))
    return path
