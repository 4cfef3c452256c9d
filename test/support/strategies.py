"""Random geometry for property tests. The profile in conftest.py seeds it."""

import numpy as np
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses

seeds = st.integers(0, 10_000)
angles = st.floats(-3.1, 3.1)
vectors = st.tuples(*[st.floats(-100, 100)] * 3)
rigid = st.builds(poses.from_euler, vectors, angles, angles, angles)


def motions(most):
    """Of up to `most` metres along each axis, and as many radians about each."""
    return st.tuples(*[st.floats(-most, most)] * 6).map(np.array).map(poses.from_twist)
