"""Averaging a depth picture's noise away, by as much as the picture itself shows to be there.

Stereo and structured light measure inverse depth, so their noise is even in it, and a plane is straight in it.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.tracking.registration.depth_noise import grain_px

# Chosen on real frames (ScanNet's office, the 7-Scenes kitchen, TUM's freiburg1 rpy), with and without added noise.
SAME_SURFACE = 2.5  # deviations
WANTED_NOISE_M = 0.008  # depth is averaged over as many pixels as bring its noise down to this
WIDEST_WINDOW = 9  # samples across. Where neighbouring pixels err together, these lie further apart.
LEAST_SAMPLES = 80  # across the picture. With fewer, a window rounds the corners of a room off.
MOST_GAIN = 3.5  # neighbouring pixels err together, so a mean is trusted at most this much more than one


@dataclass(frozen=True, eq=False)
class FilteredFrame:
    """`noise_m` is the deviation that is left at each pixel."""

    frame: Frame
    noise_m: Array


def filtered(frame: Frame, step: int, noise: float) -> FilteredFrame:
    """Every `step`-th pixel, as the mean of those around it on the same surface."""
    depth_m = np.array(frame.depth_m, np.float32, order="C")
    reference_m = cv2.medianBlur(depth_m, 3) if noise > 0.002 else depth_m
    mean_m, noise_m = _average(depth_m, reference_m, step, noise, grain_px(depth_m, noise))
    return FilteredFrame(replace(frame.strided(step), depth_m=mean_m), noise_m)


@kernel
def _average(depth_m: Array, reference_m: Array, step: int, noise: float, grain: int) -> tuple[Array, Array]:
    height, width = depth_m.shape
    apart = max(1, min((3 * grain + 3) // 4, max(height, width) // LEAST_SAMPLES))
    inverse = np.float32(1) / depth_m  # infinite where there is no depth, which no surface is near
    shape = ((height + step - 1) // step, (width + step - 1) // step)
    mean_m = np.zeros(shape, np.float32)
    noise_m = np.zeros(shape, np.float32)
    for row in range(0, height, step):
        for column in range(0, width, step):
            z = depth_m[row, column]
            if z <= 0:
                continue
            reach = min(int(noise * z * z / WANTED_NOISE_M / 2 + 0.5), WIDEST_WINDOW // 2)
            # A window that the picture's edge cuts on one side would bend a slanted surface.
            reach_y = min(reach, row // apart, (height - 1 - row) // apart) * apart
            reach_x = min(reach, column // apart, (width - 1 - column) // apart) * apart
            middle = 1 / (reference_m[row, column] if reference_m[row, column] > 0 else z)
            count = 0
            # A whole blotch may be far off. It pulls the first mean its way, so a second is taken around that one.
            for _ in range(2 if grain > 1 else 1):
                total = 0.0
                count = 0
                for y in range(row - reach_y, row + reach_y + 1, apart):
                    for x in range(column - reach_x, column + reach_x + 1, apart):
                        same = abs(inverse[y, x] - middle) < SAME_SURFACE * noise
                        total += inverse[y, x] if same else 0.0
                        count += same
                middle = total / count if count else middle
            z = 1 / middle if count else z
            mean_m[row // step, column // step] = z
            noise_m[row // step, column // step] = noise * z * z / min(max(count**0.5 * apart / grain, 1), MOST_GAIN)
    return mean_m, noise_m
