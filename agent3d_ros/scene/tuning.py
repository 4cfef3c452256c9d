"""The tuned constants of the mapper's stages. They are not public, and users do not set them.

"Simulated" means the demo flat under the simulator's faults. "Real" means ScanNet's office, the 7-Scenes kitchen and
TUM's freiburg1 rpy.
"""

from typing import NamedTuple


class RoomFinding(NamedTuple):
    """Chosen on the floor plans Freiburg79, lab_d, lab_intel, lab_ipa, office_a and office_c, and demo flats 0 to 2."""

    largest_pillar_m: float = 0.9  # a wall that stands free and is no longer than this divides nothing
    ripple_m: float = 0.06  # a place that is only this much wider than its way out is no place of its own
    widest_doorway_m: float = 3.2
    usual_door_m: float = 1.3
    door_share: float = 0.8  # a usual door is at most this share of the width of both its rooms
    opening_share: float = 0.68  # and a wider opening this share
    lintel_share: float = 0.95  # and one with wall above it this share
    least_room_m2: float = 1.5
    least_floor_share: float = 0.1  # of a room must show floor. With less, it was seen through a window or in a mirror
    outline_error_m: float = 0.06


class RoomNaming(NamedTuple):
    """Chosen on the demo flats 0 to 2. Scores are in the units of config/rooms.yaml."""

    least_score: float = 1.8
    least_lead: float = 1.2  # times the second kind's score
    guess_weight: float = 0.25  # an unnamed thing's guess counts as a label of this confidence
    look_weight: float = 1.7  # so a look alone names no room
    look_sharpness: float = 100.0
    widest_corridor_m: float = 2.6
    corridor_length: float = 5.0  # times its width, at the least
    corridor_score: float = 3.0


class Absence(NamedTuple):
    """What "no" and "0" need. Chosen on the demo flats 0 to 2 and the office."""

    least_enclosed: float = 0.75
    least_known: float = 0.7  # of a room's area shows floor or furniture
    least_labelled: float = 0.6  # of its points
    most_unnamed: float = 0.35  # of the objects
    small_m: float = 0.36
    least_strays: int = 30  # voxels that have the label and are in no object
    stray_share: float = 0.25  # of the square of the label's usual size
    naming_chance: float = 0.7
    least_naming_views: int = 3


class Resemblance(NamedTuple):
    """Leads are differences of cosines. Chosen on the demo flat 0 and the office."""

    least_object_lead: float = -0.005
    least_region_lead: float = 0.005
    least_views: int = 2
    same_spot_m: float = 0.35
    largest_spot_m: float = 1.0  # the usual size of a label that regions alone may show
