"""Finding, from depth alone, the small things that stand on table tops, shelves, counters and the floor."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import window_of
from agent3d_ros.core.geometry.view import View

SMALL_M = 0.5  # the longest side of a small thing
LEAST_RISE_M = 0.02
LEAST_SUPPORT_M2 = 0.04
SAME_LEVEL_M = 0.03
MOST_SUPPORTS = 5
_RING = np.ones((7, 7), np.uint8)


@dataclass(frozen=True, eq=False)
class Support:
    """A level surface. `rise_m` is each pixel's height above it, and `surface` marks its own pixels."""

    rise_m: Array
    surface: Array


class Supports:
    def __init__(self, view: View) -> None:
        self._depth_m = view.depth_mm / np.float32(1000)
        self._points = view.point_picture()
        self._noise_m = LEAST_RISE_M * np.maximum(1, self._depth_m / 2.5)
        pixel_m2 = (self._depth_m * view.step / view.intrinsics.fx) ** 2
        is_level = _is_level(self._points) & (self._points[..., 2] < view.map_from_camera[2, 3])
        self._supports = [self._fitted(mask) for mask in _levels(is_level, self._points[..., 2], pixel_m2)]

    def blobs(self, least_pixels: int) -> list[Array]:
        """The mask of each small thing that stands clear of everything else."""
        is_smooth = ~_depth_edges(self._depth_m)
        found = []
        for support in self._supports:
            is_above = (support.rise_m > self._noise_m) & (support.rise_m < 1.2 * SMALL_M) & is_smooth
            count, blob, stats, _ = cv2.connectedComponentsWithStats(is_above.astype(np.uint8), connectivity=4)
            masks = (blob == i for i in range(1, count) if stats[i, cv2.CC_STAT_AREA] >= least_pixels)
            found += [mask for mask in masks if self._stands_on(mask, [support])]
        return found

    def is_small_thing(self, mask: Array) -> bool:
        """Whether the pixels are a small thing on one of the supports."""
        return self._stands_on(mask & (self._depth_m > 0), self._supports)

    def center_of(self, mask: Array) -> Array:
        return np.nanmedian(self._points[mask], axis=0)

    def _stands_on(self, mask: Array, supports: Sequence[Support]) -> bool:
        """On any of them. Only the pixels around the mask are looked at."""
        if not mask.any() or mask[[0, -1]].any() or mask[:, [0, -1]].any():
            return False
        around = window_of(mask, margin=len(_RING) // 2)
        mask = mask[around]
        points = self._points[around]
        is_measured = self._depth_m[around] > 0
        low, high = np.percentile(points[mask], [5, 95], axis=0)
        if (high - low).max() > SMALL_M:
            return False
        is_beside = np.maximum(low - points, points - high).max(axis=2) < 0.1
        return any(
            _rests_on(mask, each.rise_m[around], each.surface[around] & is_beside, is_measured) for each in supports
        )

    def _fitted(self, mask: Array) -> Support:
        """As a plane, since a pose's tilt of one degree lifts the far end of a table by 3 cm."""
        offsets = self._points - self._points[mask].mean(axis=0)
        slope = np.linalg.lstsq(offsets[mask][:, :2], offsets[mask][:, 2], rcond=0.05)[0]
        rise_m = offsets[..., 2] - offsets[..., :2] @ slope.clip(-0.06, 0.06)
        return Support(rise_m, np.abs(rise_m) < self._noise_m)


def _rests_on(mask: Array, rise_m: Array, surface: Array, is_measured: Array) -> bool:
    """Whether the mask begins at a surface, and has that surface around most of its foot."""
    bottom_m, top_m = np.percentile(rise_m[mask], [3, 90])
    if not (-SAME_LEVEL_M < bottom_m < 3 * LEAST_RISE_M and 1.5 * LEAST_RISE_M < top_m < SMALL_M):
        return False
    foot = mask & (rise_m < bottom_m + LEAST_RISE_M)
    ring = (cv2.dilate(foot.astype(np.uint8), _RING) > 0) & ~mask & is_measured
    return bool(surface[ring].sum() > 0.5 * ring.sum())


def _is_level(points: Array) -> Array:
    smooth = cv2.blur(np.nan_to_num(points - np.nanmean(points, axis=(0, 1)), nan=1e3).astype(np.float32), (3, 3))
    normals = np.cross(smooth[4:, 2:-2] - smooth[:-4, 2:-2], smooth[2:-2, 4:] - smooth[2:-2, :-4])
    return np.pad(np.abs(normals[..., 2]) > 0.93 * np.linalg.norm(normals, axis=2), 2)


def _levels(is_level: Array, heights_m: Array, pixel_m2: Array) -> list[Array]:
    """The pixels of the largest level surfaces, one mask for each height."""
    found: list[Array] = []
    while len(found) < MOST_SUPPORTS and is_level.any():
        heights = heights_m[is_level]
        counts = np.bincount(((heights - heights.min()) / 0.01).astype(int), pixel_m2[is_level])
        peak_m = heights.min() + 0.01 * (np.convolve(counts, np.ones(3))[1:-1].argmax() + 0.5)
        own = is_level & (np.abs(heights_m - peak_m) < SAME_LEVEL_M)
        if pixel_m2[own].sum() < LEAST_SUPPORT_M2 / 2:  # a slanted view shows less than the true area
            break
        found.append(own)
        is_level = is_level & ~(np.abs(heights_m - peak_m) < 2 * SAME_LEVEL_M)
    return found


def _depth_edges(depth_m: Array) -> Array:
    """The far side of each jump in depth."""
    nearest_m = cv2.erode(np.where(depth_m > 0, depth_m, np.float32(1e3)), np.ones((3, 3), np.uint8))
    return depth_m - nearest_m > 0.03 + 0.015 * depth_m
