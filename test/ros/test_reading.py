"""The do action with a scripted model. It tests the protocol, never accuracy."""

import numpy as np

from agent3d_ros.action import Do
from agent3d_ros.app.revising import save_map
from agent3d_ros.sources.scans.scan import Scan
from support.proposals import plan, screening, step
from support.ros_base import Base
from support.server import refusal
from support.two_rooms import FURNISHED, first_day, mesh_of


def test_a_model_reads_a_goal_and_foreign_words_stop_its_run(probe, server, tmp_path):
    save_map(first_day(), tmp_path / "known")
    base = Base(probe, "cmd_vel")
    own = {"labeller": "none", "poses": "given", "allow_motion": True, "driver": "cmd_vel", "sensor_timeout_s": 60}
    probe.start("planner", known_map=tmp_path / "known", vlm_model="scripted", vlm_url=server.url, **own)
    base.put(Scan(mesh_of(FURNISHED), np.eye(4)), "0.6,1.95,0")
    server.script = [screening(intent="ban"), refusal(401, "bad key")]
    for words, code in (("Fahr nie zum Bett", Do.Result.BAD_REQUEST), ("Va au lit", Do.Result.VLM_FAILED)):
        assert (probe.result(probe.send(Do, instruction=words)).code, base.driven_m) == (code, 0)

    server.script = [screening(), plan(step("go_to", "the bed", "Fahr zum Bett"))]
    handle = probe.send(Do, instruction="Fahr zum Bett")
    probe.until(lambda: base.driven_m > 0.1, 180)
    assert probe.result(probe.send(Do, instruction="Bleib stehen")).code == Do.Result.CANCELLED
    result = probe.result(handle)
    assert (result.code, [each.text for each in result.steps]) == (Do.Result.CANCELLED, ["go to the bed"])
