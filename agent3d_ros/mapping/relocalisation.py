"""Where in a stored map a visit lies, when nothing is known of its frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import DoesNotFit, SeenSurface, SurfaceFit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.registration.global_registration import are_alike, guesses
from agent3d_ros.tracking.registration.icp import SeenCloud, overlap, refined
from agent3d_ros.tracking.registration.look_alikes import LookAlikes

CLOUD_M = 0.05
ROUGH_POINTS = 400
ROUGH_REACHES_M = (0.4, 0.2)
FINE_POINTS = 2500
FINE_REACHES_M = (0.2, 0.1)
FINALISTS = 6
MOST_TILT = math.cos(math.radians(6))


class Relocaliser:
    def __init__(self, stored: SemanticMap) -> None:
        self._stored = stored

    def _poses(self, visit: SemanticMap) -> list[Array]:
        cloud = _cloud_of(visit)
        middle = cloud.points.mean(axis=0)
        rough = cloud.oriented(ROUGH_POINTS)
        starts = [*self._looks.guesses(_views_of(visit)), *self._guesses_by_shape(visit, cloud)]
        found = [refined(rough, self._cloud, pose, ROUGH_REACHES_M) for pose in _distinct(starts, middle)]
        found.sort(key=lambda pose: -overlap(rough, self._cloud, pose))
        fine = cloud.oriented(FINE_POINTS)
        return [refined(fine, self._cloud, pose, FINE_REACHES_M) for pose in _distinct(found, middle)[:FINALISTS]]

    def _guesses_by_shape(self, visit: SemanticMap, cloud: SeenCloud) -> list[Array]:
        own = cloud.points[storey_of(cloud.points[:, 2], visit.floors_z) == visit.storey]
        storeys = storey_of(self._cloud.points[:, 2], self._stored.floors_z)
        return [
            pose
            for storey, floor_z in enumerate(self._stored.floors_z)
            for pose in guesses(own, visit.occupancy.floor_z, self._cloud.points[storeys == storey], floor_z)
        ]

    @cached_property
    def _cloud(self) -> SeenCloud:
        return _cloud_of(self._stored)

    @cached_property
    def _looks(self) -> LookAlikes:
        return LookAlikes(_views_of(self._stored))


def _views_of(built: SemanticMap) -> list[View]:
    return [observation.view for observation in built.observations]


def _cloud_of(built: SemanticMap) -> SeenCloud:
    """The fused points have less noise than the views', and the views tell from which side they were seen."""
    blocks = built.geometry.blocks.values()
    points = np.concatenate([block.points[voxels.thin(block.points, CLOUD_M)] for block in blocks]).astype(float)
    views = _views_of(built)
    samples = [view.points(stride=6)[0] for view in views]
    cameras = np.repeat([view.map_from_camera[:3, 3] for view in views], list(map(len, samples)), axis=0)
    seen = np.concatenate(samples)
    nearest_first = np.argsort(np.linalg.norm(cameras - seen, axis=1))
    kept = nearest_first[voxels.thin(seen[nearest_first], CLOUD_M)]
    nearest = cKDTree(seen[kept], balanced_tree=False).query(points)[1]
    return SeenCloud(points, cameras[kept[nearest]] - points)


def _distinct(found: list[Array], middle: Array) -> list[Array]:
    """The first of each group of upright poses that are alike."""
    kept: list[Array] = []
    for pose in found:
        if pose[2, 2] > MOST_TILT and not any(are_alike(pose, other, middle) for other in kept):
            kept.append(pose)
    return kept
