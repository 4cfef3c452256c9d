import math
from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.robot import Blocked, GoalNotReached
from agent3d_ros.navigation.tasks.exploring import DETOURS, drive_to, explore
from agent3d_ros.navigation.tasks.surveyors import CameraMount
from support.robots import base_at, blob_at, navigator_at, wall


def explored(budget, worth_seeing=99, failing=()):
    """The cameras are the numbers from 0 on."""

    def survey_now(tried):
        return SimpleNamespace(first=len(tried), gains=lambda: [100 if len(tried) < worth_seeing else 0])

    def choose(survey, count):
        return [SimpleNamespace(map_from_camera=survey.first + i) for i in range(count)]

    def visit(camera):
        if camera in failing:
            raise GoalNotReached("No.")

    return list(explore(SimpleNamespace(choose=choose), survey_now, visit, lambda: budget, per_round=2))


def test_exploring_ends_with_its_budget_or_when_nothing_new_is_left():
    assert explored(5) == [0, 1, 2, 3, 4]
    assert explored(5, worth_seeing=2) == [0, 1]


def test_exploring_goes_on_after_two_failures_in_a_row_but_not_after_three():
    assert explored(6, failing=(0, 1, 3, 4)) == [2, 5]
    with pytest.raises(GoalNotReached):
        explored(6, failing=(1, 2, 3))


def test_the_base_drives_the_whole_way_and_turns():
    navigator = navigator_at(1, 2, walls=wall(3, 0, 3))
    drive_to(np.array([4.0, 2]), 2.0, navigator, tolerance_m=0.25)
    assert (*navigator.position, navigator.yaw) == pytest.approx((4, 2, 2), abs=0.05)
    with pytest.raises(GoalNotReached, match="No free path"):
        drive_to(np.array([3.0, 2]), 0.0, navigator, tolerance_m=0.25)


def test_a_way_that_stays_blocked_is_given_up():
    navigator = navigator_at(1, 2)
    navigator.robot.errors = [Blocked("Someone.", blob_at(2, 2), is_lasting=False)] * 9
    with pytest.raises(GoalNotReached):
        drive_to(np.array([4.0, 2]), 0.0, navigator, tolerance_m=0.25)
    assert 1 < len(navigator.robot.paths) <= DETOURS + 1


@pytest.mark.parametrize(("camera_x", "base"), [(4.0, (4, 1.8)), (1.2, (1, 2))])
def test_the_base_goes_where_its_camera_is_at_the_goal_and_turns_on_the_spot(camera_x, base):
    mount = CameraMount(poses.look([1.2, 2, 1], 0, 0.2), base_at(1, 2), None)
    assert np.allclose(mount.base_goal(poses.look([camera_x, 2, 1], math.pi / 2, 0.2)), base_at(*base, math.pi / 2))
