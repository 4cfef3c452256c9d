import numpy as np
import pytest

from agent3d_ros.evaluation.instances import instance_scores, match
from agent3d_ros.evaluation.scannet import confusion, mean_iou, nearest_within
from support.commands import run_json
from support.paths import DATA, needs_data


def test_miou_counts_misses_skips_unscored_vertices_and_ignores_absent_classes():
    truth, predicted = np.array([0, 0, 0, 0, 1, 1, -1]), np.array([0, 0, -1, 1, 1, 7, 0])
    assert mean_iou(confusion(truth, predicted)) == pytest.approx(100 * (2 / 4 + 1 / 3) / 2)


def test_a_vertex_needs_a_point_within_ten_centimetres():
    assert nearest_within(np.zeros((1, 3)), np.array([[0.099, 0, 0], [0.101, 0, 0]])).tolist() == [0, 1]


def test_objects_are_matched_one_to_one_at_a_quarter_overlap():
    def span(start, end):
        return (start <= np.arange(100)) & (np.arange(100) < end)

    # Two halves of one thing, one blob over two things, and a sliver.
    true = [span(0, 20), span(30, 40), span(40, 50), span(60, 80)]
    pairs = match([span(0, 12), span(12, 20), span(30, 49), span(60, 64)], true)
    assert pairs == [(0, 0), (2, 1)]
    scores = instance_scores([{"true": 4, "predicted": 5, "matched": 2, "named": 1}] * 2)
    assert [scores[key] for key in ("precision", "recall", "named_recall")] == [0.4, 0.5, 0.25]


@needs_data
def test_the_scanned_flats_furniture_is_whole_and_single():
    scores = run_json("eval", "segmentation", DATA / "scannet" / "scene0000_00", "--views", 12)["instances"]
    assert min(scores["scene0000_00"][key] for key in ("precision", "recall")) >= 0.5


@needs_data
def test_six_views_map_and_label_the_meeting_room():
    room = run_json("eval", "segmentation", DATA / "scannet" / "scene0470_00", "--views", 6)["rooms"]["scene0470_00"]
    assert room["miou"] > 50
    assert room["mapped"] > 90


def test_bench_times_every_stage(room_ply):
    result = run_json("bench", "--source", room_ply, "--views", 2, "--plain-views", 0)
    assert {"plan", "capture", "detect", "segment", "embed", "name", "fuse"} <= result["stages_s"].keys()
    assert result["peak_memory_gb"] > 0.3
