from unittest.mock import Mock

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.perception.embedders.phrases import TextEmbedder


@pytest.mark.models
def test_phrases_are_embedded_the_same_with_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    cached = (embedder := TextEmbedder(load_settings().embedding_model)).phrases(["sofa"])
    (tmp_path / "file").touch()
    monkeypatch.setenv("AGENT3D_CACHE", str(tmp_path / "file"))
    assert np.allclose(embedder.phrases(["sofa"]), cached, atol=0.01)


@pytest.mark.models  # for the real TextEmbedder
def test_new_weights_in_a_folder_do_not_get_the_old_ones_embeddings(tmp_path, monkeypatch):
    def embedded(weights, vector):
        (tmp_path / "model" / "model.safetensors").write_text(weights)
        embedder = TextEmbedder(str(tmp_path / "model"))
        embedder._tower = Mock(embed=lambda texts: np.array([vector] * len(texts)))
        return embedder.phrases(["sofa"]).tolist()

    monkeypatch.setenv("AGENT3D_CACHE", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    assert embedded("old", (1.0, 0.0)) == [[1, 0]]
    assert embedded("retrained", (0.0, 1.0)) == [[0, 1]]
