"""The models that a person's click needs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import box_of, crop
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.observer import load_describer, load_models
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.perception.segmenters.sam import SamFeatures
from agent3d_ros.settings import LabellingSettings

KEPT_PHOTOS = 4  # a person often clicks several times in one photo


class ClickModels:
    """It shares its networks with the process's Observer. Masks have the size of the view's depth."""

    def __init__(self, settings: LabellingSettings, runtime: Runtime) -> None:
        self._segmenter, self._embedder = load_models(
            settings.sam_model, settings.chosen_embedder, runtime, settings.preset
        )
        has_descriptors = settings.descriptor_model != "none"
        self._describer = load_describer(settings.descriptor_model, runtime) if has_descriptors else None
        self._features = lru_cache(KEPT_PHOTOS)(self._encode)

    def prepare(self, view: View) -> None:
        """Encode a photo while a person looks at it, so that a click in it is quick."""
        self._features(view)

    def masks(self, view: View, prompt: Sequence[float]) -> tuple[Array, Array]:
        """For a point or a box, with SAM's own estimate of how good each is."""
        return self._segmenter.offers(self._features(view), np.array(prompt), view.stored_depth.shape)

    def vectors(self, view: View, mask: Array, is_small: bool) -> tuple[Array, Array]:
        """The embedding and the descriptor of the thing under a mask, made as the Observer makes a thing's."""
        color = view.color
        box = box_of(mask)
        if is_small:
            (embedding,) = self._embedder.small_pictures([crop(color, box, margin=1.5, least_share=0.04)])
        else:
            embedding = self._embedder.thing(*(crop(each, box, margin=1.2, least_share=0.08) for each in (color, mask)))
        if not self._describer:
            return embedding, np.zeros(0)
        return embedding, self._describer.regions(color, mask.astype(np.int16) - 1, [0] if is_small else [])[0]

    def _encode(self, view: View) -> SamFeatures:
        return self._segmenter.encode(view.color)
