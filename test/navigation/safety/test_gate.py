"""The gate, on a few made-up readings."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.robot import Blocked, StaleSensors, Trespass
from agent3d_ros.scene.paths import GridPlanner, every_cm
from support.robots import CELLS, OPEN, Steered, sweep_of


@pytest.mark.parametrize(
    ("range_m", "allowed"),
    [
        (math.inf, True),
        (9, True),
        (3, True),
        (0.5, False),
        (0.15, False),
        (-math.inf, False),
        (math.nan, False),
        (0, False),
        (0.05, False),
    ],
)
def test_only_a_range_beyond_the_way_is_clear(range_m, allowed):
    steered = Steered()
    steered.gate.see_laser(sweep_of(range_m, steered.base))
    assert steered.allows(1.45, 2) == allowed


def test_a_laser_that_is_blind_ahead_holds_the_base_and_one_that_stays_empty_ends_the_run():
    steered, ranges_m = Steered(), np.full(360, 3.0)
    ranges_m[140:220] = math.nan
    steered.gate.see_laser(sweep_of(ranges_m, steered.base))
    assert not steered.allows(1.45, 2)
    steered.gate.see_laser(sweep_of(math.nan, steered.base))
    steered.time_s += 6
    with pytest.raises(StaleSensors, match="laser measures nothing"):
        steered.allows(1.45, 2)


@given(st.floats(-3, 3), st.sampled_from([0, math.pi]), st.sampled_from([1, -1]), st.integers(0, 359))
def test_a_laser_clears_up_to_its_hits_however_it_is_mounted(yaw, roll, sense, ray):
    ranges_m = np.full(360, math.nan)
    ranges_m[ray] = 2
    sweep = sweep_of(ranges_m, mount=poses.from_euler([0, 0, 0], roll=roll, yaw=yaw), step_rad=sense * math.tau / 360)
    (hit,) = sweep.hits(0.18)
    assert sweep.clears(np.array([0.9 * hit, 1.1 * hit, -0.9 * hit])).tolist() == [True, False, False]


def test_a_base_that_another_program_steers_may_turn_before_a_wall_but_not_drive_at_it():
    steered = Steered()

    def allows(x):
        steered.move(x, 2)
        steered.gate.see_laser(sweep_of(np.where(np.arange(360) == 180, 1.45 - x, math.inf), steered.base))
        return steered.gate.allows(np.array([(1.0, 2.3)]))

    assert [allows(1), allows(1)] == [True, True]
    assert [allows(1.05), allows(1.05)] == [False, False]


def test_the_real_motion_is_judged_against_the_bans_even_backwards():
    steered = Steered(banned=CELLS[..., 0] < 0.6)
    assert steered.allows(1.45, 2)
    steered.move(0.96, 2)
    with pytest.raises(Trespass):
        steered.allows(1.45, 2)


@given(st.floats(1.1, 2.9), st.floats(1.1, 3.9))
def test_a_base_within_a_ban_takes_the_shortest_way_out_and_stays_out(x, y):
    banned = ((CELLS > 1) & (CELLS < (3, 4))).all(axis=-1)
    path = every_cm(GridPlanner(OPEN, np.array([x, y]), 0.18, 0.15, banned).path_to(np.array([5.0, 2.5])))
    is_inside = banned[OPEN.index(path)]
    assert is_inside.sum() / 100 < min(x - 1, 3 - x, y - 1, 4 - y) + 0.25
    assert not is_inside[is_inside.argmin() + 10 :].any()


def test_a_stop_before_unseen_floor_says_which_cells_to_plan_round():
    steered = Steered()
    assert not steered.allows(1, 3.8)  # to the side of the camera
    steered.time_s += 0.1 + steered.gate.health.settings.patience_s
    steered.move(1, 2)
    with pytest.raises(Blocked, match="has not been seen") as stop:
        steered.allows(1, 3.8)
    cells = stop.value.points
    assert len(cells)
    assert not steered.gate.floor.holds(cells).any()
    assert np.abs(cells[:, 0] - 1).max() < 0.2
