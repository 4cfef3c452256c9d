import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.motion.follower import PathFollower
from agent3d_ros.navigation.robot import GoalNotReached, Stuck

angles = st.floats(-math.pi, math.pi)


def follow(path, yaw, goal_yaw, speed=0.5, grip=1.0, drift=0.0):
    """A base that obeys each command one tick late."""
    follower, trail, pending = PathFollower(path, goal_yaw, speed), [path[0]], (0.0, 0.0)
    while velocity := follower.velocity(poses.from_euler([*trail[-1], 0], yaw=yaw), 0.05):
        assert 0 <= velocity[0] <= speed
        assert len(trail) < 5000
        yaw += pending[1] * 0.05
        trail.append(trail[-1] + grip * pending[0] * 0.05 * np.array([math.cos(yaw), math.sin(yaw)]) + (0, drift))
        pending = velocity
    return np.array(trail), yaw


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)), min_size=1, max_size=4), angles, angles)
def test_any_path_is_followed_within_centimetres(points, yaw, goal_yaw):
    path = np.array(points)
    trail, last_yaw = follow(path, yaw, goal_yaw)
    line = np.vstack([path, *(np.linspace(a, b, 500) for a, b in zip(path, path[1:], strict=False))])
    assert cKDTree(line).query(trail)[0].max() < 0.045
    assert math.dist(trail[-1], path[-1]) < 0.045
    assert abs(poses.wrap(last_yaw - goal_yaw)) < 0.05


def test_a_slow_base_is_not_stuck():
    assert follow(np.array([(0, 0), (1, 0)]), 0, 3, speed=0.02)[0][-1, 0] > 0.96


@pytest.mark.parametrize(
    ("fault", "error", "message"), [({"grip": 0}, Stuck, "held up"), ({"drift": 0.05}, GoalNotReached, "left its path")]
)
def test_a_base_that_does_not_obey_misses_its_goal(fault, error, message):
    with pytest.raises(error, match=message):
        follow(np.array([(0, 0), (2, 0)]), 0, 0, **fault)
