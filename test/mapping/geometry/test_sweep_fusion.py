"""From the bag of a lidar and a colour camera to the map."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from agent3d_ros import build_map, load_settings
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED
from agent3d_ros.core.geometry.voxel_map import NO_COLOR, is_colored
from agent3d_ros.evaluation.metrics import percent_near
from agent3d_ros.mapping.geometry.integration import Integrator
from agent3d_ros.scene.queries.colors import has_color
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops
from support import lidar_room as room
from support.bags import START_S, record, write_bag
from support.frames import office_frames
from support.mappers import cells_at, is_red
from support.paths import needs_data

SETTINGS = load_settings(labeller="none", views=4)
PATTERNS = {
    "32 rings": room.spinning,
    "16 rings": partial(room.spinning, rings=16, fov_deg=30),
    "solid": room.solid_state,
}


def fused(folder, entries):
    """The map after each sweep."""
    integrator = Integrator(6.0)
    for capture in open_source(write_bag(folder / "bag", entries), SETTINGS).captures(Drops()):
        integrator.integrate(capture.frame())
        yield integrator.geometry


def count_on(box, geometry):
    return int(np.sum((room.distances_to(box, geometry.points) < 0.04) & (geometry.points[:, 2] > 0.1)))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_whole_sweep_is_mapped_and_only_what_the_camera_saw_has_colour(tmp_path, pattern):
    built = build_map(write_bag(tmp_path / "bag", room.drive(4, PATTERNS[pattern])), settings=SETTINGS)
    assert built.provenance.warnings == []
    assert built.provenance.frames == {"used": 4, "dropped": {}}
    assert np.mean(room.errors_m(built.points) < 0.04) > 0.99
    on_crate = room.distances_to(room.CRATE, built.points) < 0.04
    assert on_crate.sum() > 30
    assert not is_colored(built.colors[on_crate]).any()
    assert has_color(built.colors[on_crate], "grey") is None
    on_post = room.distances_to(room.POST, built.points) < 0.1
    assert has_color(built.colors[on_post], "red")
    assert np.mean(on_post[is_red(built.colors)]) > 0.93  # the wall behind it did not take its colour


def test_the_floor_is_free_and_obstacles_are_not_also_behind_the_robot(tmp_path):
    built = build_map(write_bag(tmp_path / "bag", room.drive(6)), settings=SETTINGS)
    assert cells_at(built.occupancy, (-2.4, 0.6), (2.4, -1), (-1.7, -0.9)) == [FREE, FREE, OCCUPIED]


def test_what_has_gone_is_cleared_and_a_shelf_between_the_rings_is_not(tmp_path):
    shelf = np.array([[-2.4, 0.5, 1.1], [-2, 1.5, 1.12]])
    entries = room.drive(8, boxes_at=lambda time_s: (room.POST, shelf, room.CRATE)[: 3 if time_s < 0.5 else 2])
    maps = list(fused(tmp_path, entries))
    assert count_on(room.CRATE, maps[-1]) < 0.1 * count_on(room.CRATE, maps[2])
    assert count_on(shelf, maps[-1]) >= count_on(shelf, maps[2]) > 20


def test_someone_who_walks_behind_the_robot_is_left_out(tmp_path):
    def boxes_at(time_s):
        return room.POST, np.array([[-1.6, -0.2, 0], [-1.3, 0.2, 1.7]]) + np.array([0, time_s - 0.8, 0])

    *_, last = fused(tmp_path, room.drive(9, boxes_at=boxes_at))
    assert count_on(room.POST, last) > 200
    assert np.sum(room.errors_m(last.points) > 0.1) < 50


def test_a_camera_that_sees_the_grey_of_no_colour_is_averaged_as_any_other():
    color, depth_m = room.shot(0.0)
    frame = Frame(np.full_like(color, 20), depth_m, room.CAMERA, poses.look([0, 0, 1], 0), 0.0)
    frame.color[70:74, 100:104] = NO_COLOR
    integrator = Integrator(6.0)
    integrator.integrate(frame)
    grey = integrator.geometry.points[~is_colored(integrator.geometry.colors)]
    integrator.integrate(replace(frame, color=np.full_like(color, 20), stamp_s=1.0))
    nearest = np.linalg.norm(integrator.geometry.points - grey[0], axis=1).argmin()
    assert 60 < integrator.geometry.colors[nearest, 0] < 90


def test_a_lidar_is_found_among_other_clouds_and_two_are_offered(tmp_path):
    entries = room.drive(1)
    points = room.sweep(0.0, room.spinning(0))[0]
    entries.append(room.cloud(START_S, points * (1, 1, 0), topic="/scan_cloud"))
    entries.append(room.cloud(START_S, points, "map", topic="/cloud_registered"))
    entries.append(room.cloud(START_S, points, topic="/local_costmap/clearing_endpoints"))
    assert open_source(write_bag(tmp_path / "one", entries), SETTINGS).source.topics["depth_topic"] == "/points"
    bag = write_bag(tmp_path / "two", [*entries, room.cloud(START_S, points, topic="/rear/points")])
    with pytest.raises(InputError, match="--depth-topic /rear/points"):
        open_source(bag, SETTINGS)
    named = open_source(bag, SETTINGS.changed(depth_topic="/rear/points"))
    assert named.source.topics["depth_topic"] == "/rear/points"


def test_a_lidar_that_looks_away_from_the_camera_is_refused(tmp_path):
    entries = room.drive(2, lambda number: room.spinning(number)[:, :100])
    with pytest.raises(InputError, match="The camera sees none of the measured points"):
        build_map(write_bag(tmp_path / "bag", entries), settings=SETTINGS)


@pytest.mark.parametrize(("yaw_deg", "is_wrong"), [(0, False), (180, True)])
def test_a_lidar_that_is_turned_against_its_transform_is_told(tmp_path, yaw_deg, is_wrong):
    stated = room.BASE_FROM_LIDAR @ poses.from_euler([0, 0, 0], yaw=np.radians(yaw_deg))
    entries = room.drive(7, stated_mount=stated)
    built = build_map(write_bag(tmp_path / "bag", entries), settings=SETTINGS.changed(poses="given"))
    assert any("The sweeps contradict each other" in each for each in built.provenance.warnings) == is_wrong


def office_with(folder, mask):
    frames = [replace(frame, depth_m=frame.depth_m * mask(frame.depth_m.shape)) for frame in office_frames()[7:17]]
    return build_map(write_bag(folder, record(frames)), settings=SETTINGS)


def obstacles(built):
    return built.occupancy.position(*np.nonzero(built.occupancy.cells == OCCUPIED))


@needs_data
def test_sparse_depth_pictures_give_the_office_or_a_word(tmp_path):
    rng = np.random.default_rng(0)
    dense = office_with(tmp_path / "dense", lambda shape: 1)
    sparse = office_with(tmp_path / "sparse", lambda shape: rng.random(shape) < 0.03)
    assert sparse.provenance.warnings == []
    assert percent_near(sparse.points, dense.points, 0.05) > 97
    assert percent_near(dense.points, sparse.points, 0.05) > 95
    assert percent_near(obstacles(dense), obstacles(sparse), 0.06) > 97
    thin = office_with(tmp_path / "thin", lambda shape: rng.random(shape) < 0.0005)
    assert "The depth is sparse" in " ".join(thin.provenance.warnings)
