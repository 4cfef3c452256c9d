"""What pairs of frames say of a way to read a recording. A reading is the settings that it is read with."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.core.geometry.transforms import MAX_GAP_S
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures, frame_pose
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.tracking.odometry import direct_alignment
from agent3d_ros.tracking.odometry.direct_alignment import Agreement, agreement, misalignment_rad
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage, measure_motion
from agent3d_ros.tracking.validation.frame_pairs import TUNING, FramePair, recorded_pose

CONFLICT_OVERLAP = 0.3  # frames that should share this much, and match nowhere, contradict their poses


@dataclass(frozen=True, eq=False)
class PoseFit:
    """Each pair's error in radians: infinite where it contradicts its poses, and NaN where it says nothing."""

    reading: PoseSettings
    errors_rad: Array

    @cached_property
    def telling(self) -> Array:
        return self.errors_rad[~np.isnan(self.errors_rad)]

    @property
    def error_rad(self) -> float:
        """The median, or the worse of the middle two."""
        return float(np.sort(self.telling)[len(self.telling) // 2]) if len(self.telling) else np.inf

    @property
    def agreeing(self) -> int:
        return int(np.sum(self.telling <= TUNING.good_rad))


class Evidence:
    """`reading` is the one that the frames came by, and `path` their recorded poses. Unreadable pairs are left out."""

    def __init__(self, pairs: list[FramePair], path: list[tuple[float, Array]], reading: PoseSettings) -> None:
        self.reading, self._path = reading, path
        self._decoded: dict[RawFrame, RawPictures] = {}
        self._images: dict[tuple[object, ...], dict[RawFrame, TrackedImage]] = {}
        self._motions: dict[tuple[object, ...], Array | None] = {}
        self.pairs: list[FramePair] = []
        self.add(pairs)

    def add(self, pairs: list[FramePair]) -> None:
        for pair in pairs:
            with suppress(Unusable):
                if pair not in self.pairs and all(len(image.pyramid.levels[-1].points) for image in self.images(pair)):
                    self.pairs.append(pair)

    def pictures(self, frame: RawFrame) -> RawPictures:
        if frame not in self._decoded:
            self._decoded[frame] = frame.decode()
        return self._decoded[frame]

    def images(self, pair: FramePair, reading: PoseSettings | None = None) -> tuple[TrackedImage, TrackedImage]:
        reading = reading or self.reading
        kept = self._images.setdefault((reading.depth_unit_m, reading.depth_aligned == "yes"), {})
        for frame in (frame for frame in pair if frame not in kept):
            as_focused = reading.model_copy(update={"focal_scale": self.reading.focal_scale})
            kept[frame] = TrackedImage.of(*self.pictures(frame).aligned(as_focused))
        if (scale := reading.focal_scale / self.reading.focal_scale) == 1:
            return kept[pair[0]], kept[pair[1]]
        return kept[pair[0]].refocused(scale), kept[pair[1]].refocused(scale)

    @property
    def median_depth_m(self) -> float:
        return float(np.median([self.images(pair)[0].pyramid.median_depth_m for pair in self.pairs]))

    def frame_motion(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        """Of the frame that the poses are of: the earlier from the later."""
        later_s = reading.time_offset_s - self.reading.time_offset_s
        recorded = [
            self._track.at(frame.stamp_s + later_s, 0.002) if later_s else recorded_pose(frame) for frame in pair
        ]
        if recorded[0] is None or recorded[1] is None:
            return None
        return poses.invert(frame_pose(recorded[0], reading)) @ frame_pose(recorded[1], reading)

    def posed_motion(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        motion, mount = self.frame_motion(pair, reading), pair[0].mount(reading)
        return None if motion is None else poses.invert(mount) @ motion @ mount

    def seen_motion(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        """By the pictures. The poses only give the first guess."""
        key = (pair, *_of_pictures(reading))
        earlier, later = self.images(pair, reading)
        posed = self.posed_motion(pair, reading)
        is_likely = posed is not None and agreement(later.pyramid, earlier.pyramid, posed).is_good
        if key not in self._motions or (self._motions[key] is None and is_likely):
            motion = measure_motion(later, earlier, posed)
            self._motions[key] = motion.target_from_source if motion else None
        return self._motions[key]

    def agreements(self, reading: PoseSettings) -> list[Agreement]:
        """As the frames are posed, which takes no alignment."""
        found = []
        for pair in self.pairs:
            (earlier, later), posed = self.images(pair, reading), self.posed_motion(pair, reading)
            found.append(Agreement(0, 0, 0) if posed is None else agreement(later.pyramid, earlier.pyramid, posed))
        return found

    def score(self, reading: PoseSettings) -> float:
        return float(np.mean([each.score for each in self.agreements(reading)]))

    def fit(self, reading: PoseSettings) -> PoseFit:
        return PoseFit(reading, np.array([self._error_rad(pair, reading) for pair in self.pairs]))

    def _error_rad(self, pair: FramePair, reading: PoseSettings) -> float:
        if (posed := self.posed_motion(pair, reading)) is None:
            return np.nan
        (earlier, later), seen = self.images(pair, reading), self.seen_motion(pair, reading)
        as_posed = agreement(later.pyramid, earlier.pyramid, posed)
        if seen is None:
            return np.inf if as_posed.overlap >= CONFLICT_OVERLAP else np.nan
        error_rad = misalignment_rad(later.pyramid, posed, seen)
        # A tiled floor or a row of shelves fits in several places, and the posed one may be among them.
        fits_too = as_posed.score >= max(direct_alignment.TUNING.plain_score, self._score(pair, reading, seen) - 0.05)
        return min(error_rad, TUNING.fine_rad) if fits_too else error_rad

    def _score(self, pair: FramePair, reading: PoseSettings, motion: Array) -> float:
        earlier, later = self.images(pair, reading)
        return agreement(later.pyramid, earlier.pyramid, motion).score

    @cached_property
    def _track(self) -> PoseTrack:
        return PoseTrack(list(self._path), MAX_GAP_S)


def _of_pictures(reading: PoseSettings) -> tuple[object, ...]:
    return reading.depth_unit_m, reading.focal_scale, reading.depth_aligned == "yes"
