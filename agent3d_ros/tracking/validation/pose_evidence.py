"""How well pairs of frames agree under a reading of their recording.

An error is how far the poses put a frame's points from where the pictures do, as an angle from the camera. Its limits
were chosen on ScanNet's office and the first half of the 7-Scenes kitchen, as they are and with each usual mistake.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.core.geometry.transforms import MAX_GAP_S, SAME_TIME_S
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame, frame_pose
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.tracking.odometry.direct_alignment import Agreement, agreement, misalignment_rad
from agent3d_ros.tracking.odometry.frame_motion import PLAIN_SCORE, TrackedImage, measure_motion
from agent3d_ros.tracking.validation.frame_pairs import FramePair, is_in_order, recorded_pose
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures, picture_key

FINE_RAD = 0.012  # below this error no other reading is tried
GOOD_RAD = 0.035  # above it the poses do not agree
ROUGH_RAD = 0.07  # and above this, they are of no use
LEAST_GAIN = 2.0  # another reading is taken only if it cuts the error this many times
CONFLICT_OVERLAP = 0.3  # frames that should share this much, and match nowhere, contradict their poses


@dataclass(frozen=True, eq=False)
class PoseFit:
    """Each pair's error in radians: infinite where it contradicts its poses, and NaN where it says nothing."""

    reading: PoseSettings
    errors_rad: Array

    @cached_property
    def known_rad(self) -> Array:
        return self.errors_rad[~np.isnan(self.errors_rad)]

    @property
    def error_rad(self) -> float:
        """The median, or the worse of the middle two."""
        return float(np.sort(self.known_rad)[len(self.known_rad) // 2]) if len(self.known_rad) else np.inf


class Evidence:
    """`reading` is the one that the frames came by, and `path` their recorded poses. Unreadable pairs are left out."""

    def __init__(
        self,
        pairs: list[FramePair],
        path: list[tuple[float, Array]],
        reading: PoseSettings,
        pictures: SampledPictures | None = None,
    ) -> None:
        self.reading = reading
        self._path = path
        self.pictures = pictures or SampledPictures()
        self._motions: dict[tuple[object, ...], Array | None] = {}
        self.pairs: list[FramePair] = []
        self.add(pairs)

    def add(self, pairs: list[FramePair]) -> None:
        for pair in pairs:
            with suppress(Unusable):
                if pair not in self.pairs and all(len(image.pyramid.levels[-1].points) for image in self.images(pair)):
                    self.pairs.append(pair)

    def images(self, pair: FramePair, reading: PoseSettings | None = None) -> tuple[TrackedImage, TrackedImage]:
        reading = reading or self.reading
        as_focused = reading.model_copy(update={"focal_scale": self.reading.focal_scale})
        earlier, later = (self.pictures.image(frame, as_focused) for frame in pair)
        scale = reading.focal_scale / self.reading.focal_scale
        return (earlier, later) if scale == 1 else (earlier.refocused(scale), later.refocused(scale))

    @property
    def median_depth_m(self) -> float:
        return float(np.median([self.images(pair)[0].pyramid.median_depth_m for pair in self.pairs]))

    @property
    def has_one_clock(self) -> bool:
        """If it starts again, a time no longer names one pose."""
        return is_in_order(self._path)

    @property
    def period_s(self) -> float:
        """From one frame to the next."""
        return float(np.median(np.diff([stamp_s for stamp_s, _ in self._path])))

    def frame_motion(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        """`earlier_from_later` of the frame that the poses describe, which may not be the camera's."""
        delay_s = reading.time_offset_s - self.reading.time_offset_s
        earlier, later = (self._pose_at(frame, delay_s) for frame in pair)
        if earlier is None or later is None:
            return None
        return poses.invert(frame_pose(earlier, reading)) @ frame_pose(later, reading)

    def posed_motion(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        """The camera's motion, by the poses."""
        motion = self.frame_motion(pair, reading)
        mount = pair[0].mount(reading)
        return None if motion is None else poses.invert(mount) @ motion @ mount

    def seen_motion(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        """The camera's motion, by the pictures. The poses only give the first guess."""
        key = pair, picture_key(reading)
        posed = self.posed_motion(pair, reading)
        # Where no motion was found before, this reading may give a better guess.
        if key not in self._motions or (self._motions[key] is None and self.agreement(pair, reading, posed).is_good):
            earlier, later = self.images(pair, reading)
            motion = measure_motion(later, earlier, posed)
            self._motions[key] = motion.target_from_source if motion else None
        return self._motions[key]

    def agreements(self, reading: PoseSettings) -> list[Agreement]:
        """How well the pairs agree at their recorded poses. No pictures are aligned for this."""
        return [self.agreement(pair, reading, self.posed_motion(pair, reading)) for pair in self.pairs]

    def score(self, reading: PoseSettings) -> float:
        return float(np.mean([each.score for each in self.agreements(reading)]))

    def fit(self, reading: PoseSettings) -> PoseFit:
        return PoseFit(reading, np.array([self._error_rad(pair, reading) for pair in self.pairs]))

    def _error_rad(self, pair: FramePair, reading: PoseSettings) -> float:
        posed = self.posed_motion(pair, reading)
        if posed is None:
            return np.nan
        seen = self.seen_motion(pair, reading)
        as_posed = self.agreement(pair, reading, posed)
        if seen is None:
            return np.inf if as_posed.overlap >= CONFLICT_OVERLAP else np.nan
        error_rad = misalignment_rad(self.images(pair, reading)[1].pyramid, posed, seen)
        # A tiled floor or a row of shelves fits in several places, and the posed one may be among them.
        fits_too = as_posed.score >= max(PLAIN_SCORE, self.agreement(pair, reading, seen).score - 0.05)
        return min(error_rad, FINE_RAD) if fits_too else error_rad

    def agreement(self, pair: FramePair, reading: PoseSettings, motion: Array | None) -> Agreement:
        earlier, later = self.images(pair, reading)
        return Agreement(0, 0, 0) if motion is None else agreement(later.pyramid, earlier.pyramid, motion)

    def _pose_at(self, frame: RawFrame, delay_s: float) -> Array | None:
        return self._track.at(frame.stamp_s + delay_s, SAME_TIME_S) if delay_s else recorded_pose(frame)

    @cached_property
    def _track(self) -> PoseTrack:
        return PoseTrack(list(self._path), MAX_GAP_S)
