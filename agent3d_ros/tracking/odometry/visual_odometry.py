"""RGB-D odometry: each frame is aligned with a keyframe, and the keyframes with each other."""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.odometry.direct_alignment import RelativeMotion, align
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage, measure_motion, second_opinion
from agent3d_ros.tracking.odometry.keyframe_graph import Edge, adjoint
from agent3d_ros.tracking.odometry.keyframe_map import TUNING, KeyframeMap

LOST_FRAMES = 2  # after this many in a row, a new piece begins
LEAST_COVARIANCE = np.diag([TUNING.least_error_m**2] * 3 + [TUNING.least_error_rad**2] * 3)
GIVEN_INFORMATION = np.diag([0.05**-2] * 3 + [0.03**-2] * 3)  # of a step between two keyframes, by the given poses


@dataclass(frozen=True, eq=False)
class Tracked:
    """Where a frame lies from a keyframe, which may move later."""

    keyframe: int
    keyframe_from_camera: Array


@dataclass(frozen=True, eq=False)
class _Last:
    """The last frame that was tracked. `step` is the motion that led to it, and `motion` is from its keyframe."""

    image: TrackedImage
    tracked: Tracked
    motion: RelativeMotion | None
    step: Array
    given: Array | None


class VisualOdometry:
    def __init__(self) -> None:
        self.map = KeyframeMap()
        self._last: _Last | None = None
        self._lost, self._travelled_m = 0, 0.0
        self._given: dict[int, Array] = {}  # each keyframe's given pose

    def pose(self, tracked: Tracked) -> Array:
        """In the frame of its piece."""
        return self.map.path[tracked.keyframe] @ tracked.keyframe_from_camera

    def piece(self, tracked: Tracked) -> int:
        return self.map.keyframes[tracked.keyframe].piece

    def track(self, image: TrackedImage, given: Array | None = None) -> Tracked | None:
        """None where tracking is lost. With a `given` pose it never is, since that says where the camera went."""
        if self._last is None:
            return self._begin_piece(image, given)
        step = self._last.step if given is None or self._last.given is None else poses.invert(self._last.given) @ given
        motion = self._follow(image, step)
        if motion is None and self._last.motion is not None:
            self._last = self._as_keyframe(self._last)  # it shares more with this frame than its keyframe does
            motion = self._follow(image, step)
        if motion:
            return self._accept(image, self._last.tracked.keyframe, motion, given)
        if given is not None:
            return self._step_as_given(image, step, given)
        return self._relocalise(image)

    def _follow(self, image: TrackedImage, step: Array) -> RelativeMotion | None:
        assert self._last
        keyframe, guess = self.map.image(self._last.tracked.keyframe), self._last.tracked.keyframe_from_camera @ step
        motion = measure_motion(image, keyframe, guess)
        return motion if motion and motion.firmness >= TUNING.least_firmness else None

    def _accept(self, image: TrackedImage, keyframe: int, motion: RelativeMotion, given: Array | None) -> Tracked:
        assert self._last
        tracked = Tracked(keyframe, motion.target_from_source)
        step = np.eye(4) if self._lost else poses.invert(self.pose(self._last.tracked)) @ self.pose(tracked)
        self._travelled_m += float(np.linalg.norm(step[:3, 3]))
        self._last, self._lost = _Last(image, tracked, motion, step, given), 0
        if not _is_near(motion):
            motion = second_opinion(image, self.map.image(keyframe), motion) or motion
            self._last = _Last(image, Tracked(keyframe, motion.target_from_source), motion, step, given)
            self._last = self._as_keyframe(self._last)
        return self._last.tracked

    def _as_keyframe(self, last: _Last) -> _Last:
        """Or, where an earlier keyframe shows nearly the same, the frame is tracked from that one."""
        assert last.motion
        current, pose, image = last.tracked.keyframe, self.pose(last.tracked), last.image
        seen = self.map.neighbours(image, pose, current)
        for other, motion in seen:
            if _is_near(motion, closeness=2) and abs(other - current) > 2:
                self.map.link(_edge_through(current, last.motion, other, motion))
                return _Last(image, Tracked(other, motion.target_from_source), motion, last.step, last.given)
        recognised = self.map.recognise(image, [current, *(other for other, _ in seen)])
        seen += [each for each in recognised if self.map.could_be_drift(each, pose, current, self._travelled_m)]
        number = self._add_keyframe(image, pose, current, last.given)
        for other, motion in [(current, last.motion), *seen]:
            self.map.link(Edge(other, number, motion.target_from_source, np.linalg.inv(_covariance(motion))))
        return _Last(image, Tracked(number, np.eye(4)), None, last.step, last.given)

    def _add_keyframe(self, image: TrackedImage, pose: Array, beside: int | None, given: Array | None) -> int:
        number = self.map.add(image, pose, beside, self._travelled_m)
        if given is not None:
            self._given[number] = given
            if beside is not None:
                self.map.add_prior(Edge(beside, number, poses.invert(self._given[beside]) @ given, GIVEN_INFORMATION))
        return number

    def _step_as_given(self, image: TrackedImage, step: Array, given: Array) -> Tracked:
        assert self._last
        number = self._add_keyframe(image, self.pose(self._last.tracked) @ step, self._last.tracked.keyframe, given)
        self._last = _Last(image, Tracked(number, np.eye(4)), None, step, given)
        return self._last.tracked

    def _relocalise(self, image: TrackedImage) -> Tracked | None:
        assert self._last
        self._lost += 1
        self._last = _Last(self._last.image, self._last.tracked, self._last.motion, np.eye(4), None)
        for keyframe, motion in self.map.recognise(image, []):
            return self._accept(image, keyframe, motion, None)
        return self._begin_piece(image, None) if self._lost >= LOST_FRAMES else None

    def _begin_piece(self, image: TrackedImage, given: Array | None) -> Tracked | None:
        if given is None and align(image.pyramid, image.pyramid, np.eye(4)).firmness < TUNING.least_firmness:
            return None
        number = self._add_keyframe(image, np.eye(4), None, given)
        self._last, self._lost = _Last(image, Tracked(number, np.eye(4)), None, np.eye(4), given), 0
        return self._last.tracked


def _is_near(motion: RelativeMotion, closeness: float = 1.0) -> bool:
    """Whether a frame is near enough to its keyframe to go on with that one."""
    shift_m, turn_rad = poses.separation(np.eye(4), motion.target_from_source)
    return closeness * shift_m < TUNING.keyframe_shift_m and closeness * turn_rad < TUNING.keyframe_turn_rad


def _covariance(motion: RelativeMotion) -> Array:
    strengths, directions = np.linalg.eigh(motion.structure)
    directions = directions * np.array([motion.depth_m] * 3 + [1.0] * 3)[:, None]
    variances = TUNING.firm_error_rad**2 / np.maximum(strengths - TUNING.idle_firmness**2, 0.05)
    of_pixels = np.linalg.inv(TUNING.information_share * motion.information)
    doubt = 1 + ((1 - motion.agreement.depth) / TUNING.usual_misfit) ** 2  # as when someone walks by
    return doubt * (of_pixels + LEAST_COVARIANCE) + directions * variances @ directions.T


def _edge_through(target: int, to_target: RelativeMotion, source: int, to_source: RelativeMotion) -> Edge:
    """Between two keyframes that one frame is aligned with."""
    target_from_source = to_target.target_from_source @ poses.invert(to_source.target_from_source)
    carried = adjoint(target_from_source)
    covariance = _covariance(to_target) + carried @ _covariance(to_source) @ carried.T
    return Edge(target, source, target_from_source, np.linalg.inv(covariance))
