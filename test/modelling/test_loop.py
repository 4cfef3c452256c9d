import json
import shutil

import pytest
import trimesh
from filelock import FileLock

from agent3d_ros import load_settings
from agent3d_ros.modelling.openscad import OpenScad
from agent3d_ros.modelling.runs import load_run
from support.commands import contents, run
from support.server import Server, completion, refusal
from support.studio import DESCRIPTION, asked, box, pictures_shown, role_of, script

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_pictures")]
BROKEN = "cube([200, 100, 50);\n"
ENDLESS = "for (a = [0:9000], b = [0:9000], c = [0:9000]) if (a < 0) cube(1);\n"
EMPTY = "difference() { cube(1); cube(2); }\n"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def returned(out):
    height = trimesh.load_mesh(out / "best.stl").extents[2]
    assert (out / "best.scad").read_text() == box(f"{height:g}")
    return height


def test_errors_and_warnings_go_back_to_the_coder_within_the_round(server, model, out):
    script(server, [BROKEN, box(10) + "handle();\n", box(20)])
    model("--rounds", 1)
    first, second, third = asked(server, "coder")
    assert DESCRIPTION in first
    assert "ERROR" not in first
    assert "syntax error" in second
    assert BROKEN in second
    assert "unknown module 'handle'" in third
    assert returned(out) == 20
    assert pictures_shown(server, "critic") == [6]


def test_a_repair_that_breaks_a_working_program_is_dropped(server, model, out):
    script(server, [box(10) + "handle();\n", BROKEN])
    model("--rounds", 1)
    assert "handle" in (out / "best.scad").read_text()


def test_revision_starts_from_the_best_and_the_best_is_returned(server, model, out):
    script(server, [box(10), box(20), box(30), box(40), box(50)], [4, 7, 5, 3, 2])
    summary = json.loads(model("--candidates", 3, "--rounds", 3, "--json").stdout)
    assert returned(out) == 20
    assert (summary["score"], summary["rounds"]) == (7, 3)
    *firsts, second, third = asked(server, "coder")
    assert len(firsts) == 3
    assert not any("cube(" in prompt for prompt in firsts)
    assert all(box(20) in prompt and "advice for a 7" in prompt for prompt in (second, third))
    assert "advice for a 3" in third
    assert box(40) not in third
    assert "200 mm wide (x), 100 mm deep (y), 10 mm high" in asked(server, "critic")[0]


def test_it_stops_when_good_enough(server, model, out):
    script(server, [box(10), box(20), box(30)], [5, 9, 10])
    model()
    assert returned(out) == 20
    assert len(asked(server, "coder")) == 2


def test_endless_and_empty_geometry_and_bad_replies_each_cost_one_round(server, model, out):
    script(server, [ENDLESS, EMPTY, EMPTY, completion(""), completion(""), box(10), box(20)], [*["high"] * 2, 6])
    for code in (EMPTY, box(10), box(20)):  # now, so that the short time limit cannot stop them on a loaded machine
        OpenScad(load_settings()).build(code)
    model("--rounds", 5, "--scad-timeout-s", 0.5)
    attempts = load_run(out).attempts
    assert [(a.round, bool(a.facts), a.score) for a in attempts] == [
        *((round_, False, None) for round_ in (1, 2, 3)),
        (4, True, None),
        (5, True, 6),
    ]
    assert "did not finish in 0.5 s" in asked(server, "coder")[1]
    assert "is empty" in asked(server, "coder")[2]
    assert returned(out) == 20


def test_a_run_that_builds_nothing_fails_and_says_where_to_look(server, model, out):
    script(server, [BROKEN])
    assert "report.html" in model("--rounds", 2, expect=1).stderr
    assert "syntax error" in (out / "report.html").read_text()
    assert not (out / "best.stl").exists()


def test_paper_mode_has_none_of_the_additions(server, model, out):
    script(server, [box(10), BROKEN, box(30), box(40)], [10, 1, 6, 2])
    model("--mode", "paper", "--rounds", 4, "--candidates", 3, "--no-describe")
    assert [role_of(request) for request in server.requests] == ["coder", "critic"] * 4
    assert pictures_shown(server, "critic") == [1] * 4
    assert BROKEN in asked(server, "coder")[2]
    assert box(30) in asked(server, "coder")[3]
    assert not any("ERROR" in p or "watertight" in p for role in ("coder", "critic") for p in asked(server, role))
    assert returned(out) == 40


