from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.detectors.detector import Boxes, DetectorEvidence
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.observation import nothing_detected
from agent3d_ros.perception.segmenters.supports import Supports
from agent3d_ros.viewpoints.close_views import choose_close
from support.mappers import is_red
from support.table_top import table_frames


@pytest.mark.parametrize("tilt", [0, 0.025])
@pytest.mark.parametrize("mugs", [(), ((0, 0),), ((-0.4, 0.2), (0.3, -0.2))])
def test_depth_alone_finds_what_stands_on_a_table(mugs, tilt):
    frame = table_frames(*mugs, count=1)[0]
    view = View.of(replace(frame, map_from_camera=frame.map_from_camera @ poses.from_euler([0, 0, 0], roll=tilt)))
    red = is_red(view.frame().color)
    assert [red[blob].mean() > 0.9 for blob in Supports(view).blobs(50)] == [True] * len(mugs)


def test_with_no_detector_a_small_thing_is_still_one_region():
    view = View.of(table_frames((0, 0), count=1)[0])
    seen, red = Parts(load_settings(detector_model="none", preset="fast")).observe(view), is_red(view.frame().color)
    (small,) = np.flatnonzero(seen.detected["is_small"])
    assert np.sum(red & (seen.regions == small)) > 0.7 * np.sum(red | (seen.regions == small))
    assert not any(seen.detected["kind"])


class OwnDetector:
    classes = ("giraffe", "couch", "valve")

    def boxes(self, color):
        return Boxes(np.tile([0.1, 0.1, 0.5, 0.5], (4, 1)), np.vstack([np.diag([0.99, 0.7, 0.9]), (0, 0.2, 0)]))


def test_another_detector_speaks_for_the_labels_that_its_classes_name():
    evidence = DetectorEvidence(OwnDetector(), LabelSet(tuple(Label(name=name) for name in ("sofa", "valve", "pipe"))))
    assert [box.kind for box in evidence.boxes_and_people(np.zeros((4, 4, 3)))[0]] == ["valve", "couch"]
    detected = nothing_detected(2)
    detected[0] = 0, "valve", 0.9, True
    in_box, elsewhere = evidence.weighed(np.full((2, 3), 1 / 3), detected)
    assert in_box[1] > 0.9
    assert elsewhere.argmax() == 2


def test_close_views_go_to_the_spots_that_lack_one():
    details = np.array([[1, 1, 0], [1, 0.9, 0], [0, 0, 1], [0, 0, 0.1]])
    assert choose_close(details, np.zeros(3), 2) == [0, 2]
    assert choose_close(details, np.array([5, 5, 0]), 3) == [2]
