"""Poses that can be trusted for a bag or a folder: its own once they pass the check, or else estimated ones."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.progress import track
from agent3d_ros.settings import PoseSettings, ReadingSettings
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.recording import Drops
from agent3d_ros.tracking.odometry.estimation import TrackedFootage, track_footage
from agent3d_ros.tracking.validation.frame_pairs import PairSampler
from agent3d_ros.tracking.validation.picture_check import check_pictures
from agent3d_ros.tracking.validation.pose_check import check_poses
from agent3d_ros.tracking.validation.verdict import PoseVerdict, changed_settings

log = logging.getLogger(__name__)
T = TypeVar("T")
MOST_HINTS = 2  # readings that are followed though they do not fit yet, as when there are two mistakes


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
    return check_pictures(footage) if lacks_poses(footage) else checked(footage, _read_through)[1]


def checked(footage: Footage, read: Callable[[Footage], T]) -> tuple[T, PoseVerdict]:
    """Checks the poses of the frames that `read` goes through. A better reading is taken only if it passes in turn."""
    given = footage.settings
    result, first = _sampled(footage, read, given)
    verdict = first
    for _ in range(1 + MOST_HINTS):
        reading = verdict.reading if verdict.result == "corrected" else verdict.hint
        if not reading:
            break
        _, verdict = _sampled(_read_as(footage, reading), _read_through, given)
        if verdict.result == "agree" and not verdict.hint:
            return result, replace(verdict, result="corrected")
    if first.result == "corrected":
        return result, replace(first, result="disagree", reading=given)
    return result, first


def trusted(footage: Footage, verdict: PoseVerdict) -> Footage:
    """Read as the verdict says, with a warning if that corrects it. Raises InputError if no reading fits."""
    given = footage.settings
    if verdict.result == "disagree":
        raise InputError(verdict.sentence(given))
    if verdict.is_alarming and not (verdict.result == "rough" and given.poses == "refine"):
        log.warning("%s", verdict.sentence(given))
    return _read_as(footage, verdict.reading)


def _read_as(footage: Footage, reading: PoseSettings) -> Footage:
    return replace(footage, settings=footage.settings.changed(**changed_settings(reading, footage.settings)))


def _sampled(footage: Footage, read: Callable[[Footage], T], pinned: ReadingSettings) -> tuple[T, PoseVerdict]:
    sampler = PairSampler(footage.settings)
    result = read(replace(footage, on_frame=sampler.add))
    return result, check_poses(sampler.sample(), footage.settings, pinned)


def _read_through(footage: Footage) -> None:
    for _ in track(footage.captures(Drops()), "Checking the poses", footage.frame_count):
        pass
