"""A bag or a folder of frames, before its poses are checked or found."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.pose_outliers import without_pose_outliers
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures
from agent3d_ros.sources.recording import Capture, Drops

OUTSIDE = "outside --from and --until"
LEAST_STAMP_S = 1e8  # a later time is a Unix stamp, and an earlier one counts from the first frame


class FrameSource(Protocol):
    @property
    def frame_count(self) -> int: ...

    @property
    def lack_of_poses(self) -> str:
        """Why it has no poses, or empty if it has."""

    @property
    def topics(self) -> dict[str, str]:
        """The topics that are read, by the setting that would name each."""

    @property
    def usual_up(self) -> str:
        """The world's up axis in this format."""

    def raw_frames(self, drops: Drops, settings: ReadingSettings) -> Iterator[RawFrame]:
        """In order of time. Unless poses are lacking or are to be estimated, frames with no pose are dropped."""


@dataclass(frozen=True, eq=False)
class Footage:
    """A Recording, with the poses that it came with, read as `settings` say."""

    source: FrameSource
    settings: ReadingSettings
    on_frame: Callable[[RawFrame], None] = lambda frame: None

    @property
    def frame_count(self) -> int:
        return self.source.frame_count

    def raw_frames(self, drops: Drops) -> Iterator[RawFrame]:
        frames = self.source.raw_frames(drops, self.settings)
        return _with_other_color(frames, self.settings.color_lag, drops) if self.settings.color_lag else frames

    def captures(self, drops: Drops) -> Iterator[Capture]:
        return without_pose_outliers(self._posed(drops), drops)

    def _posed(self, drops: Drops) -> Iterator[Capture]:
        span = TimeSpan(self.settings)
        for frame in self.raw_frames(drops):
            if frame.pose is None:
                drops.add("no pose", self.source.lack_of_poses)
                continue
            if span.holds(frame.stamp_s):
                self.on_frame(frame)
            yield frame.capture(self.settings)


def _with_other_color(frames: Iterator[RawFrame], lag: int, drops: Drops) -> Iterator[RawFrame]:
    def decode(own: RawFrame, other: RawFrame) -> RawPictures:
        return replace(own.decode(), color=other.decode().color)

    window: deque[RawFrame] = deque(maxlen=abs(lag) + 1)
    for frame in frames:
        window.append(frame)
        if len(window) <= abs(lag):
            drops.add("color_lag leaves it no colour image")
            continue
        own, other = (window[0], frame) if lag > 0 else (frame, window[0])
        yield replace(own, decode=partial(decode, own, other))


@dataclass
class TimeSpan:
    """--from and --until, which are seconds from the first frame, or else stamps."""

    settings: ReadingSettings
    first_s: float | None = None

    def holds(self, stamp_s: float) -> bool:
        if self.first_s is None:
            self.first_s = stamp_s
        ends_s = self.settings.from_s, self.settings.until_s or math.inf
        start_s, end_s = (time_s if time_s > LEAST_STAMP_S else self.first_s + time_s for time_s in ends_s)
        has_started = not self.settings.from_s or stamp_s >= start_s - 1e-6  # a clock may go back before its start
        return has_started and stamp_s <= end_s + 1e-6
