"""Which earlier keyframes look like a frame. Each feature votes for the keyframes of its nearest stored ones."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.odometry.features import Features

FEATURES_EACH = 200
VOTES_EACH = 4
NEAR = 0.25  # the largest squared distance between two descriptors of one spot
UNINDEXED = 20  # keyframes, or a tenth of all, that are searched one by one before the k-d trees are built anew


class PlaceIndex:
    def __init__(self) -> None:
        self._descriptors: list[Array] = []
        self._trees: cv2.flann_Index | None = None
        self._indexed = 0  # keyframes in the trees
        self._indexed_rows = np.zeros((0, 128), np.float32)

    def add(self, features: Features) -> None:
        self._descriptors.append(features.unit_descriptors[:FEATURES_EACH].astype(np.float16))
        if len(self._descriptors) - self._indexed > max(UNINDEXED, self._indexed / 10):
            rows = np.vstack(self._descriptors).astype(np.float32)
            if len(rows) > 10 * VOTES_EACH:
                cv2.setRNGSeed(0)
                self._trees = cv2.flann_Index(rows, {"algorithm": 1, "trees": 2})
                self._indexed = len(self._descriptors)
                self._indexed_rows = rows

    def votes(self, features: Features) -> Array:
        """The number of votes for each keyframe."""
        asked = features.unit_descriptors[:FEATURES_EACH]
        counts = list(map(len, self._descriptors))
        if not (len(asked) and sum(counts)):
            return np.zeros(len(counts), int)
        recent = np.vstack([np.zeros((0, 128)), *self._descriptors[self._indexed :]]).astype(np.float32)
        squares = 2 - 2 * asked @ recent.T
        rows = np.broadcast_to(len(self._indexed_rows) + np.arange(len(recent)), squares.shape)
        if self._trees:
            found, found_squares = self._trees.knnSearch(asked, VOTES_EACH, params={"checks": 48})
            rows = np.hstack([rows, found])
            squares = np.hstack([squares, found_squares])
        nearest = np.argpartition(squares, min(VOTES_EACH, squares.shape[1]) - 1, axis=1)[:, :VOTES_EACH]
        voters = np.take_along_axis(rows, nearest, 1)[np.take_along_axis(squares, nearest, 1) < NEAR]
        return np.bincount(np.searchsorted(np.cumsum(counts), voters, "right"), minlength=len(counts))
