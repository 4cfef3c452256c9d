"""Tie points: spots that both frames of a pair show. They are found by colour alone, so they favour no reading.

A misfit is how far a rigid motion leaves them from each other, as an angle from the camera. No poses are needed.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import MIRRORED_AXIS, RawFrame
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.tracking.odometry.features import alike_features
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.registration.depth_noise import noise_of
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS, FramePair
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures, SmallDepth

LEAST_TIES = 16  # of a pair
MOST_TIES = 120
EPIPOLAR_SHARE = 0.006  # of the picture: how far a tie may lie from its epipolar line
STILL_SHARE = 0.004  # a spot that moves less than this may be a part of the robot, or dirt on the lens
EDGE_SHARE = 0.1  # of the depth. A wider spread around a spot is an edge, whose depth may be that of either side.
TIE_ERROR_RAD = 0.003
KEPT_SHARE = 0.8  # of a pair's ties. The worst may be false matches.
WORST_RAD = 0.1


def tied_spots(earlier: TrackedImage, later: TrackedImage) -> Array | None:
    """N×2×2: the places of each tie in the two pictures, as shares of their width and height."""
    indices = alike_features(earlier.features, later.features)
    spots = np.stack([_spots(image)[own] for image, own in zip((earlier, later), indices, strict=True)], axis=1)
    has_moved = np.abs(spots[:, 0] - spots[:, 1]).max(axis=1, initial=0) > STILL_SHARE
    if has_moved.sum() >= LEAST_TIES:
        spots = spots[has_moved]
    if len(spots) < LEAST_TIES:
        return None
    # Epipolar geometry holds whatever the focal lengths, the centre and the depth are.
    _, inliers = cv2.findFundamentalMat(spots[:, 0].copy(), spots[:, 1].copy(), cv2.FM_RANSAC, EPIPOLAR_SHARE)
    return None if inliers is None or inliers.sum() < LEAST_TIES else spots[inliers.ravel() > 0][:MOST_TIES]


def _spots(image: TrackedImage) -> Array:
    camera = image.pyramid.levels[0].intrinsics
    pixels = image.features.rays[:, :2] * (camera.fx, camera.fy) + (camera.cx, camera.cy)
    return (pixels + 0.5) / (camera.width, camera.height)


@dataclass(frozen=True, eq=False)
class TiePoints:
    """The ties of several pairs, with their depth. Arrays are by pair and tie, and then by earlier and later frame.

    Each pair is padded to MOST_TIES. Gaps are counted in the stated focal length, so that a longer one gains nothing.
    """

    pairs: list[FramePair]
    spots: Array
    depths_m: Array
    is_real: Array
    depth_weights: Array  # below 1 where the sensor's noise is more than a tie's own error
    lens: Array  # fx, fy, cx and cy, as shares of the picture
    stated_focal: Array
    fx_over_fy: float
    posed: Array | None = None  # each pair's motion, where that is not to be fitted

    def with_change(self, change: Array) -> "TiePoints":
        """Of the logarithms of fx and fy, and of cx and cy."""
        return replace(self, lens=np.append(self.lens[:2] * np.exp(change[:2]), self.lens[2:] + change[2:]))

    def with_poses(self, motions: dict[FramePair, Array | None]) -> "TiePoints | None":
        posed = [motion for pair in self.pairs if (motion := motions[pair]) is not None]
        return replace(self, posed=np.array(posed)) if len(posed) == len(self.pairs) else None

    @cached_property
    def _points(self) -> Array:
        offsets = (self.spots - self.lens[2:]) / self.lens[:2]
        return np.concatenate([offsets, np.ones_like(offsets[..., :1])], axis=-1) * self.depths_m[..., None]

    def gaps(self, motions: Array) -> Array:
        """Across, down and in depth, once each pair's later points are moved by its `earlier_from_later`."""
        moved = self._moved(motions)
        earlier = self._points[:, :, 0]
        across = moved[..., :2] / moved[..., 2:] - earlier[..., :2] / earlier[..., 2:]
        along = self.depth_weights * (moved[..., 2] / earlier[..., 2] - 1)
        return np.dstack([across * self.lens[:2] / self.stated_focal, along]) * self.is_real[..., None]

    def settled(self, motions: Array, steps: int) -> Array:
        """The motions that fit best, by Gauss-Newton with Cauchy's weights."""
        for _ in range(steps):
            gaps = self.gaps(motions)
            sizes = np.linalg.norm(gaps, axis=-1)
            usual = np.maximum(np.median(sizes[self.is_real]), TIE_ERROR_RAD)
            weights = np.repeat(self.is_real / (1 + (sizes / usual) ** 2), 3, axis=1)
            jacobian = self._jacobian(motions).reshape(len(motions), -1, 6)
            weighted = jacobian.transpose(0, 2, 1) * weights[:, None]
            curvature = weighted @ jacobian + 1e-9 * np.eye(6)
            twists = -np.linalg.solve(curvature, weighted @ gaps.reshape(len(motions), -1, 1))[..., 0]
            step = np.tile(np.eye(4), (len(motions), 1, 1))
            step[:, :3, :3] = Rotation.from_rotvec(twists[:, 3:]).as_matrix()
            step[:, :3, 3] = twists[:, :3]
            motions = step @ motions
        return motions

    @cached_property
    def motions(self) -> Array:
        if self.posed is not None:
            return self.posed
        ties = (points[is_real] for points, is_real in zip(self._points, self.is_real, strict=True))
        return self.settled(np.array([poses.best_fit(each[:, 1], each[:, 0]) for each in ties]), steps=8)

    @cached_property
    def misfits_rad(self) -> Array:
        """Of each pair, after its motion."""
        sizes = np.minimum(np.linalg.norm(self.gaps(self.motions), axis=-1), WORST_RAD)
        ordered = (np.sort(own[is_real]) for own, is_real in zip(sizes, self.is_real, strict=True))
        return np.array([own[: round(KEPT_SHARE * len(own))].mean() for own in ordered])

    @property
    def misfit_rad(self) -> float:
        """Without the worst quarter of the pairs, in which something may have moved."""
        return float(np.sort(self.misfits_rad)[: len(self.pairs) - len(self.pairs) // 4].mean())

    def _moved(self, motions: Array) -> Array:
        moved = self._points[:, :, 1] @ motions[:, :3, :3].transpose(0, 2, 1) + motions[:, None, :3, 3]
        moved[..., 2] = np.maximum(moved[..., 2], 0.1 * self.depths_m[..., 0])
        return moved

    def _jacobian(self, motions: Array) -> Array:
        moved = self._moved(motions)
        scale = self.lens[:2] / self.stated_focal / moved[..., 2:]
        by_shift = np.zeros((*moved.shape, 3))
        by_shift[..., [0, 1], [0, 1]] = scale
        by_shift[..., :2, 2] = -scale * moved[..., :2] / moved[..., 2:]
        by_shift[..., 2, 2] = self.depth_weights / self.depths_m[..., 0]
        return np.concatenate([by_shift, np.cross(moved[:, :, None], by_shift)], axis=-1)


class TieFinder:
    """`reading` is the one that the frames came by."""

    def __init__(self, pairs: list[FramePair], pictures: SampledPictures, reading: PoseSettings) -> None:
        self._pairs = pairs
        self._pictures = pictures
        self._reading = reading
        self._spots: dict[tuple[FramePair, str], Array | None] = {}

    def under(self, reading: PoseSettings) -> TiePoints | None:
        """None if too few pairs have enough ties with depth."""
        depths: dict[RawFrame, SmallDepth] = {}
        found = {}
        for pair in self._pairs:
            with suppress(Unusable):
                if (spots := self._spots_of(pair, reading)) is None:
                    continue
                depths |= {frame: self._pictures.depth(frame, reading) for frame in pair if frame not in depths}
                depths_m = np.column_stack([_depth_at(depths[frame], spots[:, i]) for i, frame in enumerate(pair)])
                has_depth = depths_m.all(axis=1)
                if has_depth.sum() >= LEAST_TIES * KEPT_SHARE:
                    found[pair] = spots[has_depth], depths_m[has_depth]
        return _padded(found, list(depths.values()), reading) if len(found) >= LEAST_PAIRS else None

    def _spots_of(self, pair: FramePair, reading: PoseSettings) -> Array | None:
        key = pair, reading.distortion
        if key not in self._spots:
            as_read = self._reading.changed(distortion=reading.distortion)
            self._spots[key] = tied_spots(*(self._pictures.image(frame, as_read) for frame in pair))
        spots = self._spots[key]
        for mirroring in (self._reading.mirror_color, reading.mirror_color):
            if spots is not None and mirroring in MIRRORED_AXIS:
                spots = np.where(np.arange(2) == MIRRORED_AXIS[mirroring], 1 - spots, spots)
        return spots


def _depth_at(depth: SmallDepth, spots: Array) -> Array:
    """0 at an edge or a hole."""
    size = np.array(depth.depth_m.shape[::-1])
    columns, rows = (spots * size).astype(int).clip(1, size - 2).T
    around = np.array([depth.depth_m[rows + down, columns + right] for down in (-1, 0, 1) for right in (-1, 0, 1)])
    return np.where(np.ptp(around, axis=0) < EDGE_SHARE * around.min(axis=0), around.mean(axis=0), 0)


def _padded(found: dict[FramePair, tuple[Array, Array]], depths: list[SmallDepth], reading: PoseSettings) -> TiePoints:
    repeated = [[each[np.arange(MOST_TIES) % len(each)] for each in ties] for ties in found.values()]
    spots, depths_m = (np.array(each, float) for each in zip(*repeated, strict=True))
    is_real = np.arange(MOST_TIES) < np.array([len(own) for own, _ in found.values()])[:, None]
    noise = np.median([noise_of(each.depth_m) for each in depths[:3]])
    weights = TIE_ERROR_RAD / np.hypot(TIE_ERROR_RAD, noise * depths_m[..., 0])
    camera = depths[0].intrinsics
    lens = np.add(camera.pinhole, (0, 0, 0.5, 0.5)) / np.tile([camera.width, camera.height], 2)
    stated_focal = lens[:2] / (reading.focal_scale, reading.focal_scale * reading.fy_scale)
    return TiePoints(list(found), spots, depths_m, is_real, weights, lens, stated_focal, camera.fx / camera.fy)
