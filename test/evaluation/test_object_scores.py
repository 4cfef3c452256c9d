import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import InputError, load_settings
from agent3d_ros.app.batch import scenes as batch
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.boxes import TrueBox, box_iou, checked_alignment, read_boxes
from agent3d_ros.evaluation.calibration import calibration_error
from agent3d_ros.evaluation.objects import judge
from agent3d_ros.evaluation.photos import score_small_things
from agent3d_ros.scene.objects import shaped
from support.commands import run, run_json
from support.paths import DATA, ROOT, needs_data

CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
BOUNDS = st.tuples(*[st.floats(-2, 2)] * 6).map(lambda values: np.sort(np.reshape(values, (2, 3)), axis=0))


def true(label, x, side=1.0, pixels=1000):
    return TrueBox(label, CORNERS[[0, -1]] * side + (x, 0, 0), pixels=pixels)


def found(label, x, side=1.0, confidence=0.8):
    return shaped(0, label, confidence, (), CORNERS * side + (x, 0, 0), 0.01)


@given(BOUNDS, BOUNDS)
def test_box_iou_is_a_symmetric_share_and_one_for_the_same_box(a, b):
    iou = box_iou([a, b], [a, b])
    assert np.diag(iou) == pytest.approx([1, 1])
    assert iou[0, 1] == pytest.approx(iou[1, 0])
    assert 0 <= iou[0, 1] <= 1 + 1e-9


def test_each_true_box_is_matched_once_and_names_are_judged_apart():
    boxes = [true("chair", 0), true("table", 3), true("sofa", 6), true("wall", 9), true("picture", 12)]
    things = [found("chair", 0.1), found("chair", 0.3), found("bed", 3), found("sofa", 6.7), found("tv", 12)]
    counts = judge(things, boxes, np.eye(4), left_out=["picture"])
    assert [counts[key] for key in ("true", "predicted", "matched", "named")] == [3, 4, 2, 1]
    assert [is_right for _, is_right in counts["verdicts"]] == [True, False, False, False]


def test_small_things_count_by_name_and_centre_and_specks_need_not_be_found():
    boxes = [true("cup", 0, 0.1), true("cup", 1, 0.1, pixels=100), true("bowl", 2, 0.1), true("bottle", 3, 0.1)]
    things = [found("cup", 0.14, 0.1), found("cup", 1, 0.1), found("cup", 2, 0.1), found("bottle", 3.16, 0.1)]
    scores = score_small_things(things, boxes, np.eye(4))
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 4, 1 / 3))


def test_the_calibration_error_weighs_each_band_by_its_objects():
    honest, boastful = [(0.5, True), (0.5, False)] * 3, [(0.9, False), (0.9, True)]
    assert calibration_error(honest) == 0
    assert calibration_error(honest + boastful) == pytest.approx(0.4 * 2 / 8)


def test_an_alignment_is_applied_only_to_a_source_that_needs_it():
    boxes, shift, points = [true("desk", 5)], poses.from_euler([5, 0, 0]), CORNERS * 0.5
    assert np.array_equal(checked_alignment(boxes, shift, points), shift)
    assert np.array_equal(checked_alignment(boxes, shift, poses.apply(shift, points)), np.eye(4))
    with pytest.raises(InputError, match="No true box"):
        checked_alignment(boxes, shift, points - 20)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '[{"label": null, "center": [0, 0, 0], "size": [1, 1, 1]}]',
        '[{"label": "cup"}]',
        '[{"label": "a", "center": [0, 0], "size": [1, 1]}]',
    ],
)
def test_a_bad_file_of_boxes_is_named(tmp_path, text):
    (tmp_path / "boxes.json").write_text(text)
    with pytest.raises(InputError, match=r"boxes\.json"):
        read_boxes(tmp_path / "boxes.json")


@pytest.mark.parametrize("changed", ["mapping/semantics/beliefs.py", "evaluation/scannet.py"])
def test_a_score_cached_by_other_code_is_not_used(tmp_path, monkeypatch, changed):
    copy = shutil.copytree(ROOT / "agent3d_ros", tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(batch, "__file__", str(copy / "app" / "batch.py"))
    monkeypatch.setattr(batch, "code_fingerprint", batch.code_fingerprint.__wrapped__)

    def score(value):
        return batch.json_cached(tmp_path / "score.json", batch.fingerprint("demo", load_settings()), lambda: value)

    assert (score(1), score(2)) == (1, 1)
    (copy / changed).write_text("# other code")
    assert score(3) == 3


def test_eval_objects_scores_a_room_against_a_file_of_boxes(room_ply, tmp_path):
    sofa = {"label": "Couch", "center": [2.5, 0.45, 0.45], "size": [2.16, 0.9, 0.9]}
    absent = {"label": "piano", "center": [1, 3, 0.5], "size": [1, 1, 1]}
    (tmp_path / "true.json").write_text(json.dumps([sofa, absent]))
    flags = ("--views", 4, "--preset", "fast")
    scores = run_json("eval", "objects", room_ply, "--boxes", tmp_path / "true.json", *flags)["pooled"]
    assert (scores["true"], scores["named_recall"]) == (2, 0.5)
    assert "no true objects" in run("eval", "objects", room_ply, *flags, expect=2).stderr


@needs_data
def test_eval_photos_scores_only_the_photos_that_are_asked_for():
    scores = run_json("eval", "photos", DATA / "gallery", "--from", 0, "--until", 2)
    assert scores["photos"] == 3
    assert scores["classes"]["floor"] > 70
    assert scores["small_things"]["predicted"] > 0
