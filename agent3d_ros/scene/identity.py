"""The one rule for "is this the same thing?"."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array

EVEN_COSINE = 0.6  # descriptors this alike are as likely to be of one thing as of two
ODDS_PER_COSINE = 12.0


def look_odds(a: Array, b: Array) -> float:
    """The log odds that two descriptors give for being the same thing. 0 where they cannot be compared."""
    if len(a) != len(b) or not np.any(a) or not np.any(b):
        return 0.0
    cosine = float(np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b)))
    return ODDS_PER_COSINE * (cosine - EVEN_COSINE)
