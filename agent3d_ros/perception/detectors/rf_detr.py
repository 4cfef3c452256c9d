"""RF-DETR, which takes pictures of one size and scores each class by itself."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.detectors.classes import class_name
from agent3d_ros.perception.detectors.detector import Boxes, corners_of
from agent3d_ros.perception.runtimes.runtime import Design, Runtime


class RfDetrDetector:
    def __init__(self, model: str, runtime: Runtime) -> None:
        def design() -> Design:
            from agent3d_ros.perception.detectors import rf_detr_network as rf_detr

            return rf_detr.design(model)

        loaded = runtime.load(model, "rf_detr", design)
        self._detect = loaded.networks["detect"]
        self._size = loaded.tables["width_and_height"].tolist()
        self._mean, self._deviation = loaded.tables["mean_and_deviation"]
        self.classes: Sequence[str] = list(map(class_name, loaded.tables["classes"].tolist()))

    def boxes(self, color: Array) -> Boxes:
        # As in its training, the picture is stretched, and is not smoothed first.
        scaled = cv2.resize(color / np.float32(255), self._size, interpolation=cv2.INTER_LINEAR)
        logits, boxes = self._detect(((scaled - self._mean) / self._deviation).transpose(2, 0, 1)[None])
        return Boxes(corners_of(boxes).clip(0, 1), expit(logits))
