"""Clouds as their drivers send them, up to the frame."""

import math

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics, unproject
from agent3d_ros.core.geometry.transforms import TransformBuffer
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.streams.assembler import FrameAssembler
from agent3d_ros.sources.streams.clouds import CloudMessage
from agent3d_ros.sources.streams.range_images import is_sparse
from agent3d_ros.storage.exports.bag_writer import to_message
from support import lidar_room as room
from support.bags import START_S, tf
from support.lidar_room import cloud

TYPES = get_typestore(Stores.ROS2_HUMBLE)
SWEEP = room.sweep(-0.03, room.spinning(0))
SWEEP_START_S = START_S - 0.03
DRIVERS = {
    "ouster": room.as_ouster,
    "velodyne": lambda start_s, points, t: cloud(start_s, points, time=t.astype("f4")),
    "velodyne, stamped at the end": lambda start_s, points, t: cloud(
        start_s + 0.1, points, time=(t - 0.1).astype("f4")
    ),
    "hesai": lambda start_s, points, t: cloud(start_s, points, timestamp=start_s + t),
    "robosense": lambda start_s, points, t: cloud(start_s + 0.1, points, timestamp=start_s + t),
    "livox": lambda start_s, points, t: cloud(start_s, points.reshape(-1, 3), timestamp=1e9 * (start_s + t.ravel())),
    "livox, converted": lambda start_s, points, t: cloud(start_s, points, offset_time=(1e9 * t).astype("u4")),
    "autoware": lambda start_s, points, t: cloud(start_s, points, time_stamp=(1e9 * t).astype("u4")),
    "milliseconds": lambda start_s, points, t: cloud(start_s, points, time=(1e3 * t).astype("f4")),
    "64-bit integers": lambda start_s, points, t: cloud(start_s, points, t=(1e9 * (start_s + t)).astype("u8")),
    "the lidar's own clock": lambda start_s, points, t: cloud(start_s, points, timestamp=4321 + t),
}


def assembled(*entries, without="", **options):
    """The frames of these and of one picture, and the drops."""
    settings = load_settings(fixed_frame="odom", **options)
    transforms = TransformBuffer()
    drops = Drops()
    assembler = FrameAssembler(settings, transforms, drops)
    for time_s, topic, kind, fields in [*room.camera_and_poses([0.0]), *entries]:
        message = to_message(TYPES, kind, fields)
        if "/tf" in topic and message.transforms[0].child_frame_id != without:
            transforms.add_message(message, static="static" in topic)
        elif "info" in topic:
            assembler.color_info = message
        elif "/tf" not in topic:
            (assembler.add_depth if kind == room.CLOUD else assembler.add_color)(message, min(time_s, START_S))
    return [frame.capture(settings).frame() for frame in assembler.ready(math.inf)], drops


def frame_of(*entries, **options):
    (frame,), _ = assembled(*entries, **options)
    return frame


def returns_of(frame):
    sides = ((side, frame.map_from_camera @ side.camera_from_image) for side in frame.range_images)
    return np.vstack([unproject(side.depth_m * side.is_measured, side.intrinsics, pose)[0] for side, pose in sides])


def share_right(frame):
    return np.mean(room.errors_m(returns_of(frame)) < 0.04)


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_motion_within_a_sweep_is_undone(driver):
    assert share_right(frame_of(DRIVERS[driver](SWEEP_START_S, *SWEEP))) > 0.99


@pytest.mark.parametrize(
    "times", [{}, {"t": 0 * SWEEP[1].astype("u4")}, {"time": (START_S + 64 + SWEEP[1]).astype("f4")}]
)
def test_a_sweep_with_no_usable_times_is_taken_at_its_stamp(times):
    found = returns_of(frame_of(cloud(SWEEP_START_S, SWEEP[0], **times)))
    errors_m = room.errors_m(found)
    assert 0.04 < np.percentile(errors_m, 80) < errors_m.max() < 0.35


def test_what_only_the_lidar_sees_is_not_in_the_cameras_depth():
    """The lidar sits 30 cm to the side, and sees wall that the post hides from the camera."""
    frame = frame_of(room.as_ouster(SWEEP_START_S, *SWEEP))
    color, true_m = room.shot(0.0)
    on_post = (color == room.RED).all(axis=2) & (frame.depth_m > 0)
    assert on_post.sum() > 1000
    assert np.mean(frame.depth_m[on_post] > true_m[on_post] + 0.3) < 0.03
    assert np.mean(np.abs(frame.depth_m - true_m) < 0.1) > 0.75


def test_the_robots_own_body_and_rays_with_no_return_are_left_out():
    points = SWEEP[0].copy()
    points[:, :40] *= 0.3 / np.linalg.norm(points[:, :40], axis=2, keepdims=True)
    points[:, 100:110], points[:, 200:210], points[:, 300:310] = np.nan, np.inf, 0
    entry = room.as_ouster(SWEEP_START_S, points, SWEEP[1])
    assert room.errors_m(returns_of(frame_of(entry))).max() < 0.1
    assert room.errors_m(returns_of(frame_of(entry, min_range_m=0.1))).max() > 0.5


