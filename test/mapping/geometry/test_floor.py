import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import yaml

from agent3d_ros import InputError, build_map, load_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, UNKNOWN
from agent3d_ros.evaluation.accuracy.geometry import map_geometry, with_noise
from agent3d_ros.evaluation.truth.drives import EDGE_X, FALLS_M, bases_along, film, ledge
from agent3d_ros.scene.paths import GridPlanner
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.bags import record, write_bag
from support.commands import run, run_json
from support.frames import room_frames, shoot
from support.mappers import cells_at, mapper_of
from support.paths import needs_data, scannet
from support.scenes import as_trimesh, room_mesh

APPROACH = bases_along(np.array([(-1, 0), (1.7, 0)]), 0.0)
GREY = (0.6, 0.6, 0.5)


@cache
def approaching_a_ledge(fall_m):
    return film(ledge(fall_m), APPROACH)


def free_spots(grid):
    return grid.position(*np.nonzero(grid.cells == FREE))


def sheet(x, y, z=0.0):
    return shapes.sheet(np.array([[(a, b, z) for b in y] for a in x], float), GREY)


def floor_with_hole(x, y):
    return merge([sheet((-2, x[0]), (-3, 3)), sheet((x[1], 6), (-3, 3)), sheet(x, (-3, y[0])), sheet(x, (y[1], 3))])


def test_occupancy_has_the_sofa_the_way_to_it_and_the_unseen():
    grid = mapper_of([shoot(poses.look([2.5, 3, 1.2], -np.pi / 2, 0.35))]).snapshot().occupancy
    assert cells_at(grid, (2.3, 0.6), (2.5, 1.3), (2.5, 2.8), (2.5, 3.5)) == [OCCUPIED, FREE, FREE, UNKNOWN]


@pytest.mark.parametrize("carrier", ["base", "hand", "noisy base"])
@pytest.mark.parametrize("fall_m", FALLS_M)
@pytest.mark.slow
def test_free_floor_ends_at_an_edge(fall_m, carrier):
    frames = approaching_a_ledge(fall_m)
    frames = [replace(frame, map_from_base=None) for frame in frames] if carrier == "hand" else frames
    frames = with_noise(frames, 0, load_settings(faults=True)) if carrier == "noisy base" else frames
    built = map_geometry(frames, load_settings())
    assert built.floors_z == pytest.approx([0], abs=0.01)
    assert free_spots(built.occupancy)[:, 0].max() == pytest.approx(EDGE_X, abs=0.05)
    assert cells_at(built.occupancy, (EDGE_X + 0.15, 0)) == [OCCUPIED if math.isfinite(fall_m) else UNKNOWN]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_a_stereo_cameras_noise_litters_no_open_floor_and_hides_no_low_box(seed):
    hall = merge([ledge(math.inf), shapes.box((2.4, 2.6), (0.9, 1.1), (0, 0.12), GREY)])
    turns = [poses.from_euler([x, 0, 0], yaw=yaw) for x in (0, 1.5) for yaw in np.arange(24) * math.tau / 24]
    frames = with_noise(film(hall, turns), seed, load_settings(depth_noise=0.01))
    grid = map_geometry(frames, load_settings()).occupancy
    x, y = grid.position(*np.nonzero(grid.cells == OCCUPIED)).T
    is_at_box = np.hypot(x - 2.5, y - 1) < 0.25
    assert is_at_box.sum() >= 12
    assert np.sum(~is_at_box & (np.abs(y) < 1.5) & (x > -1) & (x < 2.8)) <= 2


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_low_box_stays_an_obstacle_when_it_is_last_seen_from_afar(noise):
    hall = merge([ledge(math.inf), shapes.box((2.5, 2.6), (-0.05, 0.05), (0, 0.12), GREY)])
    backwards = [poses.from_euler([x, 0, 0]) for x in np.arange(1.2, -1.9, -0.1)]
    frames = with_noise(film(hall, backwards), 0, load_settings(depth_noise=noise))
    assert cells_at(map_geometry(frames, load_settings()).occupancy, (2.53, 0)) == [OCCUPIED]


@pytest.mark.parametrize("fall_m", FALLS_M)
def test_trust_does_not_reach_over_an_edge_at_the_start(fall_m):
    turning = [poses.from_euler([EDGE_X - 0.6, 0, 0], yaw=yaw) for yaw in np.arange(12) * math.tau / 12]
    grid = map_geometry(film(ledge(fall_m), turning), load_settings()).occupancy
    assert free_spots(grid)[:, 0].max() < EDGE_X + 0.05
    assert GridPlanner(grid, turning[0][:2, 3], 0.18).path_to(np.array([0.5, 0])) is not None


