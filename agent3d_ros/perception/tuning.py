"""The tuned constants of the mapper's stages. They are not public, and users do not set them.

"Simulated" means the demo flat under the simulator's faults. "Real" means ScanNet's office, the 7-Scenes kitchen and
TUM's freiburg1 rpy.
"""

from typing import NamedTuple


class DetectorWeighing(NamedTuple):
    """Chosen on the first 60 photos of the NYU gallery. Odds are natural logarithms."""

    least_score: float = 0.5
    least_person_score: float = 0.2  # for blurring, where a miss is worse than a false box
    most_boxes: int = 32
    large_odds: float = 1.0  # for a sure detection. Less than for a small thing, since a pillow lies within a sofa
    small_odds: float = 5.5
    other_meaning: float = 0.8  # the share of those odds for a can, where the class is "bottle"
    missed_cost: float = 0.6


class Doubting(NamedTuple):
    """What the mixed labeller asks about. Chosen on four ScanNet rooms."""

    sure_chance: float = 0.97  # the local models' name for a region is kept from here on
    floor_band_m: float = 0.08
    floor_chance: float = 0.05  # a region at the bottom of a view is floor if the local models give it this
    most_marks: int = 40  # in one request: the largest
    cell_m: float = 0.08
    same_share: float = 0.8  # of a region's cells lie on a thing that was asked about, if it is that thing
    same_look: float = 0.7  # and their embeddings have this cosine
