"""What phones, scanners and PCL write."""

import json

import numpy as np
import open3d
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from agent3d_ros import InputError, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.scans.mesh_files import read_parts
from agent3d_ros.sources.scans.upright import AXES, upright_scan
from support.paths import needs_data, scannet
from support.scenes import as_cloud, as_trimesh, room_mesh

CLOUD = as_cloud(room_mesh(), 0.2)
POINTS = np.float32(CLOUD.vertices)
COLORS = CLOUD.colors[:, :3]


def ply(path, columns, more="", tail=b""):
    table = np.rec.fromarrays([*POINTS.T, *columns.values()], names=[*"xyz", *columns])
    kinds = "".join(
        f"property {'uchar' if table[name].dtype == 'u1' else 'float'} {name}\n" for name in table.dtype.names
    )
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(table)}\n{kinds}{more}end_header\n"
    path.write_bytes(header.encode() + table.tobytes() + tail)


def pcd(path, **options):
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(POINTS.astype(float)))
    cloud.colors = open3d.utility.Vector3dVector(COLORS / 255)
    open3d.io.write_point_cloud(str(path), cloud, **options)


def web_splat(path):
    rows = np.zeros(len(POINTS), [("at", "3f4"), ("scale", "3f4"), ("color", "4u1"), ("turn", "4u1")])
    rows["at"] = POINTS
    rows["scale"] = 0.01
    rows["color"] = CLOUD.colors
    path.write_bytes(rows.tobytes())


def splat_columns(opacity=4.0):
    colors = {f"f_dc_{i}": np.float32((COLORS[:, i] / 255 - 0.5) / 0.2820948) for i in range(3)}
    return colors | {"opacity": np.float32(np.broadcast_to(opacity, len(POINTS)))}


PCL_END = "element face 0\nelement camera 1\nproperty float focal\n", bytes(4)
CLOUDS = {
    "pcl.ply": lambda path: ply(path, dict(zip(("red", "green", "blue"), COLORS.T, strict=True)), *PCL_END),
    "packed.ply": lambda path: ply(path, {"rgb": np.uint32(COLORS @ (65536, 256, 1)).view("f4")}),
    "splat.ply": lambda path: ply(path, splat_columns()),
    "web.splat": web_splat,
    "binary.pcd": pcd,
    "text.pcd": lambda path: pcd(path, write_ascii=True),
    "packed.pcd": lambda path: pcd(path, compressed=True),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_is_read_in_its_colours_and_refused_when_cut_off(tmp_path, name):
    CLOUDS[name](path := tmp_path / name)
    (part,) = read_parts(path)
    assert np.allclose(part.vertices, POINTS, atol=1e-5)
    assert np.allclose(255 * part.colors, COLORS, atol=1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 64 * 32 + 5])
    with pytest.raises(InputError, match="cut off"):
        read_parts(path)


def test_faint_splats_are_no_surface(tmp_path):
    ply(tmp_path / "a.ply", splat_columns(np.where(POINTS[:, 2] > 1, -5, 4)))
    assert read_parts(tmp_path / "a.ply")[0].vertices[:, 2].max() <= 1


def test_a_draco_glb_is_the_room(tmp_path):
    pytest.importorskip("DracoPy")
    as_trimesh(room_mesh()).export(tmp_path / "a.glb", extension_draco=True)
    assert b"KHR_draco" in (tmp_path / "a.glb").read_bytes()
    mesh = open_source(tmp_path / "a.glb", load_settings(), needs_color=True).mesh
    assert mesh.area_m2 == pytest.approx(room_mesh().area_m2, rel=0.01)


@pytest.mark.parametrize(
    ("name", "content", "way"),
    [
        ("a.e57", "", "CloudCompare"),
        ("a.usdz", "", "GLB"),
        ("a.spz", "", "splat-transform"),
        ("a.sdf.xacro", "", "xacro FILE"),
        ("a.sdf", "<sdf><xacro:arg name='a'/></sdf>", "xacro FILE"),
        (
            "a.ply",
            "ply\nelement chunk 1\nelement vertex 9\nproperty uint packed_position\nend_header\n",
            "splat-transform",
        ),
        ("a.gltf", json.dumps({"extensionsRequired": ["EXT_meshopt_compression"]}), "gltf-transform"),
        ("frames/rgb/0.jpg", "", "no depth"),
    ],
)
def test_a_form_that_is_not_read_is_named_with_a_way_out(tmp_path, name, content, way):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=way) as error:
        open_source(tmp_path / name.partition("/")[0], load_settings())
    assert "damaged" not in str(error.value).replace(str(tmp_path), "")


def lean_deg(mesh, turn):
    return np.degrees(np.arccos(min((upright_scan(mesh.moved(turn), "auto", "z") @ turn)[2, 2], 1)))


@pytest.mark.parametrize("axis", AXES)
def test_any_axis_may_be_up(axis):
    assert lean_deg(room_mesh(), poses.invert(poses.level(AXES[axis]))) < 0.01


@pytest.mark.slow
@settings(max_examples=10, deadline=None)
@given(st.integers(0, 10_000))
def test_a_room_is_levelled_from_any_tilt(seed):
    assert lean_deg(room_mesh(), poses.from_quaternion((0, 0, 0), Rotation.random(random_state=seed).as_quat())) < 3


@needs_data
@pytest.mark.parametrize("room", ["0000", "0001", "0003", "0006", "0008", "0009", "0470"])
def test_real_scans_are_levelled_from_any_side(room):
    mesh = open_source(scannet(f"scene{room}_00"), load_settings(up="z")).mesh
    turns = [poses.invert(poses.level(up)) for up in (AXES["x"], AXES["-y"], AXES["-z"], (0.3, 0.4, 1))]
    assert [lean_deg(mesh, turn) < 2 for turn in turns] == [True] * 4
