import numpy as np
import pytest
import trimesh

from agent3d_ros import InputError, load_settings
from agent3d_ros.sources.opening import open_source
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
    assert (
        np.allclose(bounds(tmp_path, body), [(4, -0.5, -0.5), (6, 0.5, 0.5)])
        and "model://gone was not found" in caplog.text
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<model", "cannot be read as SDF"),
        ("<model name='m'><pose>1 2</pose></model>", "must hold 6"),
        ("", "shows nothing"),
        ("<include><uri>model://loop</uri></include>", "includes itself"),
    ],
)
def test_a_bad_world_is_named(tmp_path, body, message):
    model(tmp_path, "loop", "<include><uri>model://loop</uri></include>")
    with pytest.raises(InputError, match=message):
        bounds(tmp_path, body)


@needs_data
def test_the_house_has_its_true_size_and_its_missing_photos_are_warnings(caplog):
    mesh = open_source(DATA / "house", load_settings()).mesh
    assert np.ptp(mesh.vertices, axis=0)[:2] == pytest.approx((19, 11), abs=0.6) and len(mesh.textures) > 30
    assert "PortraitA_01.jpg, which is missing" in caplog.text
