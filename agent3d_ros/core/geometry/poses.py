"""Rigid transforms as 4×4 matrices named `a_from_b`. Quaternions are x, y, z, w."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry.camera import Array

# REP 103: a body has x forward, y left and z up; an optical frame has z forward, x right and y down.
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

Vector = Sequence[float] | Array


def from_parts(turn: Array, position: Vector) -> Array:
    """`turn` is a 3×3 rotation matrix."""
    pose = np.eye(4)
    pose[:3, :3] = turn
    pose[:3, 3] = position
    return pose


def from_euler(position: Vector, roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Array:
    return from_parts(Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix(), position)


def from_quaternion(position: Vector, quaternion: Vector) -> Array:
    if not np.isfinite([*position, *quaternion]).all() or abs(np.linalg.norm(quaternion) - 1) > 0.1:
        raise ValueError("the pose is not finite, or its quaternion does not have length 1")
    return from_parts(Rotation.from_quat(quaternion).as_matrix(), position)


def from_twist(twist: Array) -> Array:
    """A shift, and then a rotation vector."""
    return from_parts(cv2.Rodrigues(np.array(twist[3:], float))[0], twist[:3])


def rigid(pose: Array) -> Array:
    """With its rotation made exact. A tracker's matrices gather rounding errors."""
    return from_parts(Rotation.from_matrix(pose[:3, :3]).as_matrix(), pose[:3, 3])


def quaternion_of(pose: Array) -> Array:
    return Rotation.from_matrix(pose[:3, :3]).as_quat()


def look(position: Vector, yaw: float, down: float = 0.0) -> Array:
    """`map_from_camera` for an upright optical camera, tilted `down` radians below the horizon."""
    return from_euler(position, pitch=down, yaw=yaw) @ BODY_FROM_OPTICAL


def heading(map_from_camera: Array) -> float:
    """The yaw of an optical camera's line of sight."""
    return math.atan2(map_from_camera[1, 2], map_from_camera[0, 2])


def wrap(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


def invert(pose: Array) -> Array:
    return from_parts(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def apply(a_from_b: Array, points: Array) -> Array:
    return points @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def separation(a: Array, b: Array) -> tuple[float, float]:
    """Metres and radians between two poses."""
    cosine = (np.sum(a[:3, :3] * b[:3, :3]) - 1) / 2
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), math.acos(min(1.0, max(-1.0, cosine)))


def interpolate(a: Array, b: Array, share: float) -> Array:
    start = Rotation.from_matrix(a[:3, :3])
    turn = (start.inv() * Rotation.from_matrix(b[:3, :3])).as_rotvec()
    return from_parts(
        (start * Rotation.from_rotvec(share * turn)).as_matrix(), a[:3, 3] + share * (b[:3, 3] - a[:3, 3])
    )


def best_fit(points: Array, targets: Array) -> Array:
    """The rigid transform that brings each point nearest to its target."""
    middle = points.mean(axis=0)
    target_middle = targets.mean(axis=0)
    turn = best_turn(points - middle, targets - target_middle)
    return from_parts(turn, target_middle - turn @ middle)


def best_turn(vectors: Array, targets: Array) -> Array:
    """The Kabsch algorithm."""
    left, _, right = np.linalg.svd(targets.T @ vectors)
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right


def level(up: Vector) -> Array:
    """The smallest rotation that turns `up` to +Z."""
    unit = np.asarray(up, float) / np.linalg.norm(up)
    axis = np.cross(unit, [0, 0, 1.0])
    sine = float(np.linalg.norm(axis))
    axis = axis / sine if sine > 1e-9 else np.array([1.0, 0, 0])
    return from_parts(Rotation.from_rotvec(axis * math.atan2(sine, unit[2])).as_matrix(), np.zeros(3))
