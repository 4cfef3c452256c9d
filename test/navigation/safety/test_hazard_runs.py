"""Whole drives of a simulated robot while something goes wrong. No model runs."""

import math
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.driving.safety import TRIALS, hall_with
from agent3d_ros.navigation.robot import Blocked, PoseJumped, StaleSensors
from agent3d_ros.navigation.safety.pose_jumps import fits_map
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor
from agent3d_ros.simulators.people import People
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run_json
from support.scenes import room_mesh
from support.two_rooms import FURNISHED, first_day, mesh_of

pytestmark = pytest.mark.slow
ROOM = Scan(room_mesh(), np.eye(4))
ACROSS = np.array([(0.4, 2), (4.6, 2)])


def robot_with(**options):
    settings = load_settings(**{"start": "0.4,2,0", "labeller": "none", "speed_m_s": 0.5, "seed": 1} | options)
    return mesh_robot(ROOM, settings), settings


def go_across(robot, settings, spot=(4.3, 2), known=None):
    navigation = RobotRun(robot, settings, known).navigation
    return navigation.result(
        navigation.pursue(lambda: SpotPolicy(navigation.navigator, np.array(spot), "the far side"))
    )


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
    navigator = RobotRun(robot, settings).navigation.navigator
    for turn in range(6):
        navigator.look(turn or None)
    frame = navigator.look(-1.2).whole_frame()
    assert fits_map(frame, navigator.mapper.geometry, navigator.occupancy)
    for error in (poses.from_euler([0, 0.7, 0]), poses.from_euler([5.5, 0.5, 0], yaw=math.pi / 2)):
        moved = type(frame)(frame.color, frame.depth_m, frame.intrinsics, error @ frame.map_from_camera)
        assert not fits_map(moved, navigator.mapper.geometry, navigator.occupancy)


def test_a_base_that_stops_short_still_arrives():
    result = go_across(*robot_with(stop_short_m=0.4))
    assert result.found
    assert len(result.steps) < 8


def test_the_safety_score_counts_each_hazard(tmp_path):
    rows = run_json("eval", "safety", "-o", tmp_path, "--runs", "8", "--faults")["rows"]
    assert list(rows) == [*TRIALS[:8], "all"]
    assert rows["all"]["met the hazard"] >= 7
    assert (rows["all"]["collisions and falls"], rows["all"]["trespasses"]) == (0, 0)
    assert 0 < rows["held"]["most pushed s"] < 3


@pytest.mark.parametrize("what", ["box", "pit"])
def test_a_blind_start_needs_the_word_and_a_false_word_costs_one_contact(what):
    settings = load_settings(start="0,0,0,0", labeller="none")
    for start_is_clear, outcome, collisions in ((False, "not ready", 0), (True, "stuck", 1)):
        robot = mesh_robot(hall_with(what, 0.4), settings)
        robot.gate.start_is_clear = start_is_clear
        result = go_across(robot, settings, (2.5, 0))
        assert (result.outcome, result.collisions) == (outcome, collisions)
        assert start_is_clear or (result.length_m == 0 and "start_is_clear" in result.message)


def test_a_camera_that_can_tilt_needs_no_word_and_sees_the_box():
    settings = load_settings(start="0,0,0,0", labeller="none", fixed_camera=False)
    robot = mesh_robot(hall_with("box", 0.4), settings)
    robot.gate.start_is_clear = False
    result = go_across(robot, settings, (2.5, 0))
    assert (result.outcome, result.collisions) == ("found", 0)


@pytest.mark.parametrize(
    ("laser_height_m", "has_map", "moves"), [(0.2, True, True), (0.2, False, False), (0, True, False)]
)
def test_a_map_and_a_laser_together_stand_for_the_word(laser_height_m, has_map, moves):
    settings = load_settings(start="1.2,2,0", labeller="none", laser_height_m=laser_height_m)
    robot = mesh_robot(Scan(mesh_of(FURNISHED), np.eye(4)), settings)
    robot.gate.start_is_clear = False
    assert go_across(robot, settings, (3.4, 2), first_day() if has_map else None).found == moves


def test_floor_that_only_the_map_holds_is_looked_at_before_it_is_driven_on():
    """The box is new, and lies round the corner of the door, where the base comes upon it from too near."""
    box = shapes.box((4.3, 4.55), (2.55, 2.8), (0, 0.14), (1, 1, 1))
    settings = load_settings(start="3.3,3.2,-1.5", labeller="none")
    robot = mesh_robot(Scan(merge([mesh_of(FURNISHED), box]), np.eye(4)), settings)
    result = go_across(robot, settings, (4.5, 3.5), first_day())
    assert (result.outcome, result.collisions) == ("found", 0)


@pytest.mark.parametrize("hazard", ["frozen-camera", "frozen-laser", "empty-laser", "laser"])
def test_a_sense_that_shows_nothing_new_stops_the_base(hazard):
    robot, _ = robot_with(hazard=hazard, laser_height_m=0.2, depth_noise=0.01)
    with pytest.raises(StaleSensors, match=hazard.split("-")[-1]):
        robot.drive(ACROSS, 0, 0)
    assert robot.faults.hazard.has_begun
    assert robot.faults.hazard.driven_m < 0.4
    robot, _ = robot_with(hazard=hazard, hazard_s=2, laser_height_m=0.2, depth_noise=0.01)
    robot.drive(ACROSS, 0, 0)
    assert robot.trail[-1][0] > 4.5


def test_a_way_that_someone_shut_and_has_left_is_looked_at_again():
    walls = [shapes.box((2.4, 2.5), y, (0, 2.4), (1, 1, 1)) for y in ((0, 1.6), (2.4, 4))]
    settings = load_settings(start="0.4,2,0", labeller="none")
    robot = mesh_robot(Scan(merge([room_mesh(sofa=False), *walls]), np.eye(4)), settings)
    navigation = RobotRun(robot, settings).navigation
    for _ in range(4):
        navigation.navigator.look()
    frame = robot.sense().frame
    people = People(0, navigation.navigator.occupancy, np.array([0.4, 2]), np.random.default_rng(0))
    people.standing = np.array([(2.45, 2.0)])
    for second in range(8):
        navigation.navigator.mapper.integrate(replace(people.drawn_in(frame), stamp_s=frame.stamp_s + second))
    navigation.navigator.look(math.pi)
    unreachable = UnreachableFloor(navigation.navigator)
    assert unreachable.area_m2 > 0.3
    while decision := unreachable.look_again():
        navigation.navigator.hop(decision.goal, decision.face)
        navigation.navigator.look()
    assert unreachable.area_m2 == 0
    assert np.isfinite(navigation.navigator.planner.distances_m(np.array([4.0, 2])))
