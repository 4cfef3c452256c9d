from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, blocks_of, rows_at
from agent3d_ros.evaluation.accuracy.geometry import map_geometry, with_noise
from agent3d_ros.evaluation.metrics import percent_near
from agent3d_ros.evaluation.truth.drives import PERIOD_S, bases_along, film
from agent3d_ros.simulators.people import draw_person
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.tracking.registration.depth_noise import noise_of
from support.frames import office_frames, overlap, room_frames, shoot
from support.mappers import add, cells_at, in_a_row, mapper_of, small_room_frames
from support.paths import needs_data
from support.scenes import room_mesh

NOISY = load_settings(depth_noise=0.01)


def test_points_lie_on_the_surface_and_a_further_view_clears_none():
    mapper = mapper_of(room_frames())
    before = mapper.geometry
    add(mapper, shoot(poses.look([2.0, 2.5, 1.5], -np.pi / 2, 0.35)))
    assert (np.diff(before.keys) > 0).all()
    assert Renderer(room_mesh()).clearance(before.points).max() < 0.025
    assert percent_near(before.points, mapper.geometry.points, 0.03) > 99.5


def test_a_frame_leaves_the_blocks_that_it_cannot_see_as_they_are():
    mapper = mapper_of(in_a_row(small_room_frames(), 3))
    before = mapper.geometry
    add(mapper, room_frames()[4])  # it faces the second room, which a wall hides
    changed = np.array(list(mapper.geometry.changes_since(before)))
    assert 0 < len(changed) < 0.15 * len(before.blocks)
    assert changed[:, 0].max() <= blocks_of(np.array([[5.0, 0, 0]]))[0, 0]


@given(st.integers(0, 10_000))
def test_any_frame_keeps_each_point_in_its_own_block_and_voxel(seed):
    rng = np.random.default_rng(seed)
    camera = Intrinsics.from_fov(24, 16, 100)
    mapper = mapper_of([])
    origin = rng.uniform(-300, 300, 3)
    for _ in range(3):
        pose = poses.from_euler(origin + rng.normal(0, 0.03, 3), *rng.normal(0, 0.02, 3) + origin)
        depth_m = np.where(rng.random((16, 24)) < 0.9, rng.uniform(0.1, 3) + rng.normal(0, 0.02, (16, 24)), 0).clip(0)
        add(mapper, Frame(rng.integers(0, 255, (16, 24, 3), np.uint8), depth_m.astype(np.float32), camera, pose))
    assert len(mapper.geometry) == len(np.unique(mapper.geometry.keys)) > 0
    for key, block in mapper.geometry.blocks.items():
        assert (blocks_of(block.points) == key).all()


@given(st.integers(0, 10_000))
def test_a_part_holds_all_points_of_its_box_and_changes_give_the_later_map(seed):
    rng = np.random.default_rng(seed)
    first, second = (VoxelMap.of(rows_at(rng.uniform(-4, 4, (60, 3)))) for _ in range(2))
    low = rng.uniform(-5, 2, 3)
    inside = ((first.points >= low) & (first.points <= low + 3)).all(axis=1)
    assert (first.around(low, low + 3).index_at(first.points[inside]) >= 0).all()
    assert np.array_equal(first.with_blocks(second.changes_since(first)).points, second.points)
    assert np.abs(voxels.centers(first.keys, VOXEL_M) - first.points).max() <= VOXEL_M / 2 + 1e-6


@pytest.mark.parametrize("noise", [0, 0.003, 0.01])
def test_the_noise_is_read_off_the_picture(noise):
    (frame,) = with_noise(room_frames()[:1], 0, load_settings(depth_noise=noise))
    assert noise_of(frame.depth_m) == pytest.approx(noise, abs=0.0005 + 0.15 * noise)


