"""SIFT features with depth: the rough motion between two frames, with no initial guess."""

from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics

MOST_FEATURES = 500
CONTRAST_THRESHOLD = 0.012  # a third of OpenCV's, for dim rooms and blurred frames
DISTANCE_RATIO = 0.85  # Lowe's test
REPROJECTION_RAD = 0.014
LEAST_INLIERS = 10


@dataclass(frozen=True, eq=False)
class Features:
    """`rays` have z = 1, and `depths_m` are 0 where unmeasured. The strongest features come first."""

    rays: Array
    depths_m: Array
    descriptors: Array

    @classmethod
    def of(cls, grey: Array, depth_m: Array, intrinsics: Intrinsics) -> "Features":
        """`depth_m` may be of another size than `grey`, which `intrinsics` describe."""
        sift = cv2.SIFT_create(MOST_FEATURES, contrastThreshold=CONTRAST_THRESHOLD)
        keypoints, descriptors = sift.detectAndCompute(grey, None)
        if not keypoints:
            return cls(np.zeros((0, 3)), np.zeros(0), np.zeros((0, 128), np.uint8))
        order = np.argsort([-keypoint.response for keypoint in keypoints])
        pixels = cv2.KeyPoint_convert(keypoints)[order]
        columns, rows = ((pixels + 0.5) * depth_m.shape[1] / grey.shape[1]).astype(int).T
        depths_m = depth_m[rows.clip(max=depth_m.shape[0] - 1), columns.clip(max=depth_m.shape[1] - 1)]
        offsets = (pixels - (intrinsics.cx, intrinsics.cy)) / (intrinsics.fx, intrinsics.fy)
        return cls(np.column_stack([offsets, np.ones(len(order))]), depths_m, descriptors[order].astype(np.uint8))

    @property
    def unit_descriptors(self) -> Array:
        """RootSIFT, which dot products compare."""
        values = self.descriptors.astype(np.float32)
        return np.sqrt(values / values.sum(axis=1, keepdims=True).clip(1))


@dataclass(frozen=True, eq=False)
class FeatureMatch:
    """`shift_rad` is how far the matched features have moved in the picture."""

    target_from_source: Array
    inliers: int
    shift_rad: float


def match(source: Features, target: Features) -> FeatureMatch | None:
    own, other = alike_features(source, target)
    has_depth = source.depths_m[own] > 0
    own, other = own[has_depth], other[has_depth]
    if len(own) < LEAST_INLIERS:
        return None
    points = source.rays[own] * source.depths_m[own, None]
    seen_at = np.ascontiguousarray(target.rays[other, :2])
    is_found, turn, shift, inliers = cv2.solvePnPRansac(
        points, seen_at, np.eye(3), None, None, None, False, 400, REPROJECTION_RAD, 0.999, None, cv2.SOLVEPNP_AP3P
    )
    if not is_found or len(inliers) < LEAST_INLIERS or not np.isfinite([turn, shift]).all():
        return None
    moves = np.linalg.norm(source.rays[own, :2] - seen_at, axis=1)[inliers]
    return FeatureMatch(poses.from_twist(np.concatenate([shift, turn]).ravel()), len(inliers), float(np.median(moves)))


def alike_features(source: Features, target: Features) -> tuple[Array, Array]:
    """Features that are each other's nearest, and pass the ratio test."""
    if min(len(source.rays), len(target.rays)) < LEAST_INLIERS:
        return np.zeros(0, int), np.zeros(0, int)
    squares = 2 - 2 * source.unit_descriptors @ target.unit_descriptors.T
    nearest = squares.argmin(axis=1)
    least, second = np.partition(squares, 1, axis=1)[:, :2].T
    is_mutual = squares.argmin(axis=0)[nearest] == np.arange(len(nearest))
    own = np.flatnonzero(is_mutual & (least < DISTANCE_RATIO**2 * second))
    return own, nearest[own]
