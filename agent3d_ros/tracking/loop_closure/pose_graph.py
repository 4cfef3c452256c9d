"""Bending a path a little more, so that the passes that saw the same surfaces agree.

A loop closure says only where the path's end belongs. Where the path crosses itself on the way, the pictures say more.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.loop_closure.deformation import YAW_VARIANCE
from agent3d_ros.tracking.loop_closure.submaps import Pair, Submap
from agent3d_ros.tracking.odometry.keyframe_graph import block_diagonal

REACHES_M = (0.3, 0.2, 0.12, 0.08, 0.05, 0.04)  # how far apart two surfaces may be and still attract, in each round
PIXEL_VARIANCE = 0.15**2  # far more than a pixel's own, since the errors in one picture are correlated
POSITION_VARIANCE = 0.02**2  # of odometry, in m² for each metre
LEAST_LINK_M = 0.02


def refined(submaps: Sequence[Submap], path: Array, free: range, pairs: Sequence[Pair]) -> Array:
    """Only the poses in `free` move, and only in x, y and yaw. The ones before and after them must exist."""
    pairs = [(a, b) for a, b in pairs if a in free or b in free]
    if not pairs:
        return path
    links = np.array([(i + 1, i) for i in range(free.start - 1, free.stop)])
    steps_m = np.diff([submap.travelled_m for submap in submaps[free.start - 1 : free.stop + 1]]).clip(LEAST_LINK_M)
    variances = POSITION_VARIANCE * steps_m[:, None] * (1, 1, YAW_VARIANCE)
    stiffness = np.eye(3) / variances[:, None]
    path = path.copy()
    moved = np.zeros((len(path), 3))
    unknowns = slice(3 * free.start, 3 * free.stop)

    for reach_m in REACHES_M:
        equations = [submaps[b].depth.pull(submaps[a].depth, path[b], path[a], reach_m) for a, b in pairs]
        weights, slopes = (np.array(part) / PIXEL_VARIANCE for part in zip(*equations, strict=True))
        of_pictures = _differences(np.array(pairs), path)
        of_links = _differences(links, path)
        odometry = of_links.T @ block_diagonal(stiffness) @ of_links
        system = (odometry + of_pictures.T @ block_diagonal(weights) @ of_pictures).tocsc()
        slope = odometry @ moved.ravel() + of_pictures.T @ slopes.ravel()

        step = spsolve(system[unknowns, unknowns], -slope[unknowns]).reshape(-1, 3)
        moved[free] += step
        path[free, :2, 3] += step[:, :2]
        path[free, :3, :3] = Rotation.from_rotvec(step[:, 2:] * (0, 0, 1)).as_matrix() @ path[free, :3, :3]
    return path


def _differences(pairs: Array, path: Array) -> sparse.csr_matrix:
    """The Jacobian of how each pair's first pose moves against its second, by every pose's x, y and yaw."""
    first, second = pairs.T
    dx, dy = (path[first, :2, 3] - path[second, :2, 3]).T
    row = 3 * np.arange(len(pairs))
    one = np.ones(len(pairs))
    entries = [(one, row + axis, 3 * first + axis) for axis in range(3)]
    entries += [(-one, row + axis, 3 * second + axis) for axis in range(3)]
    entries += [(dy, row, 3 * second + 2), (-dx, row + 1, 3 * second + 2)]
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_matrix((values, (rows, columns)), (3 * len(pairs), 3 * len(path)))