@pytest.mark.parametrize(("trusted_m", "expected"), [(1.5, FREE), (0.5, UNKNOWN), (0, UNKNOWN)])
def test_the_blind_floor_at_the_start_is_free_only_on_trust(trusted_m, expected):
    grid = map_geometry(film(ledge(0.2), APPROACH[:1]), load_settings(trusted_floor_m=trusted_m)).occupancy
    assert cells_at(grid, (-1, 0), (-0.6, 0), (-1.6, 0)) == [FREE, expected, UNKNOWN]


@pytest.mark.slow
def test_floor_that_a_base_drove_on_is_free_and_floor_under_a_hand_is_not():
    backwards = film(ledge(0.2), [poses.from_euler([x, 0, 0], yaw=math.pi / 2) for x in np.arange(-1, 2, 0.1)])
    by_hand = [replace(frame, map_from_base=None) for frame in backwards]
    cells = [
        cells_at(map_geometry(each, load_settings(trusted_floor_m=0)).occupancy, (1, 0))
        for each in (backwards, by_hand)
    ]
    assert cells == [[FREE], [UNKNOWN]]


@pytest.mark.parametrize(
    ("x", "y", "options", "expected"),
    [
        ((2.8, 3.2), (-0.2, 0.2), {}, FREE),
        ((2.8, 3.2), (-0.2, 0.2), {"floor_hole_m": 0}, UNKNOWN),
        ((2.5, 3.5), (-1, 1), {}, UNKNOWN),
        ((2.85, 3.15), (-1.5, 1.5), {}, UNKNOWN),
    ],
    ids=["a shiny patch", "with no holes allowed", "a stairwell", "a trench"],
)
def test_only_a_small_hole_counts_as_floor(x, y, options, expected):
    grid = map_geometry(film(floor_with_hole(x, y), APPROACH), load_settings(**options)).occupancy
    assert cells_at(grid, (3, 0)) == [expected]


def test_a_small_hole_through_which_something_lower_shows_is_a_drop():
    pit = merge([floor_with_hole((2.8, 3.2), (-0.2, 0.2)), sheet((2.8, 5), (-1, 1), -0.3)])
    assert cells_at(map_geometry(film(pit, APPROACH), load_settings()).occupancy, (3, 0)) == [OCCUPIED]


@needs_data
def test_the_hole_in_the_scanned_meeting_room_stops_nobody():
    grid = build_map(scannet("scene0470_00"), settings=load_settings(labeller="none", views=8)).occupancy
    _, patches, sizes, _ = cv2.connectedComponentsWithStats((grid.cells == UNKNOWN).astype(np.uint8), connectivity=4)
    enclosed = np.delete(sizes[:, cv2.CC_STAT_AREA], [0, patches[0, 0]])
    assert enclosed.max(initial=0) * 0.05**2 < 0.3


@pytest.mark.parametrize(
    ("shape", "kerb", "table"),
    [("", OCCUPIED, OCCUPIED), ("0.2,1.2,0.15", FREE, OCCUPIED), ("0.2,0.4,0.05", OCCUPIED, FREE)],
)
@pytest.mark.slow
def test_the_robots_shape_says_what_is_in_its_way(shape, kerb, table):
    things = [shapes.box((2, 2.3), (-1, -0.4), (0, 0.11), GREY), shapes.box((2, 2.4), (0.4, 1), (0.7, 0.73), GREY)]
    grid = map_geometry(film(merge([ledge(0.2), *things]), APPROACH), load_settings(robot_shape=shape)).occupancy
    assert cells_at(grid, (2.15, -0.7), (2.2, 0.7)) == [kerb, table]


@pytest.mark.parametrize("shape", ["0.2", "0,2 1,2 0,05", "0.2,0.05,1.2", "0.2,1.2,0.01", "a,b,c", "-0.2,1,0.1"])
def test_a_shape_that_is_none_is_refused(shape):
    with pytest.raises(InputError, match="radius,height,step"):
        load_settings(robot_shape=shape)


def test_a_ramp_is_floor():
    ramp = shapes.sheet(np.array([[(x, y, z) for y in (-1, 1)] for x, z in ((1.5, 0), (4.5, 0.25))]), GREY)
    grid = map_geometry(film(merge([sheet((-2, 1.5), (-1, 1)), ramp]), APPROACH), load_settings()).occupancy
    assert cells_at(grid, (1, 0), (3, 0), (4.2, 0)) == [FREE] * 3


def test_a_table_top_is_not_taken_for_the_floor():
    table = merge([sheet((0.3, 1.6), (-0.8, 0.8), 0.75), shapes.box((2.4, 2.5), (-2, 2), (0, 2), GREY)])
    frames = [replace(frame, map_from_base=None) for frame in film(table, [poses.from_euler([0, 0, 0.3], pitch=0.3)])]
    assert cells_at(map_geometry(frames, load_settings()).occupancy, (1.2, 0)) == [OCCUPIED]


