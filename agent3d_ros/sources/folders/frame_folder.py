"""A folder of frames in any layout, as a source of frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.core.geometry.transforms import MAX_GAP_S
from agent3d_ros.core.limits import MAX_PIXELS
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.folders.camera_files import StatedCamera
from agent3d_ros.sources.folders.pairing import SAME_TIME_S
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.scans.colors import white_of
from agent3d_ros.sources.streams.calibration import MAX_RANGE_M
from agent3d_ros.sources.streams.images import decode_file

_REVERSED_X = np.diag([-1.0, 1, 1, 1])
_REVERSED_Y = np.diag([1.0, -1, 1, 1])


@dataclass(frozen=True, eq=False)
class FrameEntry:
    """`color` is a file, or gives a video's frame in OpenCV's order. `confidence` is 0 where depth is a guess."""

    stamp_s: float
    color: Path | Callable[[], Array] | None
    depth: Path
    pose: Array | None
    confidence: Path | None
    camera: StatedCamera
    depth_camera: StatedCamera | None


@dataclass(frozen=True, eq=False)
class FrameFolder:
    """`track` has the poses that are timed apart from the frames. `mount` is the camera, if they are a robot's."""

    layout: str
    entries: list[FrameEntry]
    unit_m: float = 0.001
    axes: str = "optical"
    mount: Array | None = None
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
                pose = self._camera_pose(pose, entry) if pose is not None and needs_pose else None
                yield RawFrame(entry.stamp_s, pose, partial(self._decode, entry), self.axes)

    def _camera_pose(self, pose: Array, entry: FrameEntry) -> Array:
        pose = pose if self.mount is None else pose @ self.mount
        return _REVERSED_X @ pose @ _REVERSED_Y if entry.camera.is_left_handed else pose

    def _poses(self, settings: ReadingSettings) -> Iterator[Array | None]:
        if not (self.track or settings.time_offset_s):
            return (entry.pose for entry in self.entries)
        track = self.track or PoseTrack([(entry.stamp_s, entry.pose) for entry in self.entries], MAX_GAP_S)
        slack_s = settings.max_skew_s if self.track else SAME_TIME_S
        return (track.at(entry.stamp_s + settings.time_offset_s, slack_s) for entry in self.entries)

    def _decode(self, entry: FrameEntry) -> RawPictures:
        assert entry.color
        color = _read_picture(entry.color) if isinstance(entry.color, Path) else entry.color()
        depth = _read_picture(entry.depth)
        if entry.confidence:
            confidence = np.atleast_3d(_read_picture(entry.confidence))[..., 0] > 0
            is_kept = cv2.resize(confidence.astype(np.uint8), depth.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            depth[is_kept == 0] = 0
        depth_camera = entry.depth_camera.calibration(depth, color) if entry.depth_camera else None
        unit_m = _unit_m(depth, entry.camera.unit_m or self.unit_m)
        return RawPictures(_as_rgb(color), depth, entry.camera.calibration(color, depth), depth_camera, unit_m=unit_m)


def _read_picture(path: Path) -> Array:
    try:
        return _read_array(path) if path.suffix.lower() == ".npy" else decode_file(path.read_bytes())
    except (OSError, ValueError, EOFError) as error:
        raise Unusable("unreadable picture", f"{path} cannot be read ({error}). Copy it again.") from error


def _read_array(path: Path) -> Array:
    """Like a picture file, it gives colours in OpenCV's order."""
    array = np.squeeze(np.lib.format.open_memmap(path, "r"))
    is_picture = array.ndim == 2 or array.shape[2:] == (3,)
    if not (is_picture and array.dtype.kind in "buif" and 0 < array.size <= MAX_PIXELS):
        raise ValueError(f"it holds {array.shape} {array.dtype}, which is no picture of up to {MAX_PIXELS:,} pixels")
    return np.array(array[..., ::-1] if array.ndim == 3 else array, array.dtype.newbyteorder("="))


def _as_rgb(pixels: Array) -> Array:
    if pixels.dtype != np.uint8:
        pixels = (np.nan_to_num(pixels / white_of(pixels)).clip(0, 1) * 255).round().astype(np.uint8)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _unit_m(depth: Array, stated_m: float) -> float:
    """Floats are metres, unless that puts the scene out of any camera's range."""
    if depth.dtype.kind != "f":
        return stated_m
    sample = depth[::8, ::8]
    measured = sample[np.isfinite(sample) & (sample > 0)]
    return stated_m if len(measured) and np.percentile(measured, 10) > MAX_RANGE_M else 1.0
