import shutil
import sqlite3
from dataclasses import replace

import cv2
import numpy as np
import pytest
from mcap.writer import Writer

from agent3d_ros import build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.bags.reader import Bag
from support.bags import PERIOD_S, START_S, image, info, record, tf, without, write_bag
from support.commands import run, run_json
from support.encodings import COLORS, DEPTHS, raw
from support.frames import CAMERA, office_frames, overlap, points_of, read_frames, room_frames, shoot
from support.paths import DATA, needs_data

AS_GIVEN = ("--poses", "given")  # or else missing poses are estimated, and a wrong unit is corrected


def geometry(source, **options):
    return build_map(source, settings=load_settings(labeller="none", views=2, **options))


def assert_is_the_room(built, frames=None, least=0.99):
    assert overlap(built.points, points_of(frames or room_frames())) > least


def lone(folder, pattern):
    (file,) = folder.glob(pattern)
    return file


def split(path, entries):
    path.mkdir()
    for i, part in enumerate(np.array_split(np.arange(len(entries)), 11)):
        lone(write_bag(path.with_name(f"part{i}"), [entries[j] for j in part]), "*.mcap").rename(
            path / f"drive_{i}.mcap"
        )
    return path


def old_sqlite(path, entries):
    with sqlite3.connect(lone(write_bag(path, entries, "sqlite3"), "*.db3")) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata")
    database.close()
    return path


def ros1_mcap(path, entries):
    bag = Bag(write_bag(path.with_suffix(".bag"), entries))
    with path.with_suffix(".mcap").open("wb") as stream:
        (writer := Writer(stream)).start("ros1")
        channels = {
            t: writer.register_channel(t, "ros1", writer.register_schema(kind.replace("/msg", ""), "ros1msg", b""))
            for t, kind in bag.kinds.items()
        }
        for entry in bag.records(channels):
            writer.add_message(channels[entry.topic], round(entry.time_s * 1e9), entry.data, 0)
        writer.finish()
    return path.with_suffix(".mcap")


CONTAINERS = {
    "mcap folder": write_bag,
    "lone mcap": lambda path, entries: lone(write_bag(path, entries), "*.mcap"),
    "mcap with zstd chunks": lambda path, entries: write_bag(path, entries, compress="STORAGE"),
    "sqlite folder": lambda path, entries: write_bag(path, entries, "sqlite3"),
    "lone sqlite": lambda path, entries: lone(write_bag(path, entries, "sqlite3"), "*.db3"),
    "zstd file": lambda path, entries: write_bag(path, entries, "sqlite3", "FILE"),
    "zstd messages": lambda path, entries: write_bag(path, entries, "sqlite3", "MESSAGE"),
    "split": split,
    "no definitions": old_sqlite,
    "ros1": lambda path, entries: write_bag(path.with_suffix(".bag"), entries),
    "ros1 lz4": lambda path, entries: write_bag(path.with_suffix(".bag"), entries, compress="LZ4"),
    "ros1 in mcap": ros1_mcap,
}


@pytest.mark.parametrize("form", CONTAINERS)
def test_each_container_gives_the_frames_that_were_recorded(tmp_path, caplog, form):
    frames, drops = read_frames(CONTAINERS[form](tmp_path / "mon trajet é", record(room_frames())))
    for i, (frame, recorded) in enumerate(zip(frames, room_frames(), strict=True)):
        assert frame.stamp_s == pytest.approx(START_S + i * PERIOD_S, rel=0, abs=1e-5)
        assert frame.intrinsics == recorded.intrinsics
        assert np.array_equal(frame.color, recorded.color)
        assert np.abs(frame.depth_m - recorded.depth_m).max() < 1e-5
        assert np.allclose(frame.map_from_camera, recorded.map_from_camera)
    assert not drops.counts
    assert not caplog.text


