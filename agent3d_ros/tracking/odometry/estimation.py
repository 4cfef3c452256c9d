"""Poses for a whole recording, found from its pictures or refined by them."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.progress import track
from agent3d_ros.sources.footage import OUTSIDE, Footage, TimeSpan
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.odometry.levelling import level_of
from agent3d_ros.tracking.odometry.visual_odometry import Tracked, VisualOdometry

log = logging.getLogger(__name__)
LEAST_TRACKED = 0.25  # of the frames. A map of fewer would be mistaken for the whole place.
TRACKING_FIX = "Move the camera slowly, keep furniture or corners in view, and light the room."
LOST = ("the camera could not be tracked", TRACKING_FIX)
Dropped = tuple[str, str]  # why a frame has no pose, and the fix


@dataclass(frozen=True, eq=False)
class TrackedFootage:
    """A Recording. `outcomes` has one entry for each of the footage's frames."""

    footage: Footage
    outcomes: list[Array | Dropped]
    first_s: float
    is_refined: bool

    @property
    def frame_count(self) -> int:
        return self.footage.frame_count

    def captures(self, drops: Drops) -> Iterator[Capture]:
        for frame, outcome in zip(self.footage.raw_frames(drops), self.outcomes, strict=True):
            if isinstance(outcome, tuple):
                drops.add(*outcome)
            else:
                yield Capture(frame.stamp_s, outcome, partial(frame.pictures, self.footage.settings))


@dataclass(frozen=True, eq=False)
class _TrackedFrame:
    number: int
    tracked: Tracked
    up: Array | None
    given: Array | None


def track_footage(footage: Footage) -> TrackedFootage:
    """Poses that the frames come with are refined, and stay in their own frame. Others are levelled."""
    odometry = VisualOdometry()
    span = TimeSpan(footage.settings)
    frames, dropped = _track_frames(footage, odometry, span)
    odometry.map.optimise()

    largest = Counter(odometry.segment(each.tracked) for each in frames).most_common(1)[0][0]
    kept = [each for each in frames if odometry.segment(each.tracked) == largest]
    tried = len(frames) + sum(reason is LOST for reason in dropped.values())
    if len(kept) < LEAST_TRACKED * tried:
        raise InputError(
            f"The camera could be tracked through only {len(kept)} of {tried} frames, so no poses are found. Each "
            f"frame must share much of its view with the last. {TRACKING_FIX} Check the intrinsics too, and that depth "
            "is aligned to colour."
        )

    map_from_segment = _map_from_segment(odometry, largest, kept)
    found = {each.number: map_from_segment @ odometry.pose(each.tracked) for each in kept}
    outcomes = [found.get(number, dropped.get(number, LOST)) for number in range(len(frames) + len(dropped))]
    assert span.first_s is not None
    return TrackedFootage(footage, outcomes, span.first_s, is_refined=frames[0].given is not None)


def _track_frames(
    footage: Footage, odometry: VisualOdometry, span: TimeSpan
) -> tuple[list[_TrackedFrame], dict[int, Dropped]]:
    """The frames that were tracked, and the others by their numbers. Raises InputError if none was."""
    frames = []
    dropped = {}
    drops = Drops()
    for number, frame in enumerate(track(footage.raw_frames(drops), "Tracking the camera", footage.frame_count)):
        if not span.holds(frame.stamp_s):
            dropped[number] = OUTSIDE, ""
            continue
        try:
            image = TrackedImage.of(*frame.pictures(footage.settings)[:3])
        except Unusable as problem:
            dropped[number] = problem.reason, problem.fix
            continue
        given = None if frame.pose is None else frame.capture(footage.settings).map_from_camera
        if tracked := odometry.track(image, given):
            frames.append(_TrackedFrame(number, tracked, frame.up, given))
        else:
            dropped[number] = LOST
    if not frames:
        for reason in dropped.values():
            drops.add(*reason)
        raise drops.none_usable()
    return frames, dropped


def _map_from_segment(odometry: VisualOdometry, segment: int, frames: list[_TrackedFrame]) -> Array:
    found = np.array([odometry.pose(each.tracked) for each in frames])
    if frames[0].given is not None:
        return poses.best_fit(_axis_tips(found), _axis_tips(np.array([each.given for each in frames])))
    ups = [pose[:3, :3] @ each.up for pose, each in zip(found, frames, strict=True) if each.up is not None]
    return level_of(odometry.map, segment, ups)


def _axis_tips(path: Array) -> Array:
    """Positions alone would leave the roll about a straight path open."""
    return np.vstack([path[:, :3, 3] + path[:, :3, axis] for axis in range(3)])
