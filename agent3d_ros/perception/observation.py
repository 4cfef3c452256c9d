"""What was made of one view."""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.view import View


@dataclass(frozen=True, eq=False)
class Observation:
    """`regions` numbers the pixels of `view.depth_mm`; `embeddings` and `scores` have a row for each region."""

    view: View
    regions: Array
    embeddings: Array
    scores: Array

    @classmethod
    def unlabelled(cls, view: View) -> "Observation":
        nothing = np.zeros((0, 0), np.float32)
        return cls(view, np.full(view.depth_mm.shape, -1, np.int16), nothing, nothing)
