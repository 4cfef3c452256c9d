import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.evaluation.metrics import (
    box_iou,
    calibration_error,
    confusion,
    instance_scores,
    match_masks,
    mean_iou,
    nearest_within,
    percent_near,
)

BOUNDS = st.tuples(*[st.floats(-2, 2)] * 6).map(lambda values: np.sort(np.reshape(values, (2, 3)), axis=0))


def test_miou_counts_misses_skips_unscored_vertices_and_ignores_absent_classes():
    truth, predicted = np.array([0, 0, 0, 0, 1, 1, -1]), np.array([0, 0, -1, 1, 1, 7, 0])
    assert mean_iou(confusion(truth, predicted, 20)) == pytest.approx(100 * (2 / 4 + 1 / 3) / 2)


def test_a_vertex_needs_a_point_within_ten_centimetres():
    assert nearest_within(np.zeros((1, 3)), np.array([[0.099, 0, 0], [0.101, 0, 0]])).tolist() == [0, 1]


def test_objects_are_matched_one_to_one_at_a_quarter_overlap():
    def span(start, end):
        return (start <= np.arange(100)) & (np.arange(100) < end)

    # Two halves of one thing, one blob over two things, and a sliver.
    true = [span(0, 20), span(30, 40), span(40, 50), span(60, 80)]
    pairs = match_masks([span(0, 12), span(12, 20), span(30, 49), span(60, 64)], true)
    assert pairs == [(0, 0), (2, 1)]
    scores = instance_scores([{"true": 4, "predicted": 5, "matched": 2, "named": 1}] * 2)
    assert [scores[key] for key in ("precision", "recall", "named_recall")] == [0.4, 0.5, 0.25]


@given(BOUNDS, BOUNDS)
def test_box_iou_is_a_symmetric_share_and_one_for_the_same_box(a, b):
    iou = box_iou([a, b], [a, b])
    assert np.diag(iou) == pytest.approx([1, 1])
    assert iou[0, 1] == pytest.approx(iou[1, 0])
    assert 0 <= iou[0, 1] <= 1 + 1e-9


def test_the_calibration_error_weighs_each_band_by_its_objects():
    honest, boastful = [(0.5, True), (0.5, False)] * 3, [(0.9, False), (0.9, True)]
    assert calibration_error(honest) == 0
    assert calibration_error(honest + boastful) == pytest.approx(0.4 * 2 / 8)


def test_the_percentage_of_near_points_is_of_the_first_set():
    points = np.array([[0.0, 0, 0], [0.05, 0, 0], [1, 0, 0], [2, 0, 0]])
    assert (percent_near(points, points[:1], 0.1), percent_near(points[:1], points, 0.1)) == (50, 100)
