"""From a mask in one view to a thing's voxels. The regions of the other views add what that view does not show."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.mapping.arrays import euclidean_clusters
from agent3d_ros.perception.observation import Observation

FARTHEST_VIEW_M = 8.0
MOST_TESTED = 300  # of a thing's points are looked for in a view
MOST_VIEWS = 10
LINK_M = 0.1  # between the points of one thing
LEAST_MEASURED = 0.3  # of a mask. With less it is glass or a screen, and its rim says where it is.
LEAST_INSIDE = 0.75  # of what the clicked view shows of a region lies in the mask, if that region is of the thing
LEAST_ON = 0.15  # of such a region lies on what is known of the thing
ROUNDS = 3
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class _Projection:
    """The voxels that a view shows, the region of each, and the view's whole masks as sets of regions."""

    voxels: Array
    regions: Array
    wholes: Array


def points_under(mask: Array, view: View) -> Array:
    """The largest connected part of the mask's surface. At its edge, depth is often that of what lies behind."""
    picture = view.point_picture()
    is_measured = view.depth_mm > 0
    inner = cv2.erode(mask.astype(np.uint8), _SQUARE) > 0
    if np.sum(mask & is_measured) < LEAST_MEASURED * mask.sum():
        mask = cv2.dilate(mask.astype(np.uint8), _SQUARE, iterations=2) > 0
    elif inner.sum() >= mask.sum() / 3:
        mask = inner
    points = picture[mask & is_measured]
    if not len(points):
        return points
    _, first, cell = np.unique(voxels.keys_of(points, VOXEL_M), return_index=True, return_inverse=True)
    cluster = euclidean_clusters(points[first], LINK_M)[cell]
    return points[cluster == np.bincount(cluster).argmax()]


def views_showing(points: Array, observations: Sequence[Observation]) -> list[int]:
    """Those that show most of the points from nearest come first. Only views that face them are read."""
    points = points[:: 1 + len(points) // MOST_TESTED]
    eyes = np.reshape([each.view.map_from_camera[:3, 3] for each in observations], (-1, 3))
    distances_m = np.linalg.norm(eyes - points.mean(axis=0), axis=1)
    worth = {}
    for number in np.flatnonzero(distances_m < FARTHEST_VIEW_M).tolist():
        view = observations[number].view
        is_facing = len(view.intrinsics.project(poses.apply(poses.invert(view.map_from_camera), points))[0])
        if is_facing and (shown := len(view.shows(points)[0])) >= 0.1 * len(points):
            worth[number] = shown / (1 + distances_m[number])
    return sorted(worth, key=lambda number: -worth[number])


class Neighbourhood:
    """The voxels around a click, and what the views show of them. A set of voxels is a mask on `part.rows`."""

    def __init__(self, part: VoxelMap, observations: Sequence[Observation], clicked: int) -> None:
        self.part = part
        self._observations = observations
        self._clicked = clicked
        self._shown, self._rows, self._columns = observations[clicked].view.shows(part.points)
        self._projections: dict[int, _Projection] = {}

    def at(self, points: Array) -> Array:
        """The voxel of each point. Fusion may have put a surface in the next one."""
        index = self.part.index_at(points)
        lost = points[index < 0]
        lost = lost[voxels.thin(lost, VOXEL_M / 2)]
        low, high = points.min(axis=0) - LINK_M, points.max(axis=0) + LINK_M
        near = np.flatnonzero(((self.part.points > low) & (self.part.points < high)).all(axis=1))
        gaps_m, nearest = cKDTree(self.part.points[near]).query(lost, distance_upper_bound=1.5 * VOXEL_M)
        is_own = np.zeros(len(self.part), bool)
        is_own[index[index >= 0]] = True
        is_own[near[nearest[np.isfinite(gaps_m)]]] = True
        return is_own

    def beside(self, mask: Array) -> Array:
        """The voxels that the clicked view shows outside the mask."""
        wider = cv2.dilate(mask.astype(np.uint8), _SQUARE) > 0
        is_beside = np.zeros(len(self.part), bool)
        is_beside[self._shown[~wider[self._rows, self._columns]]] = True
        return is_beside

    def agreement(self, seed: Array, is_beside: Array) -> float:
        """How well some mask of each other view fits it, as a mean IoU over the voxels that both views show."""
        overlaps = []
        for each in self._others(seed):
            inside, outside = (self._counts(each, chosen) for chosen in (seed, is_beside & ~seed))
            if inside.sum():
                both, extra = (np.append(counts, each.wholes @ counts) for counts in (inside, outside))
                overlaps.append((both / (seed[each.voxels].sum() + extra)).max())
        return float(np.mean(overlaps)) if overlaps else 0.0

    def completed(self, seed: Array, is_beside: Array) -> Array:
        """With the regions that lie on it and that the clicked view does not contradict, by a vote of their views."""
        own = seed
        for _ in range(ROUNDS):
            votes = np.zeros(len(seed))
            for each in self._others(own):
                on, outside = (self._counts(each, chosen) for chosen in (own, is_beside & ~seed))
                sizes = self._counts(each, np.ones_like(own))
                fits = (on >= LEAST_INSIDE * (on + outside)) & (on >= np.maximum(LEAST_ON * sizes, 1))
                if on[fits].sum() >= on.sum() / 2 > 0:  # else this view takes the thing for a part of another
                    votes[each.voxels] += np.where(fits[each.regions], 1.0, -0.7)
            grown = np.flatnonzero(seed | ((votes > 0) & ~is_beside))
            cluster = euclidean_clusters(self.part.points[grown], LINK_M)
            earlier = own
            own = np.zeros_like(seed)
            own[grown[np.isin(cluster, cluster[seed[grown]])]] = True
            if own.sum() < 1.05 * earlier.sum():
                break
        return own

    def _others(self, own: Array) -> list[_Projection]:
        numbers = views_showing(self.part.points[own], self._observations)
        numbers = [number for number in numbers if number != self._clicked and self._observations[number].stored]
        return [self._projection(number) for number in numbers[:MOST_VIEWS]]

    def _projection(self, number: int) -> _Projection:
        if number not in self._projections:
            observation = self._observations[number]
            shown, rows, columns = observation.view.shows(self.part.points)
            regions = observation.regions[rows, columns]
            self._projections[number] = _Projection(shown[regions >= 0], regions[regions >= 0], observation.wholes)
        return self._projections[number]

    @staticmethod
    def _counts(projection: _Projection, chosen: Array) -> Array:
        """By region."""
        return np.bincount(projection.regions[chosen[projection.voxels]], minlength=projection.wholes.shape[1])
