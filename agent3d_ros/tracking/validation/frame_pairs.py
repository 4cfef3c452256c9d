"""A few pairs of frames, spread over a recording, whose poses can be compared with their pictures."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.even_sample import EvenSample
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame, frame_pose

FramePair = tuple[RawFrame, RawFrame]
LEAST_PAIRS = 3  # for any verdict
MOST_PAIRS = 24
MOST_STILL_PAIRS = 6
MOST_PATH = 100_000
PAIR_TURN_RAD = 0.2  # two frames are compared once the camera has turned or moved this far
PAIR_SHIFT_M = 0.25
LEAST_SHIFT_S = 0.25  # so that positions in too small a unit still give a long step
STILL_S = 1.0
LONGEST_STEPS = 6
LEVER_M = 2.0  # a shift counts as the turn that moves what is this far away as much


@dataclass(frozen=True, eq=False)
class Sample:
    """`moved` are apart by their poses, and `still` only by their times. `path` has every frame's recorded pose.

    `longest_steps` are from one frame to the next, each with the later one's index in `path`.
    """

    moved: list[FramePair]
    still: list[FramePair]
    path: list[tuple[float, Array]]
    longest_steps: list[tuple[int, FramePair]]
    first_s: float


class PairSampler:
    """Chooses the pairs by their poses and stamps alone, so no picture is decoded."""

    def __init__(self, settings: PoseSettings, is_live: bool = False) -> None:
        self._settings = settings
        self.moved = EvenSample[FramePair](MOST_PAIRS // 2 if is_live else MOST_PAIRS, is_live)
        self.still = EvenSample[FramePair](MOST_STILL_PAIRS, is_live)
        self.path: deque[tuple[float, Array]] = deque(maxlen=MOST_PATH // 50 if is_live else MOST_PATH)
        self._start: tuple[RawFrame, Array] | None = None  # the first frame of the next moved pair, and its pose
        self._still_start: RawFrame | None = None
        self._is_live = is_live
        self._last: tuple[RawFrame, Array] | None = None
        self._steps: list[tuple[float, int, FramePair]] = []

    def sample(self, first_s: float | None = None) -> Sample:
        """`first_s` is the time from which --from and --until count, if that is not the path's first."""
        path = list(self.path)
        steps = [(index, pair) for _, index, pair in self._steps] if len(path) < MOST_PATH else []
        start_s = path[0][0] if path else 0.0
        return Sample(
            list(self.moved.kept), list(self.still.kept), path, steps, start_s if first_s is None else first_s
        )

    def add(self, frame: RawFrame) -> None:
        recorded = recorded_pose(frame)
        self.path.append((frame.stamp_s, recorded))
        pose = frame_pose(recorded, self._settings)
        if self._last and not self._is_live:  # a robot's safety gate watches for jumps
            self._steps.append((step_size(self._last[1], pose), len(self.path) - 1, (self._last[0], frame)))
            self._steps = sorted(self._steps, key=lambda step: -step[0])[:LONGEST_STEPS]
        self._last = frame, pose
        if self._start and self._still_start:
            start, start_pose = self._start
            shift_m, turn_rad = poses.separation(start_pose, pose)
            has_shifted = shift_m >= PAIR_SHIFT_M and abs(frame.stamp_s - start.stamp_s) >= LEAST_SHIFT_S
            if not (has_shifted or turn_rad >= PAIR_TURN_RAD):
                if abs(frame.stamp_s - self._still_start.stamp_s) >= STILL_S:
                    self.still.offer((self._still_start, frame))
                    self._still_start = frame
                return
            self.moved.offer((start, frame))
        self._start = frame, pose
        self._still_start = frame


def step_size(before: Array, after: Array) -> float:
    shift_m, turn_rad = poses.separation(before, after)
    return max(shift_m / LEVER_M, turn_rad)


def is_in_order(path: list[tuple[float, Array]]) -> bool:
    return all(before_s <= after_s for (before_s, _), (after_s, _) in pairwise(path))


def recorded_pose(frame: RawFrame) -> Array:
    """By odometry, where SLAM corrects that: a correction between two frames is no motion of the camera."""
    assert frame.pose is not None
    return frame.pose if frame.map_from_odom is None else poses.invert(frame.map_from_odom) @ frame.pose
