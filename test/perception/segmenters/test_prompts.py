import numpy as np
import pytest

from agent3d_ros.perception.segmenters.prompts import in_gaps, on_grid, on_spots


def test_the_grid_has_each_point_once_and_begins_in_the_corners():
    points = on_grid(4)
    assert len(np.unique(points, axis=0)) == 16
    assert (np.abs(points[:4] - 0.5) == 0.375).all()


def test_a_spot_is_prompted_unless_it_has_a_mask_of_its_own():
    color = np.full((100, 100, 3), 200, np.uint8)
    color[20:25, 70:75] = 0
    wall = np.ones((100, 100))
    own = np.where(color[..., 0] == 0, 1, -1)
    assert on_spots(color, [wall]) == pytest.approx(np.array([[0.725, 0.225]]), abs=0.011)
    assert len(on_spots(color, [wall, own])) == 0


def test_the_widest_gap_is_prompted_first_and_a_crack_never():
    uncovered = np.zeros((100, 100), np.uint8)
    uncovered[10:15, 10:15] = 1
    uncovered[50:71, 20:41] = 1
    uncovered[:, 90] = 1
    assert in_gaps(uncovered, 8).tolist() == [[0.305, 0.605], [0.125, 0.125]]
