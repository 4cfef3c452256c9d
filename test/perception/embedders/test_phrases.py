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
