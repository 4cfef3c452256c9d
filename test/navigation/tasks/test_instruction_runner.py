"""The order of steps and what ends it, with a scripted robot in two made-up rooms."""

import pytest

from agent3d_ros.language.binding import TaskStep
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.loop import NavigationGoal
from agent3d_ros.navigation.search.policies import Policies
from agent3d_ros.navigation.tasks.instruction_runner import InstructionRunner
from support.robots import ScriptedSight, navigator_at, place_of, scene_with

KITCHEN = place_of("the kitchen")
BEDROOM = place_of("the bedroom")
CLEANING = [
    TaskStep("go_to", "go", BEDROOM),
    TaskStep("skill", "clean", BEDROOM, skill="clean"),
    TaskStep("return", "return"),
]


def run(steps, skills=None, on_step=lambda step: None):
    navigator = navigator_at(2, 2.5)
    sight = ScriptedSight(scene_with("kitchen", "bedroom"))
    policies = Policies(navigator, sight, rule=None, vlm=None, by_distance=False)
    goal = NavigationGoal(navigator, 9, lambda stop: None)
    return InstructionRunner(goal, sight, policies, policies.to, None, skills or {}).run(steps, on_step)


def test_each_step_is_told_as_it_begins_and_as_it_ends():
    told = []
    calls = []
    result = run(CLEANING, {"clean": lambda call: calls.append(call) or True}, told.append)
    assert (result.done, result.message) == (True, "Done.")
    assert [(step.number, step.done) for step in told] == [(n, done) for n in (1, 2, 3) for done in (False, True)]
    assert [(call.thing, call.position, call.box) for call in calls] == [("the bedroom", (4.5, 2.5, 0), None)]
    assert result.path[-1] == pytest.approx((2, 2.5), abs=0.05)


def cancel(call):
    raise Cancelled


@pytest.mark.parametrize(
    ("skills", "words"),
    [({}, "has no skill 'clean'"), ({"clean": lambda call: False}, "'clean' failed."), ({"clean": cancel}, "stopped")],
)
def test_a_step_that_fails_ends_the_instruction(skills, words):
    result = run(CLEANING, skills)
    assert result.message.startswith("Not done: step 2, clean.")
    assert words in result.message
    assert result.steps[2].message == "It was not begun."


def test_a_later_step_that_a_ban_shuts_off_keeps_the_base_from_setting_out():
    result = run([TaskStep("keep_away", "avoid", BEDROOM), TaskStep("go_to", "cook", KITCHEN), *CLEANING])
    assert result.message.startswith("Not done: step 3, go. No known way")
    assert (result.length_m, result.steps[1].message) == (0, "It was not begun.")
