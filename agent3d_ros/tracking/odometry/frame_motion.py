"""The motion between two frames, by their pictures alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.tracking.odometry.direct_alignment import TUNING, RelativeMotion, align
from agent3d_ros.tracking.odometry.features import Features, match
from agent3d_ros.tracking.odometry.pyramids import Pyramid, with_long_side

FEATURE_SIDE_PX = 320


class TrackedImage:
    """What tracking keeps of a frame. Features are slow to find, so that waits until they are needed."""

    def __init__(self, pyramid: Pyramid, find_features: Callable[[], Features]) -> None:
        self.pyramid, self._find_features = pyramid, find_features

    @classmethod
    def of(cls, color: Array, depth_m: Array, intrinsics: Intrinsics) -> "TrackedImage":
        camera = with_long_side(intrinsics, FEATURE_SIDE_PX)
        size = camera.width, camera.height
        grey = cv2.resize(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        depth_m = np.asarray(depth_m, np.float32)
        small_depth_m = cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return cls(Pyramid.of(grey, depth_m, intrinsics), partial(Features.of, grey, small_depth_m, camera))

    @cached_property
    def features(self) -> Features:
        found = self._find_features()
        del self._find_features  # with the pictures that it holds
        return found

    def refocused(self, scale: float) -> "TrackedImage":
        def features() -> Features:
            return replace(self.features, rays=self.features.rays / (scale, scale, 1))

        return TrackedImage(self.pyramid.refocused(scale), features)

    def pack(self) -> None:
        self.pyramid = self.pyramid.refocused(1.0)


def measure_motion(source: TrackedImage, target: TrackedImage, guess: Array | None = None) -> RelativeMotion | None:
    """None unless the frames agree well after it. Features are used unless the guess was plainly near."""
    found = None if guess is None else align(source.pyramid, target.pyramid, guess)
    if found and guess is not None and found.agreement.score >= TUNING.plain_score and _are_near(source, found, guess):
        return found
    return second_opinion(source, target, found)


def second_opinion(source: TrackedImage, target: TrackedImage, found: RelativeMotion | None) -> RelativeMotion | None:
    """A shift and a turn can nearly cancel, so that an alignment rests in the wrong place. Features are not misled."""
    tries = [found] if found else []
    matched = match(source.features, target.features)
    if matched and not (found and _are_near(source, found, matched.target_from_source, closeness=2)):
        tries.append(align(source.pyramid, target.pyramid, matched.target_from_source))
    good = [motion for motion in tries if motion.agreement.is_good]
    return max(good, key=lambda motion: motion.agreement.score, default=None)


def _are_near(source: TrackedImage, found: RelativeMotion, guess: Array, closeness: float = 1.0) -> bool:
    shift_m, turn_rad = poses.separation(found.target_from_source, guess)
    return closeness * max(shift_m / source.pyramid.median_depth_m, turn_rad) < TUNING.near_guess_rad
