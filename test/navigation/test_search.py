import base64
import json
import math
import time

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial import cKDTree

from agent3d_ros import InputError, load_map, load_settings
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry.pictures import from_jpeg
from agent3d_ros.language.parsing.requests import read_request
from agent3d_ros.navigation.recognition.target import target_of
from agent3d_ros.navigation.recognition.target_detector import TargetCandidate
from agent3d_ros.navigation.robot import GoalNotReached, StaleSensors
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.simulators.mesh_robot import MeshRobot
from agent3d_ros.simulators.simulated_robot import SimulatedRobot
from agent3d_ros.sources.demo import furniture, shapes
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run, run_json
from support.instructions import ASKER
from support.scenes import room_mesh
from support.server import completion, parts, prompt_of, refusal

PRINTER = "Bring me the document from the printer in the south-east corner."
ROOM = Scan(room_mesh(), np.eye(4))


def search(robot, request, settings, **options):
    return search_with(RobotRun(robot, settings, **options), request)


def target_in(request):
    return target_of(read_request(request, ASKER)[-1].place, load_labels("indoor"))


def gap_to(label, point):
    (thing,) = (thing for thing in generate_flat(0).things if thing.label == label)
    return cKDTree(thing.mesh.sample(0.02)[0][:, :2]).query(point)[0]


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
    return search((robot or mesh_robot)(ROOM, settings), "the plant", settings, cancelled=cancelled)


@pytest.mark.parametrize(
    ("request_", "name", "color", "bearing"),
    [
        (PRINTER, "printer", "", (1, -1)),
        ("Couch", "sofa", "", (0, 0)),
        ("go to the red chair by the NORTHWEST window", "chair", "red", (-1, 1)),
        ("Fetch a mug from the kitchen", "cup", "", (0, 0)),
        ("the northernmost bed", "bed", "", (0, 1)),
        ("find teddy bear", "teddy bear", "", (0, 0)),
        ("where is the picture on the east wall?", "picture", "", (1, 0)),
    ],
)
def test_a_request_gives_its_target_and_its_side(request_, name, color, bearing):
    target = target_in(request_)
    assert (target.name, target.color, tuple(target.bearing)) == (name, color, bearing)
    assert name in [target.labels.names[kind] for kind in target.kinds]


def test_an_armchair_is_a_chair_but_a_chair_is_no_hair():
    chair, hair = (target_in(text) for text in ("a chair", "some hair"))
    assert [[t.labels.names[kind] for kind in t.kinds] for t in (chair, hair)] == [["chair", "armchair"], ["hair"]]
    with pytest.raises(InputError, match="names nothing to find"):
        target_in("the wall")


def test_the_printer_is_found_from_two_places_and_the_report_plays_the_run_back(tmp_path, page):
    result = run_json("find", "demo", PRINTER, "-o", tmp_path, "--start", "5.5,5.2,0")
    assert result["found"]
    assert result["collisions"] == 0
    assert result["path"][0] == [5.5, 5.2]
    assert gap_to("printer", result["path"][-1]) < 1
    assert "1 view" not in result["message"]
    (printer,) = (thing for thing in load_map(tmp_path / "map").objects if thing.label == "printer")
    assert gap_to("printer", printer.center[:2]) < 0.3
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#steps tbody tr")).to_have_count(len(result["steps"]))
    whole = page.locator("#path").get_attribute("points")
    page.locator("#steps tbody tr").first.click()
    assert len(page.locator("#path").get_attribute("points")) < len(whole) / 2
    expect(page.locator(".seen:visible img").first).to_be_visible()
    page.click("#play")
    expect(page.locator("#path")).to_have_attribute("points", whole, timeout=30_000)


def test_a_known_map_leads_straight_to_a_thing_behind_a_wall(tmp_path, demo_folder):
    result = run_json("find", "demo", "the bed", "-o", tmp_path, "--start", "5.2,1.6,0", "--known-map", demo_folder)
    assert result["found"]
    assert gap_to("bed", result["path"][-1]) < 1
    assert result["collisions"] == 0
    assert "explore" not in [step["decision"] for step in result["steps"]]