@pytest.mark.parametrize("name", ["base_link", "odom", "camera_init"])
def test_a_cloud_that_was_moved_to_another_frame_is_seen_from_the_robot(name):
    pose = room.base_at(0.0) @ room.BASE_FROM_LIDAR
    rays = room.spinning(0) @ pose[:3, :3].T
    points = pose[:3, 3] + rays * room.cast(pose[:3, 3], rays)[0][..., None]
    far = poses.from_euler([20, 0, 0])
    own_from_odom = {"base_link": poses.invert(room.base_at(0.0)), "odom": np.eye(4), "camera_init": far}[name]
    above = tf("/tf_static", "camera_init", "odom", START_S, far)
    frame = frame_of(above, cloud(START_S, poses.apply(own_from_odom, points), name))
    assert share_right(frame) > 0.99
    assert len(frame.range_images) >= 4


@pytest.mark.parametrize(
    ("name", "axes"),
    [(room.OPTICAL, np.eye(4)), (room.OPTICAL, poses.BODY_FROM_OPTICAL), ("camera_link", poses.BODY_FROM_OPTICAL)],
)
def test_a_depth_cameras_organised_cloud_gives_its_depth_picture(name, axes):
    true_m = room.shot(0.0)[1]
    true_m[20:50, 30:90] = np.nan
    link = tf("/tf_static", room.OPTICAL, "camera_link", START_S, poses.invert(poses.BODY_FROM_OPTICAL))
    frame = frame_of(link, cloud(START_S, poses.apply(axes, room.CAMERA.rays() * true_m[..., None]), name))
    assert not frame.range_images
    assert np.allclose(frame.depth_m, np.nan_to_num(true_m), atol=1e-5)


@pytest.mark.parametrize("is_organised", [True, False])
def test_the_cloud_of_a_depth_camera_beside_the_colour_camera_is_registered(is_organised):
    wide = Intrinsics.from_fov(320, 240, 90)
    mount = room.BASE_FROM_CAMERA @ poses.from_euler([0.06, 0, 0])
    points = wide.rays() * room.shot(0.0, camera=wide, base_from_camera=mount)[1][..., None]
    link = tf("/tf_static", "base_link", "depth_optical_frame", START_S, mount)
    frame = frame_of(link, cloud(START_S, points if is_organised else points.reshape(-1, 3), "depth_optical_frame"))
    assert np.mean(np.abs(frame.depth_m - room.shot(0.0)[1]) < 0.06) > 0.95


def test_what_is_missing_is_named():
    entry = room.as_ouster(SWEEP_START_S, *SWEEP)
    assert "between the lidar and the camera" in " ".join(assembled(entry, without="lidar")[1].explain())
    since_boot = START_S, *room.as_ouster(1234.0, *SWEEP)[1:]
    assert "lidar's own clock" in " ".join(assembled(since_boot)[1].explain())
    jump = tf("/tf", "odom", "base_link", START_S + 0.06, poses.from_euler([3, 0, 0]))
    assert "jumped during the sweep" in " ".join(assembled(jump, entry)[1].explain())


def test_padded_rows_and_big_endian_numbers_are_read():
    points = np.arange(1, 19, dtype=">f8").reshape(2, 3, 3)
    fields = [{"name": axis, "offset": 8 * i, "datatype": 8, "count": 1} for i, axis in enumerate("xyz")]
    data = np.pad(points.reshape(2, -1).view(np.uint8), ((0, 0), (0, 5))).ravel()
    layout = {"fields": fields, "data": data, "point_step": 24, "row_step": 77, "is_bigendian": True}
    message = to_message(TYPES, room.CLOUD, cloud(1.0, points)[3] | layout)
    assert np.array_equal(CloudMessage(message, 1.0).points, points.reshape(-1, 3))


@pytest.mark.parametrize(
    "damage", [{"width": 901}, {"height": 2**31}, {"point_step": 4}, {"fields": []}, {"data": np.zeros(9, np.uint8)}]
)
def test_a_malformed_cloud_is_refused(damage):
    message = to_message(TYPES, room.CLOUD, cloud(1.0, SWEEP[0])[3] | damage)
    with pytest.raises(Unusable, match="A cloud cannot be read"):
        _ = CloudMessage(message, 1.0).points


def test_scattered_depth_is_sparse_and_a_little_solid_depth_is_not():
    rng = np.random.default_rng(0)
    rows, columns = np.indices((480, 640))
    blotches = np.kron(rng.random((20, 20)) < 0.2, np.ones((24, 32)))
    scattered = [rng.random(rows.shape) < share for share in (0.003, 0.03, 0.2)]
    rings = [(rows % 20 < size) & (columns % 4 < size) & (abs(rows - 240) < 150) for size in (1, 3)]
    solid = [
        rows > 470,
        (rows > 230) & (rows < 250),
        columns % 200 < 12,
        blotches,
        rng.random(rows.shape) < 0.5,
        rows < 0,
    ]
    assert [is_sparse(mask.astype(np.float32)) for mask in (*scattered, *rings)] == [True] * 5
    assert [is_sparse(mask.astype(np.float32)) for mask in solid] == [False] * 6
