"""Colours under each usual name and in each usual range, and coordinates that have lost their digits."""

import numpy as np
import pytest

from agent3d_ros import InputError, load_settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.scans.mesh_files import read_parts
from support.scenes import room_mesh

CORNERS = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0], [0, 0, 2]], "f4")
COLORS = np.array([[1, 0.2, 0], [0.4, 0.6, 0.8], [0, 0, 0], [0.2, 0.2, 1]])
RGB = ("red", "green", "blue")
KINDS = {"u1": "uchar", "u2": "ushort", "i4": "int", "f4": "float", "f8": "double"}


def write_ply(path, points, colors, names=RGB, is_text=False, has_face=False):
    table = np.rec.fromarrays([*points.T, *colors.T], names=[*"xyz", *names])
    lines = ["ply", f"format {'ascii' if is_text else 'binary_little_endian'} 1.0", f"element vertex {len(table)}"]
    lines += [f"property {KINDS[table.dtype[name].str[1:]]} {name}" for name in table.dtype.names]
    lines += ["element face 1", "property list uchar int vertex_indices"] * has_face + ["end_header"]
    if is_text:
        lines += [" ".join(map(str, row)) for row in table.tolist()] + ["3 0 1 2"] * has_face
    body = b"" if is_text else table.tobytes() + (b"\3" + np.int32([0, 1, 2]).tobytes()) * has_face
    path.write_bytes("\n".join([*lines, ""]).encode() + body)
    return path


@pytest.mark.parametrize("has_face", [False, True])
@pytest.mark.parametrize("is_text", [False, True])
@pytest.mark.parametrize(
    ("kind", "white", "names"),
    [
        ("f4", 1, RGB),
        ("f4", 255, RGB),
        ("f8", 255, "rgb"),
        ("u2", 65535, RGB),
        ("u2", 255, RGB),
        ("i4", 255, ("Red", "Green", "Blue")),
        ("u1", 255, ("diffuse_red", "diffuse_green", "diffuse_blue")),
    ],
)
def test_a_ply_keeps_its_colours(tmp_path, kind, white, names, is_text, has_face):
    path = write_ply(tmp_path / "a.ply", CORNERS, (COLORS * white).astype(kind), names, is_text, has_face)
    assert np.allclose(read_parts(path)[0].colors, COLORS, atol=0.01)


@pytest.mark.parametrize("white", [1, 255])
def test_an_obj_keeps_its_colours(tmp_path, white):
    lines = [f"v {' '.join(map(str, row))}" for row in np.c_[CORNERS, COLORS * white]]
    (tmp_path / "a.obj").write_text("\n".join([*lines, "f 1 2 3", "f 1 2 4", ""]))
    assert np.allclose(read_parts(tmp_path / "a.obj")[0].colors, COLORS, atol=0.01)


def test_utm_coordinates_need_doubles(tmp_path):
    points = room_mesh().sample(0.15)[0] + np.array([450_000.0, 5_400_000, 120])
    colors = np.zeros(points.shape, "u1")
    with pytest.raises(InputError, match=r"lost its precision.*0\.5 m"):
        open_source(write_ply(tmp_path / "a.ply", points.astype("f4"), colors), load_settings())
    scan = open_source(write_ply(tmp_path / "a.ply", points, colors), load_settings(up="z"))
    assert np.allclose(np.ptp(scan.mesh.vertices, axis=0), (5.1, 4.1, 2.4), atol=0.5)
