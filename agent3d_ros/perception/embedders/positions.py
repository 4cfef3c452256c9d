"""A vision transformer's position embeddings, for pictures of another size than it was trained on."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array


def resampled(positions: Array, rows: int, columns: int) -> Array:
    """From side × side × channels to patches × channels."""
    side = len(positions)
    down, across = (
        cv2.resize(np.eye(side, dtype=np.float32), (side, count), interpolation=cv2.INTER_CUBIC)
        for count in (rows, columns)
    )
    return np.einsum("ar,bc,rcd->abd", down, across, positions, optimize=True).reshape(rows * columns, -1)
