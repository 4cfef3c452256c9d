"""How well a camera sees the cells of a scene: the measure behind planned views and chosen keyframes."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array

CELL_M = 0.12
REPEAT_WORTH = 0.3  # of a further look at a cell, against the one before


def worth_at(distance_m: Array) -> Array:
    """Far surfaces get few pixels, and very near ones no context."""
    return np.minimum(np.minimum(1, 4.0 / distance_m), distance_m / 1.2).astype(np.float32)
