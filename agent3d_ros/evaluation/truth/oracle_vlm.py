"""An endpoint that answers from the true labels. It measures what the rest of the method allows, and no model."""

import json
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.metrics import MATCH_M
from agent3d_ros.perception.labellers.mark_namer import UNKNOWN, Marked
from agent3d_ros.perception.labellers.marks import commonest_labels
from agent3d_ros.vlm.messages import PIXELS_PER_TOKEN, Message, Reply, ToolSpec

USUAL_WORDS = "a few words on it"  # so that a reply is as long as a model's


class TrueLabels:
    """Stands in for a VLM, and gives each mark the commonest true label under it.

    `labels` index `names`, or are -1 for others.
    """

    name = "the true labels"

    def __init__(self, vertices: Array, labels: Array, names: Sequence[str]) -> None:
        self._tree = cKDTree(vertices)
        self._labels = np.append(labels, -1)
        self._names = [*names, UNKNOWN]

    def complete(
        self, messages: Sequence[Message], schema: dict | None, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        request = messages[0]
        marked = request.subject
        assert isinstance(marked, Marked)
        points, is_measured = marked.view.points()
        labels = self._labels[self._tree.query(points, distance_upper_bound=MATCH_M)[1]]
        commonest = commonest_labels(marked.marks[is_measured], labels, marked.count, len(self._names) - 1)
        names = [self._names[label] for label in commonest]
        said = {"name": "", "words": USUAL_WORDS}
        if schema and "things" in schema["properties"]:
            things = _things(marked.marks, names)
            text = json.dumps({"things": [{"marks": own, "label": name, **said} for own, name in things]})
        else:
            text = json.dumps({"marks": [{"mark": i, "label": name, **said} for i, name in enumerate(names, 1)]})
        pixels = sum(picture[..., 0].size for picture in request.pictures)
        return Reply(text, len(request.text) // 4 + pixels // PIXELS_PER_TOKEN, len(text) // 4, estimated=True)


def _things(marks: Array, names: list[str]) -> list[tuple[list[int], str]]:
    """Marks are one thing if they touch and have one name. A wall that a cupboard parts in the picture is two."""
    things: dict[tuple[str, int], list[int]] = {}
    for name in dict.fromkeys(names):
        own = [mark for mark, each in enumerate(names) if each == name]
        _, blob = cv2.connectedComponents(cv2.dilate(np.isin(marks, own).astype(np.uint8), np.ones((3, 3), np.uint8)))
        for mark in own:
            things.setdefault((name, int(np.bincount(blob[marks == mark]).argmax())), []).append(mark + 1)
    return [(numbers, name) for (name, _), numbers in things.items()]
