"""RGB-D odometry: each frame is aligned with a keyframe, and the keyframes with each other.

The thresholds were chosen on ScanNet's office, the first half of the 7-Scenes kitchen, and simulated walks.
"""

from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.odometry.direct_alignment import RelativeMotion, align
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage, best_with_features, measure_motion
from agent3d_ros.tracking.odometry.keyframe_graph import Edge
from agent3d_ros.tracking.odometry.keyframe_map import KeyframeMap

KEYFRAME_TURN_RAD = 0.22  # a frame this far from its keyframe becomes one
KEYFRAME_SHIFT_M = 0.25
LEAST_FIRMNESS = 3.0  # a blank wall gives less, a wall with its floor about 5, a furnished view over 10
LOST_FRAMES = 2  # after this many in a row, a new segment begins
GIVEN_INFORMATION = np.diag([0.05**-2] * 3 + [0.03**-2] * 3)  # of a step between two keyframes, by the given poses


@dataclass(frozen=True, eq=False)
class Tracked:
    """A frame's pose relative to a keyframe, so that it follows when a loop closure moves the keyframe."""

    keyframe: int
    keyframe_from_camera: Array


@dataclass(frozen=True, eq=False)
class _LastFrame:
    image: TrackedImage
    tracked: Tracked
    motion: RelativeMotion | None  # from its keyframe. None if it is a keyframe itself.
    step: Array  # from the frame before. The next frame is expected to move alike.
    given: Array | None


class VisualOdometry:
    def __init__(self) -> None:
        self.map = KeyframeMap()
        self._last: _LastFrame | None = None
        self._lost_frames = 0
        self._given: dict[int, Array] = {}  # each keyframe's given pose

    def pose(self, tracked: Tracked) -> Array:
        """In the frame of its segment."""
        return self.map.path[tracked.keyframe] @ tracked.keyframe_from_camera

    def segment(self, tracked: Tracked) -> int:
        return self.map.keyframes[tracked.keyframe].segment

    def track(self, image: TrackedImage, given: Array | None = None) -> Tracked | None:
        """None where tracking is lost. With a `given` pose it never is, since that says where the camera went."""
        last = self._last
        if last is None:
            return self._begin_segment(image, given)
        step = last.step if given is None or last.given is None else poses.invert(last.given) @ given
        motion = self._motion_from_keyframe(last.tracked, image, step)
        if motion is None and last.motion is not None:
            last = self._as_keyframe(last)  # it shares more with this frame than its keyframe does
            motion = self._motion_from_keyframe(last.tracked, image, step)
        if motion:
            return self._accept(last, image, last.tracked.keyframe, motion, given)
        if given is None:
            return self._relocalise(last, image)
        tracked = self._add_keyframe(image, self.pose(last.tracked) @ step, last.tracked.keyframe, given)
        self._last = _LastFrame(image, tracked, None, step, given)
        return tracked

    def _motion_from_keyframe(self, last: Tracked, image: TrackedImage, step: Array) -> RelativeMotion | None:
        motion = measure_motion(image, self.map.image(last.keyframe), guess=last.keyframe_from_camera @ step)
        return motion if motion and motion.firmness >= LEAST_FIRMNESS else None

    def _accept(
        self, last: _LastFrame, image: TrackedImage, keyframe: int, motion: RelativeMotion, given: Array | None
    ) -> Tracked:
        pose = self.map.path[keyframe] @ motion.target_from_source
        step = np.eye(4) if self._lost_frames else poses.invert(self.pose(last.tracked)) @ pose
        self.map.travelled_m += float(np.linalg.norm(step[:3, 3]))
        self._lost_frames = 0
        needs_keyframe = not _is_near(motion)
        if needs_keyframe:  # later frames would inherit its error
            motion = best_with_features(image, self.map.image(keyframe), motion) or motion
        frame = _LastFrame(image, Tracked(keyframe, motion.target_from_source), motion, step, given)
        self._last = self._as_keyframe(frame) if needs_keyframe else frame
        return self._last.tracked

    def _as_keyframe(self, frame: _LastFrame) -> _LastFrame:
        """Makes the frame a keyframe. Where an earlier one shows nearly the same, it is tracked from that instead."""
        assert frame.motion
        current = frame.tracked.keyframe
        pose = self.pose(frame.tracked)
        neighbours = self.map.neighbours(frame.image, pose, current)
        for other, motion in neighbours.items():
            if _is_near(motion, closeness=2) and abs(other - current) > 2:
                self.map.link(Edge.through_frame(current, frame.motion, other, motion))
                return replace(frame, tracked=Tracked(other, motion.target_from_source), motion=motion)
        loops = self.map.loop_closures(frame.image, pose, current, list(neighbours))
        tracked = self._add_keyframe(frame.image, pose, current, frame.given)
        for other, motion in [(current, frame.motion), *neighbours.items(), *loops.items()]:
            self.map.link(Edge.of_motion(other, tracked.keyframe, motion))
        return replace(frame, tracked=tracked, motion=None)

    def _add_keyframe(self, image: TrackedImage, pose: Array, beside: int | None, given: Array | None) -> Tracked:
        number = self.map.add(image, pose, beside)
        if given is not None:
            self._given[number] = given
            if beside is not None:
                given_step = poses.invert(self._given[beside]) @ given
                self.map.priors.append(Edge(beside, number, given_step, GIVEN_INFORMATION))
        return Tracked(number, np.eye(4))

    def _relocalise(self, last: _LastFrame, image: TrackedImage) -> Tracked | None:
        self._lost_frames += 1
        self._last = replace(last, step=np.eye(4), given=None)
        for keyframe, motion in self.map.recognise(image, []).items():
            return self._accept(last, image, keyframe, motion, None)
        return self._begin_segment(image, None) if self._lost_frames >= LOST_FRAMES else None

    def _begin_segment(self, image: TrackedImage, given: Array | None) -> Tracked | None:
        if given is None and align(image.pyramid, image.pyramid, np.eye(4)).firmness < LEAST_FIRMNESS:
            return None
        tracked = self._add_keyframe(image, np.eye(4), None, given)
        self._last = _LastFrame(image, tracked, None, np.eye(4), given)
        self._lost_frames = 0
        return tracked


def _is_near(motion: RelativeMotion, closeness: float = 1.0) -> bool:
    """Whether a frame is near enough to its keyframe to go on with that one."""
    shift_m, turn_rad = poses.separation(np.eye(4), motion.target_from_source)
    return closeness * shift_m < KEYFRAME_SHIFT_M and closeness * turn_rad < KEYFRAME_TURN_RAD
