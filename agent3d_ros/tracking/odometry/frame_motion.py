"""The motion between two frames, by their pictures alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.tracking.odometry.direct_alignment import RelativeMotion, align
from agent3d_ros.tracking.odometry.features import Features, match
from agent3d_ros.tracking.odometry.pyramids import Pyramid, with_long_side

FEATURE_SIDE_PX = 320
NEAR_GUESS_RAD = 0.035  # as a turn, or as a shift over the median depth
PLAIN_SCORE = 0.75  # of agreement. Above it, features would find no better motion.


@dataclass(eq=False, repr=False)
class TrackedImage:
    """What tracking keeps of a frame. Features are slow to find, so that waits until they are needed."""

    pyramid: Pyramid
    _find_features: Callable[[], Features]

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
        """Frees the arrays that can be computed again."""
        self.pyramid = self.pyramid.refocused(1.0)


def measure_motion(source: TrackedImage, target: TrackedImage, guess: Array | None) -> RelativeMotion | None:
    """None unless the frames agree well after it. Features are used unless the guess was plainly near."""
    if guess is None:
        return best_with_features(source, target, None)
    found = align(source.pyramid, target.pyramid, guess)
    is_plain = found.agreement.score >= PLAIN_SCORE and _are_near(source, found, guess)
    return found if is_plain else best_with_features(source, target, found)


def best_with_features(own: TrackedImage, other: TrackedImage, found: RelativeMotion | None) -> RelativeMotion | None:
    """A shift and a turn can nearly cancel, so `found` may be a local minimum. Features give a second start."""
    tries = [found] if found else []
    matched = match(own.features, other.features)
    if matched and not (found and _are_near(own, found, matched.target_from_source, closeness=2)):
        tries.append(align(own.pyramid, other.pyramid, matched.target_from_source))
    good = [motion for motion in tries if motion.agreement.is_good]
    return max(good, key=lambda motion: motion.agreement.score, default=None)


def _are_near(source: TrackedImage, found: RelativeMotion, guess: Array, closeness: float = 1.0) -> bool:
    shift_m, turn_rad = poses.separation(found.target_from_source, guess)
    return closeness * max(shift_m / source.pyramid.median_depth_m, turn_rad) < NEAR_GUESS_RAD
