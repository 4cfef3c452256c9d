import math

import numpy as np
import pytest
from scipy.spatial import cKDTree

from agent3d_ros import load_settings
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, Occupancy
from agent3d_ros.evaluation.driving.episodes import Episode, shortest_path_m
from agent3d_ros.evaluation.driving.search import drawn_episodes, shares_of
from agent3d_ros.evaluation.truth.objects import true_objects
from agent3d_ros.sources.scans.scan import Scan
from support.commands import run_json
from support.scenes import room_mesh
from support.server import completion


@pytest.mark.parametrize(
    ("found", "path", "score"),
    [
        (True, [(0, 0), (0, 3), (4, 0)], (True, 0.5)),
        (True, [(1, 0), (4.1, 0)], (True, 1)),
        (True, [(0, 0), (3.9, 0)], (False, 0)),
        (False, [(0, 0), (4.5, 0)], (False, 0)),
    ],
)
def test_success_needs_a_declared_find_within_a_horizontal_metre_and_spl_divides_by_the_longer_path(found, path, score):
    assert Episode(None, "bed", (0, 0, 0), np.array([(5, 0, 2.0)]), 4).score(found, np.array(path)) == score


def test_sure_wrong_finds_and_probable_finds_are_counted_apart():
    ends = [(True, 0.9, True), (True, 0.8, False), (True, 0.79, False), (True, 0.6, True), (False, None, False)]
    runs = [dict(zip(("found", "chance", "success"), end, strict=True), small=False, absent=False) for end in ends]
    assert {name: (share["count"], share["of"]) for name, share in shares_of(runs).items()} == {
        "success": (2, 5),
        "sure wrong finds": (1, 5),
        "probable finds": (2, 5),
        "wrong among probable": (1, 2),
    }


def test_the_shortest_path_goes_round_a_wall():
    cells = np.pad(np.full((118, 158), FREE, np.int8), 1, constant_values=OCCUPIED)
    cells[:80, 80] = OCCUPIED  # at x = 4, up to y = 4
    grid, goal = Occupancy(cells, np.zeros(2), 0), np.array([(7.0, 1.0)])
    assert shortest_path_m(grid, np.ones(2), goal, 1, 0.18) == pytest.approx(2 * math.hypot(3, 3.25) - 1, rel=0.04)
    cells[:, 80] = OCCUPIED
    assert shortest_path_m(grid, np.ones(2), goal, 1, 0.18) == math.inf


@pytest.mark.slow
def test_episodes_are_seeded_start_far_away_and_the_quick_set_is_the_start_of_the_full_one():
    few, many = ({each.name: each.make for each in drawn_episodes(["demo"], count, 1)} for count in (1, 6))
    present, again, absent = (
        entries[f"0-demo-0-{kind}-000"](load_settings())
        for entries, kind in ((few, "episode"), (many, "episode"), (few, "absent"))
    )
    assert present.start == again.start
    assert cKDTree(present.goals[:, :2]).query(present.start[:2])[0] >= 3
    assert not len(absent.goals)
    assert absent.target not in [thing.label for thing in true_objects("demo", 0)]


@pytest.mark.slow
def test_a_false_find_is_counted_and_a_second_run_resumes(server, tmp_path, true_demo):
    server.script = [completion({"reason": "there", "direction": "east", "arrived": True})]
    command = ("eval", "search", "-o", tmp_path, "--episodes", 1, "--absent", 1, "--no-baseline", "--policy", "compass")
    first, second = (run_json(*command, "--mode", "paper", "--no-vlm-cache", *server.flags) for _ in range(2))
    expected = {"episodes": 1, "collisions": 0, "success %": 0, "SPL %": 0, "absent": 1, "false finds": 1}
    assert first["rows"] == second["rows"] == {"compass": expected}
    assert len(server.requests) == 2
    assert first["shares"]["compass"]["sure wrong finds"]["count"] == 2
    assert "| 2 of 2 (34% to 100%) | 0 of 2 " in (tmp_path / "scores.md").read_text()


@pytest.mark.slow
def test_a_source_with_small_in_its_name_has_ordinary_episodes(tmp_path, true_room, monkeypatch):
    episode = Episode(Scan(room_mesh(), np.eye(4)), "sofa", (2.5, 2.5, 0), np.array([(2.5, 0.9, 0.4)]), 0.6)
    monkeypatch.setattr("agent3d_ros.evaluation.driving.search.draw_episode", lambda *arguments: episode)
    options = ("--episodes", 1, "--absent", 0, "--no-baseline", "--policy", "nearest", "--max-steps", 1)
    result = run_json("eval", "search", tmp_path / "aws-small-house", "-o", tmp_path / "out", *options)
    assert result["rows"]["nearest"]["episodes"] == 1
    assert [run["scene"] for run in result["episodes"].values()] == ["0-aws-small-house"]