@pytest.mark.slow
def test_a_bag_gives_the_room(tmp_path):
    built = geometry(write_bag(tmp_path / "mon trajet é", record(room_frames())))
    assert_is_the_room(built)
    assert built.provenance.frames == {"used": 16, "dropped": {}}
    assert built.provenance.warnings == []


@needs_data
def test_the_office_as_a_compressed_bag_is_the_folders_office(tmp_path):
    built = geometry(write_bag(tmp_path / "office", record(office_frames(), "jpeg", "32FC1 png")))
    assert overlap(built.points, geometry(DATA / "office-rgbd").points, 0.03) > 0.99


@pytest.fixture(scope="module")
def office_start(tmp_path_factory):
    return geometry(write_bag(tmp_path_factory.mktemp("office") / "bag", record(office_frames()[:2])))


@needs_data
@pytest.mark.parametrize("i", range(max(len(CONTAINERS), len(COLORS), len(DEPTHS))))
def test_real_frames_give_the_same_map_in_every_container_and_encoding(tmp_path, office_start, i):
    container, color, depth = (list(forms)[i % len(forms)] for forms in (CONTAINERS, COLORS, DEPTHS))
    built = geometry(CONTAINERS[container](tmp_path / "office", record(office_frames()[:2], color, depth)))
    assert overlap(built.points, office_start.points, 0.03) > 0.99


def late(entries, word, seconds):
    return [(time_s + seconds * (word == topic), topic, *rest) for time_s, topic, *rest in entries]


def unaligned(frames):
    """A wider depth camera of another size, 6 cm to the side."""
    offset = poses.from_euler([0.06, 0, 0], pitch=0.02)
    wide = Intrinsics.from_fov(424, 320, 88)
    entries = [
        *without(record(frames), "depth"),
        tf("/tf_static", "camera_optical_frame", "depth_optical_frame", START_S, offset),
    ]
    for i, frame in enumerate(frames):
        stamp_s = START_S + i * PERIOD_S
        depth = shoot(frame.map_from_camera @ offset, camera=wide).depth_m
        entries.append(image("/camera/depth/image_rect_raw", "depth_optical_frame", stamp_s, DEPTHS["16UC1"](depth)))
        entries.append(info("/camera/depth/camera_info", "depth_optical_frame", stamp_s, wide))
    return entries


def distorted(frames):
    d = np.array([0.25, -0.1, 0.004, -0.003, 0])
    pixels = np.indices((CAMERA.width, CAMERA.height), np.float32).T.reshape(-1, 1, 2)
    source = cv2.undistortPoints(pixels, CAMERA.matrix, d, P=CAMERA.matrix).reshape(CAMERA.height, CAMERA.width, 2)
    bent = [
        replace(f, color=cv2.remap(f.color, source, None, 1), depth_m=cv2.remap(f.depth_m, source, None, 0))
        for f in frames
    ]
    return [(*entry[:3], entry[3] | {"d": d} if "info" in entry[1] else entry[3]) for entry in record(bent)]


def d405(frames):
    """Its colour is named as if it were rectified, and is not."""
    entries = distorted(frames)
    return [(s, topic.replace("color/image_raw", "color/image_rect_raw"), *rest) for s, topic, *rest in entries]


def half_size_depth(frames):
    return record(
        [replace(f, depth_m=shoot(f.map_from_camera, camera=CAMERA.resized(160, 120)).depth_m) for f in frames]
    )


RIGS = {
    "static transforms at the end": lambda frames: late(record(frames), "/tf_static", 60),
    "transforms after their images": lambda frames: late(record(frames), "/tf", 0.7),
    "camera info once, at the end": lambda frames: [
        *without(record(frames), "info"),
        info("/camera/color/camera_info", "camera_optical_frame", START_S + 9, CAMERA),
    ],
    "odometry": lambda frames: record(frames, pose_topic="/odom"),
    "pose topic": lambda frames: record(frames, pose_topic="/slam/pose"),
    "gazebo frame": lambda frames: record(frames, depth="32FC1 inf", optical=False),
    "unaligned depth": unaligned,
    "distorted": distorted,
    "d405": d405,
    "half-size depth": half_size_depth,
}


