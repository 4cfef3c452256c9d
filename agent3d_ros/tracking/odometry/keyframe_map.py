"""The keyframes of RGB-D odometry, the edges between them, and the loops that those close.

Where tracking was lost for good, a new piece begins in a frame of its own. Two pieces join when they see one place.
"""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.odometry.direct_alignment import RelativeMotion, agreement, align
from agent3d_ros.tracking.odometry.features import match
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage, second_opinion
from agent3d_ros.tracking.odometry.keyframe_graph import Edge, optimised
from agent3d_ros.tracking.odometry.place_recognition import PlaceIndex
from agent3d_ros.tracking.tuning import Odometry

TUNING = Odometry()
LEAST_VOTES = 8
LEAST_OVERLAP = 0.25
NEAR_VIEW = 1.0  # as a turn in radians, plus a shift in median depths
MOST_UNPACKED = 12
LOOP_GAP_M = 0.05  # an edge that disagrees with the graph by more than this closes a loop
SOLVING_SHARE = 0.1  # new edges for each keyframe, before the graph is solved again


@dataclass(eq=False)
class TrackedKeyframe:
    image: TrackedImage
    piece: int
    travelled_m: float


class KeyframeMap:
    """`path` has each keyframe's pose in the frame of its piece."""

    def __init__(self) -> None:
        self.keyframes: list[TrackedKeyframe] = []
        self.path = np.zeros((0, 4, 4))
        self._has_open_loop, self._unsolved = False, 0
        self._edges: dict[tuple[int, int], Edge] = {}
        self._priors: list[Edge] = []
        self._places = PlaceIndex()
        self._unpacked: dict[int, None] = {}  # the keyframes whose pyramids hold all that is computed, oldest first

    def image(self, number: int) -> TrackedImage:
        self._unpacked.pop(number, None)
        self._unpacked[number] = None
        if len(self._unpacked) > MOST_UNPACKED:
            self._unpacked.pop(oldest := next(iter(self._unpacked)))
            self.keyframes[oldest].image.pack()
        return self.keyframes[number].image

    def add(self, image: TrackedImage, pose: Array, beside: int | None, travelled_m: float) -> int:
        """In the piece of the keyframe `beside`, or else in a new one."""
        number = len(self.keyframes)
        self.keyframes.append(
            TrackedKeyframe(image, number if beside is None else self.keyframes[beside].piece, travelled_m)
        )
        self.path = np.concatenate([self.path, poses.rigid(pose)[None]])
        self._places.add(self.image(number).features)
        return number

    def link(self, edge: Edge) -> None:
        """Joins the pieces of its ends, and closes the loop that it makes."""
        self._edges[min(edge.target, edge.source), max(edge.target, edge.source)] = edge
        wanted = self.path[edge.target] @ edge.target_from_source
        if self.keyframes[edge.target].piece != self.keyframes[edge.source].piece:
            self._join(edge, wanted @ poses.invert(self.path[edge.source]))
        elif sum(poses.separation(wanted, self.path[edge.source])) > LOOP_GAP_M:
            self._has_open_loop = True
        self._unsolved += 1
        # A large graph is solved seldom, so that the time stays in proportion to the path.
        if self._has_open_loop and self._unsolved > SOLVING_SHARE * len(self.keyframes):
            self.optimise()

    def add_prior(self, edge: Edge) -> None:
        self._priors.append(edge)

    def optimise(self) -> None:
        self._has_open_loop, self._unsolved = False, 0
        self.path = optimised(self.path, [*self._edges.values(), *self._priors], TUNING.outlier_deviations)

    def neighbours(self, image: TrackedImage, pose: Array, current: int) -> list[tuple[int, RelativeMotion]]:
        """Other keyframes that show the same, where a frame at `pose` would expect them. Old ones close loops."""
        shifts = np.linalg.norm(self.path[:, :3, 3] - pose[:3, 3], axis=1) / image.pyramid.median_depth_m
        distances = shifts + np.arccos((self.path[:, :3, 2] @ pose[:3, 2]).clip(-1, 1))
        is_other = np.array([each.piece == self.keyframes[current].piece for each in self.keyframes])
        is_other[current] = False
        near = [i for i in np.argsort(distances).tolist() if is_other[i] and distances[i] < NEAR_VIEW][
            : 2 * TUNING.neighbours
        ]
        chosen = dict.fromkeys([*near[: TUNING.neighbours - 1], *sorted(near)])
        found = []
        for number in list(chosen)[: TUNING.neighbours]:
            other, guess = self.image(number), poses.invert(self.path[number]) @ pose
            if agreement(image.pyramid, other.pyramid, guess).overlap > LEAST_OVERLAP:
                motion = second_opinion(image, other, align(image.pyramid, other.pyramid, guess))
                found += [(number, motion)] if motion and _is_sure(motion) else []
        return found

    def recognise(self, image: TrackedImage, known: list[int]) -> list[tuple[int, RelativeMotion]]:
        """Keyframes that show the same, wherever they lie. Those just before or after `known` ones are left out."""
        votes = self._places.votes(image.features)
        for number in known:
            votes[max(number - 2, 0) : number + 3] = 0
        found = []
        for number in np.argsort(-votes, kind="stable")[: TUNING.look_alikes].tolist():
            matched = (
                match(image.features, self.keyframes[number].image.features) if votes[number] >= LEAST_VOTES else None
            )
            if matched and matched.inliers >= TUNING.least_loop_inliers:
                motion = align(image.pyramid, self.image(number).pyramid, matched.target_from_source)
                found += [(number, motion)] * _is_sure(motion)
        return found

    def could_be_drift(self, seen: tuple[int, RelativeMotion], pose: Array, current: int, travelled_m: float) -> bool:
        """Or else the two are only alike, as two doors of one corridor are."""
        other, motion = self.keyframes[seen[0]], seen[1]
        if other.piece != self.keyframes[current].piece:
            return True
        gap_m, gap_rad = poses.separation(self.path[seen[0]] @ motion.target_from_source, pose)
        allowed_m = TUNING.drift_m + TUNING.drift_share * (travelled_m - other.travelled_m)
        return gap_m < allowed_m and gap_rad < min(allowed_m / 2, 0.7)

    def _join(self, edge: Edge, target_from_source_piece: Array) -> None:
        """The younger piece moves."""
        kept, moved = (self.keyframes[end].piece for end in (edge.target, edge.source))
        if moved < kept:
            kept, moved, target_from_source_piece = moved, kept, poses.invert(target_from_source_piece)
        for number, keyframe in enumerate(self.keyframes):
            if keyframe.piece == moved:
                keyframe.piece, self.path[number] = kept, target_from_source_piece @ self.path[number]


def _is_sure(motion: RelativeMotion) -> bool:
    agrees = motion.agreement.is_good and motion.agreement.score >= TUNING.least_loop_score
    return agrees and motion.firmness >= TUNING.least_loop_firmness
