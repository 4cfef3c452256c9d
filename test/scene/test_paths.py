import numpy as np
import pytest

from agent3d_ros.scene.paths import GridPlanner, cut_path, every_cm, length_m, most_open_spot, short_of
from support.flats import made_up_map

CORNER = np.array([(0, 0), (2, 0), (2, 1)], float)
KITCHEN, STUDY = np.array([3.3, 0.7]), np.array([5.0, 0.7])


def test_a_path_is_cut_by_its_length():
    assert length_m(CORNER) == 3
    assert cut_path(CORNER, 2.5).tolist() == [[0, 0], [2, 0], [2, 0.5]]
    assert short_of(CORNER, 2).tolist() == [[0, 0], [1, 0]]
    assert short_of(CORNER, 0) is CORNER
    assert short_of(CORNER, 9).tolist() == [[0, 0]]
    assert np.linalg.norm(np.diff(every_cm(CORNER), axis=0), axis=1).max() <= 0.01


def test_a_path_goes_through_the_door_if_the_base_fits():
    grid = made_up_map().occupancy
    points = every_cm(GridPlanner(grid, KITCHEN, 0.2).path_to(STUDY))
    assert 1.7 <= points[np.abs(points[:, 0] - 4.05).argmin(), 1] <= 2.2
    assert GridPlanner(grid, KITCHEN, 0.5).path_to(STUDY) is None


def test_a_ban_closes_the_door_and_a_base_inside_one_gets_only_a_way_out():
    grid = made_up_map().occupancy
    forbidden = np.abs(grid.position(*np.indices(grid.cells.shape))[..., 0] - 4.05) < 0.4
    assert GridPlanner(grid, KITCHEN, 0.2, forbidden=forbidden).path_to(STUDY) is None
    inside = GridPlanner(grid, np.array([4.3, 2.0]), 0.2, forbidden=forbidden)
    assert inside.way_out.any()
    assert inside.path_to(STUDY) is not None
    assert inside.path_to(KITCHEN) is None


def test_the_most_open_spot_of_an_empty_flat_is_the_middle_of_its_larger_room():
    assert most_open_spot(made_up_map(()).occupancy, 0.2) == pytest.approx((2.05, 2), abs=0.1)
