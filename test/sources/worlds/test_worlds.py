import re

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from agent3d_ros import InputError, load_settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.worlds import gazebo_worlds
from support.paths import DATA, needs_data

BOX = "<visual name='v'><geometry><box><size>2 1 1</size></box></geometry></visual>"


def bounds(folder, body):
    (folder / "worlds").mkdir(exist_ok=True)
    (folder / "worlds" / "a.world").write_text(f"<sdf version='1.9'><world name='w'>{body}</world></sdf>")
    vertices = open_source(folder, load_settings()).mesh.vertices
    return np.array([vertices.min(axis=0), vertices.max(axis=0)])


def model(folder, name, body):
    (folder / "models" / name).mkdir(parents=True)
    (folder / "models" / name / "model.config").write_text("<model><sdf version='1.6'>thing.sdf</sdf></model>")
    (folder / "models" / name / "thing.sdf").write_text(f"<sdf><model name='{name}'>{body}</model></sdf>")


def test_poses_compose_through_models_links_and_frames(tmp_path):
    body = f"""<model name='m'><pose degrees='true'>10 0 0 0 0 90</pose><frame name='f'><pose>3 0 0 0 0 0</pose></frame>
        <link name='l'><pose relative_to='f'>0 0 2 0 0 0</pose>{BOX}</link></model>"""
    assert np.allclose(bounds(tmp_path, body), [(9.5, 2, 1.5), (10.5, 4, 2.5)])


def test_an_included_mesh_takes_its_collada_unit_its_scale_and_the_includes_pose(tmp_path, caplog):
    mesh = "<mesh><uri>model://crate/box.dae</uri><scale>2 1 1</scale></mesh>"
    model(
        tmp_path,
        "crate",
        f"<pose>9 9 9 0 0 0</pose><link name='l'><visual name='v'><geometry>{mesh}</geometry></visual></link>",
    )
    collada = trimesh.exchange.dae.export_collada(trimesh.creation.box((100, 100, 100)))
    (tmp_path / "models/crate/box.dae").write_bytes(
        collada.replace(b"<up_axis>", b'<unit name="cm" meter="0.01"/><up_axis>')
    )
    body = (
        "<include><uri>model://crate</uri><pose>5 0 0 0 0 0</pose></include><include><uri>model://gone</uri></include>"
    )
    assert np.allclose(bounds(tmp_path, body), [(4, -0.5, -0.5), (6, 0.5, 0.5)])
    assert "model://gone was not found" in caplog.text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<model", "cannot be read as SDF"),
        ("<model name='m'><pose>1 2</pose></model>", "must hold 6"),
        ("", "shows nothing"),
        ("<include><uri>model://loop</uri></include>", "includes itself"),
        (f"<link>{BOX}</link><link><pose>300 0 0 0 0 0</pose>{BOX}</link>", "spans 302 m"),
        (f"<link><pose>5e6 0 0 0 0 0</pose>{BOX}</link>", "5000 km"),
    ],
)
def test_a_bad_world_is_named(tmp_path, body, message):
    model(tmp_path, "loop", "<include><uri>model://loop</uri></include>")
    with pytest.raises(InputError, match=message):
        bounds(tmp_path, body)


def test_includes_that_multiply_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(gazebo_worlds, "MAX_WORLD_PARTS", 500)
    for level in range(12):
        model(tmp_path, f"m{level}", f"<include><uri>model://m{level + 1}</uri></include>" * 9)
    with pytest.raises(InputError, match="more than 500 models"):
        bounds(tmp_path, "<include><uri>model://m0</uri></include>")


WORLD = """<?xml version='1.0' encoding='utf-8'?><sdf><world name='w'>
<include><uri>model://crate</uri><pose relative_to='m'>1 0 0 0 0 0 1</pose></include>
<model name='m'><pose degrees='true'>1 2 0 0 0 90</pose><frame name='f' attached_to='l'/><link name='l'>
<visual name='a'><pose>0 0 1 0 0 0</pose><material><diffuse>1 0 0 1</diffuse></material>
<geometry><cylinder><radius>0.5</radius><length>2</length></cylinder></geometry></visual>
<visual name='b'><geometry><capsule><radius>0.1</radius><length>1</length></capsule></geometry></visual>
<visual name='c'><geometry><ellipsoid><radii>1 2 3</radii></ellipsoid></geometry></visual>
<visual name='d'><pose>0 0 0 0 0 0</pose><geometry><plane/></geometry></visual>
</link></model></world></sdf>"""
VALUES = ["", "0", "-1", "nan", "1e308", "9e8", "1,5", "f", "l", "m", ".", "x" * 300, "big5", "&e;", "<", "0 0"]


