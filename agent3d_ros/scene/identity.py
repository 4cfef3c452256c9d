"""The one rule for "is this the same thing?": across views, across visits, and after a move.

Each cue gives log odds, and they add up. A cue that either side lacks gives 0, so none is a gate.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.codes import Code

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

# Not fitted. A code outweighs what tells twins apart, but not a plainly other build: it may have been printed twice.
OWN_CODE_ODDS = 8.0
COMMON_CODE_ODDS = 1.0  # for a product's code, or one that several things are known to have
OTHER_CODE_ODDS = -12.0


@dataclass(frozen=True, eq=False)
class Cues:
    """What is known of a thing besides its place. A part of it, or one view, tells nothing of `size` and `color`."""

    descriptor: Array
    label: str = ""
    is_named: bool = False
    size: Triple | None = None  # length, width and height
    color: Triple | None = None
    codes: tuple[Code, ...] = ()


def same_odds(a: Cues, b: Cues, apart: float = 1.0, repeated: Collection[Code] = ()) -> float:
    """The log odds that they are one thing.

    `apart` is how far apart their places are: 0 for the same place, and 1 where the places say nothing either way.
    `repeated` are the codes that several things are known to have.
    """
    place_odds = SAME_PLACE_ODDS * (1 - apart**2)
    seen_odds = look_odds(a.descriptor, b.descriptor) + _label_odds(a, b) + _build_odds(a, b)
    return place_odds + seen_odds + code_odds(a.codes, b.codes, repeated)


def code_odds(a: Collection[Code], b: Collection[Code], repeated: Collection[Code] = ()) -> float:
    """A code that only one of them has says nothing, unless the other has another of that kind."""
    shared = set(a) & set(b)
    own = {code.kind for code in shared if not (code.is_of_a_product or code in repeated)}
    differing = {code.kind for code in set(a) - shared} & {code.kind for code in set(b) - shared}
    if own:  # with others that differ, it may be the maker's address beside a serial number
        return 0.0 if differing else OWN_CODE_ODDS
    if differing:
        return OTHER_CODE_ODDS
    return COMMON_CODE_ODDS if shared else 0.0


def repeated_among(things: Iterable[Collection[Code]]) -> set[Code]:
    """The codes that several of the things have."""
    return {code for code, count in Counter(code for codes in things for code in codes).items() if count > 1}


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
