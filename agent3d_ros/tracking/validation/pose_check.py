"""The one check on poses: do overlapping frames agree, in depth and in colour? If not, which reading makes them?"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from agent3d_ros.core.process.even_sample import even_indices
from agent3d_ros.settings import PoseSettings
from agent3d_ros.tracking.odometry.direct_alignment import LEAST_OVERLAP
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS, FramePair, Sample
from agent3d_ros.tracking.validation.mirroring import mirror_choice
from agent3d_ros.tracking.validation.path_jumps import two_sources, with_jumps
from agent3d_ros.tracking.validation.picture_mistakes import PictureMistakes
from agent3d_ros.tracking.validation.pose_evidence import FINE_RAD, GOOD_RAD, LEAST_GAIN, ROUGH_RAD, Evidence, PoseFit
from agent3d_ros.tracking.validation.room_size import odd_size
from agent3d_ros.tracking.validation.sampled_pictures import LENS
from agent3d_ros.tracking.validation.usual_mistakes import Mistakes
from agent3d_ros.tracking.validation.verdict import (
    MISMATCH,
    NO_UNIT,
    PoseVerdict,
    Remark,
    changed_settings,
    is_fitted,
    oblong_pixels,
    one_is_mirrored,
)

FIRST_PAIRS = 8
MOST_PAIRS = 16
PLAIN_AGREEMENT = 0.7  # frames that agree this well, as they are posed, need no further look
WRONG_SHARE = 0.2  # of the pairs. More than this that contradict their poses are worth a word.
SURE_DEPTH = 0.9  # surfaces that agree this well make a sound map, whatever their colours do
SAME_SCORE = 0.05
# What a change counts for, where that is not 1. A lens counts once, however many of its numbers change.
COMPLEXITIES = {"camera_mount": 1.5, "time_offset_s": 1.5, "lens": 1.4, "pose_handedness": 1.2}


def check_poses(sample: Sample, reading: PoseSettings, pinned: PoseSettings, has_agreed: bool = False) -> PoseVerdict:
    """`reading` is what the frames were read with, and `pinned` what the user set.

    The pictures are checked first, so that no pose is bent to fit wrong ones. Those that have agreed are not again.
    """
    moved = sample.moved
    evidence = Evidence([moved[i] for i in even_indices(len(moved), FIRST_PAIRS)], sample.path, reading)
    pictures = PictureMistakes([] if has_agreed else list(evidence.pairs), evidence.pictures, reading, pinned)
    verdict = _of_pictures(evidence, pictures) or _of_poses(sample, evidence, pictures, pinned)
    if verdict.result == "agree" and not verdict.remark:
        verdict = replace(verdict, remark=oblong_pixels(pictures.square_lens(), reading))
    is_used = verdict.result in ("agree", "unchecked", "rough")
    return with_jumps(verdict, sample, evidence.pictures) if is_used else verdict


def _of_pictures(evidence: Evidence, pictures: PictureMistakes) -> PoseVerdict | None:
    given = evidence.reading
    if sound := pictures.without_false_depth():
        return PoseVerdict("corrected", sound, is_sure=True)
    choices = pictures.other_choices()
    if not choices:
        return None
    scores = [evidence.score(choice) for choice in choices]
    if max(scores) < evidence.score(given) - SAME_SCORE and _plainly_agrees(evidence):
        return None
    # A few false ties can make a bent picture seem straight, so the poses must bear that out.
    if choices[0].distortion != given.distortion and max(scores) < evidence.score(given) + SAME_SCORE:
        return None
    if len(choices) > 1 and max(scores) < PLAIN_AGREEMENT / 2:
        return None
    if len(choices) > 1 and np.ptp(scores) < SAME_SCORE:
        return PoseVerdict("disagree", given, cause=one_is_mirrored(choices, given))
    return PoseVerdict("corrected", choices[np.argmax(scores)], is_sure=True)


def _of_poses(sample: Sample, evidence: Evidence, pictures: PictureMistakes, pinned: PoseSettings) -> PoseVerdict:
    reading = evidence.reading
    lens = pictures.other_lens
    if lens and evidence.score(reading) > max(evidence.score(lens), PLAIN_AGREEMENT):
        lens = None
    if not lens and _plainly_agrees(evidence):
        return PoseVerdict("agree", reading, pairs=len(evidence.pairs))
    moved = sample.moved
    further = MOST_PAIRS - FIRST_PAIRS + 1 if len(moved) > MOST_PAIRS else len(moved)
    evidence.add([moved[i] for i in even_indices(len(moved), further)])
    if len(moved) < LEAST_PAIRS:
        evidence.add(_moved_without_pose(Evidence(sample.still, sample.path, reading)))
    if len(evidence.pairs) < LEAST_PAIRS:
        return PoseVerdict("unchecked", reading, remark=_odd_size(evidence))

    given = evidence.fit(reading)
    is_mismatched = pictures.is_mismatched
    fits = _better_fits(evidence, given, pictures, Mistakes(evidence, pinned), bool(lens) or is_mismatched)
    clean = _equally_good([fit for fit in fits if _may_be_proposed(evidence, fit)], reading)
    if clean:
        return _corrected(evidence, clean, pinned)
    if lens:
        return PoseVerdict("corrected", lens, is_sure=True)
    if len(given.known_rad) < LEAST_PAIRS:
        return PoseVerdict("unchecked", reading, remark=_odd_size(evidence))
    if rivalry := two_sources(evidence):
        return PoseVerdict("disagree", reading, cause=rivalry, is_clean=False)
    verdict = _as_given(evidence, given, next((fit.reading for fit in _equally_good(fits, reading)), None))
    if is_mismatched and verdict.result != "agree":
        verdict = replace(verdict, cause=Remark(MISMATCH + " {0} maps them as they are.", ({"poses": "given"},)))
    return replace(verdict, is_mismatched=is_mismatched, is_clean=_is_clean(evidence, given))


def _better_fits(
    evidence: Evidence, given: PoseFit, pictures: PictureMistakes, mistakes: Mistakes, has_wrong_pictures: bool
) -> list[PoseFit]:
    """No mount and no time is fitted to wrong pictures, since these would absorb a part of the error."""
    has_enough = len(given.known_rad) >= LEAST_PAIRS
    if has_enough and given.error_rad <= FINE_RAD and not _odd_size(evidence):
        return []
    fits = _better(evidence, given, mistakes.of_convention())
    if any(fit.error_rad <= FINE_RAD for fit in fits):
        return fits
    lens = pictures.posed_lens({pair: evidence.posed_motion(pair, given.reading) for pair in evidence.pairs})
    fits += _better(evidence, given, [lens] if lens else [])
    if has_enough and given.error_rad > GOOD_RAD:
        fits += _better(evidence, given, mistakes.of_handedness())
        fits += _better(evidence, given, [] if has_wrong_pictures else mistakes.of_calibration())
    return fits


def _may_be_proposed(evidence: Evidence, fit: PoseFit) -> bool:
    """A fitted number improves any poses. So it must leave the frames agreeing as those of a good recording do."""
    return _is_clean(evidence, fit) if is_fitted(fit.reading, evidence.reading) else fit.error_rad <= GOOD_RAD


def _is_clean(evidence: Evidence, fit: PoseFit) -> bool:
    if fit.error_rad > GOOD_RAD or _wrong_parts(evidence, fit):
        return False
    shared = [each for each in evidence.agreements(fit.reading) if each.overlap >= LEAST_OVERLAP]
    is_plain = 2 * sum(each.depth * each.color >= PLAIN_AGREEMENT for each in shared) > len(shared)
    return is_plain or fit.error_rad <= FINE_RAD


def _corrected(evidence: Evidence, fits: list[PoseFit], pinned: PoseSettings) -> PoseVerdict:
    given = evidence.reading
    best = fits[0]
    if best.reading.pose_handedness != given.pose_handedness:
        mounted = next((fit.reading for fit in fits if fit.reading.camera_mount != given.camera_mount), None)
        if choice := mirror_choice(best.reading, mounted, given, pinned, evidence.pairs[0][0]):
            return PoseVerdict("disagree", given, cause=choice)
    return PoseVerdict("corrected", best.reading, best.error_rad, len(best.known_rad))


def _plainly_agrees(evidence: Evidence) -> bool:
    """With no alignment, so that good poses cost little."""
    agreements = evidence.agreements(evidence.reading)
    plain = sum(each.overlap >= LEAST_OVERLAP and each.depth * each.color >= PLAIN_AGREEMENT for each in agreements)
    return plain >= max(LEAST_PAIRS, (1 - WRONG_SHARE) * len(agreements)) and not _odd_size(evidence)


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


def _equally_good(fits: list[PoseFit], given: PoseSettings) -> list[PoseFit]:
    """Those that are about as good as the best, the simplest first."""

    def complexity(fit: PoseFit) -> tuple[float, float]:
        changed = {"lens" if name in LENS else name for name in changed_settings(fit.reading, given)}
        return sum(COMPLEXITIES.get(name, 1) for name in changed), fit.error_rad

    least_rad = min((fit.error_rad for fit in fits), default=0.0)
    return sorted((fit for fit in fits if fit.error_rad <= max(1.5 * least_rad, FINE_RAD)), key=complexity)


def _as_given(evidence: Evidence, given: PoseFit, hint: PoseSettings | None) -> PoseVerdict:
    reading = given.reading
    count = len(given.known_rad)
    if given.error_rad <= GOOD_RAD:
        remark = _odd_size(evidence, shares_unit=True) or _wrong_parts(evidence, given)
        return PoseVerdict("agree", reading, given.error_rad, count, remark)
    if given.error_rad <= ROUGH_RAD:
        return PoseVerdict("rough", reading, given.error_rad, count, hint=hint)
    shared = [each for each in evidence.agreements(reading) if each.overlap >= LEAST_OVERLAP]
    if np.isinf(given.error_rad) and 2 * sum(each.depth >= SURE_DEPTH for each in shared) > count:
        remark = Remark(
            "Only their depth does, and not their colour. Check that the two are aligned and taken together."
        )
        return PoseVerdict("agree", reading, pairs=count, remark=remark, hint=hint)
    return PoseVerdict("disagree", reading, given.error_rad, count, _odd_size(evidence) and Remark(NO_UNIT), hint)


def _wrong_parts(evidence: Evidence, given: PoseFit) -> Remark | None:
    is_wrong = np.isfinite(given.errors_rad) & (given.errors_rad > ROUGH_RAD)
    if is_wrong.sum() < max(2, WRONG_SHARE * len(given.known_rad)):
        return None
    start_s = min(pair[0].stamp_s for pair in evidence.pairs)
    times_s = sorted(pair[0].stamp_s - start_s for pair, wrong in zip(evidence.pairs, is_wrong, strict=True) if wrong)
    return Remark(
        f"But some do not, from about {times_s[0]:.0f} to {times_s[-1]:.0f} s, so the map is wrong in places. "
        "The wheels may have slipped there, or tracking was lost. {0} finds poses from the pictures.",
        ({"poses": "estimate"},),
    )


def _odd_size(evidence: Evidence, shares_unit: bool = False) -> Remark | None:
    frames = [frame for frame, _ in evidence.pairs]
    return odd_size(frames, evidence.pictures, evidence.reading, shares_unit) if frames else None
