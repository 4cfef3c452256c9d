import numpy as np

from agent3d_ros.perception.detectors.detector import Boxes, DetectorEvidence, labels_meant
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.observation import nothing_detected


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


def test_a_class_stands_for_its_labels_in_order_and_then_for_its_own_name():
    labels = LabelSet(tuple(Label(name=name) for name in ("couch", "armchair", "sofa", "valve")))
    assert labels_meant("couch", labels) == [2, 1, 0]
    assert labels_meant("giraffe", labels) == []


def test_a_person_too_faint_for_a_box_is_still_given_for_blurring():
    class Faint:
        classes = ("person",)

        def boxes(self, color):
            return Boxes(np.array([[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]]), np.array([[0.3], [0.1]]))

    evidence = DetectorEvidence(Faint(), LabelSet((Label(name="person"),)))
    assert evidence.boxes_and_people(np.zeros((4, 4, 3))) == ([], [(0, 0, 0.5, 0.5)])
