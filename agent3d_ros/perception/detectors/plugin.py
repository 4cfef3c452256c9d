"""A user's own detector, and the checks on what it returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_LABELS
from agent3d_ros.core.process.plugins import BreachOfProtocol, Plugin, numbers_of
from agent3d_ros.perception.detectors.classes import class_name
from agent3d_ros.perception.detectors.detector import Boxes
from agent3d_ros.perception.labels import Label

LEAST_PX = 2.0  # if no box reaches beyond this, they are shares of the picture
ROUNDING = 1e-3  # a score in half precision may pass 1 by so much
_FORM = "Give each box as left, top, right, bottom, in pixels of the picture that detect was given"


class PluginDetector:
    """It is tried on a blank picture at once, so that most mistakes show before any slow work."""

    def __init__(self, name: str) -> None:
        self._plugin = Plugin("detector", name, ["detect"])
        self.classes: Sequence[str] = self._plugin.use("to give its classes", _classes)
        self.boxes(np.full((480, 640, 3), 128, np.uint8))

    def boxes(self, color: Array) -> Boxes:
        return self._plugin.use("on a picture", lambda made: self._checked(made.detect(color.copy()), color))

    def _checked(self, returned: Any, color: Array) -> Boxes:
        if not isinstance(returned, tuple | list) or len(returned) != 3:
            kind = type(returned).__name__
            raise BreachOfProtocol(f"returned a {kind}. Return (boxes, names, scores), or ([], [], []) for nothing")
        corners = _shares(numbers_of(returned[0], "boxes"), color)
        columns = self._columns(returned[1])
        scores = numbers_of(returned[2], "scores")
        if len(columns) != len(corners) or scores.shape != (len(corners),):
            raise BreachOfProtocol(
                f"gave {len(corners)} boxes, {len(columns)} names and scores of shape {scores.shape}. "
                "Give one name and one score for each box"
            )
        if len(odd := scores[(scores < 0) | (scores > 1 + ROUNDING)]):
            raise BreachOfProtocol(f"gave the score {odd[0]:g}. Give chances from 0 to 1, not logits or percentages")
        table = np.zeros((len(corners), len(self.classes)))
        table[np.arange(len(corners)), columns] = scores.clip(max=1)
        has_area = (corners[:, 2:] > corners[:, :2]).all(axis=1)  # clipping at the picture's edge leaves such boxes
        return Boxes(corners[has_area], table[has_area])

    def _columns(self, names: Any) -> list[int]:
        """Numbers are refused, since some models count their classes from 0 and others from 1."""
        if not _are_texts(names):
            raise BreachOfProtocol("gave names that are no list of texts. Turn class numbers into names of its classes")
        if unknown := [name for name in names if class_name(name) not in self.classes]:
            raise BreachOfProtocol(f"gave the name '{unknown[0]}', which is not among its classes. Add it to them")
        return [self.classes.index(class_name(name)) for name in names]


def _are_texts(given: Any) -> bool:
    return not isinstance(given, str) and hasattr(given, "__len__") and all(isinstance(each, str) for each in given)


def _classes(made: Any) -> list[str]:
    given: Any = getattr(made, "classes", None)
    given = list(given.values()) if isinstance(given, dict) and not _are_texts(given) else given
    if not _are_texts(given) or not 1 <= len(given) <= MAX_LABELS:
        raise BreachOfProtocol(f"needs `classes`: a list of the 1 to {MAX_LABELS} names that it can give. Add that")
    for name in given:
        try:
            Label(name=class_name(name))
        except ValueError as error:
            raise BreachOfProtocol(f"has the class {name!r}. Give each class a name of 1 to 100 letters") from error
    return list(dict.fromkeys(map(class_name, given)))


def _shares(boxes: Array, color: Array) -> Array:
    if boxes.shape[:1] == (0,):
        return np.zeros((0, 4))
    if boxes.shape[1:] != (4,):
        raise BreachOfProtocol(f"gave boxes of shape {boxes.shape}, and not (N, 4). {_FORM}")
    if boxes.any() and np.abs(boxes).max() <= LEAST_PX:
        raise BreachOfProtocol(f"gave the box {boxes[0].round(3).tolist()}, which looks like shares. {_FORM}")
    if len(odd := boxes[(boxes[:, 2:] < boxes[:, :2]).any(axis=1)]):
        raise BreachOfProtocol(f"gave the box {odd[0].round(1).tolist()}, whose corners are reversed. {_FORM}")
    height, width = color.shape[:2]
    shares = boxes / (width, height, width, height)
    centers = (shares[:, :2] + shares[:, 2:]) / 2
    if len(odd := boxes[(np.abs(centers - 0.5) > 0.55).any(axis=1)]):
        raise BreachOfProtocol(f"gave the box {odd[0].round(1).tolist()}, outside {width} x {height} pixels. {_FORM}")
    return shares.clip(0, 1)
