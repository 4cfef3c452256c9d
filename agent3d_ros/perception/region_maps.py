"""A region map is a picture that numbers each pixel's region from 0, with -1 outside any."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array


def region_sizes(regions: Array, count: int = 0) -> Array:
    """The number of pixels in each region. The result has at least `count` entries."""
    return np.bincount(regions.ravel() + 1, minlength=count + 1)[1:]


def only_regions(regions: Array, kept: Sequence[int] | Array) -> Array:
    """The map of the regions `kept` alone, numbered in that order."""
    numbers = np.full(max([regions.max(), *kept]) + 2, -1, np.int16)  # the last entry is for -1
    numbers[kept] = np.arange(len(kept))
    return numbers[regions]
