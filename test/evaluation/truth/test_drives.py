import numpy as np
import pytest

from agent3d_ros.evaluation.truth.drives import STEP_M, bases_along


def test_a_base_turns_on_the_spot_and_drives_each_leg_straight():
    bases = np.array(bases_along(np.array([(0.0, 0), (1, 0), (1, 0), (1, 1)]), 0.0))
    moves = np.diff(bases[:, :2, 3], axis=0)
    lengths_m = np.linalg.norm(moves, axis=1)
    assert lengths_m == pytest.approx([STEP_M] * 10 + [0] * 10 + [STEP_M] * 10)
    assert moves == pytest.approx(lengths_m[:, None] * bases[1:, :2, 0])
