import numpy as np
import pytest

from agent3d_ros.navigation.robot import (
    BlindStart,
    Cancelled,
    GoalNotReached,
    OutOfTime,
    PoseJumped,
    StaleSensors,
    Uncontrolled,
)
from agent3d_ros.navigation.search.decision import Decision, Once
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.navigation.search.loop import NavigationGoal
from support.robots import navigator_at, wall


def go_to(spot, navigator, max_steps=9):
    goal = NavigationGoal(navigator, max_steps, lambda stop: None)
    return goal.result(goal.pursue(lambda: SpotPolicy(navigator, np.array(spot), "the spot")))


def test_each_stop_is_recorded_with_its_own_views():
    result = go_to((3.5, 2), navigator_at(1, 2))
    assert (result.outcome, result.message) == ("found", "Found. The robot is at the spot.")
    assert [(step.decision, len(step.views)) for step in result.steps] == [
        ("go to the spot", 2),
        ("go to the spot", 1),
        ("stop", 1),
    ]
    assert result.length_m == pytest.approx(2.5, abs=0.05)


def test_max_steps_counts_moves():
    assert go_to((3.5, 2), navigator_at(1, 2), max_steps=2).found
    assert go_to((3.5, 2), navigator_at(1, 2), max_steps=1).message.endswith("The 1 moves of max_steps are spent.")


def test_a_spot_behind_a_wall_is_given_up():
    result = go_to((5.7, 2), navigator_at(4, 2, walls=wall(5.4, 0, 5)))
    assert result.message == "Not found. No free way leads to the spot, which is 1.7 m away."


@pytest.mark.parametrize(
    ("error", "outcome", "tries"),
    [
        (GoalNotReached("Why."), "stuck", 5),
        (Uncontrolled("Why."), "stuck", 1),
        (OutOfTime("Why."), "not found", 1),
        (StaleSensors("Why."), "stale sensors", 1),
        (PoseJumped("Why.", None), "lost", 1),
        (BlindStart(1.0, 2.0, False), "not ready", 1),
        (Cancelled("Why."), "cancelled", 1),
    ],
)
def test_each_error_has_its_outcome_and_only_a_missed_goal_is_tried_again(error, outcome, tries):
    navigator = navigator_at(1, 2)
    navigator.robot.errors = [error] * 9
    policy = Once(lambda: Decision("go", "", np.array([2.0, 2])))
    ending = NavigationGoal(navigator, 9, lambda stop: None).pursue(lambda: policy)
    assert (ending.outcome, len(navigator.robot.paths)) == (outcome, tries)
    assert str(error) in ending.message
