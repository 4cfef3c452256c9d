"""The default detector: DETR."""

import math
from collections.abc import Sequence

import cv2
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import imagenet_pixels
from agent3d_ros.perception.detectors.classes import class_name
from agent3d_ros.perception.detectors.detector import Boxes, corners_of
from agent3d_ros.perception.runtimes.runtime import Design, Runtime


class DetrDetector:
    """Pictures are scaled to about `pixels`. DETR misses small things in small pictures."""

    def __init__(self, model: str, runtime: Runtime, pixels: int) -> None:
        def design() -> Design:
            from agent3d_ros.perception.detectors import detr_network as detr

            return detr.design(model)

        loaded = runtime.load(model, "detr", design)
        self._detect = loaded.networks["detect"]
        self._pixels = pixels
        self.classes: Sequence[str] = list(map(class_name, loaded.tables["classes"].tolist()))

    def boxes(self, color: Array) -> Boxes:
        scale = math.sqrt(self._pixels / color[..., 0].size)
        filtering = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        scaled = cv2.resize(color, None, fx=scale, fy=scale, interpolation=filtering)
        logits, boxes = self._detect(imagenet_pixels(scaled))
        scores = softmax(logits, axis=1)[:, :-1]  # the last class is "nothing"
        return Boxes(corners_of(boxes).clip(0, 1), scores)
