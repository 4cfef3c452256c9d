"""The RealSense Viewer's .db3 in each of its versions, MCAP with parts of its index missing, and odd calibrations."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader
from mcap.writer import IndexType, Writer
from rosbags.typesys import Stores, get_typestore

from agent3d_ros import InputError, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.streams.calibration import Calibration
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.exports.bag_writer import to_message
from support.bags import INFO, TF, record, without, write_bag
from support.encodings import COLORS, raw
from support.frames import CAMERA, read_frames, room_frames, shoot

TEXT = "std_msgs/msg/String"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
DEPTH = "/device_0/sensor_0/Depth_0"
COLOR = "/device_0/sensor_1/Color_0"
UNITS = "/device_0/sensor_0/option/Depth_Units/value"
WIDE = Intrinsics.from_fov(424, 320, 88)
COLOR_FROM_DEPTH = poses.from_euler([0.06, 0, 0], pitch=0.02, yaw=0.03)


def text(topic, words):
    return topic, TEXT, {"data": words}


def picture(topic, frame_id, kind, fields):
    return topic, kind, {"header": messages.header(frame_id, 0.5), **fields}


def depth_values():
    depth_m = shoot(room_frames()[0].map_from_camera @ COLOR_FROM_DEPTH, camera=WIDE).depth_m
    return (4000 * depth_m).astype(np.uint16)


def first_version():
    """All but the pictures is text."""
    entries = [("/file_version", "std_msgs/msg/UInt32", {"data": 4}), text(UNITS, "0.000250")]
    for stream, lens, offset in ((DEPTH, WIDE, np.eye(4)), (COLOR, CAMERA, COLOR_FROM_DEPTH)):
        pinhole = f"width={lens.width};height={lens.height};fx={lens.fx};ppx={lens.cx};fy={lens.fy};ppy={lens.cy}"
        turn, shift = (",".join(f"{value:f}" for value in part) for part in (offset[:3, :3].T.flat, offset[:3, 3]))
        entries += [
            text(f"{stream}/camera_info", f"{pinhole};model=Inverse Brown Conrady;coeffs=0,0,0,0,0"),
            text(f"{stream}/tf/ref_0", f"rotation={turn};translation={shift}"),
        ]
    return [
        *entries,
        picture(f"{DEPTH}/image/data", "Depth", *raw(depth_values(), "mono16")),
        picture(f"{COLOR}/image/data", "Color", *COLORS["rgb8"](room_frames()[0].color)),
    ]


def but(entries, word):
    return [entry for entry in entries if word not in entry[0]]


def unit_in_each_frame():
    return [*but(first_version(), UNITS), text(f"{DEPTH}/image/metadata", "frame_number=1;depth_units=0.000250;")]


def with_standard_messages():
    entries = first_version()
    links = []
    for stream, name, lens, offset in ((DEPTH, "Depth", WIDE, np.eye(4)), (COLOR, "Color", CAMERA, COLOR_FROM_DEPTH)):
        entries.append((f"{stream}/image/camera_info", INFO, messages.camera_info(messages.header(name, 0.5), lens)))
        links.append(messages.transform("ref_0", name, 0, poses.invert(offset)))
    return [*entries, ("/tf_static", TF, {"transforms": links})]


def compressed(form, data):
    return COMPRESSED, {"format": form, "data": np.frombuffer(data, np.uint8)}


def as_png():
    depth = bytes(12) + cv2.imencode(".png", depth_values())[1].tobytes()
    color = cv2.imencode(".png", room_frames()[0].color[..., ::-1])[1].tobytes()
    return [
        *but(with_standard_messages(), "/image/data"),
        picture(f"{DEPTH}/image/data/compressedDepth", "Depth", *compressed("16UC1; compressedDepth png", depth)),
        picture(f"{COLOR}/image/data/compressed", "Color", *compressed("rgb8; png compressed bgr8", color)),
    ]


def as_packed_yuyv():
    packed = zstandard.compress(bytes(COLORS["yuyv"](room_frames()[0].color)[1]["data"]))
    color = picture(f"{COLOR}/image/data/compressed", "Color", *compressed("YUYV; zstd; 320x240 step=648", packed))
    return [*but(as_png(), f"{COLOR}/image/data"), color]


def write_db3(path, entries, pack=bytes):
    """A lone file with only these two tables, as the SDK writes it."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, offered_qos_profiles)"
        )
        database.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        for number, (topic, kind, fields) in enumerate(entries, 1):
            data = pack(bytes(types.serialize_cdr(to_message(types, kind, fields), kind)))
            time_ns = 500_000_000 if "/image/" in topic else 0
            database.execute("INSERT INTO topics VALUES(?, ?, ?, 'cdr', '')", (number, topic, kind))
            database.execute("INSERT INTO messages VALUES(?, ?, ?, ?)", (number, number, time_ns, data))
    return path


