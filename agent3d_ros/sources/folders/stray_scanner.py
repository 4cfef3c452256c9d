"""Captures of Stray Scanner, an iPhone app: a video, depth pictures, and ARKit's poses with optical axes."""

from functools import partial
from pathlib import Path

import cv2

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_PIXELS
from agent3d_ros.sources.folders.frame_folder import FrameEntry
from agent3d_ros.sources.folders.pose_files import pose_from_row, read_columns
from agent3d_ros.sources.recording import Unusable

VIDEO = "rgb.mp4"
ODOMETRY = "odometry.csv"
FRAME_RATE_HZ = 60.0
_COLUMNS = ("timestamp", "frame", "x", "y", "z", "qx", "qy", "qz", "qw")


def stray_entries(folder: Path, depths: dict[int, Path], confidences: dict[int, Path]) -> list[FrameEntry]:
    """The video has a frame for each row of the odometry, in its order."""
    video = _Video(folder / VIDEO)
    rows = []
    if (folder / ODOMETRY).is_file():
        table = read_columns(folder / ODOMETRY, _COLUMNS)
        rows = [(row[0], int(row[1]), pose_from_row(row[2:], where)) for where, row in table]
    rows = rows or [(number / FRAME_RATE_HZ, number, None) for number in depths]
    return [
        FrameEntry(stamp_s, partial(video.frame, index), depths[number], pose, confidences.get(number))
        for index, (stamp_s, number, pose) in enumerate(rows)
        if number in depths
    ]


class _Video:
    """It never seeks, since that lands only near the frame that is asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open()
        pixels = self._reader.get(cv2.CAP_PROP_FRAME_WIDTH) * self._reader.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if not self._reader.isOpened() or pixels > MAX_PIXELS:
            raise InputError(f"{path} cannot be read as a video of up to {MAX_PIXELS:,} pixels. Copy it again.")

    def frame(self, index: int) -> Array:
        if index < self._grabbed:
            self._open()
        while self._grabbed < index and self._reader.grab():
            self._grabbed += 1
        pixels = self._reader.retrieve()[1] if self._grabbed == index else None
        if pixels is None:
            raise Unusable("the video ends early", f"{self._path} has fewer frames than there is depth. Copy it again.")
        return pixels

    def _open(self) -> None:
        self._reader = cv2.VideoCapture(str(self._path.resolve()))
        self._grabbed = -1
        self._reader.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # the depth and the poses are not turned either
