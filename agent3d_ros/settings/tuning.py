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
    stray_deviations: float = 2.5  # what lies this far from the middle of a region adds nothing to its span
    least_floor: float = 0.04  # the chance that the floor keeps where it lies, however sure another name is
    misplaced: float = 0.02  # the factor for floor above the floor, and for things in it


class DetectorWeighing(NamedTuple):
    """Chosen on the first 60 photos of the NYU gallery. Odds are natural logarithms."""

    least_score: float = 0.5
    least_person_score: float = 0.2  # for blurring, where a miss is worse than a false box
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


class Leeway(NamedTuple):
    """How far from its remembered place a point may be seen, across a camera's ray and along it."""

    aside_m: float
    aside_rad: float
    along_m: float
    along_per_m2: float
    farthest_m: float


class ChangeDetection(NamedTuple):
    """Chosen on drives through the demo flats 0 to 2, and on the rescans of ScanNet's rooms 0, 1 and 3."""

    large: Leeway = Leeway(0.05, 0.01, 0.08, 0.008, 4.0)
    small: Leeway = Leeway(0.025, 0.007, 0.04, 0.008, 2.5)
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

    leeway: Leeway = Leeway(0.05, 0.005, 0.08, 0.006, 5.0)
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


class DirectAlignment(NamedTuple):
    """Chosen on the office and the first half of the kitchen. Depth spreads are shares of the median depth."""

    contrast_weight: float = 0.2  # against depth. Colour is blurred by motion, and often a little off the depth.
    first_contrast_spread: float = 0.1
    first_depth_spread: float = 0.03
    least_contrast_spread: float = 0.01
    least_depth_spread: float = 0.002
    depth_tolerance: float = 0.03  # of a point's depth, within which it lies on a surface
    blank_contrast: float = 0.015  # less than this is a sensor's noise
    least_overlap: float = 0.2
    least_depth_agreement: float = 0.7
    least_correlation: float = 0.45
    structure_contrast: float = 0.03  # the steps that count as structure, in contrast and in depth
    structure_depth: float = 0.006
    structure_noises: float = 2.5  # or this many times the depth's own errors, if that is more
    near_guess_rad: float = 0.035  # as a turn, or as a shift over the median depth
    plain_score: float = 0.75  # of agreement. Above it, features would find no better motion.


class PoseChecking(NamedTuple):
    """Chosen on the office and the first half of the kitchen, as they are and with each mistake made on purpose.

    An error is how far the poses put a frame's points from where the pictures do, as an angle from the camera.
    """

    pair_turn_rad: float = 0.2  # two frames are compared once the camera has turned or moved this far
    pair_shift_m: float = 0.25
    plain_score: float = 0.7  # frames that agree this well, as they are posed, need no further look
    fine_rad: float = 0.012  # below this error no other reading is tried
    good_rad: float = 0.035  # above it the poses do not agree
    rough_rad: float = 0.07  # and above this, they are of no use
    plain_gain: float = 2.0  # a reading is taken only if it cuts the error this many times
    least_pairs: int = 3


class Odometry(NamedTuple):
    """Chosen on the office, the first half of the kitchen, and simulated walks."""

    keyframe_turn_rad: float = 0.22  # a frame this far from its keyframe becomes one
    keyframe_shift_m: float = 0.25
    least_firmness: float = 3.0  # a blank wall gives less, a wall with its floor about 5, a furnished view over 10
    least_loop_firmness: float = 4.0
    idle_firmness: float = 4.5  # a direction that is no firmer than this is as good as open in the graph
    firm_error_rad: float = 0.015  # of an edge, in a direction whose squared firmness is 1 above the idle one
    neighbours: int = 3  # earlier keyframes that a new one is aligned with, of those that lie near
    look_alikes: int = 2  # and of those that only look like it
    least_loop_inliers: int = 20
    least_loop_score: float = 0.45
    drift_share: float = 0.15  # of the way since an earlier keyframe. A loop that needs more is a look-alike.
    drift_m: float = 0.3
    information_share: float = 0.01  # pixels err together, so an alignment is far less sure than they add up to
    usual_misfit: float = 0.05  # an edge loses weight as the share of its points that are off the surface passes this
    least_error_m: float = 0.002  # of an edge, however sure it seems
    least_error_rad: float = 0.001
    outlier_deviations: float = 8.0  # an edge that is off by more than this loses its weight


class Doubting(NamedTuple):
    """What the mixed labeller asks about. Chosen on four ScanNet rooms."""

    sure_chance: float = 0.97  # the local models' name for a region is kept from here on
    floor_band_m: float = 0.08
    floor_chance: float = 0.05  # a region at the bottom of a view is floor if the local models give it this
    most_marks: int = 40  # in one request: the largest
    cell_m: float = 0.08
    same_share: float = 0.8  # of a region's cells lie on a thing that was asked about, if it is that thing
    same_look: float = 0.7  # and their embeddings have this cosine
