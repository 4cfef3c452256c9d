"""Point-to-plane ICP between surfaces that were each seen from one side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.surfaces import normals_of

SPACING_M = 0.08  # of oriented points, at least
NEIGHBOURS = 24  # that give a point its normal
OTHER_SIDE = -0.1  # the cosine between a normal and the way to the camera, below which they are two faces of a wall
NOISY_M = 3.0  # a point that was seen from this far counts half
DAMPING = 1e-3  # so that the pose stays as it is along a bare wall


@dataclass(frozen=True)
class IcpSchedule:
    reaches_m: tuple[float, ...]
    partners: int  # of each point, in the other cloud
    steps: int  # at each reach, at most
    settled: float  # a step of less than this share of the reach is the last


ROUGH = IcpSchedule((0.4, 0.2), partners=1, steps=4, settled=0.03)
FINE = IcpSchedule((0.4, 0.2, 0.1), partners=24, steps=20, settled=0.005)


@dataclass(frozen=True, eq=False)
class OrientedPoints:
    """The `normals` face the camera. The `weights` fall with its distance."""

    points: Array
    normals: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class SeenCloud:
    """`eyes` lead from each point to a camera that saw it."""

    points: Array
    eyes: Array

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)

    def oriented(self, at_most: int) -> OrientedPoints:
        """Evenly spread ones."""
        kept = voxels.thin_to(self.points, SPACING_M, at_most)[0]
        ranks = list(range(1, min(NEIGHBOURS, len(self.points)) + 1))
        near = self._tree.query(self.points[kept], ranks)[1]
        normals = normals_of(self.points, near).astype(float)
        normals[_dots(normals, self.eyes[kept]) < 0] *= -1
        ranges_m = np.linalg.norm(self.eyes[kept], axis=1)
        weights = 1 / (1 + (ranges_m / NOISY_M) ** 4)
        return OrientedPoints(self.points[kept], normals, weights)

    def gaps(self, points: Array, normals: Array, reach_m: float, partners: int) -> tuple[Array, Array]:
        """Which points lie near a surface that faces their way, and how far its middle is along their normals.

        Noise makes a wall thick. Anywhere inside it the nearest point is at no distance, so many are averaged.
        """
        found = self._tree.query(points, partners, distance_upper_bound=reach_m)[1].reshape(len(points), partners)
        is_partner = found < len(self.points)
        found = np.where(is_partner, found, 0)
        eyes = self.eyes[found]
        is_partner &= _dots(normals[:, None], eyes) > OTHER_SIDE * np.linalg.norm(eyes, axis=-1)
        gaps_m = _dots(self.points[found] - points[:, None], normals[:, None])
        counts = is_partner.sum(axis=1)
        own = np.flatnonzero(counts)
        return own, gaps_m.sum(axis=1, where=is_partner)[own] / counts[own]


def refined(source: OrientedPoints, target: SeenCloud, pose: Array, schedule: IcpSchedule) -> Array:
    """`target_from_source`, from a first `pose` that errs by less than the first reach."""
    for reach_m in schedule.reaches_m:
        for _ in range(schedule.steps):
            points = poses.apply(pose, source.points)
            normals = source.normals @ pose[:3, :3].T
            own, gaps_m = target.gaps(points, normals, reach_m, schedule.partners)
            if len(own) < 6:
                return pose
            middle = points[own].mean(axis=0)
            jacobian = np.hstack([normals[own], np.cross(points[own] - middle, normals[own])])
            weights = source.weights[own] / (1 + (2 * gaps_m / reach_m) ** 2) ** 2  # by Geman-McClure
            weighted = jacobian.T * weights / weights.sum()
            step = np.linalg.solve(weighted @ jacobian + DAMPING * np.eye(6), weighted @ gaps_m)
            about_middle = poses.from_parts(np.eye(3), middle)
            pose = about_middle @ poses.from_twist(step) @ poses.invert(about_middle) @ pose
            if np.abs(step).max() < schedule.settled * reach_m:
                break
    return pose


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("...j,...j->...", a, b)
