"""Detectors: models that draw a box around each thing of the classes that they know."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import DETECTED

# Chosen on the first 60 photos of the NYU gallery.
LEAST_SCORE = 0.5
LEAST_PERSON_SCORE = 0.2  # for blurring, where a miss is worse than a false box
MOST_BOXES = 32
# What a sure detection adds to a label's log odds. A large box says less, since a pillow lies within a sofa's.
LARGE_GAIN = 1.0
SMALL_GAIN = 5.5
OTHER_MEANING = 0.8  # the share of that gain for a can, where the class is "bottle"
MISSED_COST = 0.6  # in log odds, for a label that the detector knows
KIND_LETTERS = DETECTED["kind"].itemsize // np.dtype("U1").itemsize  # an observation keeps so much of a class's name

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


def corners_of(centers_and_sizes: Array) -> Array:
    centers, sizes = np.split(centers_and_sizes, 2, axis=1)
    return np.hstack([centers - sizes / 2, centers + sizes / 2])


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
    """What a detector's boxes say of a set of labels.

    `of_people` finds the people in its place. For the `trusted` classes, its word counts for more than the embedder's.
    """

    def __init__(
        self, detector: Detector, labels: LabelSet, of_people: Detector | None = None, trusted: Collection[str] = ()
    ) -> None:
        self._detector = detector
        self._of_people = of_people
        self._kinds = [kind[:KIND_LETTERS] for kind in detector.classes]
        self._meanings = {kind: _meanings(kind, labels) for kind in self._kinds}
        self._trusted = {kind[:KIND_LETTERS] for kind in trusted if labels_meant(kind, labels)}
        large = {index for kind in _NEVER_SMALL for index in labels_meant(kind, labels)[:1]}
        synonyms = (kind for kind in self._kinds if kind not in COCO_LABELS and labels.index_of(kind) in large)
        self._never_small = {*_NEVER_SMALL, *synonyms}
        self._is_known = np.any([np.zeros(len(labels.labels)), *self._meanings.values()], axis=0)

    def boxes_and_people(self, color: Array) -> tuple[list[DetectedBox], list[Box]]:
        """The boxes of classes that are found indoors or are among the labels, the surest first; and all people."""
        found = self._detector.boxes(color)
        boxes = []
        for corners, scores in zip(found.corners, found.scores, strict=True):
            kind = self._kinds[scores.argmax()]
            score = float(scores.max())
            if score >= LEAST_SCORE and (kind in COCO_LABELS or self._meanings[kind].any()):
                boxes.append(DetectedBox(tuple(corners.tolist()), kind, score, kind not in self._never_small))
        people = self.people(color) if self._of_people else _people(self._detector, found)
        return sorted(boxes, key=lambda box: -box.score)[:MOST_BOXES], people

    def people(self, color: Array) -> list[Box]:
        detector = self._of_people or self._detector
        return _people(detector, detector.boxes(color))

    def weighed(self, probabilities: Array, detected: Array) -> Array:
        """A label that the detector knows gains where it was detected, and loses where it was not."""
        log_odds = np.zeros(probabilities.shape) - MISSED_COST * self._is_known
        for row, region in zip(log_odds, detected, strict=True):
            if region["kind"]:
                gain = SMALL_GAIN if region["is_small"] else LARGE_GAIN
                row += gain * region["score"] ** 2 * self._meanings[region["kind"]]
        weighed = probabilities * np.exp(log_odds)
        weighed /= np.maximum(weighed.sum(axis=1, keepdims=True), 1e-30)
        # The embedder may never have heard of a class that somebody trained a detector for.
        for row, region in zip(weighed, detected, strict=True):
            if region["kind"] in self._trusted:
                shares = self._meanings[region["kind"]] * (row + 1e-12)
                row += region["score"] * (shares / shares.sum() - row)
        return weighed.astype(np.float32)


def _people(detector: Detector, found: Boxes) -> list[Box]:
    columns = [i for i, kind in enumerate(detector.classes) if kind == "person"]
    is_person = (found.scores[:, columns] >= LEAST_PERSON_SCORE).any(axis=1)
    return [tuple(corners) for corners in found.corners[is_person].tolist()]


def labels_meant(kind: str, labels: LabelSet) -> list[int]:
    """The labels that a class may stand for, the likeliest first. A class that is not COCO's goes by its name."""
    names = [*COCO_LABELS.get(kind, ()), kind]
    if len(kind) == KIND_LETTERS:  # it may have been cut off
        names += [name for label in labels.labels for name in label.phrases if name.casefold().startswith(kind)]
    indices = map(labels.index_of, names)
    return list(dict.fromkeys(index for index in indices if index is not None))


def _meanings(kind: str, labels: LabelSet) -> Array:
    """The share of a detection's gain that each label gets."""
    meant = labels_meant(kind, labels)
    shares = np.zeros(len(labels.labels))
    shares[meant] = OTHER_MEANING
    shares[meant[:1]] = 1
    return shares