def test_a_stopped_run_delivers_its_best_and_resumes_where_it_was(server, model, out):
    script(server, [box(10), refusal(401, "key expired")], [4])
    model("--candidates", 2, "--rounds", 2, expect=1)
    assert returned(out) == 10
    assert "This run was cut short" in (out / "report.html").read_text()
    script(server, [box(20), box(30)], [5, 6])
    run("model", "-o", out, "--candidates", 2, "--rounds", 2, *server.flags)
    assert [attempt.round for attempt in load_run(out).attempts] == [1, 1, 2]
    assert returned(out) == 30
    assert "cut short" not in (out / "report.html").read_text()
    script(server, [box(40)])
    model("--candidates", 2, "--rounds", 2)
    assert server.requests == []


def test_feedback_reopens_a_finished_run_and_old_scores_do_not_block_it(server, model, out):
    script(server, [box(10)], [10])
    model()
    script(server, [box(20), box(30)], [4, 7, 5])
    for _ in range(2):
        model("--rounds", 2, "--feedback", "make it {{ taller }}")
    prompts = asked(server, "coder") + asked(server, "critic")
    assert len(prompts) == 5
    assert all("make it {{ taller }}" in prompt for prompt in prompts)
    assert returned(out) == 20


def test_an_edit_of_the_program_is_taken_up_and_never_overwritten(server, model, out):
    script(server, [box(10)], [10])
    model()
    (out / "best.scad").write_text(BROKEN)
    assert "syntax error" in model(expect=2).stderr
    assert (out / "best.scad").read_text() == BROKEN
    (out / "best.scad").write_text(box(77))
    script(server, [box(20)], [refusal(401, "key expired"), 6, 8])
    model("--rounds", 1, expect=1)
    model("--rounds", 1)
    assert returned(out) == 77
    model("--rounds", 2)
    assert box(77) in asked(server, "coder")[0]
    assert returned(out) == 20


def test_each_role_has_its_own_model_server_and_strategy_and_no_key_is_stored(server, model, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-usual")
    (prompts := out.with_name("prompts")).mkdir()
    (prompts / "coder_terse.txt").write_text("OpenSCAD for {{ request }}, now.")
    with Server() as other:
        script(server, [box(10)])
        script(other, [], [9])
        model(
            *("--coder-model", "writer", "--coder-strategy", "terse", "--prompts", prompts),
            *("--critic-url", f"{other.url}?key=sk-query", "--critic-strategy", "checklist"),
            *("--describer-strategy", "parts"),
        )
        other.shutdown()
    assert [request["model"] for request in server.requests] == ["scripted", "writer"]
    assert asked(server, "coder") == ["OpenSCAD for a box, now."]
    assert "list of parts" in asked(server, "describer")[0]
    assert "Go through these" in asked(other, "critic")[0]
    assert "sk-usual" in server.keys[0]
    assert "sk-usual" not in other.keys[0]
    assert not any(b"sk-usual" in data or b"sk-query" in data for data in contents(out).values())
    assert "plain, stepwise" in model("--coder-strategy", "terse", expect=2).stderr


def test_the_budget_is_for_all_roles_together(server, model):
    script(server, [completion(box(10), usage={"prompt_tokens": 4000})])
    assert "budget" in model("--vlm-budget-tokens", 5000, expect=1).stderr
    assert asked(server, "critic") == []


def test_with_no_endpoint_it_says_how_to_get_one(out):
    said = run("model", "a lamp", "-o", out, expect=2).stderr
    assert all(name in said for name in ("Ollama", "llama.cpp", "OpenAI"))
    assert not out.exists()


def test_a_folder_that_is_not_this_runs_is_left_alone(server, model, out, chair_folder):
    out.mkdir()
    (out / "best.scad").write_text("mine")
    assert "left as it is" in model(expect=2).stderr
    assert list(contents(out).values()) == [b"mine"]
    other = shutil.copytree(chair_folder, out.with_name("other"))
    before = contents(other)
    assert "a wooden chair" in model("-o", other, expect=2).stderr
    assert contents(other) == before
    with FileLock(other / ".run.lock"):
        assert "Another run" in model("-o", other, request="", expect=2).stderr
    (out / "run.json").write_text('{"format": 99}')
    assert "later release" in model(expect=2).stderr
    assert "Say what to make" in model("-o", out / "new", request=" ", expect=2).stderr
    assert server.requests == []


def test_where_a_solid_is_not_manifold_is_said(server, model):
    script(server, ["cube(100); translate([100, 100, 0]) cube(100);\n"], [9])
    model("--repairs", 0)
    assert "not manifold near x = 100, y = 100, z = 50" in asked(server, "critic")[0]


def test_no_more_candidates_are_asked_for_once_one_is_good_enough(server, model):
    script(server, [box(10), box(20), box(30)], [4, 9, 2])
    model("--candidates", 3)
    assert len(asked(server, "coder")) == 2
