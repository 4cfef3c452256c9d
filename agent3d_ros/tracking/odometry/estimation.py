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
from agent3d_ros.tracking.validation.pose_check import odd_depth

log = logging.getLogger(__name__)
LEAST_TRACKED = 0.25  # of the frames. A map of fewer would pass for the whole place.
TRACKING_FIX = "Move the camera slowly, keep furniture or corners in view, and light the room."
LOST = ("the camera could not be tracked", TRACKING_FIX)


@dataclass(frozen=True, eq=False)
class TrackedFootage:
    """A Recording. `outcomes` has, for each of the footage's frames, its pose or why it has none."""

    footage: Footage
    outcomes: list[Array | tuple[str, str]]
    first_s: float
    is_refined: bool

    @property
    def frame_count(self) -> int:
        return self.footage.frame_count

    def captures(self, drops: Drops) -> Iterator[Capture]:
        settings = self.footage.settings
        for frame, outcome in zip(self.footage.raw_frames(drops), self.outcomes, strict=True):
            if isinstance(outcome, tuple):
                drops.add(*outcome)
            else:
                yield Capture(frame.stamp_s, outcome, partial(frame.pictures, settings))


@dataclass(frozen=True, eq=False)
class _Seen:
    tracked: Tracked
    up: Array | None
    given: Array | None


def track_footage(footage: Footage) -> TrackedFootage:
    """Poses that the frames come with are refined, and stay in their own frame. Others are levelled."""
    odometry, span, drops = VisualOdometry(), TimeSpan(footage.settings), Drops()
    outcomes = list(_tracked(footage, odometry, span, drops))
    seen = [each for each in outcomes if isinstance(each, _Seen)]
    if not seen:
        for reason in (each for each in outcomes if isinstance(each, tuple)):
            drops.add(*reason)
        raise drops.none_usable()
    odometry.map.optimise()
    piece, count = Counter(odometry.piece(each.tracked) for each in seen).most_common(1)[0]
    tried = len(seen) + sum(each is LOST for each in outcomes)
    if count < LEAST_TRACKED * tried:
        raise InputError(
            f"The camera could be tracked through only {count} of {tried} frames, so no poses are found. Each frame "
            f"must share much of its view with the last. {TRACKING_FIX} Check the intrinsics too, and that depth is "
            "aligned to colour."
        )
    if remark := odd_depth(float(np.median([each.image.pyramid.median_depth_m for each in odometry.map.keyframes]))):
        log.warning("%s", remark)
    map_from_piece = _placed(odometry, piece, [each for each in seen if odometry.piece(each.tracked) == piece])

    def outcome(each: _Seen | tuple[str, str]) -> Array | tuple[str, str]:
        if isinstance(each, tuple):
            return each
        return map_from_piece @ odometry.pose(each.tracked) if odometry.piece(each.tracked) == piece else LOST

    assert span.first_s is not None
    is_refined = seen[0].given is not None
    return TrackedFootage(footage, list(map(outcome, outcomes)), span.first_s, is_refined)


def _tracked(
    footage: Footage, odometry: VisualOdometry, span: TimeSpan, drops: Drops
) -> Iterator[_Seen | tuple[str, str]]:
    for frame in track(footage.raw_frames(drops), "Tracking the camera", footage.frame_count):
        if not span.holds(frame.stamp_s):
            yield OUTSIDE, ""
            continue
        try:
            image = TrackedImage.of(*frame.pictures(footage.settings))
        except Unusable as problem:
            yield problem.reason, problem.fix
            continue
        given = None if frame.pose is None else frame.capture(footage.settings).map_from_camera
        tracked = odometry.track(image, given)
        yield _Seen(tracked, frame.up, given) if tracked else LOST


def _placed(odometry: VisualOdometry, piece: int, seen: list[_Seen]) -> Array:
    found = np.array([odometry.pose(each.tracked) for each in seen])
    if seen[0].given is not None:
        return poses.best_fit(_frames_as_points(found), _frames_as_points(np.array([each.given for each in seen])))
    ups = [pose[:3, :3] @ each.up for pose, each in zip(found, seen, strict=True) if each.up is not None]
    return level_of(odometry.map, piece, ups)


def _frames_as_points(path: Array) -> Array:
    """The ends of their axes, so that a straight path still fixes the roll."""
    return np.vstack([path[:, :3, 3] + path[:, :3, axis] for axis in range(3)])
