import numpy as np
import pytest

from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.labels import Label, LabelSet


def test_a_labels_probability_is_the_sum_over_its_names():
    labels = LabelSet((Label(name="sofa", also=("couch",)), Label(name="bed")))
    labeller = EmbeddingLabeller(labels, np.eye(3))
    like_all, like_couch = labeller.probabilities(np.array([np.ones(3) / np.sqrt(3), [0, 1, 0]]))
    assert like_all == pytest.approx([2 / 3, 1 / 3])
    assert like_couch == pytest.approx([1, 0])
