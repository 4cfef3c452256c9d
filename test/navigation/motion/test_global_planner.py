import numpy as np
import pytest

from agent3d_ros.core.geometry.occupancy import OCCUPIED
from agent3d_ros.navigation.motion.blockages import BLOCKED_STOPS, Blockages
from support.robots import OPEN, base_at, blob_at, navigator_at, wall


def occupied(blockages, stop, *spots):
    return (blockages.drawn_in(OPEN, stop).cells[OPEN.index(np.array(spots))] == OCCUPIED).tolist()


def test_a_blockage_lapses_unless_it_is_lasting():
    blockages = Blockages()
    blockages.add(np.array([(1.0, 1)]), stop=2)
    blockages.add(np.array([(2.0, 2)]), stop=2, is_lasting=True)
    assert occupied(blockages, 2 + BLOCKED_STOPS, (1, 1), (2, 2)) == [True, True]
    assert occupied(blockages, 3 + BLOCKED_STOPS, (1, 1), (2, 2)) == [False, True]
    assert [blockages.forget(3), blockages.forget(3)] == [True, False]
    assert occupied(blockages, 3, (1, 1), (2, 2)) == [False, True]


def test_a_barrier_lies_before_the_base_and_is_wider():
    blockages = Blockages()
    blockages.add_barrier(base_at(2, 2, np.pi / 2), 0.18)
    assert occupied(blockages, 999, (2, 2.3), (2.4, 2.3), (2, 2.1), (2, 1.7)) == [True, True, False, False]


def test_goals_can_be_reached_and_are_not_where_one_was_missed():
    planner = navigator_at(1, 2, walls=wall(3, 0, 5))
    planner.missed_goals.append(np.array([2.0, 3]))
    assert planner.goals()[:, 0].max() == pytest.approx(2.7, abs=0.06)
    assert np.linalg.norm(planner.goals() - (2, 3), axis=1).min() == pytest.approx(0.4, abs=0.03)


def test_a_wall_hides_a_thing_and_the_place_to_see_it_from_lies_beyond_the_wall():
    planner = navigator_at(2.5, 1, walls=wall(3, 0, 3))
    assert planner.in_sight(np.array([(2.5, 1), (4, 2.5)]), blob_at(4, 1)).tolist() == [False, True]
    stand = planner.stand_before(np.array([4, 1, 0.5]), 1.4)
    assert stand[0] > 3
    assert np.linalg.norm(stand - (4, 1)) == pytest.approx(1.4, abs=0.06)
    assert planner.stand_before(np.array([1.1, 1, 0.5]), 1.4) is None
