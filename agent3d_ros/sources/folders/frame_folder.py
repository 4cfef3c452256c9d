"""A folder of frames in any layout, as a source of frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.core.geometry.transforms import MAX_GAP_S
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.streams.calibration import Calibration
from agent3d_ros.sources.streams.images import decode_file

ROUNDING_S = 0.002  # of the times in a file
CENTER_TOLERANCE = 0.12  # how far a principal point may lie from the picture's middle, as a share of its size


@dataclass(frozen=True, eq=False)
class FrameEntry:
    """`color` is a file, or gives a video's frame in OpenCV's order. `confidence` is 0 where depth is a guess."""

    stamp_s: float
    color: Path | Callable[[], Array] | None
    depth: Path
    pose: Array | None
    confidence: Path | None = None


@dataclass(frozen=True, eq=False)
class FrameFolder:
    """`track` has the poses of a layout that times them apart from its frames."""

    layout: str
    entries: list[FrameEntry]
    camera: Array
    unit_m: float = 0.001
    depth_camera: Array | None = None
    track: PoseTrack | None = None
    lack_of_poses: str = ""
    usual_up: str = "z"

    @property
    def frame_count(self) -> int:
        return len(self.entries)

    @property
    def topics(self) -> dict[str, str]:
        return {}

    def raw_frames(self, drops: Drops, settings: ReadingSettings) -> Iterator[RawFrame]:
        needs_pose = not self.lack_of_poses and settings.poses != "estimate"
        for entry, pose in zip(self.entries, self._poses(settings), strict=True):
            name = entry.depth.name
            if entry.color is None:
                drops.add("no colour image", f"{name}, for one, has no colour picture of the same number or time.")
            elif pose is None and needs_pose:
                drops.add("no pose", f"{name}, for one, has none, or tracking was lost there.")
            else:
                yield RawFrame(entry.stamp_s, pose if needs_pose else None, partial(self._decode, entry))

    def _poses(self, settings: ReadingSettings) -> Iterator[Array | None]:
        if not (self.track or settings.time_offset_s):
            return (entry.pose for entry in self.entries)
        track = self.track or PoseTrack([(entry.stamp_s, entry.pose) for entry in self.entries], MAX_GAP_S)
        slack_s = settings.max_skew_s if self.track else ROUNDING_S
        return (track.at(entry.stamp_s + settings.time_offset_s, slack_s) for entry in self.entries)

    def _decode(self, entry: FrameEntry) -> RawPictures:
        assert entry.color
        color = _read_picture(entry.color) if isinstance(entry.color, Path) else entry.color()
        color = cv2.cvtColor(color, cv2.COLOR_BGR2RGB)
        if color.dtype != np.uint8:
            color = (color >> 8).astype(np.uint8)
        depth = _read_picture(entry.depth)
        confidence = _read_picture(entry.confidence) if entry.confidence else None
        if confidence is not None and confidence.shape == depth.shape:
            depth = depth * (confidence > 0)
        depth_camera = None if self.depth_camera is None else _calibration(self.depth_camera, depth, color)
        return RawPictures(color, depth, _calibration(self.camera, color, depth), depth_camera, unit_m=self.unit_m)


def _read_picture(path: Path) -> Array:
    try:
        return decode_file(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Unusable("unreadable picture", f"{path} cannot be read ({error}). Copy it again.") from error


def _calibration(matrix: Array, *pictures: Array) -> Calibration:
    """A bare matrix does not say which picture size it is for; its centre does."""
    for height, width in (picture.shape[:2] for picture in pictures):
        if (np.abs(matrix[:2, 2] / (width, height) - 0.5) < CENTER_TOLERANCE).all():
            return Calibration(Intrinsics.from_matrix(matrix, width, height))
    size = "×".join(map(str, pictures[0].shape[1::-1]))
    raise Unusable(
        "intrinsics do not fit the pictures", f"Their centre is far from that of {size}. Pass --intrinsics fx,fy,cx,cy."
    )
