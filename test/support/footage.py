"""Frames with texture, and recordings of them that are wrong in a chosen way."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.streams.calibration import Calibration
from support.frames import CAMERA


@cache
def _flat():
    return Renderer(generate_flat(0).mesh)


def walk_poses(count=48):
    """A hand-held camera goes once round a circle in the demo flat's living room."""
    path = []
    for angle in np.arange(count) * 2 * np.pi / count:
        eye = [3.6 + 0.6 * np.cos(angle), 5.6 + 0.6 * np.sin(angle), 1.3 + 0.1 * np.sin(3 * angle)]
        path.append(poses.look(eye, angle + 2 + 0.12 * np.sin(5 * angle), 0.3 + 0.12 * np.sin(4 * angle)))
    return path


@cache
def walk(count=48):
    """The frames of `walk_poses`, five a second."""
    frames = (_flat().render(pose, CAMERA) for pose in walk_poses(count))
    return [replace(frame, depth_m=frame.depth_m.round(3), stamp_s=100 + i / 5) for i, frame in enumerate(frames)]


def reposed(frames, change):
    return [replace(frame, map_from_camera=change(frame.map_from_camera.copy())) for frame in frames]


def scaled(pose, scale):
    pose[:3, 3] *= scale
    return pose


def raw(frame, pose=None, up=None, unit_m=0.001):
    pictures = RawPictures(frame.color, frame.depth_m * np.float32(1000), Calibration(frame.intrinsics), unit_m=unit_m)
    return RawFrame(frame.stamp_s, pose, lambda: pictures, up=up)


@dataclass
class Recorded:
    """A FrameSource whose depth is in mm, whatever `unit_m` says, and whose poses are stamped `late_s` late."""

    frames: list
    unit_m: float = 0.001
    focal_scale: float = 1.0
    late_s: float = 0.0
    lack_of_poses: str = ""
    usual_up = "z"

    @property
    def topics(self):
        return {}

    @property
    def frame_count(self):
        return len(self.frames)

    def raw_frames(self, drops, settings):
        track = PoseTrack([(frame.stamp_s + self.late_s, frame.map_from_camera) for frame in self.frames], 2)
        for frame in self.frames:
            if (pose := track.at(frame.stamp_s + settings.time_offset_s, 0.001)) is not None:
                frame = replace(frame, intrinsics=frame.intrinsics.refocused(self.focal_scale))
                yield raw(frame, None if self.lack_of_poses else pose, unit_m=self.unit_m)