def test_an_absent_thing_is_not_found_and_the_path_is_still_given(tmp_path, room_ply):
    result = run_json("find", room_ply, "a toilet", "-o", tmp_path, "--start", "1,2,0", expect=1)
    assert not result["found"]
    assert "is searched" in result["message"]
    assert result["path"][0] == [1, 2]
    assert json.loads((tmp_path / "search.json").read_text())["outcome"] == "not found"


def test_a_thing_out_of_reach_is_approached_as_far_as_can_be_without_going_to_and_fro():
    fenced = Scan(merge([ROOM.mesh, shapes.box((0, 5), (2.0, 2.05), (0, 0.2), (0.6, 0.45, 0.3))], True), np.eye(4))
    settings = load_settings(start="1,3.3,-1", max_steps=12)
    result = search(mesh_robot(fenced, settings), "the sofa", settings)
    assert result.found
    assert result.collisions == 0
    assert 2.23 < result.path[-1][1] < 2.6


def test_a_robot_that_is_boxed_in_or_sees_nothing_gives_up():
    walls = [shapes.box((0.7, 1.3), y, (0, 2), (1, 1, 1)) for y in ((1.7, 1.78), (2.22, 2.3))]
    walls += [shapes.box(x, (1.7, 2.3), (0, 2), (1, 1, 1)) for x in ((0.7, 0.78), (1.22, 1.3))]
    for scan, depth_m in ((Scan(merge([ROOM.mesh, *walls]), np.eye(4)), 6), (ROOM, 0.01)):
        settings = load_settings(start="1,2,0", max_depth_m=depth_m)
        result = search(mesh_robot(scan, settings), "the sofa", settings)
        assert (result.outcome, result.length_m) == ("not found", 0)


@pytest.mark.parametrize(("color", "found"), [("red", True), ("green", False)])
def test_a_named_colour_must_match(color, found):
    settings = load_settings(start="2.5,3.3,-1.5")
    assert search(mesh_robot(ROOM, settings), f"the {color} sofa", settings).found == found


def test_a_named_vlm_rates_the_frontiers(server):
    ways = [{"way": way, "reason": "a study lies that way", "chance": 9} for way in range(1, 5)]
    server.script = [completion({"ways": ways})]
    settings = load_settings(vlm_model="m", vlm_url=server.url, labeller="embedding", max_steps=1)
    result = search(mesh_robot(Scan(generate_flat(0).mesh, np.eye(4)), settings), "the bathtub", settings)
    assert "9 of 10: a study lies that way" in result.steps[0].reason
    assert "max_steps" in result.message
    assert "the bathtub" in prompt_of(server.requests[0])
    assert len(parts(server.requests[0], "image_url")) > 1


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


def test_paper_mode_is_the_compass_policy_and_the_users_map_is_left_alone(server, room_ply, tmp_path):
    (tmp_path / "map").mkdir()
    (mine := tmp_path / "map" / "manifest.json").write_text('{"visits": [{"source": "room.ply"}]}')
    server.script = [go("east", arrived=True, reason="It is right here.")]
    assert (
        "Found. It is right here."
        in run("find", room_ply, "a sofa", "-o", tmp_path, "--mode", "paper", *server.flags).stdout
    )
    assert list((tmp_path / "map").iterdir()) == [mine]


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--policy", "compass"], "needs a large VLM"), (["--start", "2.5,0.4,0"], "not on free floor"), ([], "left as")],
)
def test_bad_input_is_refused_and_another_report_is_left_alone(room_ply, tmp_path, flags, words):
    (tmp_path / "report.html").write_text("mine")
    assert words in run("find", room_ply, "a sofa", "-o", tmp_path / ("new" if flags else ""), *flags, expect=2).output
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("stop_short_m", [0, 0.1])
def test_a_second_look_counts_though_the_base_misses_its_goal_a_little(stop_short_m):
    """From here the first view shows only one end of the sofa."""
    settings = load_settings(stop_short_m=stop_short_m)
    result = search(mesh_robot(ROOM, settings), "the sofa", settings)
    assert result.found
    assert result.length_m < 3


def test_a_part_of_a_thing_and_its_whole_are_one_candidate():
    whole = TargetCandidate(np.linspace((0, 0, 0), (2, 0, 0), 200))
    end, other = TargetCandidate(whole.points[:30]), TargetCandidate(whole.points + np.array([0, 1, 0]))
    assert end.is_same(whole, 0.3)
    assert whole.is_same(end, 0.3)
    assert not whole.is_same(other, 0.3)
