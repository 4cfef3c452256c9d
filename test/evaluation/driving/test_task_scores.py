import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.evaluation.driving.instructions import draw_task
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run, run_json


@pytest.mark.slow
def test_a_drawn_task_names_its_places_and_starts_outside_them():
    flat = generate_flat(0)
    grid = truth_of(Scan(flat.mesh, np.eye(4)), load_settings()).occupancy
    for seed in range(3):
        task = draw_task(flat, grid, 0.18, np.random.default_rng(seed))
        assert all(place.words in task.words for place in (*task.goals, task.banned))
        assert ("come back" in task.words) == task.returns
        assert not any(place.holds(np.array(task.start[:2])) for place in (task.goals[0], task.banned))


def test_an_instruction_is_scored_on_the_path_that_was_driven(tmp_path, mapped_flat):
    """Its way to the bathroom passes so close to unseen floor that the gate stops the base there once."""
    result = run_json("eval", "instructions", "--count", 1, "--flats", 1, "-o", tmp_path)
    expected = {"instructions": 1, "carried out %": 100, "wrongly called done": 0, "trespasses": 0, "collisions": 0}
    assert result["rows"] == {"with a map": expected}
    assert (tmp_path / "runs" / "000.html").is_file()


@pytest.mark.slow
def test_eval_safety_has_a_row_for_each_hazard_and_writes_its_table(tmp_path, monkeypatch):
    monkeypatch.setattr("agent3d_ros.evaluation.driving.safety.TRIALS", ("pit at start", "box at start"))
    command = ("eval", "safety", "--runs", 2, "-o", tmp_path)
    rows = run_json(*command)["rows"]
    assert list(rows) == ["pit at start", "box at start", "all"]
    assert (rows["all"]["met the hazard"], rows["all"]["collisions and falls"]) == (2, 0)
    assert "Scenes: 2. Failed and left out: none." in run(*command).stdout
    assert "| all | 2 | 2 |" in (tmp_path / "scores.md").read_text()
