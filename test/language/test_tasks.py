import json
import re
import shutil
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from agent3d_ros import InputError, Reasoner
from agent3d_ros.cli.main import app
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support.commands import run, run_json
from support.proposals import plan, screening
from support.proposals import step as proposed
from support.server import completion, final, parts, prompt_of


def test_the_local_description_goes_room_by_room_and_agrees_with_ask(true_map):
    reasoner = Reasoner(true_map)
    said = reasoner.describe()
    named = {true_map.labels[i] for *_, i in true_map.label_set.mentions(said.answer.lower())} - {"wall"}
    assert {"sofa", "chair"} <= named <= {thing.label for thing in true_map.objects}
    assert said.views
    total, *lines = said.answer.splitlines()
    assert total.startswith("There are 5 rooms")
    assert len(lines) == 5
    for line in lines:
        room, things = re.match(r"The (.+?) \(.*?\) has (.+?)\.", line).groups()
        for number, kind in re.findall(r"(an?|\d+) ([a-z ]+?)(?:,| and |$)", things):
            (counted,) = reasoner.ask(f"How many {kind} are in the {room}?")
            assert counted.answer == (number if number.isdecimal() else "1")


@pytest.mark.parametrize("mode", ["grounded", "paper"])
def test_a_large_model_is_told_the_conversation_so_far(large, server, mode):
    reply = partial(final, basis="seen") if mode == "grounded" else completion
    server.script = [reply(text) for text in ("Hello, Ada.", "You are Ada.", "A flat.")]
    reasoner = large(mode=mode)
    reasoner.chat("I am Ada.")
    assert reasoner.chat("Who am I?").answer == "You are Ada."
    assert reasoner.describe().answer == "A flat."
    assert "Person: I am Ada.\nYou: Hello, Ada.\nPerson: Who am I?" in prompt_of(server.requests[1])
    assert ("printer" in prompt_of(server.requests[2])) == (mode == "grounded")


def test_each_step_has_a_pose_in_the_open_that_sees_its_object(true_map):
    task = "Open the fridge, flush the toilet, then take the keyboard to the bed and switch on the printer"
    steps = Reasoner(true_map).plan(task)
    by_id = {thing.id: thing for thing in true_map.objects}
    flat = generate_flat(0)
    renderer = Renderer(flat.mesh)
    assert list(dict.fromkeys(by_id[step.object].label for step in steps)) == [
        "refrigerator",
        "toilet",
        "keyboard",
        "bed",
        "printer",
    ]
    assert [step.number for step in steps] == list(range(1, len(steps) + 1))
    walls = Renderer(merge([thing.mesh for thing in flat.things if thing.label == "wall"]))
    for step in steps:
        x, y, yaw = step.pose
        thing = by_id[step.object]
        eye = np.array([x, y, 1.3])
        assert renderer.clearance(np.array([[x, y, 0.3], [x, y, 0.7]])).min() > 0.18
        assert walls.distances(eye[None], np.array([[*thing.center[:2], 1.3]]) - eye)[0] > 1
        assert np.dot(np.subtract(thing.center[:2], (x, y)), (np.cos(yaw), np.sin(yaw))) > 0.2


def test_done_steps_give_the_next_one_and_a_missing_thing_is_not_invented(true_map):
    reasoner = Reasoner(true_map)
    task = "Turn on the tv and play the piano"
    assert [(s.number, s.text) for s in reasoner.plan(task, ["Go to the TV."])] == [(2, "Turn on the tv")]
    (last,) = reasoner.plan(task, ["1", "2"])
    assert (last.object, last.pose, last.note) == (None, None, "not seen")
    assert reasoner.plan(task, ["1", "2", "3"]) == []
    with pytest.raises(InputError, match="not one of the steps"):
        reasoner.plan(task, ["bake a cake"])


def test_a_large_models_steps_are_checked_and_get_poses(large, server, ids):
    task = "Print my report"
    stapling = proposed("skill", "the stapler", task, skill="staple")
    plans = [plan(proposed("skill", f"object {i}", task, skill="print"), stapling) for i in (9999, ids["printer"])]
    server.script = [screening(), plans[0], plans[1]]
    going, printing, stapling = large().plan(task)
    assert (going.kind, printing.kind, printing.object) == ("go_to", "skill", ids["printer"])
    assert printing.pose[0] > 7.5
    assert printing.pose[1] < 2
    assert stapling.note == "not seen"
    assert parts(server.requests[-1], "image_url")
    assert large().plan(task, [going.text]) == [printing]
    assert [each.number for each in large().plan(task, ["find paper"])] == [2]
    assert "1. find paper" in prompt_of(server.requests[-1])
    server.script = [plan()]
    assert large().plan(task, ["have it printed next door"]) == []
    server.script = [completion("1. Walk over.\n\n2) Press print.")]
    assert [step.text for step in large(mode="paper").plan("Print")] == ["Walk over.", "Press print."]


def test_the_commands_print_json_and_keep_their_answers_with_the_map(true_demo_folder, tmp_path):
    folder = shutil.copytree(true_demo_folder, tmp_path / "map")
    (answer,) = run_json("ask", folder, "How many beds are there?")["answers"]
    assert answer.keys() == {"question", "answer", "objects", "views", "basis", "confidence", "guess"}
    assert answer["answer"] == "1"
    assert "sofa" in run_json("describe", folder)["description"]
    assert "yaw" in run("plan", folder, "Go to the sofa").stdout
    assert (
        CliRunner()
        .invoke(app, ["chat", str(folder)], input="Is there a bed?\n\nexit\nnever read\n")
        .stdout.startswith("yes")
    )
    assert len(json.loads((folder / "answers.json").read_text())) == 4
    assert "empty" in run("ask", folder, " ", expect=2).stderr
