"""What a view says of remembered points: there, changed in colour, or seen through. It allows for errors of pose."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Pinhole
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import is_colored
from agent3d_ros.core.process.compiled import kernel

UNSEEN, SHOWN, UNLIKE, THROUGH = 0, 1, 2, 3
WIDEST_PX = 14
MOST_HOLES = 0.05  # of the pixels around a point. Black and shiny things give no depth.
LIGHT_RANGE = 1.8  # a thing may look this many times brighter or darker, in another light or exposure
SAME_COLOR = 40.0  # as a distance in RGB


class DepthTolerance(NamedTuple):
    """How far from its remembered place a point may be seen, across a camera's ray and along it."""

    aside_m: float
    aside_rad: float
    along_m: float
    along_per_m2: float
    farthest_m: float


@dataclass(frozen=True, eq=False)
class DepthTest:
    view: View

    @cached_property
    def frame(self) -> Frame:
        frame = self.view.frame()
        return replace(frame, color=np.array(frame.color, order="C"))

    def at(self, points: Array, colors: Array, tolerance: DepthTolerance) -> Array:
        """UNSEEN, SHOWN, UNLIKE (there, in another colour) or THROUGH, for each map point."""
        frame = self.frame
        in_camera = poses.apply(poses.invert(frame.map_from_camera), points.astype(float))
        pictures = frame.depth_m.astype(np.float32, copy=False), frame.color
        return _states(in_camera, self.colors_or_nan(colors), *pictures, frame.intrinsics.pinhole, tolerance)

    def colors_or_nan(self, colors: Array) -> Array:
        """A view with no photo says nothing of colour, nor does a point that no camera saw. NaN matches any colour."""
        is_known = is_colored(colors)[..., None] & self.view.has_photo
        return np.where(is_known, colors, np.nan).astype(float, order="C")


@kernel
def _is_alike(remembered: Array, seen: Array) -> bool:
    along = remembered[0] * seen[0] + remembered[1] * seen[1] + remembered[2] * seen[2]
    gain = along / (remembered[0] ** 2 + remembered[1] ** 2 + remembered[2] ** 2 + 1)
    gain = min(max(gain, 1 / LIGHT_RANGE), LIGHT_RANGE)
    error = 0.0
    for channel in range(3):
        error += (gain * remembered[channel] - seen[channel]) ** 2
    return error < SAME_COLOR**2 or np.isnan(error)


@kernel
def _states(
    points: Array, colors: Array, depth_m: Array, color: Array, pinhole: Pinhole, tolerance: DepthTolerance
) -> Array:
    fx, fy, cx, cy = pinhole
    height, width = depth_m.shape
    states = np.zeros(len(points), np.uint8)
    for i in range(len(points)):
        z = points[i, 2]
        if not 0.2 < z < tolerance.farthest_m:
            continue
        u = int(np.floor(points[i, 0] / z * fx + cx + 0.5))
        v = int(np.floor(points[i, 1] / z * fy + cy + 0.5))
        reach = min(int((tolerance.aside_m / z + tolerance.aside_rad) * fx) + 1, WIDEST_PX)
        if not (reach <= u < width - reach and reach <= v < height - reach):
            continue
        along_m = tolerance.along_m + tolerance.along_per_m2 * z * z
        holes = 0
        is_hidden = False
        for row in range(v - reach, v + reach + 1):
            for column in range(u - reach, u + reach + 1):
                measured = depth_m[row, column]
                if measured <= 0:
                    holes += 1
                elif measured < z - along_m:
                    is_hidden = True
                elif measured < z + along_m and states[i] != SHOWN:
                    states[i] = SHOWN if _is_alike(colors[i], color[row, column]) else UNLIKE
            if states[i] == SHOWN:
                break
        if states[i] == UNLIKE and is_hidden:  # its own colour may be the hidden part
            states[i] = UNSEEN
        elif states[i] == UNSEEN and not is_hidden and holes <= MOST_HOLES * (2 * reach + 1) ** 2:
            states[i] = THROUGH
    return states
