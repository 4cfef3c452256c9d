"""The pictures of the sampled frames, each decoded once, as any reading would give them."""

from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures
from agent3d_ros.tracking.odometry.frame_motion import FEATURE_SIDE_PX, TrackedImage
from agent3d_ros.tracking.odometry.pyramids import with_long_side

LENS = ("focal_scale", "fy_scale", "cx_shift", "cy_shift")
OF_DEPTH = ("depth_unit_m", "depth_aligned", "depth_along", "mirror_depth", "no_depth_m", "own_body")
OF_PICTURES = (*LENS, *OF_DEPTH, "distortion", "mirror_color")  # all the settings that change a frame's pictures


@dataclass(frozen=True, eq=False)
class SmallDepth:
    depth_m: Array
    intrinsics: Intrinsics


def picture_key(reading: PoseSettings) -> tuple[object, ...]:
    return tuple(getattr(reading, name) for name in OF_PICTURES)


class SampledPictures:
    """Each method raises Unusable for a frame that cannot be read in that way."""

    def __init__(self) -> None:
        self._raw: dict[RawFrame, RawPictures] = {}
        self._images: dict[tuple[object, ...], TrackedImage] = {}

    def raw(self, frame: RawFrame) -> RawPictures:
        if frame not in self._raw:
            self._raw[frame] = frame.decode()
        return self._raw[frame]

    def image(self, frame: RawFrame, reading: PoseSettings) -> TrackedImage:
        key = frame, picture_key(reading)
        if key not in self._images:
            self._images[key] = TrackedImage.of(*self.raw(frame).aligned(reading))
        return self._images[key]

    def depth(self, frame: RawFrame, reading: PoseSettings, side_px: int = FEATURE_SIDE_PX) -> SmallDepth:
        _, depth_m, camera = self.raw(frame).aligned(reading)
        small = with_long_side(camera, side_px)
        depth_m = cv2.resize(depth_m, (small.width, small.height), interpolation=cv2.INTER_NEAREST_EXACT)
        return SmallDepth(np.asarray(depth_m, np.float32), small)
