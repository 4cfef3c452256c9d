import math

import numpy as np
import pytest

from agent3d_ros.navigation.motion.navigator import HOP_M
from agent3d_ros.navigation.robot import Blocked, Cancelled, GoalNotReached, NotStarted, Stuck
from agent3d_ros.scene.paths import every_cm
from support.robots import blob_at, navigator_at

GOAL = np.array([5.0, 2.0])


def test_a_hop_is_looked_along_first_and_ends_facing_what_it_is_told_to():
    navigator = navigator_at(1, 2, math.pi)
    navigator.hop(GOAL, face=np.array([2.5, 4]))
    assert len(navigator.views) == 2
    assert navigator.position == pytest.approx((1 + HOP_M, 2), abs=0.03)
    assert navigator.yaw == pytest.approx(math.pi / 2, abs=0.03)


def test_a_hop_ends_before_floor_that_has_not_been_seen_and_the_base_steps_back_to_see_it():
    navigator = navigator_at(1, 2)
    floor = navigator.robot.gate.floor
    floor.bears = floor.holds = lambda spots: spots[:, 0] < 2
    navigator.hop(GOAL)
    assert navigator.position[0] == pytest.approx(1.95, abs=0.02)
    navigator.hop(np.array([2.6, 2]))  # in the camera's blind zone
    assert math.dist(navigator.position, (2, 2)) > 1


def test_what_has_blocked_the_way_is_planned_round():
    navigator = navigator_at(1, 2)
    navigator.robot.errors = [Blocked("Someone.", blob_at(2, 2), is_lasting=False)]
    with pytest.raises(Blocked):
        navigator.hop(GOAL)
    navigator.hop(GOAL)
    assert np.linalg.norm(every_cm(navigator.robot.paths[-1]) - (2, 2), axis=1).min() > 0.28
    assert navigator.missed_goals == []


def test_a_missed_goal_is_tried_again_only_by_the_next_search():
    navigator = navigator_at(1, 2)
    navigator.robot.errors = [GoalNotReached("No.")]
    with pytest.raises(GoalNotReached):
        navigator.hop(GOAL)
    assert np.linalg.norm(navigator.goals() - GOAL, axis=1).min() > 0.4
    navigator.begin_search()
    assert np.linalg.norm(navigator.goals() - GOAL, axis=1).min() < 0.05


def test_a_base_that_twice_does_not_set_off_is_stuck():
    navigator = navigator_at(1, 2)
    navigator.robot.errors = [NotStarted("Held."), NotStarted("Held.")]
    for error in (NotStarted, Stuck):
        with pytest.raises(error):
            navigator.hop(GOAL)
    assert len(navigator.robot.contacts) == 1


def test_nothing_moves_after_a_cancel():
    cancels = []
    navigator = navigator_at(1, 2, cancelled=lambda: bool(cancels))
    cancels.append(True)
    with pytest.raises(Cancelled):
        navigator.hop(GOAL)
    assert navigator.robot.paths == []
