"""A view in, named regions and detections out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box, box_of, crop
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.core.process.stopwatch import Stopwatch
from agent3d_ros.perception.detectors.detector import DetectedBox, DetectorEvidence
from agent3d_ros.perception.embedders.dino import DinoDescriber
from agent3d_ros.perception.embedders.plugin import PluginEmbedder, plugin_embedder
from agent3d_ros.perception.embedders.siglip import ImageEmbedder
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.observation import Observation, nothing_detected
from agent3d_ros.perception.people import with_people_blurred
from agent3d_ros.perception.region_maps import region_sizes
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.perception.segmenters.proposals import SegmentedView, wholes_of, with_things, within
from agent3d_ros.perception.segmenters.sam import Segmenter
from agent3d_ros.perception.segmenters.supports import Supports
from agent3d_ros.settings import LabellingSettings


@dataclass(frozen=True)
class Preset:
    prompts_per_side: int
    detector_pixels: int
    has_quarters: bool  # each quarter of a view is embedded as well as the whole
    close_ups: int  # the most small things in a view that are embedded from a crop
    second_looks: float  # the most things whose names are in doubt that are embedded from a crop, for each view


GLANCE_TILES = 7  # along each side
SAM_PX = 448  # SAM's attention windows tile a multiple of 224 px with no padding
PRESETS = {
    "fast": Preset(6, 512 * 384, has_quarters=False, close_ups=4, second_looks=0),
    "default": Preset(16, 720 * 540, has_quarters=True, close_ups=10, second_looks=1.5),
    "accurate": Preset(24, 960 * 720, has_quarters=True, close_ups=20, second_looks=3),
}


@lru_cache(1)
def load_models(
    sam: str, embedding: str, runtime: Runtime, preset: str
) -> tuple[Segmenter, ImageEmbedder | PluginEmbedder]:
    """Once a process, however many scenes it maps."""
    embedder = plugin_embedder(embedding) if is_plugin_name(embedding) else ImageEmbedder(embedding, runtime)
    return Segmenter(sam, runtime, SAM_PX, PRESETS[preset].prompts_per_side), embedder


@lru_cache(1)
def load_describer(model: str, runtime: Runtime) -> DinoDescriber:
    return DinoDescriber(model, runtime)


class Observer:
    """With no `evidence`, a view is only cut into regions and named, and no things are looked for."""

    def __init__(
        self,
        settings: LabellingSettings,
        runtime: Runtime,
        labeller: EmbeddingLabeller,
        evidence: DetectorEvidence | None,
        watch: Stopwatch,
    ) -> None:
        self._labeller = labeller
        self._evidence = evidence
        self._watch = watch
        self._preset = PRESETS[settings.preset]
        has_descriptors = settings.descriptor_model != "none"
        self._describer = load_describer(settings.descriptor_model, runtime) if has_descriptors else None
        self._blurs_people = settings.blur_people
        self._segmenter, self._embedder = load_models(
            settings.sam_model, settings.chosen_embedder, runtime, settings.preset
        )

    def observe(self, view: View) -> Observation:
        color = view.color
        with self._watch.stage("detect"):
            boxes, people = self._evidence.boxes_and_people(color) if self._evidence else ([], [])
        with self._watch.stage("segment"):
            segmented, wholes = self._segment(view, color, boxes)
        with self._watch.stage("embed"):
            embeddings = self._embeddings(color, segmented)
            small = np.flatnonzero(segmented.detected["is_small"]).tolist()
            descriptors = self._describer.regions(color, segmented.regions, small) if self._describer else None
        with self._watch.stage("name"):
            probabilities = self._probabilities(embeddings, segmented.detected)
        view = with_people_blurred(view, people) if self._blurs_people else view
        return Observation.of(
            view, segmented.regions, embeddings, probabilities, segmented.detected, descriptors, wholes
        )

    def glance(self, view: View) -> tuple[Array, Array]:
        """Even tiles in place of regions, and their embeddings: a fraction of the cost, since SAM does not run."""
        row, column = (np.arange(side) * GLANCE_TILES // side for side in view.depth_mm.shape)
        tiles = row[:, None] * GLANCE_TILES + column
        return tiles, self._embedder.tiles(view.color, tiles)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        return self._embedder.pictures([crop(view.color, box) for box in boxes])

    def second_look(self, observation: Observation, regions: Array) -> Array:
        """The embedding of the thing that these regions make up, from a crop."""
        mask = np.isin(observation.regions, regions)
        box = box_of(mask)
        picture, own = (crop(each, box, margin=1.2, least_share=0.08) for each in (observation.view.color, mask))
        with self._watch.stage("embed"):
            return self._embedder.thing(picture, own)

    def with_second_looks(self, observation: Observation, looks: Array) -> Observation:
        """`looks` has a row for each region, which counts as much as the region's own embedding. It may be 0."""
        embeddings = observation.embeddings + looks
        embeddings /= np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-9)
        return observation.with_embeddings(embeddings, self._probabilities(embeddings, observation.detected))

    def _probabilities(self, embeddings: Array, detected: Array) -> Array:
        probabilities = self._labeller.probabilities(embeddings)
        return self._evidence.weighed(probabilities, detected) if self._evidence else probabilities

    def _segment(self, view: View, color: Array, boxes: list[DetectedBox]) -> tuple[SegmentedView, Array]:
        """The regions, and the whole masks that they make up."""
        is_measured = view.depth_mm > 0
        boxes = boxes if is_measured.any() else []
        corners = np.reshape([box.corners for box in boxes], (-1, 4))
        segments = self._segmenter.segment(color, is_measured, corners, view.region_of_interest)
        segmented = SegmentedView(segments.regions, nothing_detected(segments.regions.max() + 1))
        if self._evidence and is_measured.any():
            supports = Supports(view)
            segmented = with_things(view, segments.regions, boxes, segments.boxed, supports, self._preset.close_ups)
        if view.region_of_interest is not None:
            segmented = within(view.region_of_interest, segmented)
        return segmented, wholes_of(segments.wholes, segmented.regions)

    def _embeddings(self, color: Array, segmented: SegmentedView) -> Array:
        """A small thing covers too few patches of the view to be named by them, so it gets a close-up."""
        regions = segmented.regions
        embeddings = self._embedder.regions(color, regions, self._preset.has_quarters)
        small = np.flatnonzero(segmented.detected["is_small"])
        largest = small[np.argsort(-region_sizes(regions)[small])][: self._preset.close_ups]
        if len(largest):
            crops = [crop(color, box_of(regions == region), margin=1.5, least_share=0.04) for region in largest]
            embeddings[largest] = self._embedder.small_pictures(crops)
        return embeddings