@pytest.mark.slow
@pytest.mark.parametrize("rig", RIGS)
def test_each_rig_gives_the_room_with_colours_in_place(tmp_path, rig):
    built = geometry(write_bag(tmp_path / "bag", RIGS[rig](room_frames())))
    assert_is_the_room(built, least=0.96)
    red = built.points[built.colors[:, 0] > 3 * built.colors[:, 1].astype(int)]
    assert built.provenance.frames["used"] == 16
    assert np.mean((np.abs(red[:, 0] - 2.5) < 1.12) & (red[:, 1] < 0.95) & (red[:, 2] > 0.05)) > 0.98


@pytest.mark.slow
def test_a_world_that_is_the_first_optical_camera_is_levelled(tmp_path):
    first = poses.invert(room_frames()[0].map_from_camera)
    entries = without(record(room_frames(), optical=False), "/tf")
    entries += [
        tf("/tf", "world", "camera_link", START_S + i * PERIOD_S, first @ f.map_from_camera)
        for i, f in enumerate(room_frames())
    ]
    built = geometry(write_bag(tmp_path / "bag", entries))
    assert (built.map_from_source @ first)[2, 2] > 0.9999
    assert (
        overlap(poses.apply(poses.invert(built.map_from_source @ first), built.points), points_of(room_frames())) > 0.99
    )


@pytest.mark.slow
def test_several_cameras_print_options_that_work(tmp_path):
    rear = without(record(room_frames(), "jpeg", "16UC1 png", name="rear"), "/tf") + record([], name="rear")
    bag = write_bag(
        tmp_path / "bag", record(room_frames()) + without(record(room_frames(), "jpeg"), "/tf")[1::3] + rear
    )
    options = [
        line.split()
        for line in run("map", bag, "-o", tmp_path / "map", expect=2).stderr.splitlines()
        if "--color-topic" in line
    ]
    assert [words[1] for words in options] == ["/camera/color/image_raw", "/rear/color/image_raw/compressed"]
    assert run_json("map", bag, "-o", tmp_path / "map", "--labeller", "none", *options[1])["frames"]["used"] == 16


def skewed(entries):
    return [
        image(topic, "camera_optical_frame", t + 0.1, (kind, {k: v for k, v in fields.items() if k != "header"}))
        if "depth" in topic
        else (t, topic, kind, fields)
        for t, topic, kind, fields in entries
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda entries: without(entries, "info"), "no camera info"),
        (lambda entries: without(entries, "/tf_static"), "only as far as 'camera_optical_frame'"),
        (lambda entries: without(entries, "/tf"), "There is no /tf"),
        (
            lambda entries: [
                *without(entries, "depth"),
                image("/camera/depth/image", "x", START_S, raw(np.ones((4, 4), np.uint8), "mono8")),
            ],
            "8-bit depth",
        ),
        (lambda entries: without(unaligned(room_frames()), "depth/camera_info"), "depth not aligned"),
        (
            lambda entries: record([replace(f, depth_m=1000 * f.depth_m) for f in room_frames()], depth="32FC1 nan"),
            "depth_unit_m",
        ),
        (
            lambda entries: [
                *without(entries, "/tf"),
                tf("/tf", "base_link", "camera_optical_frame", START_S, np.eye(4)),
            ],
            "only as far as 'base_link'",
        ),
        (skewed, "stamps far apart"),
    ],
)
def test_what_a_bag_lacks_is_named(tmp_path, spoil, message):
    bag = write_bag(tmp_path / "bag", spoil(record(room_frames())))
    assert message in run("map", bag, "-o", tmp_path / "map", *AS_GIVEN, expect=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", ["mcap folder", "lone mcap", "mcap with zstd chunks", "sqlite folder", "zstd file", "ros1", "ros1 lz4"]
)
def test_a_recording_cut_off_by_a_crash_gives_the_map_up_to_the_cut(tmp_path, form):
    bag = CONTAINERS[form](tmp_path / "bag", record(room_frames()))
    file = max(bag.iterdir(), key=lambda path: path.stat().st_size) if bag.is_dir() else bag
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    if form == "sqlite folder":
        (bag / "metadata.yaml").unlink()
    built = geometry(bag)
    used = built.provenance.frames["used"]
    assert 6 <= used < 14
    assert "cut off" in built.provenance.warnings[0]
    assert_is_the_room(built, room_frames()[:used])


