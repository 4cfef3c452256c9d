"""The tuned constants of the mapper's stages. They are not public, and users do not set them.

"Simulated" means the demo flat under the simulator's faults. "Real" means ScanNet's office, the 7-Scenes kitchen and
TUM's freiburg1 rpy.
"""

from typing import NamedTuple

from agent3d_ros.tracking.tuning import DepthTolerance


class VoxelFusion(NamedTuple):
    """Chosen on the real frames, with and without simulated noise."""

    wanted_noise_m: float = 0.008  # depth is averaged over as many pixels as bring its noise down to this
    widest_window_px: int = 9
    most_gain: float = 3.5  # neighbouring pixels err together, so a mean is trusted at most this much more than one
    good_noise_m: float = 0.015  # a measurement with this noise has half the weight of an exact one
    same_surface_m: float = 0.05  # a point this near to a measurement, plus three deviations, is moved towards it
    through_m: float = 0.06  # a measurement this far behind a point, plus `through_per_m2`, sees through it
    through_per_m2: float = 0.01  # times the squared depth
    most_weight: float = 9.0  # so that a point can still follow a change
    most_evidence: int = 9  # each sighting adds one
    miss_evidence: int = 3  # so three looks through a point clear it, however long it stood
    revisit_m: float = 1.5  # a point that was last seen this far back on the odometer belongs to an earlier pass


class MotionFiltering(NamedTuple):
    """Chosen on simulated people, and checked on the real frames, where nothing moves."""

    memory_s: float = 3.0  # a thing that stands still for this long is mapped
    spacing_s: float = 0.2  # between the frames that are remembered
    least_area_m2: float = 0.03
    widest_m: float = 1.5  # a wider change is a wrong pose or moved furniture, and no person
    body_m: float = 0.35  # how far a body reaches beyond the part that was seen to move
    stride_m: float = 0.9  # how far a person walks between two frames, or in `stride_s`, at most
    stride_s: float = 1.0


class LabelVoting(NamedTuple):
    """Chosen on ScanNet rooms and the first 60 photos of the NYU gallery. Odds are natural logarithms."""

    spread_rounds: int = 12
    spread: float = 0.7  # the weight of a smooth neighbour's opinion, for each pair of voxels
    floor_band_m: float = 0.08
    floor_odds: float = 4.0  # for a region within the floor band
    floor_fade_m: float = 0.02  # each of these above the band costs the floor one
    rug_odds: float = 3.0  # for things that lie flat, which compete with the floor
    wall_odds: float = 1.3
    usual_false_wall: float = 0.025  # the chance of "wall" that a table top gets in a sharp photo
    wall_bias: float = 1.0  # what the wall loses for each factor of e beyond that
    before_wall_cost: float = 2.0  # for a surface that stands in front of a higher one
    ceiling_odds: float = 2.0  # for a level region, and as much against an upright one
    lowest_ceiling_m: float = 2.1
    ceiling_fade_m: float = 0.03
    most_structure_cost: float = 14.0
    height_fade_m: float = 0.06  # each of these outside a label's usual heights costs one
    upright_flatness: float = 0.35  # an upright thing may be this level at no cost
    tilt_cost: float = 12.0  # for each unit of flatness beyond that
    span_slack: float = 1.4  # times a label's usual width
    span_cost: float = 4.0  # for each factor of e beyond that
    most_hint_cost: float = 6.0  # so that no one hint can overrule a sure name
    plain_wall_cost: float = 3.0
    wall_sized_m: float = 4.0  # curtains and fitted cabinets can fill a wall
    stray_deviations: float = 2.5  # what lies this far from the middle of a region adds nothing to its span
    least_floor: float = 0.04  # the chance that the floor keeps where it lies, however sure another name is
    misplaced: float = 0.02  # the factor for floor above the floor, and for things in it


class Association(NamedTuple):
    """Chosen on the rooms and photos that docs/figures.md lists as used in tuning."""

    least_overlap: float = 0.3  # of two detections of one piece of furniture, where both views saw it
    least_claim: float = 0.15  # the share of the looks at a patch in which a track's detections must hold it
    place_error_m: float = 0.035  # of a small thing, for each metre from the camera
    depth_slack: float = 2.0  # times that, along the line of sight: a mask's depth may be that of the table behind
    repeat_m: float = 0.22  # two tracks of one name that are nearer, and never in one view, are one thing
    pile_gap_m: float = 0.05
    height_fade_m: float = 0.08  # each of these outside a label's usual heights costs one in log odds
    alike_cosine: float = 0.85
    unlike_factor: float = 1.6  # sightings that do not look alike must be this many times nearer to each other
    oversize_cost: float = 4.0  # in log odds, for each factor of e by which a thing is larger than its label's size


class ChangeDetection(NamedTuple):
    """Chosen on drives through the demo flats 0 to 2, and on the rescans of ScanNet's rooms 0, 1 and 3."""

    large: DepthTolerance = DepthTolerance(0.05, 0.01, 0.08, 0.008, 4.0)
    small: DepthTolerance = DepthTolerance(0.025, 0.007, 0.04, 0.008, 2.5)
    least_judged: float = 0.5  # a share of a thing's points is never taken of less than this share of all of them
    vacant: float = 0.5  # of a thing's points are seen through when it is gone, or were before it came
    unlike: float = 0.8  # or are seen through or in another colour
    changing: float = 0.2
    pushed: float = 0.1  # of its old place is empty now, and of its new place was empty before
    misplaced: float = 0.25  # a view that sees through more of the walls has a wrong pose
    relit: float = 0.25  # and one that sees more of everything in other colours has another light
    least_move_m: float = 0.3


class Aligning(NamedTuple):
    """Chosen on the rescans of ScanNet's rooms 0, 1 and 3, each against its own room and the others."""

    leeway: DepthTolerance = DepthTolerance(0.05, 0.005, 0.08, 0.006, 5.0)
    other_color_credit: float = 0.4  # for a surface that is in its place, against 1 if it also has its colour
    least_agreement: float = 0.8
    least_partial_agreement: float = 0.95
    plenty_m2: float = 45.0  # about the walls and furniture of a large room
    evidence_range: tuple[float, float] = (0.35, 0.8)  # shares of that, or of a smaller map, for those two bounds
    most_missing_walls: float = 0.15
    least_walls_m2: float = 10.0  # a share is never taken of less, since one open door would then be too much
    least_given_agreement: float = 0.7  # where the user says that the frames are the same
    least_compared_m2: float = 3.0
    slide_m: float = 0.3  # a visit in its right place fits worse when it is slid so far, by both of the next two
    least_pinning_m2: float = 0.15
    pinning_share: float = 0.02
    least_shared_m2: float = 6.0
    least_shared: float = 0.2  # of the smaller side's surface
    conflict_cost: float = 2.0
    rival_share: float = 0.8  # of the best place's merit, that no other place may reach
