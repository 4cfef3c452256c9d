"""Poses that can be trusted for a bag or a folder: its own once they pass the check, or else estimated ones."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.progress import track
from agent3d_ros.settings import PoseSettings, ReadingSettings
from agent3d_ros.sources.bags.recording import BagRecording
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.tracking.odometry.estimation import TrackedFootage, track_footage
from agent3d_ros.tracking.validation.frame_pairs import PairSampler
from agent3d_ros.tracking.validation.picture_check import check_pictures, color_lag
from agent3d_ros.tracking.validation.pose_check import check_poses
from agent3d_ros.tracking.validation.verdict import PoseVerdict, Remark, changed_settings, is_fitted

log = logging.getLogger(__name__)
T = TypeVar("T")
MOST_READINGS = 4  # that are tried after the given one, since there may be several mistakes


def lacks_poses(footage: Footage) -> bool:
    return bool(footage.source.lack_of_poses) or footage.settings.poses == "estimate"


def has_estimated_poses(source: object) -> bool:
    """Whether its poses were found from the pictures alone, so that their frame is unrelated to any other."""
    return isinstance(source, TrackedFootage) and not source.is_refined


def with_poses(footage: Footage) -> Footage | TrackedFootage:
    """Poses that are used as they are given are checked later, in the pass that fuses them."""
    settings = footage.settings
    lack = footage.source.lack_of_poses
    if lack and settings.poses in ("given", "refine"):
        raise InputError(f"{lack} Leave out --poses to estimate them from the pictures.")
    if lack and settings.poses == "auto":
        log.warning("%s They are estimated from the pictures.", lack)
    if lacks_poses(footage) or settings.poses == "refine":
        return track_footage(trusted(footage, pose_verdict(footage)))
    return footage


def pose_verdict(footage: Footage) -> PoseVerdict:
    verdict = _followed(footage, _verdict_of(footage, footage.settings))
    if verdict.result == "unchecked" and (reason := _why_unusable(_read_as(footage, verdict.reading))):
        return replace(verdict, result="disagree", cause=Remark(reason))
    return verdict


def checked(footage: Footage, read: Callable[[Footage], T]) -> tuple[T, PoseVerdict]:
    """Checks the poses of the frames that `read` goes through."""
    result, first = _sampled(footage, read, footage.settings)
    return result, _followed(footage, first)


def trusted(footage: Footage, verdict: PoseVerdict) -> Footage:
    """Read as the verdict says, with a warning if that corrects it. Raises InputError if no reading fits."""
    given = footage.settings
    if verdict.result == "disagree":
        raise InputError(verdict.sentence(given))
    is_mended = verdict.result == "rough" and given.poses == "refine" and not verdict.cause
    if changed_settings(verdict.reading, given) or (verdict.is_alarming and not is_mended):
        log.warning("%s", verdict.sentence(given))
    return _read_as(footage, verdict.reading)


def _followed(footage: Footage, first: PoseVerdict) -> PoseVerdict:
    """A better reading is taken only if it passes in turn, or holds whatever the poses are."""
    given = footage.settings
    verdict = standing = first  # what is said if no further reading passes
    read = sound = given  # what `verdict` and `standing` were read with
    for _ in range(MOST_READINGS):
        measured = _by_clocks_or_counters(_read_as(footage, read), verdict)
        reading = measured or (verdict.reading if verdict.result == "corrected" else verdict.hint)
        if reading is None:
            break
        was_standing, was_sure = verdict is standing, verdict.is_sure
        read = _read_as(footage, reading).settings
        verdict = _verdict_of(_read_as(footage, read), given)
        if was_standing and (was_sure or (measured and verdict.result in ("agree", "rough"))):
            standing, sound = verdict, read
        if verdict.result == "agree" and not verdict.hint and (verdict.is_clean or not is_fitted(read, sound)):
            return replace(verdict, result="corrected")
        if verdict.cause and not verdict.is_mismatched and verdict.is_clean:  # a jump or a mirror, behind a mistake
            return verdict
    return replace(standing, result="disagree", reading=sound) if standing.result == "corrected" else standing


def _by_clocks_or_counters(footage: Footage, verdict: PoseVerdict) -> ReadingSettings | None:
    """The readings that a sample of pairs cannot show, since they join other pictures and poses."""
    own = footage.settings
    source = footage.source
    if verdict.is_mismatched and not own.color_lag and (lag := color_lag(footage)):
        return own.changed(color_lag=lag)
    is_explained = verdict.result == "agree" or (verdict.result == "corrected" and not is_fitted(verdict.reading, own))
    may_be_late = not (is_explained or verdict.is_sure or own.time_offset_s or lacks_poses(footage))
    if may_be_late and isinstance(source, BagRecording) and (gap_s := source.clock_gap_s()):
        return own.changed(time_offset_s=gap_s)
    return None


def _verdict_of(footage: Footage, pinned: ReadingSettings) -> PoseVerdict:
    return check_pictures(footage, pinned) if lacks_poses(footage) else _sampled(footage, _read_through, pinned)[1]


def _why_unusable(footage: Footage) -> str:
    """Empty if any frame can be used."""
    drops = Drops()
    for frame in footage.raw_frames(drops):
        try:
            frame.pictures(footage.settings)
        except Unusable as problem:
            drops.add(problem.reason, problem.fix)
        else:
            return ""
    return str(drops.none_usable())


def _read_as(footage: Footage, reading: PoseSettings) -> Footage:
    return replace(footage, settings=footage.settings.changed(**changed_settings(reading, footage.settings)))


def _sampled(footage: Footage, read: Callable[[Footage], T], pinned: ReadingSettings) -> tuple[T, PoseVerdict]:
    sampler = PairSampler(footage.settings)
    result = read(replace(footage, on_frame=sampler.add))
    first = next(footage.raw_frames(Drops()), None) if footage.settings.from_s else None
    return result, check_poses(sampler.sample(first.stamp_s if first else None), footage.settings, pinned)


def _read_through(footage: Footage) -> None:
    for _ in track(footage.captures(Drops()), "Checking the poses", footage.frame_count):
        pass