@pytest.mark.slow
def test_a_sunken_part_of_a_scan_is_the_obstacle_and_not_the_main_floor(tmp_path):
    walls = [shapes.box((-2, 6), y, (-0.2, 2.4), GREY) for y in ((-3.1, -3), (3, 3.1))]
    room = merge([floor_with_hole((1, 4), (-2, 2)), sheet((1, 4), (-2, 2), -0.2), *walls])
    as_trimesh(room).export(tmp_path / "room.ply")
    mapped_grid = build_map(tmp_path / "room.ply", settings=load_settings(labeller="none", views=8)).occupancy
    for grid in (mapped_grid, place_robot(Scan(room, np.eye(4)), load_settings())[0].occupancy):
        assert cells_at(grid, (0, 0), (5, 0), (2.5, 0)) == [FREE, FREE, OCCUPIED]


def two_storeys():
    """The small room, with its ceiling; and over it the same with no sofa."""
    upstairs = room_mesh(sofa=False).moved(poses.from_euler([0, 0, 2.7]))
    return merge([room_mesh(), sheet((0, 5), (0, 4), 2.4), upstairs, sheet((0, 5), (0, 4), 5.1)])


@pytest.mark.parametrize("source", ["scan", "bag"])
@pytest.mark.slow
def test_each_storey_gets_its_floor_its_views_and_its_nav2_map(tmp_path, source):
    if source == "scan":
        path = tmp_path / "house.ply"
        as_trimesh(two_storeys()).export(path)
    else:
        lift = poses.from_euler([0, 0, 2.7])
        empty = [shoot(frame.map_from_camera, sofa=False) for frame in room_frames()]
        upstairs = [replace(frame, map_from_camera=lift @ frame.map_from_camera) for frame in empty]
        path = write_bag(tmp_path / "bag", record(room_frames() + upstairs))
    result = run_json("map", path, "-o", tmp_path / "map", "--labeller", "none", "--views", 12)
    built = load_map(tmp_path / "map")
    assert [storey["floor_z"] for storey in result["storeys"]] == pytest.approx([0, 2.7], abs=0.02)
    assert [cells_at(grid, (2.3, 0.6), (1, 3)) for grid in built.storeys] == [[OCCUPIED, FREE], [FREE, FREE]]
    assert 4 <= sum(each.view.map_from_camera[2, 3] > 2.7 for each in built.observations) <= 8
    assert len(built.grid_pictures) == 2

    run("export", tmp_path / "map", "--nav2", tmp_path / "nav.yaml")
    own, *others = (
        (tmp_path / yaml.safe_load((tmp_path / f"nav{name}.yaml").read_text())["image"]).read_bytes()
        for name in ("", "-storey-0", "-storey-1")
    )
    assert own == others[built.storey] != others[1 - built.storey]


def test_a_simulated_robot_starts_on_the_storey_that_is_named():
    scan = Scan(two_storeys(), np.eye(4))
    starts = ("1,2,0", "1,2,2.7,0", "2.5,0.5,0")
    assert [place_robot(scan, load_settings(start=start))[1][2, 3] for start in starts] == pytest.approx([0, 2.7, 2.7])


def test_an_upper_room_with_too_little_floor_for_a_storey_is_left_out_with_a_warning(caplog):
    assert Scan(two_storeys(), np.eye(4)).floors_z == pytest.approx([0, 2.7], abs=0.02)
    assert not caplog.text
    walls = [shapes.box((0, 1.8), y, (2.7, 5), GREY) for y in ((-0.05, 0), (1.8, 1.85))]
    walls += [shapes.box(x, (0, 1.8), (2.7, 5), GREY) for x in ((-0.05, 0), (1.8, 1.85))]
    scan = Scan(merge([room_mesh(), sheet((0, 1.8), (0, 1.8), 2.7), *walls]), np.eye(4))
    assert scan.floors_z == pytest.approx([0], abs=0.02)
    assert "a room at a height of 2.7 m" in caplog.text


def test_a_low_ceiling_beside_a_tall_hall_is_no_storey():
    hall = [sheet((5, 11), (0, 4)), sheet((5, 11), (0, 4), 5), shapes.box((5, 5.05), (0, 4), (2.4, 5), GREY)]
    hall += [shapes.box((5, 11), y, (0, 5), GREY) for y in ((-0.05, 0), (4, 4.05))]
    assert Scan(merge([room_mesh(), sheet((0, 5), (0, 4), 2.4), *hall]), np.eye(4)).floors_z == pytest.approx([0])
