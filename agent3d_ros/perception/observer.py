"""A view in, named regions out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.pictures import Box, crop
from agent3d_ros.core.progress import Stopwatch
from agent3d_ros.core.view import View
from agent3d_ros.perception.labellers import Labeller
from agent3d_ros.perception.observation import Observation
from agent3d_ros.settings import LabellingSettings


@dataclass(frozen=True)
class Preset:
    sam_px: int
    prompts_per_side: int


GLANCE_TILES = 7
# SAM's attention windows tile a multiple of 224 px with no padding.
PRESETS = {"fast": Preset(224, 10), "default": Preset(448, 16), "accurate": Preset(448, 24)}


@lru_cache(1)
def load_models(sam: str, embedding: str, device: str, preset: str) -> tuple[Any, Any]:
    """Once a process, however many scenes it maps."""
    from agent3d_ros.perception.sam import Segmenter
    from agent3d_ros.perception.siglip import ImageEmbedder

    return Segmenter(sam, device, PRESETS[preset].sam_px, PRESETS[preset].prompts_per_side), ImageEmbedder(
        embedding, device
    )


class Observer:
    def __init__(self, settings: LabellingSettings, device: str, labeller: Labeller, watch: Stopwatch) -> None:
        self._labeller, self._watch = labeller, watch
        self._segmenter, self._embedder = load_models(
            settings.sam_model, settings.embedding_model, device, settings.preset
        )

    def observe(self, view: View) -> Observation:
        color = view.color
        with self._watch.stage("segment"):
            regions = self._segmenter.regions(color, view.depth_mm > 0)
        with self._watch.stage("embed"):
            embeddings = self._embedder.regions(color, regions)
        with self._watch.stage("name"):
            probabilities = self._labeller.probabilities(color, regions, embeddings)
        return Observation.of(view, regions, embeddings, probabilities)

    def glance(self, view: View) -> tuple[Array, Array]:
        """Even tiles in place of regions, and their embeddings: a fraction of the cost, since SAM does not run."""
        row, column = (np.arange(side) * GLANCE_TILES // side for side in view.depth_mm.shape)
        tiles = row[:, None] * GLANCE_TILES + column
        return tiles, self._embedder.regions(view.color, tiles)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        return self._embedder.pictures([crop(view.color, box) for box in boxes])
