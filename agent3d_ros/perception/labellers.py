"""Naming the regions of a view, by a VLM or by embeddings."""

import logging
from collections.abc import Callable
from typing import Protocol

import numpy as np
from pydantic import BaseModel
from scipy.special import softmax

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import BudgetError, ReplyError
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.marks import draw_marks
from agent3d_ros.perception.phrases import Phrases
from agent3d_ros.vlm.client import Vlm

log = logging.getLogger(__name__)
UNKNOWN = "unknown"
SHARPNESS = 70.0  # cosines to log odds; softer than SigLIP's own scale, so that no single view is sure


def from_cosines(cosines: Array) -> Array:
    return softmax(SHARPNESS * cosines, axis=-1).astype(np.float32)


class Labeller(Protocol):
    def probabilities(self, color: Array, regions: Array, embeddings: Array) -> Array:
        """Regions × labels. A row sums to 1, or to 0 where no name is given."""


class EmbeddingLabeller:
    """A label's chance is the sum over its names and its looks."""

    def __init__(self, labels: LabelSet, phrase_embeddings: Array) -> None:
        self._text = phrase_embeddings
        self._starts = np.cumsum([0] + [len(label.phrases + label.looks) for label in labels.labels[:-1]])

    @classmethod
    def of(cls, labels: LabelSet, text: Phrases) -> "EmbeddingLabeller":
        return cls(labels, text.phrases([phrase for label in labels.labels for phrase in label.phrases + label.looks]))

    def probabilities(self, color: Array, regions: Array, embeddings: Array) -> Array:
        return from_cosines(self.cosines(embeddings))

    def cosines(self, embeddings: Array) -> Array:
        """Regions × labels: the one cosine that would give a label its chance."""
        return np.logaddexp.reduceat(SHARPNESS * embeddings @ self._text.T, self._starts, axis=1) / SHARPNESS


class FallbackLabeller:
    """Goes on with a local labeller once the first has spent its token budget."""

    def __init__(self, first: Labeller, make_local: Callable[[], Labeller]) -> None:
        self._labeller, self._make_local = first, make_local
        self.has_fallen_back = False

    def probabilities(self, color: Array, regions: Array, embeddings: Array) -> Array:
        try:
            return self._labeller.probabilities(color, regions, embeddings)
        except BudgetError:
            self._labeller, self.has_fallen_back = self._make_local(), True
            return self._labeller.probabilities(color, regions, embeddings)


class Mark(BaseModel):
    mark: int
    label: str


class Marks(BaseModel):
    marks: list[Mark]


class VlmLabeller:
    """Set-of-Mark. The label that the model gives a region is taken as sure."""

    def __init__(self, labels: LabelSet, vlm: Vlm, show_plain: bool) -> None:
        self._labels, self._vlm, self._show_plain = labels, vlm, show_plain

    def probabilities(self, color: Array, regions: Array, embeddings: Array) -> Array:
        count = len(embeddings)
        scores = np.zeros((count, len(self._labels.labels)), np.float32)
        if not count:
            return scores
        marked = draw_marks(color, regions, [str(i + 1) for i in range(count)])
        prompt = self._vlm.prompt("name_marks", count=count, labels=self._labels.names, plain=self._show_plain)
        try:
            reply = self._vlm.structured(
                prompt,
                [marked, color] if self._show_plain else [marked],
                Marks,
                check=lambda reply: self._check(reply, count),
                choices={"mark": range(1, count + 1), "label": [*self._labels.names, UNKNOWN]},
                max_tokens=300 + 25 * count,
            )
        except ReplyError as error:
            log.warning("A view stays unlabelled. %s", error)
            return scores
        for mark in reply.marks:
            if (index := self._labels.index_of(mark.label)) is not None:
                scores[mark.mark - 1, index] = 1
        return scores

    def _check(self, reply: Marks, count: int) -> None:
        numbers = [mark.mark for mark in reply.marks]
        if not numbers:
            raise ValueError("no mark is named")
        if wrong := sorted({n for n in numbers if not 1 <= n <= count or numbers.count(n) > 1}):
            raise ValueError(
                f"the marks run from 1 to {count}, each named once, but {wrong} are repeated or do not exist"
            )
        if strange := sorted(
            {m.label for m in reply.marks if m.label.casefold() != UNKNOWN and self._labels.index_of(m.label) is None}
        ):
            raise ValueError(f"{strange} are not in the list of labels; use the closest one, or {UNKNOWN}")
