"""Whole instructions for a simulated robot, which sees by the truth of the scene."""

import json
import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from agent3d_ros import Reasoner, load_map, load_settings
from agent3d_ros.app.do import do_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.evaluation.driving.instructions import Task, TaskPlace, places_of
from agent3d_ros.sources.demo import furniture
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run, run_json
from support.scenes import room_mesh, room_things
from support.truth import Truth, true_models

pytestmark = pytest.mark.slow
FLAT = generate_flat(0)
START = "5.5,5.2,0"


@pytest.fixture(scope="module")
def demo_map(true_demo_folder):
    return load_map(true_demo_folder)


@cache
def place(words):
    return next(each for each in places_of(FLAT) if each.words == words)


def do(instruction, known, skills=None, **options):
    settings = load_settings(**{"start": START} | options)
    robot = mesh_robot(Scan(FLAT.mesh, np.eye(4)), settings)
    return do_with(RobotRun(robot, settings, known), instruction, skills or {})


def test_steps_run_in_order_and_a_room_binds(tmp_path, true_demo_folder, true_demo, page):
    words = (
        "Go to the trash can in the study after you have been to the kitchen. Then come back. Don't enter the bedroom."
    )
    result = run_json(
        "do", "demo", words, "-o", tmp_path, "--start", START, "--known-map", true_demo_folder, "--faults"
    )
    path = np.array(result["path"])
    assert (result["done"], result["collisions"]) == (True, 0)
    assert [step["kind"] for step in result["steps"]] == ["keep_away", "go_to", "go_to", "return"]
    assert 0 < place("the kitchen").holds(path).argmax() < place("the trash can in the study").holds(path).argmax()
    assert math.dist(path[0], path[-1]) < 0.5
    assert json.loads((tmp_path / "do.json").read_text())["done"]

    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".target text").all_text_contents() == ["2", "3"]
    assert [page.locator(mark).is_visible() for mark in ("#start", "#banned", "#found")] == [True, True, False]
    is_banned = "([x, y]) => byId('banned').isPointInFill(new DOMPoint(x, y))"
    assert not page.evaluate(f"run.steps.map(step => step.at).some({is_banned})")
    numbers = page.locator("#steps td:nth-child(2)").all_text_contents()
    assert list(dict.fromkeys(numbers)) == ["2", "3", "4"]
    assert "Step 4: return" in page.locator(".stop:visible").text_content()
    assert "_" not in page.locator("body").inner_text()


def test_a_ban_alone_and_what_is_not_understood_move_nothing(tmp_path, room_ply, true_room):
    result = run_json("do", room_ply, "Don't go to the printer", "-o", tmp_path)
    assert (result["done"], len(result["path"])) == (True, 1)
    result = run_json("do", room_ply, "Go to the sofa and dance a waltz", "-o", tmp_path, expect=1)
    assert (result["done"], result["steps"], len(result["path"]), result["collisions"]) == (False, [], 1, 0)
    assert "dance a waltz" in result["message"]
    assert "nothing to find" in run("find", room_ply, "Don't go to the sofa", "-o", tmp_path, expect=2).stderr


def test_a_goal_that_only_a_banned_room_leads_to_is_not_done(demo_map):
    result = do("Go to the printer, and stay out of the kitchen", demo_map, labeller="none")
    assert not result.done
    assert not place("the kitchen").holds(result.path).any()


def test_a_skill_is_called_at_its_thing_and_a_missing_one_is_not_done(demo_map, true_demo):
    calls = []
    result = do("Bring me the keyboard", demo_map, {"pick": lambda call: calls.append(call) or True}, labeller="none")
    (keyboard,) = (thing for thing in FLAT.things if thing.label == "keyboard")
    assert [(step.text, step.done) for step in result.steps] == [
        ("find the keyboard", True),
        ("pick the keyboard", True),
        ("return to the start", True),
        ("give the keyboard", False),
    ]
    assert "no skill 'give'" in result.message
    assert calls[0].chance == result.steps[0].chance <= 0.75  # shape and colour are too little for a small thing
    assert "probably" in result.steps[1].message
    assert math.dist(calls[0].position, keyboard.bounds.mean(axis=0)) < 0.15


def test_a_skill_that_fails_ends_the_instruction(demo_map, true_demo):
    result = do("Clean the sofa and come back", demo_map, {"clean": lambda call: 1 / 0}, labeller="none")
    assert [step.done for step in result.steps] == [True, False, False]
    assert "division by zero" in result.steps[1].message


