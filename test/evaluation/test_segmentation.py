import numpy as np
import pytest

from agent3d_ros.evaluation.scannet import confusion, mean_iou, nearest_within
from support.commands import run_json
from support.paths import DATA, needs_data


def test_miou_counts_misses_skips_unscored_vertices_and_ignores_absent_classes():
    truth, predicted = np.array([0, 0, 0, 0, 1, 1, -1]), np.array([0, 0, -1, 1, 1, 7, 0])
    assert mean_iou(confusion(truth, predicted)) == pytest.approx(100 * (2 / 4 + 1 / 3) / 2)


def test_a_vertex_needs_a_point_within_ten_centimetres():
    assert nearest_within(np.zeros((1, 3)), np.array([[0.099, 0, 0], [0.101, 0, 0]])).tolist() == [0, 1]


@needs_data
def test_six_views_map_and_label_the_meeting_room():
    room = run_json("eval", "segmentation", DATA / "scannet" / "scene0470_00", "--views", 6)["rooms"]["scene0470_00"]
    assert room["miou"] > 50 and room["mapped"] > 90


def test_bench_times_every_stage(room_ply):
    result = run_json("bench", "--source", room_ply, "--views", 2, "--plain-views", 0)
    assert {"plan", "capture", "segment", "embed", "name", "fuse"} <= result["stages_s"].keys() and result[
        "peak_memory_gb"
    ] > 0.3
