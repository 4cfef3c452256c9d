"""Whether a thing has a colour, going by its voxels. Light and shade leave a wide band of doubt."""

from typing import NamedTuple

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array

Span = tuple[float, float]
SURE_SHARE, POSSIBLE_SHARE = 0.4, 0.2  # of its voxels
LEEWAY = (14.0, 0.1, 0.1)  # in hue, saturation and value, between surely and possibly


class Shades(NamedTuple):
    """Hue is in degrees, and may start below 0."""

    hue: Span
    saturation: Span
    value: Span


_ANY_HUE = (0.0, 360.0)
COLORS = {
    "black": Shades(_ANY_HUE, (0, 1), (0, 0.17)),
    "gray": Shades(_ANY_HUE, (0, 0.14), (0.25, 0.62)),
    "white": Shades(_ANY_HUE, (0, 0.12), (0.68, 1)),
    "silver": Shades(_ANY_HUE, (0, 0.1), (0.5, 0.75)),
    "brown": Shades((14, 42), (0.3, 1), (0.18, 0.62)),
    "beige": Shades((22, 52), (0.16, 0.5), (0.55, 1)),
    "red": Shades((-14, 10), (0.5, 1), (0.25, 1)),
    "orange": Shades((18, 36), (0.65, 1), (0.65, 1)),
    "yellow": Shades((42, 64), (0.45, 1), (0.5, 1)),
    "green": Shades((78, 165), (0.25, 1), (0.18, 1)),
    "teal": Shades((165, 192), (0.25, 1), (0.2, 1)),
    "blue": Shades((195, 248), (0.25, 1), (0.2, 1)),
    "purple": Shades((262, 305), (0.25, 1), (0.2, 1)),
    "pink": Shades((-45, -8), (0.2, 0.55), (0.6, 1)),
}


def has_color(colors: Array, name: str) -> bool | None:
    """None where it is not clear."""
    if color_share(colors, name) >= SURE_SHARE:
        return True
    return None if color_share(colors, name, loosely=True) >= POSSIBLE_SHARE else False


def color_share(colors: Array, name: str, loosely: bool = False) -> float:
    hsv = cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0]
    low, high = np.transpose(COLORS[name]) + np.outer((-1, 1), LEEWAY) * loosely
    hsv[:, 0] = (hsv[:, 0] - low[0]) % 360 + low[0]
    return float(((hsv >= low) & (hsv <= high + 1e-6)).all(axis=1).mean())