@pytest.fixture(scope="module")
def beside_a_crate(tmp_path_factory):
    model(folder := tmp_path_factory.mktemp("world"), "crate", f"<link name='l'>{BOX}</link>")
    (folder / "models/crate/thing.sdf").rename(folder / "models/crate/model.sdf")
    (folder / "models/crate/model.config").write_text("<model><name>names no file</name></model>")
    return folder / "a.world"


@pytest.mark.slow
@settings(max_examples=200)
@given(st.dictionaries(st.integers(0, 200), st.sampled_from(VALUES), max_size=3))
def test_a_damaged_world_gives_a_mesh_within_the_limits_or_is_named(beside_a_crate, edits):
    pieces = re.split(r"((?<=')[\w.-]+(?=')|(?<=[> ])[\d.]+(?=[< ])|crate)", WORLD)
    for at, value in edits.items():
        pieces[1 + 2 * (at % (len(pieces) // 2))] = value
    beside_a_crate.write_text("".join(pieces))
    try:
        mesh = gazebo_worlds.load_world(beside_a_crate)
    except InputError as error:
        assert edits
        assert re.search(r"a\.world|model\.sdf|must hold", str(error))
    else:
        assert np.ptp(mesh.vertices, axis=0).max() <= 200.01
        assert mesh.triangles.max() < len(mesh.vertices)
        assert np.isfinite(mesh.colors).all()


@needs_data
def test_the_house_has_its_true_size_and_its_missing_photos_are_warnings(caplog):
    mesh = open_source(DATA / "house", load_settings()).mesh
    assert np.ptp(mesh.vertices, axis=0)[:2] == pytest.approx((19, 11), abs=0.6)
    assert len(mesh.textures) > 30
    assert "PortraitA_01.jpg, which is missing" in caplog.text


def test_a_saved_state_moves_scales_and_deletes(tmp_path):
    model(tmp_path, "crate", f"<link name='l'>{BOX}</link>")
    body = f"""<include><uri>model://crate</uri><name>mine</name></include>
        <model name='gone'><link name='l'>{BOX}</link></model>
        <state><deletions><name>gone</name></deletions><model name='mine'><pose>5 0 0 0 0 0</pose><scale>1 1 2</scale>
        <link name='l'><pose>5 3 0 0 0 0</pose></link></model></state>"""
    assert np.allclose(bounds(tmp_path, body), [(4, 2.5, -1), (6, 3.5, 1)])


def test_a_fuel_model_comes_from_gazebos_cache_in_its_newest_version(tmp_path, monkeypatch):
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path / "cache"))
    for version in (2, 10):
        (folder := tmp_path / f"cache/fuel.example/someone/models/office chair/{version}").mkdir(parents=True)
        (folder / "model.config").write_text("<model><description>a <b>chair</description></model>")
        (folder / "model.sdf").write_text(
            f"<sdf><model><link><pose>{version} 0 0 0 0 0</pose>{BOX}</link></model></sdf>"
        )
    body = "<include><uri>https://fuel.example/1.0/Someone/models/Office%20Chair</uri></include>"
    assert bounds(tmp_path, body)[:, 0].tolist() == [9, 11]


def test_what_gazebo_forgives_is_read(tmp_path):
    body = f"<!-- a -- b --><gz:plugin gz:type='x'>tom & jerry</gz:plugin><link>{BOX}</link>"
    assert np.allclose(bounds(tmp_path, body)[1], (1, 0.5, 0.5))


@pytest.mark.parametrize(
    "material",
    [
        "",
        "<pbr><metal><albedo_map>materials/textures/red.png</albedo_map></metal></pbr>",
        "<script><uri>model://rug/materials/scripts</uri><name>Rug/Red</name></script>",
    ],
)
def test_a_texture_under_materials_is_found(tmp_path, caplog, material):
    geometry = "<geometry><mesh><uri>meshes/rug.obj</uri></mesh></geometry>"
    model(tmp_path, "rug", f"<link><visual>{geometry}<material>{material}</material></visual></link>")
    files = {
        "meshes/rug.obj": "mtllib rug.mtl\nusemtl m\n"
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n",
        "meshes/rug.mtl": "newmtl m\n" + "map_Kd red.png\n" * (not material),
        "materials/scripts/rug.material": "material Rug/Blue\n{ texture blue.png }\n"
        "material Rug/Red\n{\n texture red.png\n}",
        "materials/textures/red.png": "",
    }
    for name, content in files.items():
        (path := tmp_path / "models/rug" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    Image.new("RGB", (8, 8), "red").save(path)
    bounds(tmp_path, "<include><uri>model://rug</uri></include>")
    assert open_source(tmp_path, load_settings()).mesh.textures[0][0, 0].tolist() == [255, 0, 0]
    assert not caplog.text
