"""Naming regions by their embeddings."""

import numpy as np
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.embedders.phrases import Phrases
from agent3d_ros.perception.labels import LabelSet

SHARPNESS = 70.0  # cosines to log odds; softer than SigLIP's own scale, so that no single view is sure


def from_cosines(cosines: Array) -> Array:
    return softmax(SHARPNESS * cosines, axis=-1).astype(np.float32)


class EmbeddingLabeller:
    """A label's probability is the sum over its names and its looks."""

    def __init__(self, labels: LabelSet, phrase_embeddings: Array) -> None:
        self._text = phrase_embeddings
        self._starts = np.cumsum([0] + [len(label.phrases + label.looks) for label in labels.labels[:-1]])

    @classmethod
    def of(cls, labels: LabelSet, text: Phrases) -> "EmbeddingLabeller":
        return cls(labels, text.phrases([phrase for label in labels.labels for phrase in label.phrases + label.looks]))

    def probabilities(self, embeddings: Array) -> Array:
        return from_cosines(self.cosines(embeddings))

    def cosines(self, embeddings: Array) -> Array:
        """Regions × labels: the one cosine that would give a label its probability."""
        return np.logaddexp.reduceat(SHARPNESS * embeddings @ self._text.T, self._starts, axis=1) / SHARPNESS
