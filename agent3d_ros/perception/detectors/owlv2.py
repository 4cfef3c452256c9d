"""OWLv2, which looks for the names that it is given."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit, logit
from tokenizers import Tokenizer

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.detectors.classes import class_name
from agent3d_ros.perception.detectors.detector import LEAST_PERSON_SCORE, LEAST_SCORE, Boxes, corners_of
from agent3d_ros.perception.runtimes.runtime import Design, Runtime

# Neither of these is measured.
USUAL_THRESHOLD = 0.2  # its scores run low, so they are shifted until this one is LEAST_SCORE
MOST_OVERLAP = 0.7  # each patch gives a box, so a thing gets several. As intersection over union.
QUERY = "a photo of a {}"
BATCH_QUERIES = 64


class Owlv2Detector:
    """It always looks for people too, so that they can be blurred."""

    def __init__(self, model: str, runtime: Runtime, names: Sequence[str]) -> None:
        def design() -> Design:
            from agent3d_ros.perception.detectors import owlv2_network as owlv2

            return owlv2.design(model)

        loaded = runtime.load(model, "owlv2", design)
        self._detect = loaded.networks["detect"]
        self._side = int(loaded.tables["side_px"][0])
        self._mean, self._deviation = loaded.tables["mean_and_deviation"]
        self.classes: Sequence[str] = list(dict.fromkeys([*map(class_name, names), "person"]))
        tokenizer = Tokenizer.from_buffer(loaded.tables["tokenizer"].tobytes())
        ids = np.array([tokenizer.encode(QUERY.format(kind)).ids for kind in self.classes], np.int64)
        batches = [ids[i : i + BATCH_QUERIES] for i in range(0, len(ids), BATCH_QUERIES)]
        self._queries = np.concatenate([loaded.networks["queries"](batch)[0] for batch in batches])

    def boxes(self, color: Array) -> Boxes:
        logits, corners = self.of_each_patch(color)
        scores = expit(logits + logit(LEAST_SCORE) - logit(USUAL_THRESHOLD))
        corners = corners.clip(0, 1)
        sizes = corners[:, 2:] - corners[:, :2]
        rectangles = np.hstack([corners[:, :2], sizes]).tolist()
        has_area = (sizes > 0).all(axis=1)  # a box in the padding has none

        def best(of: Array, least: float) -> Array:
            return np.array(cv2.dnn.NMSBoxes(rectangles, (of * has_area).tolist(), least, MOST_OVERLAP), int)

        things = best(scores.max(axis=1), LEAST_SCORE)
        # A faint person must not give way to a surer box around the chair that they sit on.
        is_person = np.array(self.classes) == "person"
        people = np.setdiff1d(best(scores[:, is_person][:, 0], LEAST_PERSON_SCORE), things)
        return Boxes(corners[np.append(things, people)], np.vstack([scores[things], scores[people] * is_person]))

    def of_each_patch(self, color: Array) -> tuple[Array, Array]:
        """The model's own logits, and corners as shares of the picture."""
        height, width = color.shape[:2]
        side = max(height, width)
        square = np.pad(color / np.float32(255), ((0, side - height), (0, side - width), (0, 0)))
        # As in its training, it is smoothed before it shrinks, and is mirrored at the rim.
        zoom = self._side / side
        sigma = max(1 / zoom - 1, 0) / 2
        smooth = ndimage.gaussian_filter(square, (sigma, sigma, 0), mode="mirror")
        scaled = ndimage.zoom(smooth, (zoom, zoom, 1), order=1, mode="mirror", grid_mode=True)
        pixels = ((scaled - self._mean) / self._deviation).transpose(2, 0, 1)[None]
        logits, boxes = self._detect(pixels, self._queries)
        return logits, corners_of(boxes) * side / (width, height, width, height)
