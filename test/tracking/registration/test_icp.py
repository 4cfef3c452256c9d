import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.registration.icp import FINE, OrientedPoints, SeenCloud, refined
from support.box_room import are_near


def corner(count, thickness_m, rng):
    """Two walls and a floor, and their normals."""
    normals = np.eye(3)[rng.integers(3, size=count)]
    points = rng.uniform(0, 3, (count, 3)) * (1 - normals)
    return points + normals * rng.uniform(-0.5, 0.5, (count, 1)) * thickness_m, normals


def test_it_finds_the_middle_of_walls_that_noise_has_made_thick():
    rng = np.random.default_rng(0)
    source = OrientedPoints(*corner(1000, 0, rng), np.ones(1000))
    target = SeenCloud(*corner(30_000, 0.15, rng))
    found = refined(source, target, poses.from_euler([0.12, -0.1, 0], yaw=0.04), FINE)
    assert are_near(found, np.eye(4), 0.015, 0.005)
