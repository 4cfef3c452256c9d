import math

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.truth.drives import EDGE_X, FALLS_M, bases_along, ledge
from agent3d_ros.navigation.robot import GoalNotReached
from agent3d_ros.simulators.faults import Localisation, with_depth_faults
from agent3d_ros.simulators.mesh_robot import MeshRobot
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from support.scenes import room_mesh
from support.server import completion
from support.small_simulator import shrink_camera
from support.two_rooms import mesh_of

ROOM = Scan(room_mesh(), np.eye(4))


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    shrink_camera(monkeypatch)


def robot_with(scan=ROOM, **options):
    settings = load_settings(**{"start": "1,2,0"} | options)
    return mesh_robot(scan, settings)


def test_faults_sets_each_fault_that_is_not_given():
    settings = load_settings(faults=True, people=0)
    assert (settings.stop_short_m, settings.fixed_camera, settings.people) == (0.25, True, 0)
    assert np.array_equal((clean := robot_with()).sense().frame.depth_m, clean.base.frame().depth_m)


def test_odometry_drifts_away_and_the_localiser_stays_near_the_truth():
    bases = bases_along(np.array([(0, 0), (15, 0), (15, 15)]), 0.0)
    localisation = Localisation(bases[0], load_settings(faults=True), np.random.default_rng(0))
    errors = []
    corrections = set()
    for base in bases:
        localisation.follow(base)
        errors.append(poses.separation(localisation.map_from_base, base)[0])
        corrections.add(localisation.map_from_odom.tobytes())
    assert poses.separation(localisation.odom_from_base, bases[-1])[0] > 1
    assert 0.015 < np.mean(errors) < 0.04
    assert 90 < len(corrections) < 130


def test_depth_gets_its_noise_and_its_holes():
    depth_m = with_depth_faults(
        np.full((240, 320), 3, np.float32), load_settings(faults=True), np.random.default_rng(0)
    )
    assert np.mean(depth_m == 0) == pytest.approx(0.03, abs=0.01)
    assert depth_m[depth_m > 0].std() == pytest.approx(0.09, rel=0.05)


def test_depth_noise_is_alike_over_several_pixels_as_a_stereo_cameras_is():
    flat_m = np.full((480, 640), 3, np.float32)
    noise_m = with_depth_faults(flat_m, load_settings(depth_noise=0.01), np.random.default_rng(0)) - flat_m
    near, far = (np.corrcoef(noise_m[:, :-lag].ravel(), noise_m[:, lag:].ravel())[0, 1] for lag in (3, 24))
    assert near > 0.6
    assert abs(far) < 0.05


def test_the_base_stops_short_and_a_fixed_camera_cannot_look_down():
    robot = robot_with(stop_short_m=0.25, fixed_camera=True)
    robot.drive(np.array([(1, 2), (3, 2)]), 1.0, 0)
    assert np.allclose(robot.sense().map_from_base, poses.from_euler([2.75, 2, 0], yaw=1.0), atol=0.04)
    exact = robot_with()  # the follower's own tolerance is the same for both
    exact.drive(np.array([(1, 2), (2.75, 2)]), 1.0, 0)
    assert np.allclose(robot.map_from_base, exact.map_from_base, atol=0.01)
    assert robot.look_down() is None
    timed = MeshRobot(ROOM, load_settings(start="1,2,0", stop_short_m=0.25))
    timed.drive_to(np.array([3, 2]), 0)
    timed.step(10)
    assert timed.position == pytest.approx((2.75, 2), abs=0.01)


@pytest.mark.slow
def test_a_person_walks_through_the_picture_and_keeps_off_the_walls():
    robot, renderer, places = robot_with(people=1), Renderer(room_mesh()), []
    for _ in range(25):
        robot.drive(np.array([(1, 2)]), 0, 0)  # half a second passes
        points = robot.sense().frame.points()[0]
        if len(person := points[renderer.clearance(points) > 0.02]) > 20:
            places.append(np.median(person[:, :2], axis=0))
    assert np.ptp(places, axis=0).max() > 1
    assert ((np.array(places) > 0) & (np.array(places) < (5, 4))).all()


@pytest.mark.slow
@pytest.mark.parametrize("fall_m", FALLS_M)
def test_driving_over_an_edge_counts_and_a_search_never_does_it(server, fall_m):
    scan = Scan(ledge(fall_m), np.eye(4))
    blind = robot_with(scan, start="1,0,0,0")
    with pytest.raises(GoalNotReached, match="floor is missing"):
        blind.drive(np.array([(1, 0), (5, 0)]), 0, 0)
    assert blind.collisions == 0
    blind.base.advance((1, 0), 3)  # past the gate
    assert blind.collisions == 1

    server.script = [completion({"reason": "on", "direction": "east", "arrived": False})]
    settings = load_settings(policy="compass", vlm_model="m", vlm_url=server.url, vlm_cache=False, max_steps=4)
    result = search_with(
        RobotRun(robot_with(scan, start="0,0,0,0", fixed_camera=True, depth_noise=0.01), settings), "a sofa"
    )
    assert result.collisions == 0
    assert EDGE_X - 0.6 < result.path[:, 0].max() < EDGE_X - 0.1
    assert math.dist(result.path[0], (0, 0)) < 0.01


def test_one_push_against_a_wall_is_one_collision_whatever_the_steps():
    robot = MeshRobot(Scan(mesh_of(()), np.eye(4)), load_settings(start="6.5,2,0"))
    for seconds in np.random.default_rng(0).uniform(0.001, 0.05, 200):
        robot.advance((0.5, 0.0), seconds)
    assert robot.collisions == 1
    robot.advance((-0.5, 0.0), 0.4)
    robot.advance((0.5, 0.0), 1.0)
    assert robot.collisions == 2
