"""The tuned constants of the mapper's stages. They are not public, and users do not set them.

"Simulated" means the demo flat under the simulator's faults. "Real" means ScanNet's office, the 7-Scenes kitchen and
TUM's freiburg1 rpy.
"""

from typing import NamedTuple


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


class CorrectionFollowing(NamedTuple):
    """Chosen on simulated drives."""

    piece_m: float = 0.3  # of travel, in which a radian counts as a metre
    piece_correction_m: float = 0.015  # a change of the correction this large also starts a piece
    lever_m: float = 2.0  # an angle counts as the movement that it causes at this distance
    least_closure_m: float = 0.06  # beyond the jitter
    least_rest_m: float = 0.03  # a further step of a closure
    quiet_s: float = 1.5  # with no such step, after which the map is moved
    longest_wait_s: float = 15.0
    jitter_factor: float = 3.0  # the jitter is this many times the localiser's usual step
    most_jitter_m: float = 0.3
    most_drift: float = 0.15  # metres a metre: a correction that grows more slowly may only follow the odometry
    easing_s: float = 120.0  # the longest that one closure may take to arrive
    pause_m: float = 3.0  # a closure has ended once the robot has gone this far with no further step
    loop_m: float = 4.0  # pieces this far apart on the path form a loop if they see the same
    least_gain: float = 0.1  # in pairs of pictures that agree fully
    least_loop_gain: float = 0.3  # as a share of the loop's present agreement
    least_loop_pairs: float = 2.5
    position_variance: float = 0.02**2  # of odometry, in m² for each metre
    yaw_variance: float = 0.25  # of odometry, in rad² for each m² of its variance in position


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
    misplaced: float = 0.02  # the factor for floor above the floor, and for things in it


class DetectorWeighing(NamedTuple):
    """Chosen on the first 60 photos of the NYU gallery. Odds are natural logarithms."""

    least_score: float = 0.5
    most_boxes: int = 32
    large_odds: float = 1.0  # for a sure detection. Less than for a small thing, since a pillow lies within a sofa
    small_odds: float = 5.5
    other_meaning: float = 0.8  # the share of those odds for a can, where the class is "bottle"
    missed_cost: float = 0.6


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
