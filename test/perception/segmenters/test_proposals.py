import numpy as np

from agent3d_ros.core.geometry.pictures import box_of
from agent3d_ros.perception.detectors.detector import DetectedBox
from agent3d_ros.perception.segmenters.proposals import wholes_of, with_things
from agent3d_ros.perception.segmenters.supports import Supports
from support.wall_view import wall_view

HALVES = np.tile(np.arange(80, dtype=np.int16) // 40, (60, 1))
MIDDLE = np.zeros((60, 80), bool)
MIDDLE[25:35, 32:48] = True


def detecting(*boxes):
    """Each is a class, a score and whether it may be small. All lie across the two halves of the picture."""
    view = wall_view()
    detected = [DetectedBox(box_of(MIDDLE), *box) for box in boxes]
    return with_things(view, HALVES, detected, np.array([MIDDLE] * len(boxes)), Supports(view), most_standing=5)


def test_a_small_thing_becomes_one_region():
    segmented = detecting(("cup", 0.75, True))
    assert np.array_equal(segmented.regions, np.where(MIDDLE, 2, HALVES))
    assert segmented.detected[2].tolist() == (0, "cup", 0.75, True)


def test_a_large_thing_keeps_its_parts():
    segmented = detecting(("tv", 0.75, False))
    assert np.array_equal(segmented.regions, HALVES + 2 * MIDDLE)
    assert segmented.detected["number"].tolist() == [-1, -1, 0, 0]


def test_of_two_boxes_on_one_thing_the_surer_stays():
    assert detecting(("cup", 0.6, True), ("vase", 0.9, True)).detected["kind"].tolist() == ["", "", "vase"]


def test_a_whole_is_kept_once_if_several_regions_make_it_up():
    thirds = np.tile(np.arange(90, dtype=np.int16) // 30, (60, 1))
    columns = np.arange(30)
    spans = [columns < 20, columns < 21, columns < 10, (columns > 3) & (columns < 16), columns >= 0]
    masks = np.array([np.tile(span, (30, 1)) for span in spans])
    assert wholes_of(masks, thirds).tolist() == [[True, True, False], [True, True, True]]
    assert wholes_of(masks[:0], thirds).shape == (0, 3)
    assert wholes_of(masks, np.full((60, 90), -1, np.int16)).size == 0
