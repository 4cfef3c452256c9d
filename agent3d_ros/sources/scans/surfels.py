"""Point clouds become small overlapping discs, so that one renderer serves them and meshes."""

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import surfaces, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.mesh import Mesh

MAX_DISCS = 300_000
_RIM = 5


def surfel_mesh(points: Array, colors: Array) -> Mesh:
    keep = voxels.thin_to(points, 0.008, MAX_DISCS)[0]
    points = points[keep]
    colors = colors[keep]

    distance, near = surfaces.neighbours(points, 12)
    normals = surfaces.normals_of(points, near)
    reach = distance[:, min(5, distance.shape[1] - 1)]
    radius = np.minimum(reach, 2 * np.median(reach))  # a stray point must not become a large disc
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    angle = np.linspace(0, 2 * np.pi, _RIM, endpoint=False)[None, :, None]
    spokes = np.cos(angle) * across[:, None] + np.sin(angle) * np.cross(normals, across)[:, None]
    rim = points[:, None] + radius[:, None, None] * spokes

    # Rims take the colour of the points around them, which hides the seams between discs.
    gap, around = cKDTree(points).query(rim.reshape(-1, 3), 3, workers=-1)
    weight = (1 / (gap + 1e-4) ** 2).astype(np.float32)
    rim_colors = np.einsum("nk,nkc->nc", weight / weight.sum(axis=1, keepdims=True), colors[around])

    center = np.repeat(np.arange(len(points)), _RIM)
    spoke = np.tile(np.arange(_RIM), len(points))
    first = len(points) + center * _RIM
    triangles = np.stack([center, first + spoke, first + (spoke + 1) % _RIM], axis=1)
    return Mesh.of(np.concatenate([points, rim.reshape(-1, 3)]), triangles, np.concatenate([colors, rim_colors]))
