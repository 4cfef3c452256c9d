import json

import pytest

from agent3d_ros.evaluation.accuracy.modelling import run_metrics, summarise
from support.commands import run, run_json
from support.studio import DESCRIPTION, asked, box, pictures_shown, role_of, script


def test_metrics_match_values_worked_out_on_paper():
    rising, never, falling = [3, 4, 5, 8, 6, 2, 7, 7, 4, 6], [1, 2, 4, 4, 3, 2, 1, 1, 1, 2], [9, 1, *[2] * 8]
    assert run_metrics(rising) == {"first": 3, "last": 6, "best": 8, "MIS": 5, "MFM": 3, "MQS": 5.2}
    assert run_metrics(never) == {"first": 1, "last": 2, "best": 4, "MIS": 3, "MFM": 10, "MQS": 2.1}
    runs = {"chair": [rising, never], "bowl": [falling], "car": [never]}
    summary = summarise({name: [run_metrics(scores) for scores in each] for name, each in runs.items()})
    assert list(summary["objects"]["chair"].values()) == pytest.approx([2, 4, 6, 4, 6.5, 3.65])
    assert list(summary["levels"]) == ["low", "high"]
    assert list(summary["levels"]["low"].values()) == pytest.approx([5.5, 3, 7.5, 2, 3.75, 3.125])
    assert list(summary["overall"].values()) == pytest.approx([4, 8 / 3, 19 / 3, 7 / 3, 17.5 / 3, 8.35 / 3])


def test_the_default_is_fifteen_objects_three_times_for_ten_rounds(tmp_path):
    # A description, then ten programs, critiques and verdicts.
    assert run_json("eval", "modelling", "-o", tmp_path, "--mode", "paper", "--dry-run")["expected_calls"] == 45 * 31


@pytest.mark.slow
@pytest.mark.usefixtures("small_pictures", "each_program_once")
def test_a_separate_judge_scores_each_round_of_each_variant_and_a_rerun_is_free(server, tmp_path):
    programs = [box(1), box(2), box(3), box(4), "cube(;\n", box(5), box(6), box(7), box(8)]
    script(server, programs, critic=[4, 9, 10, 5, 1, 5, 5, 3, 8], judge=[3, 7, 6, 2, 4, 8, 5])
    command = ["eval", "modelling", "-o", tmp_path, "--object", "mug", "--replicates", 1, "--rounds", 2, "--ablations"]
    command += ["--candidates", 2, "--judge-model", "judge", *server.flags]
    result = run_json(*command)
    assert result["runs"] == {
        "grounded/mug/1": {"scores": [3, 7], "returned": 3},  # the critic's 9 would have ended it
        "paper/mug/1": {"scores": [6, 1], "returned": 6},
        "paper, no description/mug/1": {"scores": [2, 4], "returned": 4},
        "independent tries/mug/1": {"scores": [8, 5], "returned": 5},
    }
    assert result["variants"]["grounded"]["levels"]["medium"]["MFM"] == 2
    assert all((request["model"] == "judge") == (role_of(request) == "judge") for request in server.requests)
    assert pictures_shown(server, "judge") == [1] * 7
    assert not any(DESCRIPTION in p for p in asked(server, "judge"))
    coder = asked(server, "coder")
    assert DESCRIPTION not in coder[5]
    assert coder[7] == coder[8]
    assert "cube(" not in coder[8]

    script(server, [box(1)])
    table = run(*command).stdout
    assert server.requests == []
    assert json.loads((tmp_path / "scores.json").read_text()) == result
    assert "4.689" in table
    assert "| paper | overall | 6.000 | 1.000 | 6.000 | 0.000 | 1.000 | 3.500 |" in (tmp_path / "scores.md").read_text()
    assert "other settings" in run(*command, "--coder-model", "another", expect=2).stderr
    assert "left as it is" in run(*command, "-o", tmp_path / "paper", expect=2).stderr
    assert "wine glass" in run(*command, "--object", "teapot", expect=2).stderr
