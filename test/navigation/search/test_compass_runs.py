"""Whole searches that a scripted VLM steers."""

import base64
import math
import time

import numpy as np
import pytest
from scipy.spatial import cKDTree

from agent3d_ros import load_settings
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry.pictures import from_jpeg
from agent3d_ros.navigation.robot import GoalNotReached, StaleSensors
from agent3d_ros.simulators.mesh_robot import MeshRobot
from agent3d_ros.simulators.simulated_robot import SimulatedRobot
from agent3d_ros.sources.demo import furniture, shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run
from support.scenes import room_mesh
from support.server import completion, parts, prompt_of, refusal

pytestmark = pytest.mark.slow
ROOM = Scan(room_mesh(), np.eye(4))


def go(direction, arrived=False, reason="it is open", target=None):
    return completion({"reason": reason, "direction": direction, "arrived": arrived, "target": target})


def point_at_red(request, handler):
    """From the pictures alone."""
    pictures = [from_jpeg(base64.b64decode(part["url"].partition(",")[2])) for part in parts(request, "image_url")]
    masks = [picture[..., 0] > 3 * picture[..., 1].astype(int) + 20 for picture in pictures]
    best = int(np.argmax([mask.sum() for mask in masks]))
    rows, columns = np.nonzero(masks[best])
    middle = np.hypot(rows - rows.mean(), columns - columns.mean()).argmin()
    x, y = 100 * columns[middle] / masks[best].shape[1], 100 * rows[middle] / masks[best].shape[0]
    return go(["west", "east", "north", "south"][best], target={"x": x, "y": y})


def by_compass(server, *script, robot=None, cancelled=lambda: False, **options):
    server.script = list(script)
    settings = load_settings(
        **{"policy": "compass", "vlm_model": "m", "vlm_url": server.url, "start": "1,2,0", "vlm_cache": False} | options
    )
    return search_with(RobotRun((robot or mesh_robot)(ROOM, settings), settings, cancelled=cancelled), "the plant")


def test_the_compass_policy_shows_four_ways_and_its_history_and_cannot_be_sent_into_a_wall(server):
    result = by_compass(
        server, go("East"), go("north"), go("north"), go("north"), go("west", arrived=True), mode="paper"
    )
    assert result.found
    assert result.collisions == 0
    assert result.path[-1] == pytest.approx([2.45, 3.7], abs=0.2)
    assert [step.decision for step in result.steps][::3] == ["go east", "stay: north is blocked"]
    assert all(len(parts(request, "image_url")) == 4 for request in server.requests)
    assert "east (moved 1." in prompt_of(server.requests[-1])
    assert "north (blocked" in prompt_of(server.requests[-1])


def test_the_model_points_and_depth_says_where_the_thing_is_and_when_the_robot_is_there(server):
    floor = go("east", arrived=True, target={"x": 50, "y": 80})
    result = by_compass(server, floor, point_at_red)
    sofa = cKDTree(furniture.sofa((0.7, 0.15, 0.15), 3).at(2.5).mesh.sample(0.02)[0])
    assert result.found
    assert sofa.query(result.position)[0] < 0.05
    assert math.dist(result.path[-1], result.position[:2]) < 1
    assert "only floor" in prompt_of(server.requests[1])
    assert "up to 1.5 m" in prompt_of(server.requests[0])


def test_a_camera_that_tilts_sees_a_stool_at_its_feet(server):
    stool = Scan(merge([ROOM.mesh, shapes.box((1.4, 1.6), (1.8, 2.2), (0, 0.2), (0, 0, 1))]), np.eye(4))
    result = by_compass(
        server, go("east"), robot=lambda _, settings: mesh_robot(stool, settings), max_steps=2, fixed_camera=False
    )
    assert result.collisions == 0
    assert result.path[-1][0] > 2.5
    blind = MeshRobot(stool, load_settings(start="1,2,0"))
    blind.advance((1, 0), 2)
    assert blind.collisions == 1
    assert blind.position[0] == pytest.approx(1.4 - 0.18, abs=0.03)


@pytest.mark.parametrize(
    ("options", "reply", "outcome", "words"),
    [
        ({"max_steps": 1}, go("east"), "not found", "max_steps"),
        ({"vlm_budget_tokens": 5000}, go("east"), "not found", "budget"),
        ({"max_search_s": 1}, lambda *_: time.sleep(1) or go("east"), "not found", "max_search_s"),
        ({"vlm_retries": 0}, refusal(500, "down"), "vlm failed", "down"),
    ],
)
def test_every_budget_ends_the_search(server, options, reply, outcome, words):
    result = by_compass(server, reply, **options)
    assert result.outcome == outcome
    assert words in result.message
    assert len(server.requests) <= 2


class Faulty(SimulatedRobot):
    """Its drives fail while `refusals` last, and its camera is stale once it has moved."""

    refusals, goals = 0, ()

    def drive(self, path, yaw, floor_z):
        if len(path) > 1:
            self.goals += (path[-1],)
            if len(self.goals) <= self.refusals:
                raise GoalNotReached("Refused.")
        super().drive(path, yaw, floor_z)

    def sense(self, after_s=0.0):
        if len(self.trail) > 1:
            raise StaleSensors("No frame came.")
        return super().sense(after_s)


@pytest.mark.parametrize(("refusals", "outcome"), [(1, "stale sensors"), (9, "stuck"), (0, "cancelled")])
def test_a_failed_goal_leads_to_another_and_each_ending_is_named(server, refusals, outcome):
    settings = load_settings(start="2.5,2.4,0")
    robot = Faulty(MeshRobot(ROOM, settings), None, settings, 0)
    robot.refusals = refusals
    script = [go(direction) for direction in ("east", "east", "west", "north", "south", "west")]
    result = by_compass(
        server, *script, robot=lambda *_: robot, cancelled=lambda: outcome == "cancelled" and bool(server.requests)
    )
    assert (result.outcome, len(robot.goals)) == (outcome, min(refusals and refusals + 1, 5))
    assert not refusals or math.dist(*robot.goals[:2]) > 0.3


def test_paper_mode_is_the_compass_policy_and_the_users_map_is_left_alone(server, room_ply, tmp_path, true_room):
    (tmp_path / "map").mkdir()
    (mine := tmp_path / "map" / "manifest.json").write_text('{"visits": [{"source": "room.ply"}]}')
    server.script = [go("east", arrived=True, reason="It is right here.")]
    assert (
        "Found. It is right here."
        in run("find", room_ply, "a sofa", "-o", tmp_path, "--mode", "paper", *server.flags).stdout
    )
    assert list((tmp_path / "map").iterdir()) == [mine]
