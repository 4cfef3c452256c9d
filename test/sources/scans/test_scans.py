from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from agent3d_ros import InputError, build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.scans.renderer import Renderer
from support.paths import needs_data, scannet
from support.scenes import as_cloud, as_trimesh, room_mesh

CAMERA = Intrinsics.from_fov(81, 61, 60)
Y_UP = poses.from_euler([0, 0, 0], roll=-np.pi / 2)
FORMS = {
    "binary.ply": lambda mesh, path: as_trimesh(mesh).export(path),
    "ascii.ply": lambda mesh, path: as_trimesh(mesh).export(path, encoding="ascii"),
    "ROOM.OBJ": lambda mesh, path: as_trimesh(mesh).export(path, file_type="obj"),
    "room.glb": lambda mesh, path: as_trimesh(mesh).export(path),
    "cloud.ply": lambda mesh, path: as_cloud(mesh, 0.08).export(path),
    "ascii cloud.ply": lambda mesh, path: as_cloud(mesh, 0.08).export(path, encoding="ascii"),
}


def look_at_sofa(path, **settings):
    renderer = Renderer(open_source(path, load_settings(**settings)).mesh)
    frame = renderer.render(poses.look([2.3, 2.86, 0.2], -np.pi / 2), CAMERA)
    return frame.depth_m[30, 40], frame.color[30, 40]


@pytest.mark.parametrize("name", FORMS)
def test_each_form_renders_the_red_sofa_two_metres_away(tmp_path, name):
    FORMS[name](room_mesh(), tmp_path / name)
    depth, (red, green, _) = look_at_sofa(tmp_path / name)
    assert depth == pytest.approx(2.0, abs=0.03)
    assert red > 3 * int(green)


@pytest.mark.parametrize("name", ["binary.ply", "room.glb", "cloud.ply"])
@pytest.mark.parametrize("scale", [1, 100, 1000])
def test_y_up_and_other_units_are_put_right_with_a_warning(tmp_path, caplog, name, scale):
    source_from_map = Y_UP @ np.diag([scale, scale, scale, 1])
    room = as_cloud(room_mesh(), 0.08) if name == "cloud.ply" else as_trimesh(room_mesh())
    room.apply_transform(source_from_map).export(tmp_path / name)
    assert np.allclose(open_source(tmp_path / name, load_settings()).map_from_source @ source_from_map, np.eye(4))
    assert "--up" in caplog.text
    assert ("--units" in caplog.text) == (scale != 1)


@needs_data
@pytest.mark.parametrize("room", ["0000", "0001", "0003", "0006", "0008", "0009", "0470"])
def test_real_scans_are_set_upright_whichever_way_they_come(tmp_path, room):
    scan = trimesh.load(scannet(f"scene{room}_00"), process=False)
    for turn, name in ((np.eye(4), "z.ply"), (Y_UP, "y.ply"), (np.eye(4), "z.glb")):
        scan.copy().apply_transform(turn).export(tmp_path / name)
        assert np.allclose(open_source(tmp_path / name, load_settings()).map_from_source @ turn, np.eye(4)), name


def textured_floor(path):
    quarters = (
        np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8).repeat(8, 0).repeat(8, 1)
    )
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])
    material = trimesh.visual.material.SimpleMaterial(Image.fromarray(quarters), diffuse=[255] * 4)
    visual = trimesh.visual.TextureVisuals(corners, material)
    trimesh.Trimesh(np.c_[4 * corners, np.zeros(4)], [[0, 1, 2], [0, 2, 3]], visual=visual).export(path)


@pytest.mark.parametrize("name", ["floor.obj", "floor.glb"])
def test_a_texture_lies_the_right_way_round(tmp_path, name):
    textured_floor(tmp_path / name)
    renderer = Renderer(open_source(tmp_path / name, load_settings(up="z")).mesh)
    color, _ = renderer.shoot(np.array([[[1, 3, 1], [3, 3, 1], [1, 1, 1.0]]]), np.array([0, 0, -1.0]))
    assert color[0].tolist() == [[255, 0, 0], [0, 255, 0], [0, 0, 255]]


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("version 1, a pointer")])
def test_a_scan_that_lost_its_only_texture_is_colourless(tmp_path, caplog, lose):
    textured_floor(tmp_path / "floor.obj")
    (texture,) = tmp_path.glob("*.png")
    lose(texture)
    with pytest.raises(InputError, match="no colour"):
        build_map(tmp_path / "floor.obj")
    assert texture.name in caplog.text


@pytest.mark.parametrize("name", [name for name in FORMS if "OBJ" not in name])
def test_a_cut_off_file_is_refused(tmp_path, name):
    path = tmp_path / name
    FORMS[name](room_mesh(), path)
    whole = path.read_bytes()
    for share in (0.00005, 0.3, 0.7, 0.99):
        path.write_bytes(whole[: int(len(whole) * share)])
        with pytest.raises(InputError, match="cut off"):
            open_source(path, load_settings())


@pytest.mark.parametrize("ending", ["f 1 2", "v 0.5 0.", "f 1/1 2/2 3/3\nf 1/1 2/2 3"])
def test_an_obj_cut_inside_a_line_is_refused(tmp_path, ending):
    (path := tmp_path / "a.obj").write_text("v 0 0 0\nv 4 0 0\nv 0 4 0\nf 1 2 3\n" + ending)
    with pytest.raises(InputError, match="cut off"):
        open_source(path, load_settings())


NO_POINTS = (
    b"ply\nformat ascii 1.0\nelement vertex 0\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ply", b"", "empty"),
        ("a.ply", NO_POINTS, "empty"),
        ("a.glb", b"<html>" * 9, "not a GLB"),
        ("a.obj", b"\x00\xff" * 50, "again"),
        ("a.txt", b"1", "not a kind"),
    ],
)
def test_an_unusable_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        open_source(tmp_path / name, load_settings())


@pytest.mark.slow
@pytest.mark.parametrize("kind", [trimesh.Trimesh, trimesh.PointCloud])
def test_a_colourless_scan_maps_only_as_geometry(tmp_path, kind):
    mesh = room_mesh()
    scan = kind(mesh.vertices, mesh.triangles) if kind is trimesh.Trimesh else kind(mesh.sample(0.05)[0])
    scan.export(tmp_path / "a.ply")
    with pytest.raises(InputError, match="--labeller none"):
        build_map(tmp_path / "a.ply")
    assert look_at_sofa(tmp_path / "a.ply", labeller="none")[0] == pytest.approx(2, abs=0.03)
