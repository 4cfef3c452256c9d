import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import NoTransform, TransformBuffer


def moving(*stamps):
    transforms = TransformBuffer()
    transforms.add("base", "left", 0, poses.from_euler([0, 1, 0]), static=True)
    transforms.add("map", "door", 0, poses.from_euler([5, 0, 0]), static=True)
    for stamp in stamps:
        transforms.add("/map", "/base", stamp, poses.from_euler([stamp, 0, 0], yaw=stamp))
    return transforms


@given(st.floats(0, 0.9), st.permutations([0, 0.3, 0.6, 0.9]))
def test_a_lookup_interpolates_across_branches_whatever_the_order_of_arrival(t, stamps):
    assert np.allclose(moving(*stamps).lookup("door", "left", t)[:3, 3], [t - np.sin(t) - 5, np.cos(t), 0])


@pytest.mark.parametrize("t", [-0.1, 5, 10.1])
def test_nothing_is_guessed_outside_the_samples_or_across_a_long_gap(t):
    with pytest.raises(NoTransform, match="from map to base at the image's time"):
        moving(0, 1, 10).lookup("map", "left", t)


def test_a_clock_that_jumps_back_starts_afresh():
    assert moving(100, 101, 1, 2).lookup("map", "base")[0, 3] == 2


def test_a_loop_is_refused_and_separate_trees_are_named():
    with pytest.raises(ValueError, match="loop"):
        moving(0).add("left", "map", 0, np.eye(4))
    with pytest.raises(NoTransform, match="from map to left"):
        moving().lookup("map", "left")
