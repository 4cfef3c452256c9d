"""An empty room of 4 × 3 × 2.5 m with mottled surfaces. A frame of it takes a few milliseconds, and is exact."""

from functools import cache

import numpy as np
from scipy.ndimage import map_coordinates

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage

SIZE_M = np.array([4.0, 3.0, 2.5])
CAMERA = Intrinsics.from_fov(160, 120, 80)
AT_A_CORNER = poses.look([2.2, 1.5, 1.2], 0.7, 0.35)  # two walls and the floor, which fix every direction
AT_A_WALL = poses.look([3, 1.5, 1.25], 0)  # from 1 m, and nothing else
BLOTCH_M = 0.12
_BLOTCHES = np.random.default_rng(0).uniform(20, 235, (40, 40, 40))


def box_frame(pose, stamp_s=0.0, is_blank=False, camera=CAMERA):
    eye = pose[:3, 3]
    rays = camera.rays() @ pose[:3, :3].T
    with np.errstate(divide="ignore"):
        depth_m = np.abs((np.where(rays > 0, SIZE_M, 0) - eye) / rays).min(axis=-1)
    points = eye + rays * depth_m[..., None]
    grey = map_coordinates(_BLOTCHES, points.transpose(2, 0, 1) / BLOTCH_M + 1, order=1)
    color = np.dstack([np.full_like(grey, 180) if is_blank else grey] * 3).astype(np.uint8)
    return Frame(color, depth_m.astype(np.float32), camera, pose, stamp_s)


def box_image(pose, is_blank=False):
    frame = box_frame(pose, is_blank=is_blank)
    return TrackedImage.of(frame.color, frame.depth_m, frame.intrinsics)


@cache
def box_lap(count=36):
    """Once round a circle, looking outwards and down, five frames a second."""
    frames = []
    for i, angle in enumerate(np.arange(count) * 2 * np.pi / count):
        eye = [2 + 0.4 * np.cos(angle), 1.5 + 0.3 * np.sin(angle), 1.2]
        frames.append(box_frame(poses.look(eye, angle + 0.7, 0.4 + 0.1 * np.sin(3 * angle)), stamp_s=i / 5))
    return frames


def are_near(a, b, metres, radians):
    return all(np.less(poses.separation(a, b), (metres, radians)))