@pytest.mark.slow
def test_fewer_messages_than_declared_is_never_silent(tmp_path):
    bag = write_bag(tmp_path / "bag", record(room_frames()), "sqlite3")
    with sqlite3.connect(lone(bag, "*.db3")) as database:
        database.execute("DELETE FROM messages WHERE id > 41")
    database.close()
    assert "declares 81 messages and the files hold 41" in geometry(bag).provenance.warnings[0]


def test_messages_still_in_a_write_ahead_log_are_read(tmp_path):
    bag = write_bag(tmp_path / "bag", record(room_frames()), "sqlite3")
    database = sqlite3.connect(lone(bag, "*.db3"), isolation_level=None)
    database.executescript(
        "CREATE TABLE kept AS SELECT * FROM messages; DELETE FROM messages WHERE id > 6; PRAGMA journal_mode = WAL;"
    )
    database.executescript("PRAGMA wal_autocheckpoint = 0; INSERT INTO messages SELECT * FROM kept WHERE id > 6")
    crashed = shutil.copytree(bag, tmp_path / "crashed")
    database.close()
    assert len(read_frames(crashed)[0]) == 16


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag"])
@pytest.mark.parametrize("content", [b"", b"not a bag at all" * 20])
def test_a_file_that_is_no_bag_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert "Nothing in it can be read" in run("info", tmp_path / name, expect=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("origin_s", [0, START_S])
def test_from_and_until_take_seconds_or_stamps(tmp_path, origin_s):
    bag = write_bag(tmp_path / "bag", record(room_frames()))
    result = run_json(
        "map", bag, "-o", tmp_path / "map", "--labeller", "none", "--from", origin_s + 0.9, "--until", origin_s + 2.1
    )
    assert result["frames"] == {"used": 6, "dropped": {"outside --from and --until": 10}}


@needs_data
@pytest.mark.parametrize(
    ("name", "count", "lacks"),
    [
        ("raw.bag", 4, ["camera info", "poses"]),
        ("compressed.bag", 4, ["camera info", "poses"]),
        ("compressedDepth.bag", 1, ["colour image", "camera info", "poses"]),
        ("aruco_images.bag", 16, ["depth image", "poses"]),
        ("turtlesim_tf.bag", 8647, ["colour image", "depth image", "camera info"]),
        ("ouster_ros1_profile.mcap", 273, ["camera info", "poses"]),
        ("talker_mcap", 20, ["colour image", "depth image", "camera info", "poses"]),
        ("talker_sqlite3", 20, ["colour image", "depth image", "camera info", "poses"]),
    ],
)
def test_real_bags_are_read_whole_and_what_they_lack_is_named(tmp_path, name, count, lacks):
    found = run_json("info", DATA / "bags" / name, *AS_GIVEN)
    bag = Bag(DATA / "bags" / name)
    assert found["messages"] == count == len(list(bag.records(bag.kinds)))
    assert found["warnings"] == []
    assert len(found["missing"]) == len(lacks)
    refusal = run("map", DATA / "bags" / name, "-o", tmp_path / "map", *AS_GIVEN, expect=2).stderr
    assert all(f"no {what}" in refusal for what in lacks)
