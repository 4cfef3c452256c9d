"""Voxels grouped into small patches of surface (supervoxels), and which regions of which views cover each.

Labels and objects are decided for patches, of which there are ten times fewer than voxels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import surfaces, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, vectors
from agent3d_ros.mapping.arrays import components, membership, strongest
from agent3d_ros.perception.observation import Observation

PATCH_M = 0.2
ALIKE = 0.7
CONTEXT_M = 2.5  # a view that is narrower than this shows too little of furniture to name it well
BRIDGE_M = 0.3  # the gap that an unseen or thin part may leave in an object


@dataclass(frozen=True, eq=False)
class Patches:
    of_voxel: Array
    sizes: Array  # voxels in each
    seen: Array  # whether a labelled view saw any of them
    centers: Array
    heights: Array  # above the floor
    flatness: Array  # 1 for a horizontal surface, 0 for an upright one
    normals: Array  # the mean, on the side that was seen
    cover: sparse.csr_matrix  # patches × regions of all views: voxels covered, times how well they were seen
    touching: sparse.csr_matrix  # patches × patches: neighbouring voxel pairs
    smooth: sparse.csr_matrix  # the same pairs, counted by how alike their normals and colours are

    @cached_property
    def nearby(self) -> sparse.csr_matrix:
        """Patches × patches: those that touch, or have only a small gap between them."""
        gap, near = cKDTree(self.centers).query(self.centers, 24, distance_upper_bound=BRIDGE_M)
        a, rank = np.nonzero(np.isfinite(gap))
        pairs = membership(a, near[a, rank], self.touching.shape)
        return pairs + pairs.T + self.touching

    @cached_property
    def along(self) -> Array:
        """Each one's place along eight level directions, and its height. These give a width at any yaw."""
        angles = np.arange(8) * np.pi / 8
        return np.column_stack([self.centers[:, :2] @ [np.cos(angles), np.sin(angles)], self.heights])


def region_cover(geometry: VoxelMap, observations: Sequence[Observation]) -> sparse.csr_matrix:
    """Voxels × regions. A view's vote on a voxel is split between the regions that its pixels lie in."""
    blocks = [sparse.csc_matrix((len(geometry), 0), dtype=np.float32)]
    for observation in observations:
        points, valid = observation.view.points()
        voxel = geometry.index_at(points)
        region = observation.regions[valid]
        pixels = np.bincount(voxel + 1)[voxel + 1]
        depth_m = observation.view.depth_mm[valid] / 1000
        camera = observation.view.intrinsics
        context = np.minimum(np.median(depth_m) * camera.width / camera.fx / CONTEXT_M, 1) ** 3 if len(depth_m) else 1
        nearness = context / np.maximum(depth_m, 1.5)
        used = (voxel >= 0) & (region >= 0)
        entries = ((nearness / pixels)[used].astype(np.float32), (voxel[used], region[used]))
        blocks.append(sparse.csc_matrix(entries, (len(geometry), observation.region_count)))
    return sparse.hstack(blocks, format="csc").tocsr()


def find_patches(geometry: VoxelMap, cover: sparse.csr_matrix, seen: Array, floor: Floor) -> Patches:
    points = geometry.points
    distance, near = surfaces.neighbours(points, 12)
    normals = surfaces.normals_of(points, near)
    normals *= np.sign(np.einsum("nc,nc->n", normals, vectors(geometry.rows)["eye_cm"]))[:, None]
    height = points[:, 2] - floor.heights_at(points)
    flat = np.abs(normals[:, 2])

    # A patch never crosses the edge of the region that saw it best, nor the one between floor and furniture.
    cell = np.unique(voxels.keys_of(points, PATCH_M), return_inverse=True)[1]
    kind = (cell * 2 + (flat > 0.7)) * 2 + (height < 0.06)
    of_voxel = np.unique(kind * (cover.shape[1] + 1) + strongest(cover) + 1, return_inverse=True)[1]
    count = of_voxel.max() + 1
    member = sparse.csr_matrix((np.ones(len(points), np.float32), (of_voxel, np.arange(len(points)))))

    a, rank = np.nonzero((distance[:, :9] < 2.2 * VOXEL_M) & (of_voxel[near[:, :9]] != of_voxel[:, None]))
    b = near[a, rank]
    colors = geometry.colors.astype(np.float32)
    color_gap = np.linalg.norm(colors[a] - colors[b], axis=1)
    alike = np.einsum("nc,nc->n", normals[a], normals[b]) ** 8 * np.exp(-color_gap / 40)
    pairs = (of_voxel[a], of_voxel[b])
    touching = sparse.csr_matrix((np.ones_like(alike), pairs), (count, count))
    smooth = sparse.csr_matrix((alike, pairs), (count, count))

    means = voxels.group_means(of_voxel, np.column_stack([points, flat, height, normals]), count)
    return Patches(
        of_voxel=of_voxel,
        sizes=np.bincount(of_voxel),
        seen=np.bincount(of_voxel, seen) > 0,
        centers=means[:, :3],
        flatness=means[:, 3],
        heights=means[:, 4],
        normals=means[:, 5:],
        cover=member @ cover,
        touching=touching + touching.T,
        smooth=smooth + smooth.T,
    )


def smooth_surfaces(patches: Patches) -> Array:
    """A number for each patch, the same all over an upright surface that has no edge and one colour."""
    pairs = patches.smooth.multiply(patches.touching.power(-1)).tocoo()
    upright = patches.flatness < 0.25
    joined = (pairs.data > ALIKE) & upright[pairs.row] & upright[pairs.col]
    return components(pairs.row[joined], pairs.col[joined], len(patches.sizes))


def stands_before_wall(patches: Patches) -> Array:
    """1 for the upright patches with a higher surface behind them that faces the same way. A wall has none."""
    upright = np.flatnonzero(patches.flatness < 0.4)
    found = np.zeros(len(patches.sizes))
    if not len(upright):
        return found
    facing = patches.normals[upright, :2]
    facing /= np.maximum(np.linalg.norm(facing, axis=1, keepdims=True), 1e-9)
    # Where two patches face the same way at one spot, these four numbers are near each other.
    places = np.hstack([patches.centers[upright, :2], 0.25 * facing])
    cells, cell = np.unique(np.round(places / 0.08), axis=0, return_inverse=True)
    top_m = np.full(len(cells) + 1, -np.inf)
    np.maximum.at(top_m, cell.ravel(), patches.heights[upright])
    tree = cKDTree(cells * 0.08)
    for behind_m in (0.3, 0.45, 0.6, 0.75, 0.9):
        near = tree.query(places - np.hstack([behind_m * facing, 0 * facing]), 4, distance_upper_bound=0.15)[1]
        found[upright[top_m[near].max(axis=1) > patches.heights[upright] + 0.1]] = 1
    return found
