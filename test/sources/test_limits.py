"""Small files that claim or unpack to a great deal. Each is refused by name, and not by running out of memory."""

import io
import json
import resource
import sqlite3
import struct
import zlib
from contextlib import closing
from dataclasses import replace
from functools import cache

import lz4.frame
import numpy as np
import psutil
import pytest
import trimesh
import zstandard
from mcap import writer as mcap_writer
from PIL import Image
from rosbags import rosbag1

from agent3d_ros import InputError, build_map, load_settings
from agent3d_ros.core import limits
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.geometry import integration
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.bags.reader import Bag, deserialize
from agent3d_ros.sources.folders.pose_files import read_pose_rows
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.scans import mesh_sizes
from agent3d_ros.sources.scans.mesh_files import read_parts
from agent3d_ros.sources.streams.images import decode_file
from support.bags import record, write_bag
from support.frames import overlap, points_of, room_frames
from support.paths import ROOT
from support.scenes import as_trimesh, room_mesh


@pytest.fixture(autouse=True)
def under_a_cap_on_memory():
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 1_000_000_000, usual[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, usual)


@cache
def zeros(compression):
    """2 GB of them, as frames in a row."""
    return {"zstd": zstandard.compress, "lz4": lz4.frame.compress}[compression](bytes(10_000_000)) * 200


def png_of_size(side):
    """A header that claims the size, and the first pixels."""
    Image.new("RGB", (8, 8)).save(content := io.BytesIO(), "PNG")
    data = content.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("side", [7100, 30_000])
def test_a_vast_picture(side):
    with pytest.raises(ValueError, match=r"limit.*50,000,000"):
        decode_file(png_of_size(side))


