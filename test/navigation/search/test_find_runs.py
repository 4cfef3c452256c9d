"""Whole searches of a simulated robot. All but one see by the truth of the scene."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial import cKDTree

from agent3d_ros import load_map, load_settings
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run, run_json
from support.scenes import SOFA_AT, room_mesh, room_things
from support.server import completion, parts, prompt_of
from support.truth import Truth, true_models

PRINTER = "Bring me the document from the printer in the south-east corner."
pytestmark = pytest.mark.slow
ROOM = Scan(room_mesh(), np.eye(4))


def search(robot, request, settings):
    return search_with(RobotRun(robot, settings), request)


def gap_to(label, point):
    (thing,) = (thing for thing in generate_flat(0).things if thing.label == label)
    return cKDTree(thing.mesh.sample(0.02)[0][:, :2]).query(point)[0]


def test_the_printer_is_found_from_two_places_and_the_report_plays_the_run_back(tmp_path, page, true_demo):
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
    expect(page.locator(".stop:visible .find")).to_be_in_viewport(ratio=1)
    assert (tmp_path / page.locator("text=The map that it made").get_attribute("href")).is_file()
    whole = page.locator("#path").get_attribute("points")
    page.locator("#steps tbody tr").first.click()
    assert len(page.locator("#path").get_attribute("points")) < len(whole) / 2
    expect(page.locator(".seen:visible img").first).to_be_visible()
    page.click("#play")
    expect(page.locator("#path")).to_have_attribute("points", whole, timeout=30_000)


def test_a_known_map_leads_straight_to_a_thing_behind_a_wall(tmp_path, true_demo_folder, true_demo):
    result = run_json(
        "find", "demo", "the bed", "-o", tmp_path, "--start", "5.2,1.6,0", "--known-map", true_demo_folder
    )
    assert result["found"]
    assert gap_to("bed", result["path"][-1]) < 1
    assert result["collisions"] == 0
    assert "explore" not in [step["decision"] for step in result["steps"]]


def test_an_absent_thing_is_not_found_and_the_path_is_still_given(tmp_path, room_ply, true_room):
    result = run_json("find", room_ply, "a toilet", "-o", tmp_path, "--start", "1,2,0", expect=1)
    assert not result["found"]
    assert "is searched" in result["message"]
    assert result["path"][0] == [1, 2]
    assert json.loads((tmp_path / "search.json").read_text())["outcome"] == "not found"


def test_a_thing_out_of_reach_is_approached_as_far_as_can_be_without_going_to_and_fro(true_room):
    fenced = Scan(merge([ROOM.mesh, shapes.box((0, 5), (2.0, 2.05), (0, 0.2), (0.6, 0.45, 0.3))], True), np.eye(4))
    settings = load_settings(start="1,3.3,-1", max_steps=12)
    result = search(mesh_robot(fenced, settings), "the sofa", settings)
    assert result.found
    assert result.collisions == 0
    assert 2.23 < result.path[-1][1] < 2.6


def test_a_robot_that_is_boxed_in_or_sees_nothing_gives_up(true_room):
    walls = [shapes.box((0.7, 1.3), y, (0, 2), (1, 1, 1)) for y in ((1.7, 1.78), (2.22, 2.3))]
    walls += [shapes.box(x, (1.7, 2.3), (0, 2), (1, 1, 1)) for x in ((0.7, 0.78), (1.22, 1.3))]
    for scan, depth_m in ((Scan(merge([ROOM.mesh, *walls]), np.eye(4)), 6), (ROOM, 0.01)):
        settings = load_settings(start="1,2,0", max_depth_m=depth_m)
        result = search(mesh_robot(scan, settings), "the sofa", settings)
        assert (result.outcome, result.length_m) == ("not found", 0)


@pytest.mark.parametrize(("color", "found"), [("red", True), ("green", False)])
def test_a_named_colour_must_match(color, found):
    settings = load_settings(start="2.5,3.3,-1.5")
    things = [replace(thing, label="red sofa") if thing.label == "sofa" else thing for thing in room_things()]
    with true_models(Truth(things)):
        assert search(mesh_robot(ROOM, settings), f"the {color} sofa", settings).found == found


@pytest.mark.models
def test_the_real_models_find_the_red_sofa_from_two_places():
    settings = load_settings(start="2.5,3.3,-1.5")
    result = search(mesh_robot(ROOM, settings), "the red sofa", settings)
    assert (result.found, result.collisions) == (True, 0)
    assert "1 view" not in result.message
    assert math.dist(result.position[:2], SOFA_AT) < 0.4


def test_a_named_vlm_rates_the_frontiers(server, true_demo):
    ways = [{"way": way, "reason": "a study lies that way", "chance": 9} for way in range(1, 5)]
    server.script = [completion({"ways": ways})]
    settings = load_settings(vlm_model="m", vlm_url=server.url, labeller="embedding", max_steps=1)
    result = search(mesh_robot(Scan(generate_flat(0).mesh, np.eye(4)), settings), "the piano", settings)
    assert "9 of 10: a study lies that way" in result.steps[0].reason
    assert "max_steps" in result.message
    assert "the piano" in prompt_of(server.requests[0])
    assert len(parts(server.requests[0], "image_url")) > 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--policy", "compass"], "needs a large VLM"), (["--start", "2.5,0.4,0"], "not on free floor"), ([], "left as")],
)
def test_bad_input_is_refused_and_another_report_is_left_alone(room_ply, tmp_path, flags, words, true_room):
    (tmp_path / "report.html").write_text("mine")
    assert words in run("find", room_ply, "a sofa", "-o", tmp_path / ("new" if flags else ""), *flags, expect=2).output
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("stop_short_m", [0, 0.1])
def test_a_second_look_counts_though_the_base_misses_its_goal_a_little(stop_short_m, true_room):
    """From here the first view shows only one end of the sofa."""
    settings = load_settings(stop_short_m=stop_short_m)
    result = search(mesh_robot(ROOM, settings), "the sofa", settings)
    assert result.found
    assert result.length_m < 3
