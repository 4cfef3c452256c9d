"""Making people unrecognisable in the photos that are kept."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry.pictures import Box, to_jpeg
from agent3d_ros.core.geometry.view import View

MARGIN = 0.08  # of a box's side, since a detector's box may cut through a head
CELLS = 5  # across the shorter side. Nothing finer than that is left.


def with_people_blurred(view: View, people: Sequence[Box]) -> View:
    if not people:
        return view
    color = view.color
    size = np.array(color.shape[1::-1])
    for box in people:
        low, high = np.reshape(box, (2, 2)) * size
        margin = MARGIN * (high - low) + 1
        (left, top), (right, bottom) = np.clip([low - margin, high + margin], 0, size).astype(int)
        if right > left and bottom > top:
            sides = np.array([right - left, bottom - top])
            cells = np.ceil(CELLS * sides / sides.min()).astype(int).tolist()
            coarse = cv2.resize(color[top:bottom, left:right], cells, interpolation=cv2.INTER_AREA)
            color[top:bottom, left:right] = cv2.resize(coarse, sides.tolist(), interpolation=cv2.INTER_LINEAR)
    return replace(view, stored_jpeg=Spillable(np.frombuffer(to_jpeg(color), np.uint8)))
