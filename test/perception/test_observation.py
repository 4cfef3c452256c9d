from dataclasses import replace

import numpy as np

from agent3d_ros.perception.observation import UNKNOWN_SUM, Observation, Words
from agent3d_ros.perception.region_maps import only_regions, region_sizes
from support.wall_view import wall_view

REGIONS = np.array([[0, 0, 1], [2, -1, 2]], np.int16)


def three_regions():
    probabilities = np.array([[1, 0], [0, UNKNOWN_SUM], [0, 0]], np.float32)
    return Observation.of(wall_view(), REGIONS, np.eye(3, dtype=np.float32), probabilities)


def test_regions_are_counted_without_the_pixels_outside_them():
    assert region_sizes(REGIONS).tolist() == [2, 1, 2]
    assert region_sizes(REGIONS, 4).tolist() == [2, 1, 2, 0]


def test_chosen_regions_are_numbered_in_their_order_even_if_one_has_no_pixel():
    assert only_regions(REGIONS, [2, 3, 0]).tolist() == [[2, 2, -1], [0, -1, 0]]
    assert (only_regions(REGIONS, []) == -1).all()


def test_dropping_a_region_keeps_the_rest_together_with_their_rows():
    whole = replace(three_regions(), words=(Words("a"), Words("b"), Words("c")))
    rest = whole.without(np.array([False, True, False]))
    assert rest.regions.tolist() == [[0, 0, -1], [1, -1, 1]]
    assert rest.embeddings.argmax(axis=1).tolist() == [0, 2]
    assert rest.words == (Words("a"), Words("c"))
    assert whole.without(np.ones(3, bool)).region_count == 0


def test_unknown_differs_from_unlabelled_and_survives_more_labels():
    wider = three_regions().with_label_count(4)
    assert wider.probabilities.shape == (3, 4)
    assert wider.is_unknown.tolist() == [False, True, False]
