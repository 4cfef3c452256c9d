"""Habitat's world has y up. Its agents and cameras have x right and y up, and look along −z."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.planar import bearing_of

# Habitat reads a GLB scene as having z up and y in front, so the map frame is the file's own.
MAP_FROM_HABITAT = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_OPTICAL_FROM_SENSOR = np.diag([1.0, -1, -1, 1])


def to_map(points: poses.Vector) -> Array:
    return poses.apply(MAP_FROM_HABITAT, np.array(points, float))


def to_habitat(points: poses.Vector) -> Array:
    return poses.apply(MAP_FROM_HABITAT.T, np.array(points, float)).astype(np.float32)


def sensor_state(map_from_camera: Array) -> tuple[Array, Array]:
    """The position and the quaternion (x, y, z, w) of a Habitat sensor that sees what an optical camera does."""
    pose = MAP_FROM_HABITAT.T @ map_from_camera @ _OPTICAL_FROM_SENSOR
    return pose[:3, 3].astype(np.float32), poses.quaternion_of(pose)


def yaw_of_agent(quaternion: poses.Vector) -> float:
    return bearing_of(to_map(-poses.from_quaternion((0, 0, 0), quaternion)[:3, 2]))
