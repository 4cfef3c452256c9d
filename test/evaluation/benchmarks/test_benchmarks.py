"""Each benchmark at its smallest. What they count is checked, and never how long it took."""

import json
from importlib.util import find_spec

import numpy as np
import pytest

from agent3d_ros.app.revising import save_map
from agent3d_ros.evaluation.benchmarks.tiling import tiled_with_views
from agent3d_ros.sources.demo.flat import Flat
from support.bags import record, write_bag
from support.commands import run, run_json
from support.frames import room_frames
from support.measures import SMALL_CAMERA, let_the_local_model_say
from support.scenes import room_things
from support.two_rooms import first_day

pytestmark = pytest.mark.slow
BENCHMARKS = "agent3d_ros.evaluation.benchmarks"


@pytest.fixture
def small_lap(monkeypatch):
    monkeypatch.setattr(f"{BENCHMARKS}.camera_lap.CAMERA", SMALL_CAMERA)
    monkeypatch.setattr(f"{BENCHMARKS}.camera_lap.RATE_HZ", 3)


@pytest.fixture(scope="module")
def two_rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-rooms") / "map"
    save_map(first_day(), folder)
    return folder


@pytest.mark.models
def test_bench_times_every_stage(room_ply):
    result = run_json("bench", "--source", room_ply, "--views", 2, "--plain-views", 0)
    assert {"plan", "capture", "detect", "segment", "embed", "name", "fuse"} <= result["stages_s"].keys()
    assert result["peak_memory_gb"] > 0.3


def test_the_plain_recipe_gets_the_same_pictures_and_its_failure_is_explained(room_ply, tmp_path, small_renders):
    python = tmp_path / "python"
    figures = json.dumps({"view_s": 50, "regions_a_view": 3, "peak_memory_gb": 1})
    python.write_text(f'#!/bin/sh\ntest -f "$1" && test -s "$5" && test $# = 5 && echo \'{figures}\'\n')
    python.chmod(0o755)
    command = ("bench", "--source", room_ply, "--views", 2, "--labeller", "none", "--plain-python", python)
    result = run_json(*command, "--plain-views", 1, "--device", "cpu")
    assert result["speedup"] == pytest.approx(50 / result["view_s"])
    assert "--plain-views 0" in run(*command, "--plain-views", 2, "--device", "cpu", expect=1).stderr


def test_bench_bag_maps_a_short_bag_and_a_long_one(small_lap):
    result = run_json("bench", "bag", "--seconds", 1)
    assert (result["short_bag_s"], result["long_bag_s"]) == (1, 10)
    assert result["memory_ratio"] == result["long_peak_memory_gb"] / result["short_peak_memory_gb"]
    assert "cores" in result["hardware"]


def test_bench_odometry_accounts_for_every_frame(small_lap, monkeypatch):
    monkeypatch.setattr(f"{BENCHMARKS}.bags.REPEATS", 1)
    result = run_json("bench", "odometry", "--seconds", 1)
    assert [result[f"{bag}_tracked"] + result[f"{bag}_lost"] for bag in ("short", "long")] == [3, 30]
    assert {"check_share", "time_ratio"} <= result.keys()


@pytest.mark.skipif(bool(find_spec("rclpy")), reason="ROS is present")
def test_bench_live_says_that_it_needs_ros():
    assert "make ros" in run("bench", "live", expect=2).stderr


def test_bench_scale_maps_one_flat_and_several(monkeypatch, small_renders):
    room = Flat(tuple(room_things()), {}, np.zeros((0, 2, 2)))
    monkeypatch.setattr(f"{BENCHMARKS}.growth.generate_flat", lambda seed: room)
    monkeypatch.setattr(f"{BENCHMARKS}.growth.FLATS", 2)
    result = run_json("bench", "scale", "--views", 1, "--labeller", "none")
    assert result["ratio"] == result["large_s"] / result["small_s"]
    assert result["large_memory_gb"] >= result["small_memory_gb"]


