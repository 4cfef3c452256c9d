"""The frames of a video, by their number."""

from pathlib import Path

import cv2

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_PIXELS
from agent3d_ros.sources.recording import Unusable


class VideoFrames:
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
