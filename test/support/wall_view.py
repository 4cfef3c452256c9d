"""A view of a plain wall, which takes no renderer to make."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.view import View


def wall_view(color=None):
    """80 × 60 pixels, from 1 m away. A pixel is about 1.4 cm wide."""
    color = np.zeros((60, 80, 3), np.uint8) if color is None else color
    depth_m = np.ones((60, 80), np.float32)
    return View.of(Frame(color, depth_m, Intrinsics.from_fov(80, 60, 60), poses.look([0, 0, 1], 0, 0)))
