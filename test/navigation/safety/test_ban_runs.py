"""Bans and skills in two made-up rooms, with a stored map and no model."""

import math

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.do import do_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.two_rooms import BOX, FURNISHED, drive, first_day, frames_of, mesh_of, the

pytestmark = pytest.mark.slow


def do(instruction, start, skills=None, mesh=None, known=None):
    settings = load_settings(start=start, labeller="none")
    robot = mesh_robot(Scan(mesh or mesh_of(FURNISHED), np.eye(4)), settings)
    return do_with(RobotRun(robot, settings, known or first_day()), instruction, skills or {})


@pytest.mark.parametrize(
    "words", ["Never enter the bedroom. Find the bed.", "Go to the sofa, then to the bed. Avoid the bedroom."]
)
def test_a_ban_that_shuts_the_only_way_is_said_before_anything_moves(words):
    result = do(words, "3,3,0")
    assert (result.done, result.length_m) == (False, 0)
    assert "No known way leads to the bed that keeps away from the bedroom" in result.message


def test_a_base_that_starts_in_a_banned_room_says_so_and_leaves_by_the_shortest_way():
    result = do("Stay out of the bedroom and go to the dresser", "6,2.6,0")
    assert (result.done, result.collisions) == (True, 0)
    assert "The base is there now" in result.steps[0].message
    inside = result.path[result.path[:, 0] > 4.1]
    assert np.linalg.norm(np.diff(inside, axis=0), axis=1).sum() < 2.3
    assert do("Stay out of the bedroom, go to the dresser, then come back", "6,2.6,0").length_m == 0


def test_a_skill_gets_its_own_object_and_not_what_that_lies_on(true_room):
    things, calls = (*FURNISHED, BOX), []
    known = drive(frames_of(things))
    result = do(
        "Pick up the box from the dresser",
        "2.5,2,3",
        {"pick": lambda call: calls.append(call) or True},
        mesh_of(things),
        known,
    )
    (call,), box = calls, the("box", known)
    assert (result.done, call.object) == (True, box.id)
    assert math.dist(call.position, (1.0, 3.6, 1.075)) < 0.12
    assert call.box.size == pytest.approx((0.5, 0.4, 0.35), abs=0.15)


def test_no_skill_runs_out_of_reach(true_room):
    fence, calls = shapes.box((0, 4), (2.0, 2.05), (0, 0.2), (1, 1, 1)), []
    result = do("Pick up the dresser", "3.3,1.2,1.5", {"pick": calls.append}, merge([mesh_of(FURNISHED), fence]))
    assert (result.done, calls) == (False, [])
    assert "a skill runs only within 1 m" in result.message