def gltf(count):
    accessors = [{"count": count, "componentType": 5126, "type": "VEC3"}]
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}]
    return json.dumps({"asset": {"version": "2.0"}, "accessors": accessors, "meshes": meshes}).encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 50000001\nproperty float x\nend_header\n", "points"),
        ("a.ply", b"ply\r\nformat ascii 1.0\r\nelement vertex 3\r\nelement face 900000000\r\nend_header\r\n", "faces"),
        ("a.gltf", gltf(10**9), "points"),
        ("a.glb", b"glTF" + struct.pack("<III", 2, 0, len(gltf(10**9))) + b"JSON" + gltf(10**9), "points"),
    ],
    ids=["ply points", "ply faces", "gltf", "glb"],
)
def test_a_scan_that_declares_too_much(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{message}, and the limit is 50,000,000"):
        read_parts(tmp_path / name)


def test_an_objs_lines_are_counted_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(mesh_sizes, "MAX_POINTS", 99)
    (tmp_path / "a.obj").write_text("\nv not parsed" * 100)
    with pytest.raises(InputError, match="100 points"):
        read_parts(tmp_path / "a.obj")


def test_one_mesh_placed_very_often(tmp_path):
    scene = trimesh.Scene({"ball": trimesh.creation.icosphere(6)})
    for i in range(1300):
        scene.graph.update(f"copy {i}", geometry="ball")
    scene.export(tmp_path / "a.glb")
    with pytest.raises(InputError, match="points, and the limit"):
        read_parts(tmp_path / "a.glb")


def test_a_vast_texture(tmp_path):
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl m\nv 0 0 0\nv 4 0 0\nv 0 4 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    (tmp_path / "a.mtl").write_text("newmtl m\nmap_Kd a.png\n")
    (tmp_path / "a.png").write_bytes(png_of_size(40_000))
    with pytest.raises(InputError, match="1,600,000,000 pixels"):
        read_parts(tmp_path / "a.obj")


@pytest.mark.parametrize(
    ("name", "size", "read"),
    [
        ("a.ply", limits.MAX_SCAN_BYTES + 1, read_parts),
        ("poses.txt", 10**10, read_pose_rows),
        ("settings.yaml", 10**10, load_settings),
        ("labels.txt", 10**10, lambda path: load_labels(str(path))),
    ],
)
def test_a_vast_file(tmp_path, name, size, read):
    with (tmp_path / name).open("wb") as hollow:
        hollow.truncate(size)
    with pytest.raises(InputError, match="the limit"):
        read(tmp_path / name)


@pytest.mark.parametrize("form", ["{}: &{} [{}]", "{}: &{} {{<<: [{}]}}"])
def test_yaml_aliases_that_multiply(tmp_path, form):
    lines = [form.format(f"k{i}", f"k{i}", ", ".join([f"*k{i - 1}"] * 9)) for i in range(1, 12)]
    (tmp_path / "a.yaml").write_text("\n".join(["k0: &k0 {a: b}", *lines]))
    with pytest.raises(InputError, match="counting its aliases"):
        load_settings(tmp_path / "a.yaml")


def test_labels_up_to_the_limit_and_past_it(tmp_path):
    (path := tmp_path / "labels.txt").write_text("".join(f"thing {i}\n" for i in range(2000)))
    assert len(load_labels(str(path)).labels) == 2000
    path.write_text(path.read_text() + "one more")
    with pytest.raises(InputError, match="2000 labels"):
        load_labels(str(path))


def test_a_scan_wider_than_the_limit(tmp_path):
    as_trimesh(room_mesh().moved(np.diag([50, 1, 1, 1]))).export(tmp_path / "a.ply")
    with pytest.raises(InputError, match=r"spans 25\d m, and the limit is 200"):
        open_source(tmp_path / "a.ply", load_settings())


def geometry(tmp_path, frames):
    return build_map(write_bag(tmp_path / "bag", record(frames)), settings=load_settings(labeller="none", views=1))


def test_one_wild_pose_costs_only_its_frame(tmp_path):
    good = room_frames()[:4]
    wild = replace(good[1], map_from_camera=poses.from_euler([9000, 9000, 0]) @ good[1].map_from_camera)
    built = geometry(tmp_path, [*good[:2], wild, *good[2:]])
    assert built.provenance.frames == {"used": 4, "dropped": {"pose too far from the others": 1}}
    assert overlap(built.points, points_of(good)) > 0.99


def test_a_full_map_is_kept_and_takes_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(integration, "MAX_VOXELS", 100)
    assert geometry(tmp_path, room_frames()[:3]).provenance.frames == {"used": 1, "dropped": {"the map is full": 2}}


def test_a_compressed_file_that_unpacks_without_end(tmp_path):
    (tmp_path / "a.mcap.zstd").write_bytes(zeros("zstd"))
    with pytest.raises(InputError, match="1000 times its size"):
        Bag(tmp_path / "a.mcap.zstd")


def test_a_message_that_unpacks_without_end(tmp_path):
    bag = write_bag(tmp_path / "bag", record([]), "sqlite3")
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute("UPDATE messages SET data = ?", [zeros("zstd")])
    with pytest.raises(ValueError, match="limit of 256 MB"):
        deserialize(next(Bag(bag).records(["/tf_static"])))


@pytest.mark.parametrize("cut", [0, 50], ids=["indexed", "cut off"])
@pytest.mark.parametrize("name", ["a.mcap", "a.bag"])
def test_a_chunk_that_unpacks_to_more_than_it_declares(tmp_path, monkeypatch, caplog, name, cut):
    path = tmp_path / name
    if name == "a.mcap":
        packed = zeros("zstd")
        monkeypatch.setattr(zstandard, "compress", lambda data: packed)  # mcap uses one or the other, by its version
        monkeypatch.setattr(zstandard, "ZstdCompressor", lambda: zstandard)
        (writer := mcap_writer.Writer(str(path))).start("ros2")
        schema = writer.register_schema("std_msgs/msg/Empty", "ros2msg", b"")
        writer.add_message(writer.register_channel("/a", "cdr", schema), 1, bytes(5), 1)
        writer.finish()
    else:
        (writer := rosbag1.Writer(path)).set_compression(writer.CompressionFormat.LZ4)
        writer.compressor = lambda data: zeros("lz4")
        with writer:
            writer.write(writer.add_connection("/a", "std_msgs/msg/Empty", msgdef="", md5sum="0"), 1, b"")
    path.write_bytes(path.read_bytes()[: -cut or None])
    try:
        assert not list(Bag(path).records(["/a"]))
    except InputError:
        assert cut
    assert "limit of 256 MB" in caplog.text


def test_the_manual_states_each_limit():
    page = (ROOT / "docs" / "limits.md").read_text()
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            as_written = (
                [f"{value / 1e6:,.0f} MB"] if "BYTES" in name else [f"{value:,.0f}", f"{value / 1e6:,g} million"]
            )
            assert any(f" {text}" in page for text in as_written), name
