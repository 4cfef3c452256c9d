import time

import pytest

from agent3d_ros.action import Ask, Chat, Describe, Plan
from agent3d_ros.core.geometry.pictures import from_jpeg
from agent3d_ros.srv import LoadMap
from support.bags import START_S, record
from support.frames import room_frames
from support.scenes import SOFA_AT
from support.server import refusal


@pytest.mark.models
def test_all_four_tasks_work_on_the_live_map(probe):
    def done(kind, **goal):
        return probe.result(probe.send(kind, **goal))

    probe.start("mapper", preset="fast")
    probe.start("reasoner")
    probe.until(lambda: probe.statuses)
    assert done(Describe).code == Describe.Result.NO_MAP
    probe.play(record(room_frames()))
    probe.until(lambda: probe.statuses[-1].labelled_until.sec >= START_S + 3, 300)

    color, absent = done(Ask, questions=["What colour is the sofa?", "Where is the elephant?"]).answers
    assert (color.answer, color.basis, color.objects[0].label) == ("red", "seen", "sofa")
    assert (absent.answer, absent.basis) == ("can't tell: the elephant was not seen", "unknown")
    assert from_jpeg(color.views[0].data.tobytes()).any()
    assert "sofa" in done(Describe).description.answer
    assert done(Ask, questions=[" "]).code == Ask.Result.BAD_REQUEST
    reply = done(Chat, message="Is there a sofa?").reply
    assert reply.answer == "yes" and 0.5 <= reply.confidence <= 1
    assert (color.guess, reply.guess) == ("red", "yes")
    assert absent.confidence <= 0.5
    assert done(Chat, message="How long is it?").reply.objects[0].label == "sofa"
    (step,) = done(Plan, task="Go to the sofa").steps
    assert step.reachable
    assert step.pose.pose.position.x == pytest.approx(SOFA_AT[0], abs=1)
    assert 1.08 < step.pose.pose.position.y < 1.6


def test_a_slow_endpoint_can_be_cancelled_and_a_failing_one_has_a_code(probe, recorded_folder, server):
    server.script, feedback = [lambda *_: time.sleep(5), refusal(401, "bad key")], []
    probe.start("mapper", labeller="none")
    probe.start("reasoner", vlm_model="scripted", vlm_url=server.url, vlm_retries=0)
    assert probe.call("load_map", LoadMap, path=str(recorded_folder)).success
    slow = probe.send(Describe, feedback)
    probe.until(lambda: server.requests and feedback)
    slow.cancel_goal_async()
    assert probe.result(slow).code == Describe.Result.CANCELLED
    failed = probe.result(probe.send(Describe))
    assert failed.code == Describe.Result.VLM_FAILED
    assert "OPENAI_API_KEY" in failed.message
