"""The one check on poses: do overlapping frames agree, in depth and in colour? If not, which reading makes them?"""

from collections.abc import Iterable

import numpy as np

from agent3d_ros.core.process.even_sample import even_indices
from agent3d_ros.settings import PoseSettings
from agent3d_ros.tracking.odometry.direct_alignment import LEAST_OVERLAP
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS, FramePair, Sample
from agent3d_ros.tracking.validation.pose_evidence import FINE_RAD, GOOD_RAD, LEAST_GAIN, ROUGH_RAD, Evidence, PoseFit
from agent3d_ros.tracking.validation.usual_mistakes import ROOM_DEPTHS_M, Mistakes
from agent3d_ros.tracking.validation.verdict import PoseVerdict

FIRST_PAIRS = 8
MOST_PAIRS = 16
PLAIN_AGREEMENT = 0.7  # frames that agree this well, as they are posed, need no further look
WRONG_SHARE = 0.2  # of the pairs. More than this that contradict their poses are worth a word.
SURE_DEPTH = 0.9  # surfaces that agree this well make a sound map, whatever their colours do
FITTED = ("camera_mount", "focal_scale", "time_offset_s")


def check_poses(sample: Sample, reading: PoseSettings, pinned: PoseSettings) -> PoseVerdict:
    """`reading` is what the frames were read with, and `pinned` what the user set."""
    moved = sample.moved
    evidence = Evidence([moved[i] for i in even_indices(len(moved), FIRST_PAIRS)], sample.path, reading)
    if _plainly_agrees(evidence):
        return PoseVerdict("agree", reading, pairs=len(evidence.pairs))
    further = MOST_PAIRS - FIRST_PAIRS + 1 if len(moved) > MOST_PAIRS else len(moved)
    evidence.add([moved[i] for i in even_indices(len(moved), further)])
    if len(moved) < LEAST_PAIRS:
        evidence.add(_moved_without_pose(Evidence(sample.still, sample.path, reading)))
    if len(evidence.pairs) < LEAST_PAIRS:
        return PoseVerdict("unchecked", reading)

    given = evidence.fit(reading)
    mistakes = Mistakes(evidence, pinned)
    has_enough = len(given.known_rad) >= LEAST_PAIRS
    fits = []
    if not (has_enough and given.error_rad <= FINE_RAD and not _odd_depth(evidence)):
        fits = _better(evidence, given, mistakes.of_convention())
    if has_enough and given.error_rad > GOOD_RAD and not any(fit.error_rad <= FINE_RAD for fit in fits):
        fits += _better(evidence, given, mistakes.of_calibration())
    best = _simplest(fits, reading)
    if best and best.error_rad <= GOOD_RAD:
        return PoseVerdict("corrected", best.reading, best.error_rad, len(best.known_rad))
    if not has_enough:
        return PoseVerdict("unchecked", reading)
    return _as_given(evidence, given, best.reading if best else None)


def _plainly_agrees(evidence: Evidence) -> bool:
    """With no alignment and no features, so that good poses cost little."""
    agreements = evidence.agreements(evidence.reading)
    plain = sum(each.overlap >= LEAST_OVERLAP and each.depth * each.color >= PLAIN_AGREEMENT for each in agreements)
    return plain >= max(LEAST_PAIRS, (1 - WRONG_SHARE) * len(agreements)) and not _odd_depth(evidence)


def _moved_without_pose(still: Evidence) -> list[FramePair]:
    """The pairs whose poses stand still while the camera moves.

    A still camera's scene may change. So only a measured motion counts, unless nearly all pairs differ.
    """
    errors_rad = still.fit(still.reading).errors_rad
    is_wrong = errors_rad > GOOD_RAD
    is_wrong &= np.isfinite(errors_rad) | (is_wrong.sum() > (1 - WRONG_SHARE) * len(is_wrong))
    return [pair for pair, wrong in zip(still.pairs, is_wrong, strict=True) if wrong]


def _better(evidence: Evidence, given: PoseFit, readings: Iterable[PoseSettings]) -> list[PoseFit]:
    """A reading under which the frames no longer overlap has no error, but is no better for that."""
    fits = (evidence.fit(reading) for reading in readings if reading != given.reading)
    enough = max(LEAST_PAIRS, len(given.known_rad) / 2)
    return [fit for fit in fits if len(fit.known_rad) >= enough and LEAST_GAIN * fit.error_rad < given.error_rad]


def _simplest(fits: list[PoseFit], given: PoseSettings) -> PoseFit | None:
    """Of those that are about as good as the best. A fitted number counts for more than a choice."""

    def complexity(fit: PoseFit) -> tuple[float, float]:
        changed = [name for name, value in fit.reading if value != getattr(given, name)]
        return sum(1.5 if name in FITTED else 1 for name in changed), fit.error_rad

    least_rad = min((fit.error_rad for fit in fits), default=0.0)
    good_enough = [fit for fit in fits if fit.error_rad <= max(1.5 * least_rad, FINE_RAD)]
    return min(good_enough, key=complexity, default=None)


def _as_given(evidence: Evidence, given: PoseFit, hint: PoseSettings | None) -> PoseVerdict:
    reading = given.reading
    count = len(given.known_rad)
    if given.error_rad <= GOOD_RAD:
        remark = _odd_depth(evidence) or _wrong_parts(evidence, given)
        return PoseVerdict("agree", reading, given.error_rad, count, remark)
    if given.error_rad <= ROUGH_RAD:
        return PoseVerdict("rough", reading, given.error_rad, count, hint=hint)
    shared = [each for each in evidence.agreements(reading) if each.overlap >= LEAST_OVERLAP]
    if np.isinf(given.error_rad) and 2 * sum(each.depth >= SURE_DEPTH for each in shared) > count:
        remark = "Only their depth does, and not their colour. Check that the two are aligned and taken together."
        return PoseVerdict("agree", reading, pairs=count, remark=remark, hint=hint)
    return PoseVerdict("disagree", reading, given.error_rad, count, _odd_depth(evidence), hint)


def _wrong_parts(evidence: Evidence, given: PoseFit) -> str:
    is_wrong = np.isfinite(given.errors_rad) & (given.errors_rad > ROUGH_RAD)
    if is_wrong.sum() < max(2, WRONG_SHARE * len(given.known_rad)):
        return ""
    start_s = min(pair[0].stamp_s for pair in evidence.pairs)
    times_s = sorted(pair[0].stamp_s - start_s for pair, wrong in zip(evidence.pairs, is_wrong, strict=True) if wrong)
    return f"But some do not, from about {times_s[0]:.0f} to {times_s[-1]:.0f} s, so the map is wrong in places."


def _odd_depth(evidence: Evidence) -> str:
    return odd_depth(evidence.median_depth_m) if not evidence.reading.depth_unit_m else ""


def odd_depth(median_m: float) -> str:
    if ROOM_DEPTHS_M[0] / 2 <= median_m <= ROOM_DEPTHS_M[1]:
        return ""
    return f"The scene is {median_m:.3g} m away. If it is not, set depth_unit_m to the metres in one unit of depth."
