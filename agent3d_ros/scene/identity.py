"""The one rule for "is this the same thing?": across views, across visits, and after a move.

Each cue gives log odds, and they add up. A cue that either side lacks gives 0, so none is a gate.
"""

import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.boxes import Triple

# As scripts/fit_identity.py finds them on real recordings, for descriptors that are means over several views.
EVEN_COSINE = 0.6  # descriptors this alike are as likely to be of one thing as of two
ODDS_PER_COSINE = 12.0

SAME_PLACE_ODDS = 4.0
SAME_LABEL_ODDS = 1.0
OTHER_NAME_ODDS = -1.5  # where both labels are sure
SAME_BUILD_ODDS = 3.0  # for the same size and colour. Each of the next three differences alone uses that up.
OTHER_SIZE = math.log(1.8)
OTHER_SHADE = math.log(2.2)
OTHER_HUE = 0.12  # between the shares of red, green and blue
SIZE_SLACK_M = 0.1
COARSE_M = 0.3  # shorter things have so few voxels that their sizes all agree, which then says little


@dataclass(frozen=True, eq=False)
class Cues:
    """What is known of a thing besides its place. A part of it, or one view, tells nothing of `size` and `color`."""

    descriptor: Array
    label: str = ""
    is_named: bool = False
    size: Triple | None = None  # length, width and height
    color: Triple | None = None


def same_odds(a: Cues, b: Cues, apart: float = 1.0) -> float:
    """The log odds that they are one thing.

    `apart` is how far apart their places are: 0 for the same place, and 1 where the places say nothing either way.
    """
    place_odds = SAME_PLACE_ODDS * (1 - apart**2)
    return place_odds + look_odds(a.descriptor, b.descriptor) + _label_odds(a, b) + _build_odds(a, b)


def look_odds(a: Array, b: Array) -> float:
    """The log odds that two descriptors give for being the same thing. 0 where they cannot be compared."""
    if len(a) != len(b) or not np.any(a) or not np.any(b):
        return 0.0
    cosine = float(np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b)))
    return ODDS_PER_COSINE * (cosine - EVEN_COSINE)


def _label_odds(a: Cues, b: Cues) -> float:
    if a.label and a.label == b.label:
        return SAME_LABEL_ODDS
    return OTHER_NAME_ODDS if a.is_named and b.is_named else 0.0


def _build_odds(a: Cues, b: Cues) -> float:
    """Descriptors hardly tell a red chair from a blue one, or a large one from a small one."""
    if not (a.size and b.size and a.color and b.color):
        return 0.0
    sides = np.log(np.array([a.size, b.size])[:, [0, 2]] + SIZE_SLACK_M)  # its depth is often not seen
    ratios = np.abs(sides[0] - sides[1])
    colors = np.array([a.color, b.color]) + 20
    shades = np.log(colors.sum(axis=1))
    hues = colors / colors.sum(axis=1, keepdims=True)
    difference = max(
        max(ratios.min(), ratios.max() / 1.5) / OTHER_SIZE,  # if only a part of it was mapped, one side is still right
        abs(shades[0] - shades[1]) / OTHER_SHADE,
        np.linalg.norm(hues[0] - hues[1]) / OTHER_HUE,
    )
    agreement = 0.5 if max(*a.size, *b.size) < COARSE_M else 1
    return float(SAME_BUILD_ODDS * (agreement - difference**2))
