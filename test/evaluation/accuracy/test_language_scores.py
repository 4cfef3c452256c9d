import json
import re
import shutil

import pytest

from agent3d_ros import load_settings
from agent3d_ros.evaluation.accuracy.scanqa import variants
from support.commands import run, run_json
from support.server import cameras, completion, parts, prompt_of, refusal


@pytest.fixture
def without_java(monkeypatch):
    """Java takes seconds for each row."""

    def exact_match(said, truth):
        return {"EM": 100 * sum(one in own for one, own in zip(said, truth, strict=True)) / len(said)}

    for module in ("scanqa", "language"):
        monkeypatch.setattr(f"agent3d_ros.evaluation.accuracy.{module}.text_scores", exact_match)


@pytest.fixture
def scenes(tmp_path, room_ply):
    for name in ("scene0001_00", "scene0002_00"):
        (tmp_path / "scans" / name).mkdir(parents=True)
        shutil.copy(room_ply, tmp_path / "scans" / name / f"{name}_vh_clean_2.ply")
    return tmp_path / "scans"


def questions_on(folder, *scenes):
    entries = [
        {"scene_id": s, "question_id": f"{s}-{i}", "question": f"{s} question {i}?", "answers": [truth]}
        for s in scenes
        for i, truth in enumerate(["red", "xylophone"])
    ]
    (folder / "val.json").write_text(json.dumps(entries), encoding="utf-8-sig")
    return folder / "val.json"


def all_red(request, handler):
    if "Choose the next" in prompt_of(request):
        return cameras((2, 2, "right"), (3, 3, "left"), (2, 3, "back"), (3, 2, "front"))
    return completion(
        {"answers": [{"number": int(n), "answer": "Red."} for n in re.findall(r"^(\d+)\. ", prompt_of(request), re.M)]}
    )


@pytest.mark.slow
def test_scanqa_writes_official_predictions_reports_a_failed_scene_and_resumes(
    tmp_path, scenes, server, without_java, small_renders
):
    server.script = [all_red]
    file, output = questions_on(tmp_path, "scene0001_00", "scene0002_00", "scene0003_00"), tmp_path / "out"
    arguments = ("eval", "scanqa", file, scenes, "-o", output, "--mode", "paper", "--views", 4, "--preset", "fast")
    arguments += ("--no-vlm-cache", *server.flags)
    assert run_json(*arguments, "--dry-run") == {"expected_calls": 6}
    assert not server.requests
    first = run_json(*arguments, expect=1)
    assert first["rows"]["paper"]["EM"] == 50
    assert first["rows"]["paper"]["questions"] == 4
    assert list(first["failed"]) == ["paper/scene0003_00"]
    prediction = json.loads((output / "paper" / "predictions.json").read_text())[0]
    assert prediction.keys() == {"scene_id", "question_id", "answer_top10", "bbox"}
    assert prediction["answer_top10"] == ["red"] * 10
    assert len(server.requests) == 4
    assert "xylophone" not in json.dumps(server.requests)
    assert "71.8" in (output / "scores.md").read_text()

    shutil.copytree(scenes / "scene0001_00", scenes / "scene0003_00")
    (scenes / "scene0003_00" / "scene0001_00_vh_clean_2.ply").rename(
        scenes / "scene0003_00" / "scene0003_00_vh_clean_2.ply"
    )
    assert run_json(*arguments)["rows"]["paper"]["questions"] == 6
    assert len(server.requests) == 6


@pytest.mark.slow
def test_one_command_runs_the_papers_ablations(tmp_path, room_ply, server, without_java, small_renders):
    server.script = [all_red]
    arguments = ("eval", "scanqa", questions_on(tmp_path, "s"), room_ply, "-o", tmp_path / "out", "--ablations")
    arguments += ("--labeller", "none")
    rows = run_json(*arguments, "--no-vlm-cache", "--vlm-budget-tokens", 0, *server.flags)["rows"]
    assert list(rows) == [
        "grounded",
        "paper",
        "no-pictures",
        *(f"paper-{n}" for n in ("views-6", "views-12", "planner-random", "grid-0", "grid-4", "grid-16")),
    ]
    pictures = [len(parts(request, "image_url")) for request in server.requests if "Questions:" in prompt_of(request)]
    assert pictures[1:] == [24, 0, 6, 12, 24, 24, 24, 24]


@pytest.mark.slow
def test_the_budget_is_for_all_scenes_together(tmp_path, scenes, server):
    server.script = [all_red]
    file = questions_on(tmp_path, "scene0001_00", "scene0002_00")
    arguments = ("eval", "scanqa", file, scenes, "-o", tmp_path / "out", "--mode", "paper")
    assert (
        "Stopped at paper/scene0002_00"
        in run(*arguments, "--views", 4, "--vlm-budget-tokens", 7000, *server.flags, expect=1).stderr
    )
    server.script = [refusal(401, "no")]
    assert "OPENAI_API_KEY" in run(*arguments, "--views", 3, *server.flags, expect=1).stderr


@pytest.mark.slow
def test_3d_llm_entries_go_to_their_tasks(tmp_path, scenes, server, without_java, small_renders):
    entries = [
        ("Describe the room.", "a small room"),
        ("Human: Hello. Robot: Hi! Human: Is it tidy? Robot:", "quite tidy"),
        (
            "### human: i want to rest. i have done these things: 1. sit down 2. lean back. what should i do next?",
            "sleep well",
        ),
        ("What is on the wall?", "nothing"),
    ]
    (tmp_path / "part2.json").write_text(
        json.dumps([{"scene_id": n, "question": q, "answers": [a]} for n in (7, 8) for q, a in entries])
    )
    (tmp_path / "final_scene_map_dict_scan_v2.json").write_text('{"7": "scene0002_00"}')
    server.script = [completion(text) for text in ("a small room", "quite tidy", "3. sleep well")]
    options = ("--mode", "paper", "--planner", "coverage", "--views", 2, "--preset", "fast", *server.flags)
    rows = run_json("eval", "language", tmp_path / "part2.json", scenes, "-o", tmp_path / "out", *options)["rows"]
    assert list(rows) == ["caption", "dialogue", "task"]
    assert all(row == {"questions": 1, "EM": 100} for row in rows.values())
    caption = json.loads((tmp_path / "out" / "predictions.json").read_text())[0]
    assert list(caption) == ["scene_id", "task", "question", "answers", "answer"]
    assert "Person: Hello.\nYou: Hi!\nPerson: Is it tidy?" in prompt_of(server.requests[1])
    assert "2. lean back\n" in prompt_of(server.requests[2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"scene_id": "a"}]', "entry 1, question"),
        ("[\n{,}]", "line 2"),
        ("{}", "list"),
        ('[{"scene_id": "../a", "question": "?"}]', "scene_id"),
    ],
)
def test_a_bad_question_file_is_named(tmp_path, content, message):
    (tmp_path / "q.json").write_text(content)
    assert message in run("eval", "scanqa", tmp_path / "q.json", tmp_path, "-o", tmp_path / "out", expect=2).stderr


@pytest.mark.parametrize(("compare", "names"), [(False, ["grounded"]), (True, ["grounded", "paper", "no-pictures"])])
def test_a_comparison_adds_paper_mode_and_a_baseline_with_no_pictures(compare, names):
    assert list(variants(load_settings(), compare, ablations=False)) == names
