"""The tuned constants of the mapper's stages. They are not public, and users do not set them.

"Simulated" means the demo flat under the simulator's faults. "Real" means ScanNet's office, the 7-Scenes kitchen and
TUM's freiburg1 rpy.
"""

from typing import NamedTuple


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


class DepthTolerance(NamedTuple):
    """How far from its remembered place a point may be seen, across a camera's ray and along it."""

    aside_m: float
    aside_rad: float
    along_m: float
    along_per_m2: float
    farthest_m: float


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
