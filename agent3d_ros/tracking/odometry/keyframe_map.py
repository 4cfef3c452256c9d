"""The keyframes of RGB-D odometry, the edges between them, and the loops that those close.

Where tracking stays lost, a new segment of the path begins in a frame of its own. Segments join if they see one place.
"""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.odometry.direct_alignment import RelativeMotion, agreement, align
from agent3d_ros.tracking.odometry.features import match
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage, best_with_features
from agent3d_ros.tracking.odometry.keyframe_graph import Edge, optimised
from agent3d_ros.tracking.odometry.place_recognition import PlaceIndex

NEIGHBOURS = 3  # earlier keyframes that a new one is aligned with, of those that lie near
LOOP_CANDIDATES = 2  # and of those that only look like it
NEAR_VIEW = 1.0  # as a turn in radians, plus a shift in median depths
LEAST_OVERLAP = 0.25
LEAST_VOTES = 8
LEAST_LOOP_INLIERS = 20
LEAST_LOOP_SCORE = 0.45
LEAST_LOOP_FIRMNESS = 4.0
DRIFT_M = 0.3
DRIFT_SHARE = 0.15  # of the way since an earlier keyframe. A loop that needs more drift than the two allow is false.
LOOP_GAP_M = 0.05  # an edge that disagrees with the graph by more than this closes a loop
SOLVING_SHARE = 0.1  # new edges for each keyframe, before the graph is solved again
MOST_UNPACKED = 12
Motions = dict[int, RelativeMotion]  # of one frame, from each of some keyframes


@dataclass(eq=False)
class TrackedKeyframe:
    image: TrackedImage
    segment: int
    travelled_m: float


class KeyframeMap:
    def __init__(self) -> None:
        self.keyframes: list[TrackedKeyframe] = []
        self.path = np.zeros((0, 4, 4))  # each keyframe's pose, in the frame of its segment
        self.priors: list[Edge] = []  # from given poses
        self.travelled_m = 0.0
        self._edges: dict[tuple[int, int], Edge] = {}
        self._unsolved_edges = 0
        self._has_open_loop = False
        self._places = PlaceIndex()
        self._unpacked: list[int] = []  # the keyframes that keep their cached arrays, the least recently used first

    def image(self, number: int) -> TrackedImage:
        self._unpacked = [*(other for other in self._unpacked if other != number), number]
        if len(self._unpacked) > MOST_UNPACKED:
            self.keyframes[self._unpacked.pop(0)].image.pack()
        return self.keyframes[number].image

    def add(self, image: TrackedImage, pose: Array, beside: int | None) -> int:
        """In the segment of the keyframe `beside`, or else in a new one."""
        number = len(self.keyframes)
        segment = number if beside is None else self.keyframes[beside].segment
        self.keyframes.append(TrackedKeyframe(image, segment, self.travelled_m))
        self.path = np.concatenate([self.path, poses.rigid(pose)[None]])
        self._places.add(self.image(number).features)
        return number

    def link(self, edge: Edge) -> None:
        """Joins the segments of its ends, or closes the loop that it makes."""
        self._edges[min(edge.target, edge.source), max(edge.target, edge.source)] = edge
        measured = self.path[edge.target] @ edge.target_from_source
        if self.keyframes[edge.target].segment != self.keyframes[edge.source].segment:
            self._join(edge, measured @ poses.invert(self.path[edge.source]))
        elif sum(poses.separation(measured, self.path[edge.source])) > LOOP_GAP_M:
            self._has_open_loop = True
        self._unsolved_edges += 1
        # A large graph is solved seldom, so that the time stays in proportion to the path.
        if self._has_open_loop and self._unsolved_edges > SOLVING_SHARE * len(self.keyframes):
            self.optimise()

    def optimise(self) -> None:
        self.path = optimised(self.path, [*self._edges.values(), *self.priors])
        self._has_open_loop = False
        self._unsolved_edges = 0

    def neighbours(self, image: TrackedImage, pose: Array, current: int) -> Motions:
        """Other keyframes that show the same, where a frame at `pose` would expect them."""
        shifts = np.linalg.norm(self.path[:, :3, 3] - pose[:3, 3], axis=1) / image.pyramid.median_depth_m
        distances = shifts + np.arccos((self.path[:, :3, 2] @ pose[:3, 2]).clip(-1, 1))
        in_segment = np.array([each.segment == self.keyframes[current].segment for each in self.keyframes])
        near = [
            i for i in np.argsort(distances).tolist() if i != current and in_segment[i] and distances[i] < NEAR_VIEW
        ]
        # The nearest ones, and the oldest of those that are nearly as near, since that closes the longest loop.
        chosen = dict.fromkeys([*near[: NEIGHBOURS - 1], *sorted(near[: 2 * NEIGHBOURS])])
        found = {}
        for number in list(chosen)[:NEIGHBOURS]:
            other = self.image(number)
            guess = poses.invert(self.path[number]) @ pose
            if agreement(image.pyramid, other.pyramid, guess).overlap > LEAST_OVERLAP:
                found[number] = best_with_features(image, other, align(image.pyramid, other.pyramid, guess))
        return {number: motion for number, motion in found.items() if motion and _is_sure(motion)}

    def recognise(self, image: TrackedImage, known: list[int]) -> Motions:
        """Keyframes that show the same, wherever they lie. Those just before or after `known` ones are left out."""
        votes = self._places.votes(image.features)
        for number in known:
            votes[max(number - 2, 0) : number + 3] = 0
        candidates = np.argsort(-votes, kind="stable")[:LOOP_CANDIDATES]
        found = {}
        for number in candidates[votes[candidates] >= LEAST_VOTES].tolist():
            matched = match(image.features, self.keyframes[number].image.features)
            if matched and matched.inliers >= LEAST_LOOP_INLIERS:
                found[number] = align(image.pyramid, self.image(number).pyramid, matched.target_from_source)
        return {number: motion for number, motion in found.items() if _is_sure(motion)}

    def loop_closures(self, image: TrackedImage, pose: Array, current: int, neighbours: list[int]) -> Motions:
        """Recognised keyframes that drift could explain. Others only look alike, as two doors of one corridor do."""
        found = {}
        for number, motion in self.recognise(image, [current, *neighbours]).items():
            other = self.keyframes[number]
            gap_m, gap_rad = poses.separation(self.path[number] @ motion.target_from_source, pose)
            allowed_m = DRIFT_M + DRIFT_SHARE * (self.travelled_m - other.travelled_m)
            could_be_drift = gap_m < allowed_m and gap_rad < min(allowed_m / 2, 0.7)
            if could_be_drift or other.segment != self.keyframes[current].segment:
                found[number] = motion
        return found

    def _join(self, edge: Edge, kept_from_moved: Array) -> None:
        """The younger segment moves into the frame of the older."""
        kept, moved = (self.keyframes[end].segment for end in (edge.target, edge.source))
        if moved < kept:
            kept, moved = moved, kept
            kept_from_moved = poses.invert(kept_from_moved)
        for number, keyframe in enumerate(self.keyframes):
            if keyframe.segment == moved:
                keyframe.segment = kept
                self.path[number] = kept_from_moved @ self.path[number]


def _is_sure(motion: RelativeMotion) -> bool:
    agrees = motion.agreement.is_good and motion.agreement.score >= LEAST_LOOP_SCORE
    return agrees and motion.firmness >= LEAST_LOOP_FIRMNESS
