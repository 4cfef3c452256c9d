"""SigLIP 2 embeddings of texts, in the space of the pictures' embeddings."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.embedders.vocabulary import Vocabulary
from agent3d_ros.perception.runtimes.runtime import Design, Runtime


class TextTower:
    def __init__(self, model: str, runtime: Runtime) -> None:
        def design() -> Design:
            from agent3d_ros.perception.embedders import siglip_network as siglip

            return siglip.text_design(model)

        loaded = runtime.load(model, "siglip-text", design)
        self._encode = loaded.networks["encode"]
        self._tables = loaded.tables
        self._vocabulary = Vocabulary(loaded.tables)

    def embed(self, texts: list[str]) -> Array:
        """Padded to 64 tokens, as in training."""
        ids = self._vocabulary.token_ids(texts)
        (embeddings,) = self._encode(self._tables["tokens"][ids] + self._tables["positions"])
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
