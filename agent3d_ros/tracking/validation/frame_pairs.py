"""A few pairs of frames, spread over a recording, whose poses can be held against their pictures."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.even_sample import EvenSample
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame, frame_pose
from agent3d_ros.tracking.tuning import PoseChecking

TUNING = PoseChecking()
FramePair = tuple[RawFrame, RawFrame]
MOST_PAIRS, MOST_STILL_PAIRS, MOST_PATH = 24, 6, 100_000
LEAST_SHIFT_S = 0.25  # so that positions in too small a unit still give a long step
STILL_S = 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    """`moved` are apart by their poses, and `still` only by their times. `path` has every frame's recorded pose."""

    moved: list[FramePair]
    still: list[FramePair]
    path: list[tuple[float, Array]]


class PairSampler:
    """Nothing is decoded here."""

    def __init__(self, settings: PoseSettings, is_live: bool = False) -> None:
        self._settings = settings
        self.moved = EvenSample[FramePair](MOST_PAIRS // 2 if is_live else MOST_PAIRS, is_live)
        self.still = EvenSample[FramePair](MOST_STILL_PAIRS, is_live)
        self.path: deque[tuple[float, Array]] = deque(maxlen=MOST_PATH // 50 if is_live else MOST_PATH)
        self._anchor: tuple[RawFrame, Array] | None = None
        self._still_since: RawFrame | None = None

    def sample(self) -> Sample:
        return Sample(list(self.moved.kept), list(self.still.kept), list(self.path))

    def add(self, frame: RawFrame) -> None:
        self.path.append((frame.stamp_s, recorded := recorded_pose(frame)))
        pose = frame_pose(recorded, self._settings)
        if self._anchor and self._still_since:
            anchor, anchor_pose = self._anchor
            shift_m, turn_rad = poses.separation(anchor_pose, pose)
            has_shifted = shift_m >= TUNING.pair_shift_m and abs(frame.stamp_s - anchor.stamp_s) >= LEAST_SHIFT_S
            if not (has_shifted or turn_rad >= TUNING.pair_turn_rad):
                if abs(frame.stamp_s - self._still_since.stamp_s) >= STILL_S:
                    self.still.offer((self._still_since, frame))
                    self._still_since = frame
                return
            self.moved.offer((anchor, frame))
        self._anchor, self._still_since = (frame, pose), frame


def recorded_pose(frame: RawFrame) -> Array:
    """By odometry, where SLAM corrects that: a correction between two frames is no motion of the camera."""
    assert frame.pose is not None
    return frame.pose if frame.map_from_odom is None else poses.invert(frame.map_from_odom) @ frame.pose


def evenly(pairs: list[FramePair], count: int) -> list[FramePair]:
    return [pairs[i] for i in np.unique(np.linspace(0, len(pairs) - 1, min(count, len(pairs))).round().astype(int))]
