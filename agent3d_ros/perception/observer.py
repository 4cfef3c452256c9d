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
from agent3d_ros.perception.labellers import EmbeddingLabeller, Labeller, VlmLabeller
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.phrases import TextEmbedder
from agent3d_ros.settings import Settings
from agent3d_ros.vlm.client import Vlm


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
    """With the labeller `none` it loads no model, and torch is not imported."""

    def __init__(self, settings: Settings, labels: LabelSet, vlm: Vlm) -> None:
        self._labeller: Labeller | None = None
        if settings.chosen_labeller == "none":
            return
        if settings.chosen_labeller == "vlm":
            self._labeller = VlmLabeller(labels, vlm, show_plain=not settings.paper)
        else:
            self._labeller = EmbeddingLabeller.of(labels, TextEmbedder(settings.embedding_model))
        self._segmenter, self._embedder = load_models(
            settings.sam_model, settings.embedding_model, settings.device, settings.preset
        )

    def observe(self, view: View, watch: Stopwatch) -> Observation:
        if self._labeller is None:
            return Observation.unlabelled(view)
        color = view.color
        with watch.stage("segment"):
            regions = self._segmenter.regions(color, view.depth_mm > 0)
        with watch.stage("embed"):
            embeddings = self._embedder.regions(color, regions)
        with watch.stage("name"):
            scores = self._labeller.scores(color, regions, embeddings)
        return Observation(view, regions, embeddings, scores)

    def glance(self, view: View) -> tuple[Array, Array]:
        """Even tiles in place of regions, and their embeddings: a fraction of the cost, since SAM does not run."""
        row, column = (np.arange(side) * GLANCE_TILES // side for side in view.depth_mm.shape)
        tiles = row[:, None] * GLANCE_TILES + column
        return tiles, self._embedder.regions(view.color, tiles)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        return self._embedder.pictures([crop(view.color, box) for box in boxes])


def models_used(settings: Settings, vlm: Vlm) -> dict[str, str]:
    models = (
        {}
        if settings.chosen_labeller == "none"
        else {"regions": settings.sam_model, "embeddings": settings.embedding_model}
    )
    return models | ({"vlm": vlm.model.name} if "vlm" in (settings.chosen_labeller, settings.chosen_planner) else {})