@pytest.mark.slow
def test_more_noisy_frames_make_a_wall_no_thicker():
    frame = shoot(poses.look([1.5, 2, 1.2], 0))

    def thickness_m(count):
        points = mapper_of(with_noise([frame] * count, 0, NOISY)).geometry.points
        wall = points[(np.abs(points[:, 1] - 1.8) < 0.8) & (points[:, 2] > 0.5) & (points[:, 0] > 4)]
        return np.ptp(np.percentile(wall[:, 0], [5, 95]))

    assert thickness_m(60) < min(thickness_m(1), 0.06)


@pytest.mark.slow
def test_the_two_faces_of_a_thin_wall_stay_apart():
    wall = shapes.box((0, 0.08), (-3, 3), (0, 2.5), (1, 1, 1))
    cameras = [poses.look([-2.5, 0, 1.2], 0)] * 10 + [poses.look([2.6, 0, 1.2], np.pi)] * 30
    frames = [Renderer(wall).render(camera, Intrinsics.from_fov(160, 120, 60)) for camera in cameras]
    x = mapper_of(with_noise(frames, 0, NOISY)).geometry.points[:, 0]
    assert np.mean(np.abs(x) < 0.025) > 0.3
    assert np.mean(np.abs(x - 0.08) < 0.025) > 0.3


@needs_data
def test_the_real_office_under_noise_lies_on_its_clean_surface():
    clean, noisy = (
        map_geometry(frames, NOISY).points for frames in (office_frames(), with_noise(office_frames(), 1, NOISY))
    )
    assert overlap(noisy, clean, 0.04) > 0.9


def with_walker(frames, start, velocity):
    for frame in frames:
        color = frame.color.copy()
        depth_m = frame.depth_m.copy()
        pose = frame.map_from_camera
        spot = np.add(start, np.multiply(velocity, frame.stamp_s))
        draw_person(color, depth_m, pose[:3, 3] - (*spot, 0), frame.intrinsics.rays() @ pose[:3, :3].T)
        yield replace(frame, color=color, depth_m=depth_m)


STANDING = [poses.from_euler([0.6, 2.2, 0])] * 12
TURNING = [poses.from_euler([0.6, 2.2, 0], yaw=yaw) for yaw in np.linspace(-0.5, 1.4, 12)]
DRIVING = bases_along(np.array([(0.5, 2.2), (1.7, 2.2)]), 0.0)


@pytest.mark.parametrize(
    ("bases", "start", "velocity"),
    [
        (STANDING, (3, 1.3), (0, 0.9)),
        (STANDING, (4, 2), (-0.9, 0)),
        (STANDING, (1.9, 2), (1, 0)),
        (TURNING, (2.6, 3.5), (0, -0.9)),
        (DRIVING, (3, 1.3), (0, 0.9)),
    ],
    ids=["across", "towards", "away", "while the camera turns away", "while the base drives"],
)
@pytest.mark.slow
def test_a_person_who_is_still_in_view_at_the_end_leaves_no_trace(bases, start, velocity):
    frames = film(room_mesh(), bases)
    clean, walked = (map_geometry(each, load_settings()) for each in (frames, with_walker(frames, start, velocity)))
    assert np.sum(Renderer(room_mesh()).clearance(walked.points) > 0.1) < 15
    assert walked.occupancy.free_m2 > 0.9 * clean.occupancy.free_m2


@pytest.mark.slow
def test_a_person_is_an_obstacle_while_in_view_and_a_box_that_stays_is_mapped():
    frames = film(room_mesh(), STANDING[:6])
    mapper = mapper_of([])
    for frame in with_walker(frames, (3, 1.3), (0, 0.9)):
        mapper.integrate(frame)
    chest = (2.78, 2.2)
    assert cells_at(mapper.snapshot(with_people=True).occupancy, chest) != [FREE]
    assert cells_at(mapper.snapshot().occupancy, chest) == [FREE]

    box = shapes.box((2, 2.4), (2, 2.4), (0, 0.5), (0, 0, 1))
    for frame in film(merge([room_mesh(), box]), STANDING * 2):
        mapper.integrate(replace(frame, stamp_s=frame.stamp_s + len(frames) * PERIOD_S))
    assert cells_at(mapper.snapshot().occupancy, (2.2, 2.2)) != [FREE]
