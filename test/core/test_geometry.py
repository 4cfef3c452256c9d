import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses, surfaces, voxels
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.core.geometry.floors import Floor, floors_of_scan, level_tiles
from support.scenes import room_mesh

angles = st.floats(-3.1, 3.1)
vectors = st.tuples(*[st.floats(-100, 100)] * 3)
rigid = st.builds(poses.from_euler, vectors, angles, angles, angles)


@given(rigid)
def test_a_pose_survives_inversion_and_quaternions(pose):
    assert np.allclose(poses.invert(pose) @ pose, np.eye(4))
    assert np.allclose(poses.from_quaternion(pose[:3, 3], poses.quaternion_of(pose)), pose)


@given(angles, st.floats(-1.2, 1.2))
def test_a_camera_looks_where_it_is_aimed_and_stays_upright(yaw, down):
    pose = poses.look([1, 2, 3], yaw, down)
    assert poses.heading(pose) == pytest.approx(yaw)
    assert pose[2, 2] == pytest.approx(-math.sin(down))
    assert pose[2, 0] == pytest.approx(0)
    assert pose[2, 1] < 0


@given(vectors.filter(lambda v: np.linalg.norm(v) > 0.1))
def test_level_turns_any_direction_up(up):
    assert np.allclose(poses.apply(poses.level(up), np.array(up)), [0, 0, np.linalg.norm(up)], atol=1e-6)


@given(rigid, rigid, st.floats(0, 1))
def test_interpolation_moves_and_turns_evenly(a, b, share):
    assert np.allclose(
        poses.separation(a, poses.interpolate(a, b, share)), share * np.array(poses.separation(a, b)), atol=1e-5
    )


@given(st.integers(1, 7))
def test_a_strided_camera_keeps_the_rays_of_its_pixels(step):
    camera = Intrinsics(63, 50, 60, 55, 30.2, 26.7)
    assert np.allclose(camera.strided(step).rays(), camera.rays()[::step, ::step], atol=1e-6)
    _, row, column = camera.project(camera.rays().reshape(-1, 3) * step)
    assert (row * 63 + column == np.arange(63 * 50)).all()


@given(vectors, st.integers(0, 2))
def test_neighbouring_voxels_have_different_keys(point, axis):
    first, second = voxels.keys_of(np.array([point, point + np.eye(3)[axis] * 0.0401]), 0.04)
    assert first < second


@pytest.mark.parametrize("yaw", [0, 0.3, -0.7])
def test_the_floor_and_the_walls_direction_are_found(yaw):
    points, normals = room_mesh().moved(poses.from_euler([3, -8, 1.5], yaw=yaw)).even_sample()
    assert floors_of_scan(points, normals) == pytest.approx([1.5], abs=0.02)
    assert surfaces.walls_of(points) == pytest.approx(yaw, abs=0.02)


def test_the_floor_follows_a_bent_scan_and_does_not_climb_a_low_table():
    x, y = np.mgrid[0:8:0.04, 0:3:0.04].reshape(2, -1)
    bend, table = 0.004 * x**2, (abs(x - 2) < 0.6) & (abs(y - 1.5) < 0.6)
    points = np.column_stack([x, y, bend + 0.25 * table])
    assert np.abs(Floor.at(0.0, level_tiles(points)).heights_at(points) - bend).max() < 0.03
