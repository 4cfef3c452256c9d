"""Bending a path so that its end moves as a loop closure says, and moving a map along with it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array

YAW_VARIANCE = 0.25  # of odometry, in rad² for each m² of its variance in position


@dataclass(frozen=True, eq=False)
class Deformation:
    """A rigid move for each submap of the past. `starts_m` are the odometer's values at which the submaps start."""

    starts_m: Array
    moves: Array

    def at(self, odometer_m: Array | float) -> Array:
        """`new_from_old` for what was seen at these values of the odometer."""
        return self.moves[self.submaps_at(odometer_m)]

    def submaps_at(self, odometer_m: Array | float) -> Array:
        rounded_m = np.asarray(odometer_m, np.float32)  # as voxels hold them
        return np.searchsorted(self.starts_m.astype(np.float32), rounded_m, side="right") - 1

    def apply(self, points: Array, odometer_m: Array | float) -> Array:
        moves = self.at(np.broadcast_to(odometer_m, len(points)))
        return np.einsum("nij,nj->ni", moves[:, :3, :3], points) + moves[:, :3, 3]


def blended(path: Array, shares: Array, jump: Array) -> Array:
    """Each pose goes its share of the way that `jump` would take it. `shares` rise from 0 to 1."""
    moved = path.copy()
    turn = Rotation.from_matrix(jump[:3, :3]).as_rotvec()
    moved[:, :3, :3] = Rotation.from_rotvec(shares[:, None] * turn).as_matrix() @ path[:, :3, :3]
    moved[:, :3, 3] += shares[:, None] * (poses.apply(jump, path[:, :3, 3]) - path[:, :3, 3])
    return moved


def relaxed(path: Array, shares: Array, jump: Array, yaw_variance: float = YAW_VARIANCE) -> Array:
    """As a pose graph does it: the least change to the steps of the path that moves its last pose by `jump`.

    A small turn early on the path moves its end far, so most of a shift is explained by heading.
    """
    positions = path[:, :3, 3]
    weights = np.diff(shares, prepend=0)
    end = poses.apply(jump, positions[-1])
    turn = Rotation.from_matrix(jump[:3, :3]).as_rotvec()

    levers = np.cross([0, 0, 1], positions[-1] - positions)  # how the end moves for a radian of yaw at each step
    jacobian = np.column_stack([levers, np.ones(len(path))])
    stiffness = np.diag([1.0, 1, 1, 0]) + yaw_variance * (jacobian.T * weights) @ jacobian
    multipliers = np.linalg.solve(stiffness, np.append(end - positions[-1], turn[2]))
    yaws = np.cumsum(yaw_variance * weights * (jacobian @ multipliers))
    turns = Rotation.from_rotvec(np.column_stack([shares[:, None] * turn[:2], yaws])).as_matrix()

    steps = np.einsum("nij,nj->ni", turns[:-1], np.diff(positions, axis=0))
    bent = positions[0] + np.vstack([np.zeros(3), np.cumsum(steps, axis=0)])
    moved = path.copy()
    moved[:, :3, :3] = turns @ path[:, :3, :3]
    moved[:, :3, 3] = bent + shares[:, None] * (end - bent[-1])
    return moved
