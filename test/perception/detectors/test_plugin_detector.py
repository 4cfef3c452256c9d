from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from agent3d_ros import InputError, load_settings
from agent3d_ros.perception.detectors.classes import with_classes
from agent3d_ros.perception.detectors.detector import COCO_LABELS, DetectorEvidence
from agent3d_ros.perception.detectors.plugin import PluginDetector
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import nothing_detected
from support.plugins import EXAMPLES, detector_source

PICTURE = np.zeros((480, 640, 3), np.uint8)
BOX = "[[64, 48, 320, 480]]"


def test_the_example_finds_a_red_square(plugin):
    color = PICTURE.copy()
    color[120:240, 160:480] = 200, 20, 20
    found = PluginDetector(plugin(EXAMPLES, "RedThings")).boxes(color)
    assert found.corners.tolist() == [[0.25, 0.25, 0.75, 0.5]]
    assert found.scores.tolist() == [[0.9]]


@pytest.mark.parametrize(
    "returned",
    [
        f"{BOX}, ['Fork_Lift'], [0.75]",
        f"np.array({BOX}), np.array(['fork lift']), np.float16([0.75])",
        "[(64, 48, 320, 500), (640, 9, 640, 99)], ('fork lift', 'pallet'), (0.75, 1)",
        pytest.param(
            f"(t := __import__('torch').tensor)({BOX}), ['fork lift'], [t(0.75, requires_grad=True).bfloat16()]",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_lists_arrays_and_tensors_are_read_alike(plugin, returned):
    found = PluginDetector(plugin(detector_source(returned, {0: "pallet", 1: "Fork lift"}))).boxes(PICTURE)
    assert found.corners.tolist() == [[0.1, 0.1, 0.5, 1]]
    assert found.scores.tolist() == [[0, 0.75]]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("None", "returned a NoneType"),
        ("[[0.1, 0.1, 0.5, 1.02]], ['forklift'], [1]", "looks like shares"),
        ("[[300, 200, 50, 50]], ['forklift'], [1]", "reversed"),
        ("[[700, 200, 900, 300]], ['forklift'], [1]", "outside 640 x 480"),
        ("[[1, 2, np.nan, 50]], ['forklift'], [1]", "NaN"),
        ("[1, 2, 30, 50], ['forklift'], [1]", r"shape \(4,\)"),
        ("[[1, 2, 30, 50], [1]], ['forklift'], [1]", "no table"),
        (f"{BOX}, [0], [1]", "class numbers"),
        (f"{BOX}, [1], ['forklift']", "no list of texts"),
        (f"{BOX}, ['crane'], [1]", "'crane', which is not among"),
        (f"{BOX}, ['forklift'], [87]", "score 87"),
        (f"{BOX}, ['forklift'], [-2]", "score -2"),
        (f"{BOX}, ['forklift'], []", "one score for each"),
        ("1 / 0", r"ZeroDivisionError.*own_\w+\.py line 4"),
    ],
)
def test_a_wrong_result_is_named_as_the_detector_loads(plugin, returned, cause):
    with pytest.raises(InputError, match=rf"The detector own_\w+:Made .*{cause}"):
        PluginDetector(plugin(detector_source(returned)))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "no function or class Made"),
        ("import not_installed", "needs the module not_installed"),
        ("raise SystemExit(2)", "SystemExit"),
        ("def Made(weights): ...", "weights"),
        ("def Made(): ...", "NoneType, which has no method detect"),
        (detector_source(classes="forklift"), "needs `classes`"),
        (detector_source(classes=["?"]), "has the class '\\?'"),
    ],
)
def test_a_broken_module_is_named(plugin, source, cause):
    with pytest.raises(InputError, match=cause):
        PluginDetector(plugin(source))


def test_a_wrong_name_is_explained(plugin):
    with pytest.raises(InputError, match="PYTHONPATH"):
        PluginDetector("not_there.models:make")
    with pytest.raises(InputError, match=r"Leave out \.py"):
        PluginDetector(plugin("").replace(":", ".py:"))
    with pytest.raises(InputError, match=r"MODULE:FACTORY.*detector_model"):
        load_settings(detector="facebook/detr-resnet-50")


def test_a_detector_stays_on_its_thread_and_cannot_spoil_the_picture(plugin):
    source = """
import threading
class Made:
    classes = ["forklift"]
    def __init__(self):
        self.thread = threading.get_ident()
    def detect(self, rgb):
        rgb[:] = 7
        return [[0, 0, 9, 9]], self.classes, [self.thread == threading.get_ident()]
"""
    detector = PluginDetector(plugin(source))
    with ThreadPoolExecutor(4) as pool:
        assert [found.scores.item() for found in pool.map(detector.boxes, [PICTURE] * 8)] == [1] * 8
    assert not PICTURE.any()


def test_own_classes_become_labels_and_those_of_coco_do_not(caplog):
    indoor = load_labels("indoor")
    assert with_classes(indoor, ["couch", "giraffe", "background"]).names == [*indoor.names, "giraffe"]
    assert not caplog.text
    assert with_classes(indoor, [*COCO_LABELS, "n/a", "giraffe", "forklift"]).names == [*indoor.names, "forklift"]
    assert "giraffe" in caplog.text


@pytest.mark.parametrize("kind", ["forklift", "pressure relief valve of the second kind"])
def test_an_own_class_names_its_region_whatever_the_embedder_says(plugin, kind):
    detector = PluginDetector(plugin(detector_source(f"{BOX}, self.classes, [0.8]", [kind])))
    labels = with_classes(load_labels("indoor"), detector.classes)
    evidence = DetectorEvidence(detector, labels, trusted=detector.classes)
    (box,), _ = evidence.boxes_and_people(PICTURE)
    detected = nothing_detected(2)
    detected[0] = 0, box.kind, box.score, False
    in_box, elsewhere = evidence.weighed(np.eye(len(labels.names))[[0, 0]], detected)
    assert in_box[labels.index_of(kind)] == pytest.approx(0.8)
    assert in_box.sum() == pytest.approx(1)
    assert elsewhere[0] == 1
