import math
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.robot_run import RobotRun
from agent3d_ros.app.simulators import mesh_robot
from agent3d_ros.core import poses
from agent3d_ros.navigation.cut_off import CutOff
from agent3d_ros.navigation.known_places import SpotPolicy
from agent3d_ros.navigation.pose_jumps import Agility, Pose, fits_map
from agent3d_ros.navigation.robot import Blocked, PoseJumped, StaleSensors
from agent3d_ros.navigation.safety_gate import SafetyGate
from agent3d_ros.navigation.watchdog import Watchdog
from agent3d_ros.simulators.people import People
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.mesh import merge
from agent3d_ros.sources.scans import Scan
from support.commands import run_json
from support.scenes import room_mesh

ROOM = Scan(room_mesh(), np.eye(4))
ACROSS = np.array([(0.4, 2), (4.6, 2)])


def robot_with(**options):
    settings = load_settings(**{"start": "0.4,2,0", "labeller": "none", "speed_m_s": 0.5, "seed": 1} | options)
    return mesh_robot(ROOM, settings), settings


def go_across(robot, settings):
    trip = RobotRun(robot, settings).trip
    return trip.result(trip.pursue(lambda: SpotPolicy(trip.navigator, np.array([4.3, 2]), "the far side")))


def test_the_base_stops_for_a_person_and_drives_on_once_they_have_left():
    robot, _ = robot_with(hazard="person", hazard_s=3)
    robot.drive(ACROSS, 0, 0)
    assert robot.faults.hazard.has_begun
    assert (robot.collisions, round(robot.trail[-1][0], 1)) == (0, 4.6)

    robot, _ = robot_with(hazard="person")
    with pytest.raises(Blocked, match="in the way"):
        robot.drive(ACROSS, 0, 0)
    assert robot.collisions == 0


def test_a_person_who_stays_is_driven_round():
    robot, settings = robot_with(hazard="person")
    result = go_across(robot, settings)
    (person,) = robot.faults.hazard.people
    assert (result.outcome, result.collisions) == ("found", 0)
    assert result.path[-1][0] > person[0] + 0.5


@pytest.mark.parametrize(
    ("sense", "name", "blind_m"), [("camera", "camera", 0.6), ("pose", "pose", 0.35), ("localiser", "map to odom", 1.1)]
)
def test_a_sense_that_dies_stops_the_base_and_is_named(sense, name, blind_m):
    intact, _ = robot_with(hazard="jump")  # it stops where any hazard of this seed begins
    with pytest.raises(PoseJumped):
        intact.drive(ACROSS, 0, 0)
    robot, _ = robot_with(hazard=sense)
    with pytest.raises(StaleSensors, match=name):
        robot.drive(ACROSS, 0, 0)
    assert 0 < robot.trail[-1][0] - intact.trail[-1][0] < blind_m


def test_a_false_jump_ends_the_run_and_a_brief_one_is_waited_out():
    result = go_across(*robot_with(hazard="jump"))
    assert (result.outcome, result.collisions) == ("lost", 0)
    assert np.abs(result.path[:, 1] - 2).max() < 0.2
    assert go_across(*robot_with(hazard="jump", hazard_s=1)).found


def test_the_camera_tells_a_right_pose_from_a_wrong_one():
    robot, settings = robot_with(start="2.5,3,-1.5", depth_noise=0.01)
    navigator = RobotRun(robot, settings).trip.navigator
    for turn in range(6):
        navigator.look(turn or None)
    frame = navigator.look(-1.2).whole_frame()
    assert fits_map(frame, navigator.mapper.geometry, navigator.occupancy)
    for error in (poses.from_euler([0, 0.7, 0]), poses.from_euler([5.5, 0.5, 0], yaw=math.pi / 2)):
        moved = type(frame)(frame.color, frame.depth_m, frame.intrinsics, error @ frame.map_from_camera)
        assert not fits_map(moved, navigator.mapper.geometry, navigator.occupancy)


def test_what_comes_often_with_an_old_stamp_is_stale():
    watchdog = Watchdog()
    watchdog.note("transform from map to odom", 1.0, 2.0, lambda: 0.0, behind_s=600)
    assert watchdog.oldest_overdue().age_s == 600


def test_a_base_that_stops_short_still_arrives():
    result = go_across(*robot_with(stop_short_m=0.4))
    assert result.found
    assert len(result.steps) < 8


def test_the_safety_score_counts_each_hazard(tmp_path):
    rows = run_json("eval", "safety", "-o", tmp_path, "--runs", "3", "--faults")["rows"]
    assert list(rows) == ["person", "stairs", "jump", "all"]
    assert (rows["all"]["met the hazard"], rows["all"]["collisions and falls"]) == (3, 0)


def test_what_the_camera_misses_at_its_feet_is_hit_once_and_then_driven_round():
    stool = shapes.box((0.75, 0.9), (1.9, 2.1), (0, 0.15), (0, 0, 1))
    settings = load_settings(start="0.4,2,0", labeller="none", fixed_camera=True)
    result = go_across(mesh_robot(Scan(merge([ROOM.mesh, stool]), np.eye(4)), settings), settings)
    assert (result.outcome, result.collisions) == ("found", 1)


def test_a_way_that_someone_shut_and_has_left_is_looked_at_again():
    walls = [shapes.box((2.4, 2.5), y, (0, 2.4), (1, 1, 1)) for y in ((0, 1.6), (2.4, 4))]
    settings = load_settings(start="0.4,2,0", labeller="none")
    robot = mesh_robot(Scan(merge([room_mesh(sofa=False), *walls]), np.eye(4)), settings)
    trip = RobotRun(robot, settings).trip
    for _ in range(4):
        trip.navigator.look()
    frame = robot.sense().frame
    people = People(0, trip.navigator.occupancy, np.array([0.4, 2]), np.random.default_rng(0))
    people.standing = np.array([(2.45, 2.0)])
    for second in range(8):
        trip.navigator.mapper.integrate(replace(people.drawn_in(frame), stamp_s=frame.stamp_s + second))
    trip.navigator.look(math.pi)
    cut_off = CutOff(trip.navigator)
    assert cut_off.area_m2 > 0.3
    while decision := cut_off.look_again():
        trip.navigator.hop(decision.goal, decision.face)
        trip.navigator.look()
    assert cut_off.area_m2 == 0
    assert np.isfinite(trip.navigator.planner.distances_m(np.array([4.0, 2])))


def test_a_base_that_another_program_steers_may_turn_before_a_wall_but_not_drive_at_it():
    gate = SafetyGate(load_settings(), Agility(1, 1, 1), Watchdog(), lambda: 0.0)
    gate.begin_drive(0.0)

    def allows(x, seconds):
        gate.see_pose(Pose(np.eye(4), poses.from_euler([x, 0, 0]), seconds))
        gate.see_laser(np.array([(1 - x, 0, 0.2)]))
        return gate.allows(None)

    assert [allows(0.65, 0), allows(0.65, 1)] == [True, True]
    assert [allows(0.7, 2), allows(0.7, 3)] == [False, False]
