"""Detectors: models that draw a box around each thing of the classes that they know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.perception.labels import LabelSet

# Chosen on the first 60 photos of the NYU gallery.
LEAST_SCORE = 0.5
LEAST_PERSON_SCORE = 0.2  # for blurring, where a miss is worse than a false box
MOST_BOXES = 32
# What a sure detection adds to a label's log odds. A large box says less, since a pillow lies within a sofa's.
LARGE_GAIN = 1.0
SMALL_GAIN = 5.5
OTHER_MEANING = 0.8  # the share of that gain for a can, where the class is "bottle"
MISSED_COST = 0.6  # in log odds, for a label that the detector knows

# The COCO classes that are found indoors, and the labels that each may stand for. COCO's classes are wider than ours.
COCO_LABELS = {
    "apple": ("apple",),
    "backpack": ("backpack", "bag"),
    "banana": ("banana",),
    "bed": ("bed",),
    "bench": ("bench",),
    "bicycle": ("bicycle",),
    "book": ("books",),
    "bottle": ("bottle", "can", "soap dispenser", "medicine"),
    "bowl": ("bowl",),
    "cat": ("cat",),
    "cell phone": ("telephone",),
    "chair": ("chair", "armchair", "stool"),
    "clock": ("clock",),
    "couch": ("sofa", "armchair"),
    "cup": ("cup", "can"),
    "dining table": ("table", "coffee table", "desk", "counter"),
    "dog": ("dog",),
    "fork": ("fork",),
    "hair drier": ("hair dryer",),
    "handbag": ("bag", "backpack"),
    "keyboard": ("keyboard",),
    "knife": ("knife",),
    "laptop": ("laptop",),
    "microwave": ("microwave",),
    "mouse": ("mouse",),
    "orange": ("orange",),
    "oven": ("stove",),
    "person": ("person",),
    "potted plant": ("plant",),
    "refrigerator": ("refrigerator",),
    "remote": ("remote control", "game controller"),
    "scissors": ("scissors",),
    "sink": ("sink",),
    "spoon": ("spoon",),
    "sports ball": ("ball",),
    "suitcase": ("suitcase", "bag"),
    "teddy bear": ("teddy bear", "toy"),
    "toaster": ("toaster",),
    "toilet": ("toilet",),
    "toothbrush": ("toothbrush",),
    "tv": ("tv", "monitor"),
    "umbrella": ("umbrella",),
    "vase": ("vase",),
    "wine glass": ("cup",),
}
SUPPORTING_KINDS = ("bed", "bench", "couch", "dining table", "oven", "sink")
# These never count as small things, even if only a corner of one is in view.
_NEVER_SMALL = (
    *("bed", "bench", "bicycle", "chair", "couch", "dining table", "microwave", "oven", "person", "refrigerator"),
    *("sink", "suitcase", "toilet", "tv"),
)


@dataclass(frozen=True, eq=False)
class Boxes:
    """`corners` are left, top, right and bottom, as shares of the picture. `scores` is boxes × classes."""

    corners: Array
    scores: Array


class Detector(Protocol):
    classes: Sequence[str]

    def boxes(self, color: Array) -> Boxes: ...


class NoDetector:
    classes: Sequence[str] = ()

    def boxes(self, color: Array) -> Boxes:
        return Boxes(np.zeros((0, 4)), np.zeros((0, 0)))


@dataclass(frozen=True)
class DetectedBox:
    corners: Box
    kind: str
    score: float
    may_be_small: bool


class DetectorEvidence:
    """What a detector's boxes say of a set of labels."""

    def __init__(self, detector: Detector, labels: LabelSet) -> None:
        self._detector = detector
        self._meanings = {kind: _meanings(kind, labels) for kind in detector.classes}
        self._is_known = np.any([np.zeros(len(labels.labels)), *self._meanings.values()], axis=0)

    def boxes_and_people(self, color: Array) -> tuple[list[DetectedBox], list[Box]]:
        """The boxes of classes that are found indoors or are among the labels, the surest first; and all people."""
        found = self._detector.boxes(color)
        boxes = []
        for corners, scores in zip(found.corners, found.scores, strict=True):
            kind = self._detector.classes[scores.argmax()]
            score = float(scores.max())
            if score >= LEAST_SCORE and (kind in COCO_LABELS or self._meanings[kind].any()):
                boxes.append(DetectedBox(tuple(corners.tolist()), kind, score, kind not in _NEVER_SMALL))
        columns = [i for i, kind in enumerate(self._detector.classes) if kind == "person"]
        is_person = (found.scores[:, columns] >= LEAST_PERSON_SCORE).any(axis=1)
        people = [tuple(corners) for corners in found.corners[is_person].tolist()]
        return sorted(boxes, key=lambda box: -box.score)[:MOST_BOXES], people

    def weighed(self, probabilities: Array, detected: Array) -> Array:
        """A label that the detector knows gains where it was detected, and loses where it was not."""
        log_odds = np.zeros(probabilities.shape) - MISSED_COST * self._is_known
        for row, region in zip(log_odds, detected, strict=True):
            if region["kind"]:
                gain = SMALL_GAIN if region["is_small"] else LARGE_GAIN
                row += gain * region["score"] ** 2 * self._meanings[region["kind"]]
        weighed = probabilities * np.exp(log_odds)
        return (weighed / np.maximum(weighed.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)


def labels_meant(kind: str, labels: LabelSet) -> list[int]:
    """The labels that a class may stand for, the likeliest first. A class that is not COCO's goes by its name."""
    indices = (labels.index_of(name) for name in (*COCO_LABELS.get(kind, ()), kind))
    return list(dict.fromkeys(index for index in indices if index is not None))


def _meanings(kind: str, labels: LabelSet) -> Array:
    """The share of a detection's gain that each label gets."""
    meant = labels_meant(kind, labels)
    shares = np.zeros(len(labels.labels))
    shares[meant] = OTHER_MEANING
    shares[meant[:1]] = 1
    return shares
