import json

import numpy as np
import pytest

from agent3d_ros.evaluation.accuracy.named_objects import judge_names, name_scores
from agent3d_ros.evaluation.accuracy.objects import judge_objects
from agent3d_ros.evaluation.accuracy.photos import score_small_things
from agent3d_ros.evaluation.truth.boxes import TrueBox
from agent3d_ros.scene.objects import shaped
from support.commands import run, run_json
from support.paths import DATA, needs_data

CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5


def true(label, x, side=1.0, pixels=1000):
    return TrueBox(label, CORNERS[[0, -1]] * side + (x, 0, 0), pixels=pixels)


def found(label, x, side=1.0, confidence=0.8):
    return shaped(0, label, confidence, (), CORNERS * side + (x, 0, 0), 0.01)


def test_each_true_box_is_matched_once_and_names_are_judged_apart():
    boxes = [true("chair", 0), true("table", 3), true("sofa", 6), true("wall", 9), true("picture", 12)]
    things = [found("chair", 0.1), found("chair", 0.3), found("bed", 3), found("sofa", 6.7), found("tv", 12)]
    counts = judge_objects(things, boxes, np.eye(4), left_out=["picture"])
    assert [counts[key] for key in ("true", "predicted", "matched", "named")] == [3, 4, 2, 1]
    assert [is_right for _, is_right in counts["verdicts"]] == [True, False, False, False]


def test_small_things_count_by_name_and_centre_and_specks_need_not_be_found():
    boxes = [true("cup", 0, 0.1), true("cup", 1, 0.1, pixels=100), true("bowl", 2, 0.1), true("bottle", 3, 0.1)]
    things = [found("cup", 0.14, 0.1), found("cup", 1, 0.1), found("cup", 2, 0.1), found("bottle", 3.16, 0.1)]
    scores = score_small_things(things, boxes, np.eye(4))
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 4, 1 / 3))


@pytest.mark.slow
def test_eval_objects_scores_a_room_against_a_file_of_boxes(room_ply, tmp_path, true_room, small_renders):
    sofa = {"label": "Couch", "center": [2.5, 0.45, 0.45], "size": [2.16, 0.9, 0.9]}
    absent = {"label": "piano", "center": [1, 3, 0.5], "size": [1, 1, 1]}
    (tmp_path / "true.json").write_text(json.dumps([sofa, absent]))
    flags = ("--views", 4, "--preset", "fast")
    result = run_json("eval", "objects", room_ply, "--boxes", tmp_path / "true.json", *flags)
    scores = result["pooled"]
    assert result["by_name"]["pooled"]["recall"]["share"] == 0.5
    assert (scores["true"], scores["named_recall"]) == (2, 0.5)
    assert "no true objects" in run("eval", "objects", room_ply, *flags, expect=2).stderr


@needs_data
@pytest.mark.models
def test_eval_photos_scores_only_the_photos_that_are_asked_for():
    scores = run_json("eval", "photos", DATA / "gallery", "--from", 0, "--until", 2)
    assert scores["photos"] == 3
    assert scores["classes"]["floor"] > 70
    assert scores["small_things"]["predicted"] > 0


def test_a_flat_that_was_mapped_by_its_truth_has_its_objects(mapped_flat):
    result = run_json("eval", "objects", "demo", "--count", 1, "--leave-out", "picture")
    assert result["pooled"]["named_recall"] > 0.9
    assert "picture" not in result["places"]["flat-0"]["labels"]
    assert sum(row["objects"] for row in result["reliability"]) <= result["pooled"]["predicted"]


def test_by_name_a_stranger_is_wrong_only_where_the_truth_tells():
    boxes = [true("chair", 0), true("table", 3), true("object", 6), true("wall", 9)]
    things = [found("chair", 0.1, confidence=0.6), found("chair", 0.3, confidence=0.9), found("chair", 20)]
    things += [found("bed", 3), found("cup", 3, side=0.1), found("bed", 6), found("picture", 9)]
    assert judge_names(things, boxes, np.eye(4)) == [False, True, False, False, None, None, None]
    assert judge_names([], boxes, np.eye(4)) == []
    assert judge_names(things[:1], [], np.eye(4)) == [None]


def test_scores_by_name_have_wilsons_intervals():
    scores = name_scores(20, [(0.9, True)] * 8 + [(0.6, False)] * 2)
    assert [scores[name]["share"] for name in ("precision", "recall", "right_when_sure")] == [0.8, 0.4, 1]
    assert (scores["precision"]["low"], scores["precision"]["high"]) == pytest.approx((0.490, 0.943), abs=0.001)
