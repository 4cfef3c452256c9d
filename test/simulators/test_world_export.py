from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import build_map, load_settings
from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.core.geometry import poses
from agent3d_ros.simulators.gazebo.world import write_world
from agent3d_ros.simulators.mesh_robot import SEARCH_CAMERA
from agent3d_ros.sources.scans.mesh import Mesh
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.storage.exports.textured import textured_parts
from support.commands import contents, run


@pytest.mark.slow
def test_the_exported_flat_reads_back_as_it_looked(tmp_path):
    run("export", "demo", "--gazebo", folder := tmp_path / "a <flat> & more")
    camera = poses.look([3.9, 5.7, 1.2], 2.6, 0.25)
    before, after = (
        Renderer(open_as_scan(source, load_settings()).mesh).render(camera, SEARCH_CAMERA)
        for source in ("demo", folder)
    )
    assert np.mean(np.abs(before.depth_m - after.depth_m) < 0.001) > 0.99
    assert np.abs(before.color.astype(int) - after.color).mean() < 5
    solid = trimesh.load(folder / "agent3d_meshes" / "obstacles.stl")
    assert solid.triangles[..., 2].max(axis=1).min() > load_settings().shape.step_m
    assert len(solid.faces) > 1000


@pytest.mark.slow
def test_a_stored_map_is_exported_but_not_into_another_folder(room_ply, tmp_path):
    built = build_map(room_ply, folder := tmp_path / "map", load_settings(labeller="none", views=1))
    run("export", folder, "--gazebo", tmp_path / "world")
    solid = trimesh.load(tmp_path / "world" / "agent3d_meshes" / "obstacles.stl", process=False)
    assert solid.bounds[1] == pytest.approx(built.points[built.points[:, 2] > 0.15].max(axis=0), abs=0.1)
    before = contents(folder)
    assert "new or empty" in run("export", room_ply, "--gazebo", folder, expect=2).stderr
    assert contents(folder) == before


def test_gazebos_robot_has_a_lidar_only_with_rings(room_ply, tmp_path):
    def lidar(**given):
        settings = load_settings(**given)
        (folder := tmp_path / str(settings.lidar_rings)).mkdir()
        world = write_world(open_as_scan(room_ply, settings), None, settings, folder, stepped=False, lidar=settings)
        return ElementTree.parse(world.file).find(".//sensor[@type='gpu_lidar']")

    assert lidar() is None
    sensor = lidar(lidar_rings=16, lidar_columns=360, lidar_fov_deg=30)
    for axis, count, half_deg in (("horizontal", 360, 179.5), ("vertical", 16, 15)):
        samples, *angles = (float(each.text) for each in sensor.find(f"lidar/scan/{axis}"))
        assert (samples, *np.degrees(angles)) == pytest.approx((count, -half_deg, half_deg))


@given(st.integers(1, 40), st.integers(0, 1000))
def test_each_corner_finds_its_colour_in_the_picture(count, seed):
    rng = np.random.default_rng(seed)
    mesh = Mesh.of(rng.random((12, 3)), rng.integers(0, 12, (count, 3)), rng.integers(0, 2, (12, 3)) * 0.6)
    (part,) = textured_parts(mesh)
    picture = np.asarray(part.visual.material.image)
    column, row = (np.abs(part.visual.uv - (0, 1)) * len(picture)).astype(int).T
    assert np.allclose(picture[row, column] / 255, mesh.colors[mesh.triangles.ravel()], atol=0.003)
