import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from agent3d_ros import load_map
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.sources.demo.flat import generate_flat
from support.commands import contents, run, run_json
from support.server import cameras, name_every_mark, parts, prompt_of, refusal
from support.stored import FORMAT_1


def imports_of(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "agent3d_ros", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_help_and_geometry_alone_load_no_model(room_ply, tmp_path):
    assert not {"torch", "open3d"} & imports_of("map", "--help")
    assert "torch" not in imports_of("map", room_ply, "-o", tmp_path / "map", "--labeller", "none", "--views", 3)
    built = load_map(tmp_path / "map")
    assert len(built.points) > 10_000
    assert set(built.point_labels) == {-1}
    assert built.objects == []


@pytest.mark.parametrize(
    ("phrase", "truth"),
    [
        ("printer", "printer"),
        ("the couch", "sofa"),
        ("somewhere to sleep", "bed"),
        ("a painting of a sunset", "picture"),
    ],
)
def test_locate_finds_the_true_thing_in_the_demo_flat(demo_folder, phrase, truth):
    centers = np.array([thing.mesh.vertices.mean(axis=0) for thing in generate_flat(0).things if thing.label == truth])
    best = run_json("locate", demo_folder, phrase)["objects"][0]
    assert np.linalg.norm(centers - best["center"], axis=1).min() < 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "pictures"), [("grounded", 2), pytest.param("paper", 1, marks=pytest.mark.models)])
def test_a_named_model_plans_and_labels_and_a_rerun_is_free(
    room_ply, tmp_path, server, monkeypatch, request, mode, pictures
):
    if mode == "grounded":  # the demo's map runs that mode's models
        request.getfixturevalue("true_room")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    server.script = [cameras((4, 6, "back"), (2, 4, "right")), lambda request, _: name_every_mark(request, "piano")]
    arguments = ["map", room_ply, "-o", tmp_path / "map", "--views", 2, "--mode", mode]
    arguments += ["--preset", "fast", *server.flags]
    first = run_json(*arguments)
    assert {thing["label"] for thing in first["objects"]} == {"piano"}
    assert first["tokens"]["calls"] == 3
    assert len(parts(server.requests[-1], "image_url")) == pictures
    assert json.loads((tmp_path / "map" / "vlm.json").read_text())[0]["prompt"] == prompt_of(server.requests[0])
    assert run_json(*arguments)["objects"] == first["objects"]
    assert len(server.requests) == 3
    for written in (contents(tmp_path), contents(cache_folder(""))):
        assert written
        assert not any(b"sk-very-secret" in content for content in written.values())


@pytest.mark.slow
def test_a_failed_run_exits_1_and_leaves_the_earlier_map(true_room, room_ply, tmp_path, server):
    folder = shutil.copytree(FORMAT_1, tmp_path / "map")
    server.script = [refusal(500, "out of memory")]
    assert "out of memory" in run("map", room_ply, "-o", folder, "--views", 2, *server.flags, expect=1).stderr
    assert contents(folder) == contents(FORMAT_1)


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_is_not_a_map_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    assert "left as it is" in run("map", "demo", "-o", tmp_path, expect=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.ply"], "does not exist"),
        (["demo", "--views", "0"], "views cannot be 0"),
        (["demo", "--planner", "psychic"], "'coverage'"),
        (["demo", "--labels", "outdoor"], "indoor, scannet20"),
        (["demo", "--mode", "paper"], "--vlm-model"),
        (["demo", "--vlm-model", "m"], "--vlm-url"),
        (["demo", "--vlm-url", "http://127.0.0.1/v1"], "no model is named"),
    ],
)
def test_bad_input_exits_2_with_the_next_step(tmp_path, arguments, message):
    assert message in run("map", *arguments, "-o", tmp_path / "map", expect=2).stderr


@pytest.mark.slow
def test_flags_win_over_the_settings_file_and_a_misspelt_setting_is_an_error(room_ply, tmp_path):
    (config := tmp_path / "settings.yaml").write_bytes(b"\xef\xbb\xbfviews: 5\r\nlabeller: none\r\n")
    assert run_json("map", room_ply, "-o", tmp_path / "map", "--config", config, "--views", 2)["frames"]["used"] == 2
    config.write_text("labeler: none")
    assert (
        "Did you mean 'labeller'" in run("map", room_ply, "-o", tmp_path / "map", "--config", config, expect=2).stderr
    )
