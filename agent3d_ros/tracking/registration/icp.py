"""Point-to-plane ICP between surfaces that were each seen from one side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.surfaces import normals_of

NEIGHBOURS = 24  # that give a point its normal
OTHER_SIDE = -0.1  # the cosine between a normal and the way to the camera, below which they are two faces of a wall
NOISY_M = 3.0  # a point that was seen from this far counts half
STEPS = 5  # at each reach
SETTLED = 2e-3  # metres and radians
DAMPING = 1e-3  # so that the pose stays as it is along a bare wall


@dataclass(frozen=True, eq=False)
class OrientedPoints:
    """The `normals` face the camera, which was `ranges_m` away."""

    points: Array
    normals: Array
    ranges_m: Array
    colors: Array


@dataclass(frozen=True, eq=False)
class SeenCloud:
    """`eyes` lead from each point to the camera that saw it."""

    points: Array
    eyes: Array
    colors: Array

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)

    def oriented(self, at_most: int) -> OrientedPoints:
        """Evenly spread ones."""
        kept = voxels.thin_to(self.points, 0.08, at_most)[0]
        ranks = list(range(1, min(NEIGHBOURS, len(self.points)) + 1))
        near = self.tree.query(self.points[kept], ranks)[1]
        normals = normals_of(self.points, near).astype(float)
        eyes = self.eyes[kept]
        normals[np.einsum("ij,ij->i", normals, eyes) < 0] *= -1
        return OrientedPoints(self.points[kept], normals, np.linalg.norm(eyes, axis=1), self.colors[kept])

    def partners(self, source: OrientedPoints, pose: Array, reach_m: float) -> tuple[Array, Array, Array]:
        """The source's points that lie near a surface which faces their way: their indices, its, and the gaps."""
        points = poses.apply(pose, source.points)
        normals = source.normals @ pose[:3, :3].T
        # From a little before a point, the nearer face of a thin wall is the right one.
        found = self.tree.query(points + normals * reach_m / 3, distance_upper_bound=reach_m)[1]
        own = np.flatnonzero(found < len(self.points))
        eyes = self.eyes[found[own]]
        own = own[np.einsum("ij,ij->i", normals[own], eyes) > OTHER_SIDE * np.linalg.norm(eyes, axis=1)]
        return own, found[own], np.einsum("ij,ij->i", self.points[found[own]] - points[own], normals[own])


def refined(source: OrientedPoints, target: SeenCloud, pose: Array, reaches_m: Sequence[float]) -> Array:
    """`target_from_source`, from a first `pose` that errs by less than the first reach."""
    for reach_m in reaches_m:
        for _ in range(STEPS):
            own, _, gaps_m = target.partners(source, pose, reach_m)
            if len(own) < 6:
                return pose
            points = poses.apply(pose, source.points[own])
            normals = source.normals[own] @ pose[:3, :3].T
            middle = points.mean(axis=0)
            jacobian = np.hstack([normals, np.cross(points - middle, normals)])
            # Large gaps lose weight, by Geman-McClure.
            weights = 1 / (1 + (2 * gaps_m / reach_m) ** 2) ** 2 / (1 + (source.ranges_m[own] / NOISY_M) ** 4)
            weighted = jacobian.T * weights / weights.sum()
            step = np.linalg.solve(weighted @ jacobian + DAMPING * np.eye(6), weighted @ gaps_m)
            about_middle = poses.from_parts(np.eye(3), middle)
            pose = about_middle @ poses.from_twist(step) @ poses.invert(about_middle) @ pose
            if np.abs(step).max() < SETTLED:
                break
    return pose
