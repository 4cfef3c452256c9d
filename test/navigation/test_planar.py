import math

import numpy as np
import pytest

from agent3d_ros.navigation.planar import bearing_of, distances_from, gaps_to, yaw_of
from support.robots import base_at


def test_angles_count_from_x_to_y():
    assert bearing_of(np.array([0, 2])) == pytest.approx(math.pi / 2)
    assert yaw_of(base_at(5, 5, -2.5)) == pytest.approx(-2.5)


def test_distances_ignore_heights():
    points = np.array([(3.0, 4, 9), (0, 1, -9)])
    assert distances_from(np.array([0, 0, 7]), points).tolist() == [5, 1]
    assert [gaps_to(points, np.zeros(3), nth) for nth in (1, 2, 3)] == [1, 5, math.inf]
