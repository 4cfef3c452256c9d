"""Whether a thing has a colour, going by its voxels. Light and shade leave a wide band of doubt."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import is_colored

SURE_SHARE = 0.4  # of a thing's voxels must have the colour, for the thing to have it surely
POSSIBLE_SHARE = 0.2  # must have nearly that colour, for the thing to have it possibly
LEEWAY = (14.0, 0.1, 0.1)  # what "nearly" allows, in hue, saturation and value
_ANY_HUE = (0.0, 360.0)
# The ranges of hue, saturation and value. Hue is in degrees, and may start below 0.
COLORS = {
    "black": (_ANY_HUE, (0, 1), (0, 0.17)),
    "gray": (_ANY_HUE, (0, 0.14), (0.25, 0.62)),
    "white": (_ANY_HUE, (0, 0.12), (0.68, 1)),
    "silver": (_ANY_HUE, (0, 0.1), (0.5, 0.75)),
    "brown": ((14, 42), (0.3, 1), (0.18, 0.62)),
    "beige": ((22, 52), (0.16, 0.5), (0.55, 1)),
    "red": ((-14, 10), (0.5, 1), (0.25, 1)),
    "orange": ((18, 36), (0.65, 1), (0.65, 1)),
    "yellow": ((42, 64), (0.45, 1), (0.5, 1)),
    "green": ((78, 165), (0.25, 1), (0.18, 1)),
    "teal": ((165, 192), (0.25, 1), (0.2, 1)),
    "blue": ((195, 248), (0.25, 1), (0.2, 1)),
    "purple": ((262, 305), (0.25, 1), (0.2, 1)),
    "pink": ((-45, -8), (0.2, 0.55), (0.6, 1)),
}


def has_color(colors: Array, name: str) -> bool | None:
    """None where it is not clear."""
    if color_share(colors, name) >= SURE_SHARE:
        return True
    is_possible = color_share(colors, name, loosely=True) >= POSSIBLE_SHARE or not is_colored(colors).any()
    return None if is_possible else False


def color_share(colors: Array, name: str, loosely: bool = False) -> float:
    """Of those that a camera saw."""
    colors = colors[is_colored(colors)]
    if not len(colors):
        return 0.0
    hsv = cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0]
    low, high = np.transpose(COLORS[name]) + (np.outer((-1, 1), LEEWAY) if loosely else 0)
    hsv[:, 0] = (hsv[:, 0] - low[0]) % 360 + low[0]
    return float(((hsv >= low) & (hsv <= high + 1e-6)).all(axis=1).mean())
