import shutil
from types import SimpleNamespace

import pytest

from agent3d_ros.app import doctor
from agent3d_ros.core.process import devices
from support.commands import run_json
from support.server import completion, refusal

pytestmark = pytest.mark.slow  # the check of the GPU imports torch


@pytest.fixture
def check(monkeypatch):
    """One check's status and detail, on a machine that has the named modules of ROS."""
    for slow in ("_renderer", "_fusion", "_vlm"):
        monkeypatch.setattr(doctor, slow, lambda settings: "")

    monkeypatch.setattr(devices, "gpu_fault", lambda device: "there is no GPU")

    def run(name, modules=(), expect=0):
        monkeypatch.setattr(doctor, "find_spec", lambda module: module in modules)
        checks = run_json("doctor", "--labeller", "none", expect=expect)["checks"]
        return next(f"{check['status']}: {check['detail']}" for check in checks if check["name"] == name)

    return run


def test_a_sourced_ros_without_our_messages_is_no_failure(check):
    assert check("ROS 2", ["rclpy", "tf2_msgs"]).startswith("absent: ROS is sourced, but not our messages")


def test_our_messages_without_tf2_msgs_are_a_failure(check):
    assert "rosdep install" in check("ROS 2", ["rclpy", "agent3d_ros.msg"], expect=1)


@pytest.mark.parametrize(("mib", "expect", "said"), [(64, 1, "--shm-size 1g"), (1024, 0, "ok: ")])
def test_the_nodes_need_more_shared_memory_than_dockers_default(check, monkeypatch, tmp_path, mib, expect, said):
    monkeypatch.setattr(doctor, "SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=mib * 2**20))
    assert said in check("shared memory", ["rclpy", "tf2_msgs", "agent3d_ros.msg"], expect)


def test_a_gpu_that_torch_cannot_drive_is_reported_and_is_no_failure(check, monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    monkeypatch.setattr(devices, "gpu_fault", lambda device: "no kernel image")
    assert "(no kernel image), so models run on the CPU" in check("GPU")


def test_doctor_tells_a_working_endpoint_from_a_blind_and_a_dead_one(server):
    def vlm_check(expect):
        checks = run_json("doctor", "--labeller", "none", *server.flags, expect=expect)["checks"]
        return next(check["detail"] for check in checks if check["name"] == "VLM")

    server.script = [completion({"color": "Red"}), completion({"color": "blue"}), refusal(404, "no such model")]
    assert "sees pictures" in vlm_check(0)
    assert "may not see pictures" in vlm_check(1)
    assert "--vlm-model" in vlm_check(1)