@pytest.mark.parametrize(
    ("version", "pack"),
    [
        (first_version, bytes),
        (first_version, zstandard.compress),
        (unit_in_each_frame, zstandard.compress),
        (with_standard_messages, bytes),
        (as_png, bytes),
        (as_packed_yuyv, bytes),
    ],
)
def test_each_version_of_the_viewers_db3_is_registered_in_its_own_unit(tmp_path, caplog, version, pack):
    footage = open_source(write_db3(tmp_path / "desk.db3", version(), pack), load_settings())
    (read,) = footage.raw_frames(Drops())
    color, depth_m, camera, _ = read.pictures(footage.settings)
    assert np.mean(np.abs(depth_m - room_frames()[0].depth_m) < 0.025) > 0.95
    assert np.abs(color.astype(int) - room_frames()[0].color).mean() < 3
    assert camera == CAMERA
    assert footage.source.lack_of_poses
    assert caplog.text == ""


def test_a_damaged_calibration_in_a_db3_is_named(tmp_path):
    entries = [*but(first_version(), f"{COLOR}/camera_info"), text(f"{COLOR}/camera_info", "width=320;fx=")]
    with pytest.raises(InputError, match="Color_0/camera_info is damaged"):
        open_source(write_db3(tmp_path / "desk.db3", entries), load_settings())


@pytest.mark.parametrize(
    "options",
    [
        {"index_types": IndexType.CHUNK},
        {"index_types": IndexType.NONE},
        {"use_chunking": False},
        {"use_statistics": False},
        {"repeat_channels": False, "repeat_schemas": False, "use_summary_offsets": False},
    ],
    ids=["no message index", "no index", "no chunks", "no statistics", "no summary"],
)
def test_an_mcap_needs_no_part_of_its_index(tmp_path, caplog, options):
    (whole,) = write_bag(tmp_path / "whole", record(room_frames()[:3])).glob("*.mcap")
    with whole.open("rb") as source, (tmp_path / "bare.mcap").open("wb") as target:
        writer = Writer(target, **options)
        writer.start("ros2")
        channels = {}
        for schema, channel, message in make_reader(source).iter_messages():
            if channel.id not in channels:
                kind = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(channel.topic, channel.message_encoding, kind)
            writer.add_message(channels[channel.id], message.log_time, message.data, message.publish_time)
        writer.finish()
    frames, _ = read_frames(tmp_path / "bare.mcap")
    assert np.allclose([f.map_from_camera for f in frames], [f.map_from_camera for f in room_frames()[:3]])
    assert caplog.text == ""


@pytest.mark.parametrize("terms", [(1, 2, 3, 4), (1, 2, 3, 4, 0), (1, 2, 0, 0, 3, 4), (1, 2, 0, 0, 3, 4, 0, 0)])
def test_a_fisheye_may_be_padded_as_drivers_do(terms):
    assert Calibration.of_lens(CAMERA, "equidistant", np.array(terms)) == Calibration(CAMERA, (1, 2, 3, 4), True)


@pytest.mark.parametrize(("model", "terms"), [("equidistant", range(1, 9)), ("FTheta", (0.9, 0, 0, 0, 0))])
def test_a_lens_of_another_model_is_refused(model, terms):
    with pytest.raises(Unusable, match="not supported"):
        Calibration.of_lens(CAMERA, model, np.array(terms))


@pytest.mark.parametrize("has_info", [True, False])
def test_intrinsics_cure_a_bag_that_has_no_calibration(tmp_path, has_info):
    entries = record(room_frames()[:2])
    for _, _, kind, fields in entries:
        if kind == INFO:
            fields.update(k=np.full(9, np.nan), p=np.full(12, np.nan))
    bag = write_bag(tmp_path / "bag", entries if has_info else without(entries, "camera_info"))
    with pytest.raises(InputError, match="--intrinsics"):
        raise read_frames(bag)[1].none_usable()
    frames, _ = read_frames(bag, intrinsics=",".join(map(str, CAMERA.pinhole)))
    assert [frame.intrinsics for frame in frames] == [CAMERA] * 2