def test_a_look_answers_its_question(demo_map, true_demo):
    result = do("Check whether the laptop is on the coffee table", demo_map)
    assert result.done
    assert result.steps[-1].message.startswith("Yes")


def test_an_errand_counts_waits_branches_takes_a_photo_and_reports(tmp_path, true_demo_folder, true_demo):
    words = (
        "Go to the study and count the chairs, then wait 10 seconds. "
        "If there is a keyboard on the desk, take a photo of the desk, otherwise come back. Report back."
    )
    common = ("do", "demo", words, "--start", "7.7,4.9,-1.57", "--known-map", true_demo_folder)
    result = run_json(*common, "-o", tmp_path)
    steps = {step["kind"]: step for step in result["steps"]}
    assert (result["done"], result["collisions"]) == (True, 0)
    assert [step["kind"] for step in result["steps"] if step["skipped"]] == ["return"]
    assert re.search(r"chairs in the study\? (At least )?1\.", steps["report"]["message"])
    assert steps["wait"]["message"] == "The robot has waited 10 s."
    assert (tmp_path / steps["photo"]["photo"]).read_bytes().startswith(b"\xff\xd8")
    planned = run_json(*common, "--dry-run")["steps"]
    assert [(s["text"], s["condition"]) for s in planned] == [(s["text"], s["condition"]) for s in result["steps"]]


def test_a_dry_run_of_what_is_not_understood_exits_1_and_a_real_run_needs_a_folder():
    assert run_json("do", "demo", "Dance a waltz", "--dry-run", expect=1)["steps"] == []
    assert "--dry-run" in run("do", "demo", "Go to the bed", expect=2).stderr


def test_a_plans_steps_have_kinds_and_a_thing_out_of_reach_has_the_nearest_pose(demo_map, true_demo):
    steps = Reasoner(demo_map).plan("Switch on the printer")
    assert [(step.kind, step.reachable) for step in steps] == [("go_to", True), ("skill", True)]
    (step,) = Reasoner(demo_map, load_settings(robot_shape="0.55,1.2,0.08")).plan("Go to the bathtub")
    assert not step.reachable
    assert step.distance_m == pytest.approx(
        np.linalg.norm(place("the bathtub").points - step.pose[:2], axis=1).min(), abs=0.15
    )


def test_the_score_wants_each_stop_at_its_goal_in_order():
    left, right = (TaskPlace("", np.array([(x, 0), (x + 1, 1)])) for x in (0, 2))
    path = np.array([(5, 5), (0.5, 0.5), (2.5, 0.5), (5, 5.2)])
    assert Task("", (5, 5, 0), (left, right), left, True).is_carried_out(path, [1, 2, 3])
    assert not Task("", (5, 5, 0), (right, left), left, True).is_carried_out(path, [1, 2, 3])
    assert not Task("", (5, 5, 0), (left, right), left, True).is_carried_out(path, [1, 2, 2])


def test_a_banned_thing_that_the_map_lacks_is_watched_for_though_the_map_has_another(recorded_folder):
    sofa = furniture.sofa((0.7, 0.15, 0.15), 2).at(0, 0)
    second = replace(sofa.mesh, vertices=sofa.mesh.vertices * (-1, -1, 1) + (2.5, 4, 0))
    settings = load_settings(start="0.5,2,0", max_steps=4)
    robot = mesh_robot(Scan(merge([room_mesh(), second]), np.eye(4)), settings)
    with true_models(Truth([*room_things(), replace(sofa, mesh=second)])):
        run = RobotRun(robot, settings, load_map(recorded_folder))
        assert do_with(run, "Keep away from the sofa. Look around.", {}).done
    navigator = run.navigation.navigator
    is_banned = navigator.forbidden[navigator.occupancy.index(np.array([(2.5, 1.4), (2.5, 2.7), (0.3, 2)]))]
    assert is_banned.tolist() == [True, True, False]


def test_a_banned_room_that_the_map_lacks_is_watched_for_though_the_map_has_another(demo_map, true_demo):
    rooms = [
        replace(room, name="second bedroom", label="bedroom") if room.label == "study" else room
        for room in demo_map.rooms
        if room.label != "bedroom"
    ]
    known = demo_map.with_layout(replace(demo_map.layout, rooms=tuple(rooms), doorways=()))
    result = do("Go to the bed, and keep out of the bedroom", known, max_steps=5)
    assert "No path enters it" in result.steps[0].message
    assert not result.done
    assert not place("the bedroom").holds(result.path).any()
