"""How noisy a depth picture is, by the picture itself. A plane has no second difference in inverse depth.

A stereo camera matches windows, so neighbouring pixels err together, and only far pixels show all of its noise.
"""

import numpy as np

from agent3d_ros.core.geometry.camera import Array

NEAR_PX = 4
FAR_SHARE = 1 / 40  # of the picture's long side
# Far pixels also differ by the scene's shape. In five real recordings, that came to less than this in all but a few.
SHAPE_NOISE = 0.004


def noise_of(depth_m: Array) -> float:
    """The deviation of depth at 1 m. It grows with the square of the depth."""
    blotchy = max(_deviation(depth_m, _far_px(depth_m), quartile=1) ** 2 - SHAPE_NOISE**2, 0) ** 0.5
    return max(_deviation(depth_m, NEAR_PX), blotchy)


def grain_px(depth_m: Array, noise: float) -> int:
    """How far apart two pixels must be to err on their own, for the most part."""
    if noise <= SHAPE_NOISE:
        return 1
    lags = (lag for lag in (1, 2, 4, 8, 16) if lag < _far_px(depth_m))
    return next((lag for lag in lags if _deviation(depth_m, lag) > 0.7 * noise), _far_px(depth_m))


def _far_px(depth_m: Array) -> int:
    return max(2 * NEAR_PX, round(FAR_SHARE * max(depth_m.shape)))


def _deviation(depth_m: Array, lag: int, quartile: int = 2) -> float:
    """From a quartile of the second differences' sizes. The lower one still lies on planes in a cluttered scene."""
    left, middle, right = (depth_m[2::6, start::12] for start in (0, lag, 2 * lag))
    columns = right.shape[1]
    triples = np.stack([left[:, :columns], middle[:, :columns], right]).reshape(3, -1)
    a, b, c = 1 / triples[:, (triples > 0).all(axis=0)]
    of_normal = {1: 0.3186, 2: 0.6745}[quartile] * 6**0.5
    return float(np.quantile(np.abs(a - 2 * b + c), quartile / 4)) / of_normal if len(a) else 0.0
