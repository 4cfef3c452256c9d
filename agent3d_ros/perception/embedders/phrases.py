"""Embeddings of phrases, kept on disk so that the large text tower seldom has to load."""

import hashlib
import io
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.hardware import cpu_has_int8
from agent3d_ros.core.process.hub import version_of_model
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.core.process.progress import track
from agent3d_ros.perception.embedders.plugin import plugin_embedder
from agent3d_ros.perception.runtimes.choosing import choose_runtime
from agent3d_ros.perception.runtimes.runtime import Runtime

# A phrase is the mean over these. The model was trained on lower-case text.
TEMPLATES = ("a photo of a {}.", "{}", "a blurry photo of a {} in a room.", "a 3d scan of a {}.")
BATCH_TEXTS = 16


class Phrases(Protocol):
    def phrases(self, phrases: Sequence[str]) -> Array: ...


class TextEmbedder:
    def __init__(self, model: str, runtime: Runtime | None = None) -> None:
        self._model = model
        self._runtime = runtime
        self._lock = threading.Lock()

    def phrases(self, phrases: Sequence[str]) -> Array:
        texts = [template.format(phrase.lower()) for phrase in phrases for template in TEMPLATES]
        with self._lock:
            embeddings = self._embed(texts)
        means = embeddings.reshape(len(phrases), len(TEMPLATES), -1).mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)

    def _embed(self, texts: list[str]) -> Array:
        paths = self._cache_files(texts)
        known = {text: np.load(path) for text, path in paths.items() if path.exists()}
        missing = [text for text in paths if text not in known]
        batches = [missing[i : i + BATCH_TEXTS] for i in range(0, len(missing), BATCH_TEXTS)]
        for batch in track(batches, "Embedding names", len(batches)) if len(batches) > 1 else batches:
            embeddings = self._tower.embed(batch)
            paths = self._cache_files(batch)  # the model may have been downloaded only now
            for text, embedding in zip(batch, embeddings, strict=True):
                known[text] = embedding
                content = io.BytesIO()
                np.save(content, embedding)
                with suppress(OSError):  # a full or read-only cache only costs time
                    replace_file(paths[text], content.getvalue())
        return np.stack([known[text] for text in texts])

    def _cache_files(self, texts: Sequence[str]) -> dict[str, Path]:
        uses_int8 = self._runtime.uses_int8 if self._runtime else cpu_has_int8()
        weights = self._model, version_of_model(self._model), uses_int8
        digests = {text: hashlib.sha256(repr((weights, text)).encode()).hexdigest() for text in texts}
        return {text: cache_folder("phrases") / f"{digest}.npy" for text, digest in digests.items()}

    @cached_property
    def _tower(self) -> Any:
        from agent3d_ros.perception.embedders.text_tower import TextTower

        return TextTower(self._model, self._runtime or choose_runtime())


def text_embedder(model: str, runtime: Runtime | None = None) -> Phrases:
    """`model` names a SigLIP 2 model, or a plug-in that the user has allowed."""
    return plugin_embedder(model) if is_plugin_name(model) else TextEmbedder(model, runtime)


@cache
def query_embedder(model: str) -> Phrases:
    """The one that stays loaded, for the words of questions."""
    return text_embedder(model)
