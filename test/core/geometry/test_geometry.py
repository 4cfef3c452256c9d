import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses, surfaces, voxels
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.core.geometry.floors import (
    Floor,
    floors_of_scan,
    floors_under,
    level_tiles,
    storey_of,
    storey_of_camera,
)
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.core.geometry.view import View
from support.box_room import AT_A_CORNER, box_frame
from support.scenes import room_mesh
from support.strategies import angles, rigid, seeds, vectors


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
    bend = 0.004 * x**2
    table = (abs(x - 2) < 0.6) & (abs(y - 1.5) < 0.6)
    points = np.column_stack([x, y, bend + 0.25 * table])
    assert np.abs(Floor.at(0.0, level_tiles(points)).heights_at(points) - bend).max() < 0.03


@given(rigid, seeds)
def test_the_best_fit_of_moved_points_is_their_motion(pose, seed):
    points = np.random.default_rng(seed).normal(size=(6, 3))
    assert np.allclose(poses.best_fit(points, poses.apply(pose, points)), pose)


@pytest.mark.parametrize("quarters", range(4))
def test_a_turned_frame_shows_the_same_points_and_knows_the_way_back(quarters):
    frame = box_frame(AT_A_CORNER)
    turned = frame.turned(quarters)
    points = turned.points()[0].reshape(*turned.depth_m.shape, 3)
    assert np.allclose(np.rot90(points, -quarters).reshape(-1, 3), frame.points()[0], atol=1e-5)
    assert turned.quarters_to_upright == -quarters % 4


def test_a_view_keeps_depth_to_a_millimetre_and_shows_only_its_surface():
    frame = box_frame(AT_A_CORNER)
    view = View.of(frame)
    assert np.abs(view.frame().depth_m - frame.depth_m).max() < 0.00051
    points = frame.points()[0][::1000]
    assert len(view.shows(points)[0]) == len(points)
    assert len(view.shows((points + AT_A_CORNER[:3, 3]) / 2)[0]) == 0


@pytest.mark.parametrize(("time_s", "x"), [(0.25, 0.25), (-0.05, 0), (-0.2, None), (1.5, None), (3.05, 3), (6, None)])
def test_a_track_interpolates_except_across_a_loss_or_a_long_gap(time_s, x):
    rows = [(t, None if t == 2 else poses.from_euler([t, 0, 0])) for t in (9, 0, 1, 2, 3)]
    pose = PoseTrack(rows, longest_gap_s=2).at(time_s, slack_s=0.1)
    assert (None if pose is None else pose[0, 3]) == x


def test_cameras_stand_on_floors_and_not_on_tables():
    x, y = np.mgrid[0:4:0.16, 0:4:0.16].reshape(2, -1)
    lower = np.column_stack([x, y, np.where((x < 1.5) & (y < 1.5), 0.75, 0)])
    upper = np.column_stack([x, y, np.full(len(x), 2.8)])
    cameras = np.array([(0.7, 0.7, 1.4), (2, 2, 4.2)])
    assert floors_under(np.vstack([lower, upper]), cameras, np.full((2, 3), np.nan), 0.0) == [0, 2.8]


def test_what_lies_on_a_floor_is_of_its_storey_and_a_camera_at_that_height_is_not():
    assert storey_of(np.array([-1, 2.5, 2.8]), [0, 2.8]).tolist() == [0, 0, 1]
    assert storey_of_camera(np.array([2.8, 3.2]), [0, 2.8]).tolist() == [0, 1]
