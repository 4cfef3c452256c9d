"""Where up is, in the frame of an estimated path."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.sources.scans.upright import up_in_views, up_near
from agent3d_ros.tracking.odometry.keyframe_map import KeyframeMap

MOST_VIEWS = 60
STEADY_IMU = 0.95  # the length of the mean of its directions. One that is shaken or wrongly placed gives less.


def level_of(keyframes: KeyframeMap, segment: int, measured_ups: list[Array]) -> Array:
    """`map_from_segment`. Up is an IMU's, in the segment's frame, if that is steady. Else floors and tables give it."""
    numbers = [number for number, keyframe in enumerate(keyframes.keyframes) if keyframe.segment == segment]
    upright = poses.BODY_FROM_OPTICAL  # as if the segment's first camera were held level
    frames = [_frame(keyframes, number, upright) for number in numbers[:: 1 + len(numbers) // MOST_VIEWS]]
    measured = upright[:3, :3] @ np.mean(measured_ups, axis=0) if measured_ups else np.zeros(3)
    up = up_near(frames, measured) if np.linalg.norm(measured) > STEADY_IMU else up_in_views(frames)
    return poses.level(up) @ upright


def _frame(keyframes: KeyframeMap, number: int, map_from_segment: Array) -> Frame:
    level = keyframes.keyframes[number].image.pyramid.levels[1]
    depth_m = np.nan_to_num(1 / level.inverse_depth)
    return Frame(np.zeros(0), depth_m, level.intrinsics, map_from_segment @ keyframes.path[number])