def test_bench_building_repeats_a_recorded_room(tmp_path, room_ply, true_room):
    assert "is a scan" in run("bench", "building", room_ply, expect=2).stderr
    result = run_json("bench", "building", write_bag(tmp_path / "bag", record(room_frames(4))), "--rooms", 2)
    assert result["frame_ratio"] == result["frame_ms_in_2_rooms"] / result["frame_ms_in_8_rooms"]
    assert result["points_kept_by_correction"] == pytest.approx(1, abs=0.1)
    assert result["objects"] >= 1
    assert result["open3d_frame_ms"] > 0


def test_bench_visits_stores_each_visit(monkeypatch):
    monkeypatch.setattr("agent3d_ros.evaluation.truth.flat_tours.CAMERA", SMALL_CAMERA)
    monkeypatch.setattr("agent3d_ros.evaluation.truth.flat_tours.EVERY", 8)
    result = run_json("bench", "visits", "--count", 2, "--views", 2, "--labeller", "none")
    assert result["time_ratio"] == 1
    assert result["largest_mb"] > result["first_mb"] > 0


def test_each_copy_of_a_map_has_its_own_place_ids_rooms_and_views():
    small = first_day()
    large = tiled_with_views(small, 2)
    assert (len(large.geometry), len(large.rooms), len(large.doorways)) == (2 * len(small.geometry), 4, 2)
    assert large.objects[:3] == list(small.objects)
    for thing, copy in zip(small.objects, large.objects[3:], strict=True):
        shift = np.subtract(copy.center, thing.center)
        assert shift[0] > 7 and not shift[1:].any()
        assert large.layout.room(copy.room).center[0] == pytest.approx(
            small.layout.room(thing.room).center[0] + shift[0]
        )
        assert np.sum(large.point_instances == copy.id) == np.sum(small.point_instances == thing.id)
        own, copied = (large.observations[each.views[0]].view.map_from_camera[:3, 3] for each in (thing, copy))
        assert copied - own == pytest.approx(shift)


def test_bench_edits_makes_and_takes_back_three_edits(two_rooms, true_room):
    result = run_json("bench", "edits", two_rooms, "--rooms", 4)
    assert (result["rooms"], result["objects"]) == (4, 6)
    for action in ("name", "label", "remove"):
        assert 0 < result[f"{action}_kb"] < 1000 * result["map_mb"]
        assert f"undo_{action}_s" in result
    assert {"correction_s", "undo_s"} <= set(result["review"])


@pytest.mark.models
def test_bench_interfaces_has_a_row_for_each_feature_of_each(two_rooms, monkeypatch):
    monkeypatch.setattr(f"{BENCHMARKS}.interfaces.SIZES", {"large": 2})
    result = run_json("bench", "interfaces", two_rooms)
    assert result["large_objects"] == 6
    assert {f"edit, {name}" for name in ("command line", "Python", "MCP", "review page")} < result["features"].keys()
    assert all(row["large_s"] > 0 and 0.01 < row["large_gb"] < 8 for row in result["features"].values())


def test_bench_locate_repeats_the_map_until_it_has_enough_objects(two_rooms, true_room, monkeypatch):
    monkeypatch.setattr(f"{BENCHMARKS}.large_maps.OBJECTS", 5)
    assert run_json("bench", "locate", two_rooms)["objects"] == 6


def test_bench_questions_needs_four_kinds_of_thing_and_measures_most_answers(two_rooms, mapped_flat, monkeypatch):
    monkeypatch.setattr(f"{BENCHMARKS}.large_maps.ROOMS", 2)
    let_the_local_model_say(monkeypatch, "red")
    assert "4 kinds" in run("bench", "questions", two_rooms, expect=2).stderr
    result = run_json("bench", "questions", mapped_flat)
    assert result["measured"] > result["questions"] / 2
