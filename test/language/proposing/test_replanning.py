"""A simulated robot in two made-up rooms, whose scripted model plans anew when a step fails."""

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.do import do_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.proposing.reader import InstructionReader
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.vlm.client import Vlm
from support.proposals import plan, screening, step
from support.server import prompt_of, refusal
from support.two_rooms import FURNISHED, first_day, mesh_of

WORDS = "Putz das Sofa"
CLEAN = step("skill", "the sofa", WORDS, skill="clean")


def do(server, skill, *script, **options):
    server.script = [screening(), plan(CLEAN), *script]
    settings = load_settings(
        start="3,3,0", labeller="none", vlm_model="scripted", vlm_url=server.url, vlm_retries=0, **options
    )
    robot = mesh_robot(Scan(mesh_of(FURNISHED), np.eye(4)), settings)
    return do_with(RobotRun(robot, settings, first_day()), WORDS, {"clean": skill})


@pytest.mark.slow
def test_a_new_plan_follows_a_failure_which_stays_in_the_result(server):
    outcomes = [False, True]
    result = do(server, lambda call: outcomes.pop(0))
    assert [(each.number, each.done) for each in result.steps] == [(1, True), (2, False), (3, True), (4, True)]
    assert result.done
    assert "Step 2 failed" in result.message
    assert "2. clean the sofa: The skill 'clean' failed." in prompt_of(server.requests[-1])


def cancel(call):
    raise Cancelled


@pytest.mark.slow
@pytest.mark.parametrize(
    ("skill", "script", "requests", "steps"),
    [(lambda call: False, [], 3, 4), (cancel, [], 2, 2), (lambda call: False, [refusal(500, "down")], 3, 2)],
)
def test_new_plans_are_bounded_and_none_follows_a_cancel_or_a_dead_endpoint(server, skill, script, requests, steps):
    result = do(server, skill, *script, max_replans=1)
    assert (result.done, len(server.requests), len(result.steps)) == (False, requests, steps)


@pytest.fixture
def replanned(true_map, server):
    asker = Asker(Grounding(true_map), 0.36)

    def replanned(words, failed, *steps, limits=()):
        server.script = [screening(*limits), plan(*steps)]
        vlm = Vlm.connect(load_settings(vlm_model="scripted", vlm_url=server.url, vlm_cache=False))
        reader = InstructionReader(words, asker, vlm, ["pick", "give", "open"])
        new = reader.replan(reader.read(), ["..."] * failed)
        return new and [each.text for each in new]

    return replanned


def test_a_new_plan_keeps_the_bans_and_the_ends_of_the_old_one(replanned):
    words = "Avoid the bedroom. Find a cup, then come back."
    limits = [("Avoid the bedroom", "keep_out", "the bedroom")]
    search, back = step("search", "a cup in the study", ""), step("return", "", "")
    assert replanned(words, 2, search, back, limits=limits) == ["find a cup in the study", "return to the start"]
    for faulty in (
        [step("go_to", "the bed", ""), search, back],
        [search],
        [back, search],
        [search, back, step("go_to", "the sofa", "")],
        [step("search", "a bowl", ""), back],
        [search, step("skill", "the fridge", "", skill="open"), back],
    ):
        assert replanned(words, 2, *faulty, limits=limits) is None
    give = step("skill", "the laptop", "", skill="give")
    assert replanned("Bring me the laptop", 4, give) == ["give the laptop"]
    assert replanned("Bring me the laptop", 4, step("go_to", "the bed", ""), give) is None
    assert replanned("Go to the sink in the kitchen", 1, step("go_to", "the sink in the bathroom", "")) is None


def test_no_new_plan_is_asked_for_where_it_cannot_help_or_might_lose_a_condition(replanned, server):
    assert replanned("Clean the sofa", 2) is None
    assert replanned("Go to the kitchen. If the stove is on, come back.", 1) is None
    assert not server.requests
