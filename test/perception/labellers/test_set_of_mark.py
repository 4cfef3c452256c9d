from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros import load_map
from agent3d_ros.perception.labellers.marks import commonest_labels
from agent3d_ros.perception.labellers.set_of_mark import draw_set_of_mark
from agent3d_ros.perception.labellers.vlm import PICTURE_PX, is_markable
from agent3d_ros.perception.region_maps import only_regions


def assert_tags_can_be_told(marked, numbers):
    for a, b in combinations(marked.tags, 2):
        assert (np.maximum(a[:2], b[:2]) >= np.minimum(a[2:], b[2:])).any()
    assert (marked.tags >= 0).all()
    assert (marked.tags[:, 2:] <= marked.picture.shape[1::-1]).all()
    for number, (x, y) in enumerate(marked.anchors * len(numbers) // len(marked.picture)):
        assert number in numbers[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 10_000), st.sampled_from([640, 1280]))
def test_no_tag_overlaps_another_however_the_regions_crowd(seed, side_px):
    rng, rows, columns = np.random.default_rng(seed), *np.indices((240, 320))
    seeds = np.vstack([rng.uniform(0, 240, (20, 2)), rng.uniform(0, 60, (30, 2))])
    nearest = np.hypot(rows[..., None] - seeds[:, 0], columns[..., None] - seeds[:, 1]).argmin(axis=2)
    numbers = np.unique(nearest, return_inverse=True)[1].reshape(nearest.shape)
    assert_tags_can_be_told(draw_set_of_mark(np.zeros((480, 640, 3), np.uint8), numbers, side_px), numbers)


def test_no_tag_overlaps_another_in_any_view_of_the_demo(demo_folder):
    for observation in load_map(demo_folder).observations:
        numbers = only_regions(observation.regions, np.flatnonzero(is_markable(observation)))
        assert_tags_can_be_told(draw_set_of_mark(observation.view.color, numbers, PICTURE_PX), numbers)


def test_a_tag_lies_on_a_large_region_and_beside_a_tiny_one():
    marks = np.zeros((60, 80), np.int16)
    marks[10:12, 10:12] = 1
    marked = draw_set_of_mark(np.zeros((60, 80, 3), np.uint8), marks, 320)
    is_on_anchor = ((marked.tags[:, :2] <= marked.anchors) & (marked.anchors <= marked.tags[:, 2:])).all(axis=1)
    assert is_on_anchor.tolist() == [True, False]
    assert_tags_can_be_told(marked, marks)


def test_a_region_takes_the_commonest_label_of_its_pixels():
    regions = np.array([0, 0, 0, 1, 1, 1, -1])
    labels = np.array([2, 2, 0, -1, -1, 1, 0])
    assert commonest_labels(regions, labels, region_count=2, label_count=3).tolist() == [2, 3]
