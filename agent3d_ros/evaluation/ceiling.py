"""An endpoint that answers from the true labels. It measures what the rest of the method allows, and no model."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.camera import Array
from agent3d_ros.evaluation.scannet import MATCH_M
from agent3d_ros.perception.vlm_labellers import UNKNOWN, Marked
from agent3d_ros.vlm.messages import PIXELS_PER_TOKEN, Message, Reply, ToolSpec

USUAL_WORDS = "a few words on it"  # so that a reply is as long as a model's


class TrueLabels:
    """A Model. It gives each mark the commonest true label under it. `labels` index `names`, or are -1 for others."""

    name = "the true labels"

    def __init__(self, vertices: Array, labels: Array, names: Sequence[str]) -> None:
        self._tree, self._labels, self._names = cKDTree(vertices), np.append(labels, -1), [*names, UNKNOWN]

    def complete(
        self,
        messages: Sequence[Message],
        schema: dict[str, Any] | None,
        max_tokens: int,
        tools: Sequence[ToolSpec] = (),
    ) -> Reply:
        request, marked = messages[0], messages[0].subject
        assert isinstance(marked, Marked)
        points, is_measured = marked.view.points()
        counts = np.zeros((marked.marks.max() + 2, len(self._names)), int)
        labels = self._labels[self._tree.query(points, distance_upper_bound=MATCH_M)[1]]
        np.add.at(counts, (marked.marks[is_measured], labels), 1)
        marks = [
            {"mark": mark, "label": self._names[own.argmax()], "name": "", "words": USUAL_WORDS}
            for mark, own in enumerate(counts[:-1], 1)
        ]
        text, pixels = json.dumps({"marks": marks}), sum(picture[..., 0].size for picture in request.pictures)
        return Reply(text, len(request.text) // 4 + pixels // PIXELS_PER_TOKEN, len(text) // 4, estimated=True)
