"""Transforms and topics as robots and the RealSense Viewer record them."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from agent3d_ros import InputError, build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.exports.bag_writer import to_message
from support.bags import INFO, PERIOD_S, START_S, image, record, tf, without, write_bag
from support.encodings import COLORS, IMAGE, raw
from support.frames import CAMERA, overlap, points_of, room_frames, shoot

pytestmark = pytest.mark.slow


def room(path, entries, frames=None, **options):
    built = build_map(write_bag(path, entries), settings=load_settings(labeller="none", views=2, **options))
    assert overlap(built.points, points_of(frames or room_frames())) > 0.99
    return built


def under(namespace, entries):
    return [(time_s, namespace + topic, *rest) for time_s, topic, *rest in entries]


def parked():
    """Another robot's transforms, with the same frame names."""
    frames = [replace(frame, map_from_camera=poses.look([9, 9, 1], 0)) for frame in room_frames()]
    return [entry for entry in record(frames, start_s=START_S + 0.01) if "/tf" in entry[1]]


@pytest.mark.parametrize("other", ["/robot10", ""])
def test_the_cameras_namespace_has_its_own_tree(tmp_path, other):
    room(tmp_path / "bag", under("/robot1", record(room_frames())) + under(other, parked()))


def test_a_camera_in_no_namespace_asks_whose_transforms_to_use(tmp_path):
    own = record(room_frames())
    entries = without(own, "/tf") + under("/a", without(own, "/camera")) + under("/b", parked())
    with pytest.raises(InputError, match="--tf-namespace /a\n  --tf-namespace /b"):
        room(tmp_path / "asks", entries)
    room(tmp_path / "told", entries, tf_namespace="/a")


def test_a_fixed_frame_may_hang_below_the_body(tmp_path):
    entries = without(record(room_frames()), "/tf")
    entries.append(tf("/tf_static", "body", "camera_optical_frame", START_S, np.eye(4)))
    for i, frame in enumerate(room_frames()):
        entries.append(tf("/tf", "body", "spot/odom", START_S + i * PERIOD_S, poses.invert(frame.map_from_camera)))
    assert room(tmp_path / "bag", entries).provenance.visits[0]["read_with"]["fixed_frame"] == "spot/odom"


def test_pictures_and_transforms_that_are_all_stamped_zero_take_the_bags_times(tmp_path):
    entries = record(room_frames())
    for *_, fields in entries:
        for stamped in fields.get("transforms", [fields]):
            stamped["header"] = stamped["header"] | {"stamp": messages.time(0)}
    assert "stamped 0" in room(tmp_path / "bag", entries).provenance.warnings[0]


def test_no_pose_is_blended_across_lost_tracking(tmp_path):
    entries = record(room_frames(), pose_topic="/odom")
    odometry = [fields for _, topic, _, fields in entries if topic == "/odom"]
    odometry[5]["pose"]["pose"]["orientation"] = dict.fromkeys("xyzw", 0.0)
    odometry[9]["pose"]["covariance"] = 9999 * np.eye(6).ravel()
    built = room(tmp_path / "bag", entries, [f for i, f in enumerate(room_frames()) if i not in (5, 9)])
    assert built.provenance.frames == {"used": 14, "dropped": {"tracking was lost": 2}}


def test_a_drawn_picture_is_not_taken_for_the_colour(tmp_path):
    noise = np.random.default_rng(0).integers(0, 9, (240, 320, 1))
    photos = [replace(frame, color=(frame.color * 0.9 + noise).astype(np.uint8)) for frame in room_frames()]
    flat = COLORS["rgb8"](np.full((240, 320, 3), 7, np.uint8))
    drawn = [image(f"/camera/{name}/image_raw", "camera_optical_frame", START_S, flat) for name in ("output", "labels")]
    built = room(tmp_path / "bag", record(photos, "jpeg") + drawn)
    assert built.provenance.visits[0]["read_with"]["color_topic"] == "/camera/color/image_raw/compressed"


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_views_are_turned_upright_and_the_path_stays_the_cameras(tmp_path, quarters):
    frames = [frame.turned(quarters) for frame in room_frames()]
    built = room(tmp_path / "bag", record(frames))
    view = built.observations[0].view
    upright = room_frames()[round((view.stamp_s - START_S) / PERIOD_S)]
    assert np.allclose(view.map_from_camera, upright.map_from_camera)
    assert np.abs(view.color.astype(int) - upright.color).mean() < 3
    assert np.allclose(
        poses.from_quaternion((0, 0, 0), built.trajectory["quaternion"][0])[:3, :3], frames[0].map_from_camera[:3, :3]
    )


@pytest.mark.parametrize("tail", [b"", np.float32(0.00025).tobytes()], ids=["old SDK", "new SDK"])
def test_the_realsense_viewers_depth_is_registered_in_its_own_unit(tmp_path, tail):
    frame = room_frames()[0]
    wide = Intrinsics.from_fov(424, 320, 88)
    color_from_depth = poses.from_euler([0.06, 0, 0], pitch=0.02)
    depth_m = shoot(frame.map_from_camera @ color_from_depth, camera=wide).depth_m
    depth = "/device_0/sensor_0/Depth_0"
    color = "/device_0/sensor_1/Color_0"
    head = messages.header("1", 360.0)
    transform = "geometry_msgs/msg/Transform"
    entries = [
        ("/file_version", "std_msgs/msg/UInt32", {"data": 4}),
        ("/device_0/sensor_0/option/Depth Units/value", "std_msgs/msg/Float32", {"data": 0.00025}),
        (f"{depth}/info/camera_info", INFO, messages.camera_info(messages.header("", 0), wide)),
        (f"{color}/info/camera_info", INFO, messages.camera_info(messages.header("", 0), CAMERA)),
        (f"{depth}/tf/0", transform, messages.transform("", "", 0, np.eye(4))["transform"]),
        (f"{color}/tf/0", transform, messages.transform("", "", 0, color_from_depth)["transform"]),
        (f"{depth}/image/data", IMAGE, {"header": head, **raw((4000 * depth_m).astype(np.uint16), "mono16")[1]}),
        (f"{color}/image/data", IMAGE, {"header": head, **COLORS["rgb8"](frame.color)[1]}),
    ]
    types = get_typestore(Stores.ROS1_NOETIC)
    with rosbag1.Writer(tmp_path / "viewer.bag") as bag:
        for topic, kind, fields in entries:
            data = bytes(types.serialize_ros1(to_message(types, kind, fields), kind))
            bag.write(bag.add_connection(topic, kind, typestore=types), 1, data + tail * (kind == IMAGE))
    footage = open_source(tmp_path / "viewer.bag", load_settings())
    frames = list(footage.raw_frames(drops := Drops()))
    assert drops.explain() == []
    (read,) = frames
    assert np.mean(np.abs(read.pictures(footage.settings)[1] - frame.depth_m) < 0.025) > 0.95
