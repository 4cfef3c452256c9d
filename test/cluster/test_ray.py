"""A Ray cluster of two nodes on this machine. `make test` runs it in a network namespace."""

import json
import os
import shutil
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from support.commands import run_json
from support.paths import DATA, needs_data
from support.server import completion

os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")  # keeps Ray on loopback


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
    running = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    running.add_node(**node)
    yield running
    running.shutdown()


def busy_workers():
    """Only this test's own descendants."""
    found = []
    for child in psutil.Process().children(recursive=True):
        try:
            found += [child] * child.cmdline()[0].startswith("ray::_attempt")
        except (psutil.Error, IndexError):
            continue
    return found


@needs_data
@pytest.mark.models
def test_scores_are_the_same_on_ray_even_when_a_worker_is_killed(cluster, tmp_path):
    for name in ("scene0003_00", "scene0470_00"):
        shutil.copytree(DATA / "scannet" / name, tmp_path / name)
    arguments, killed = ("eval", "segmentation", tmp_path, "--views", 3, "--preset", "fast"), []

    def kill_one_midway():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            time.sleep(0.2)
            for worker in busy_workers()[:1]:
                if "libopenvino_intel_cpu" in Path(f"/proc/{worker.pid}/maps").read_text():
                    worker.send_signal(signal.SIGKILL)
                    killed.append(worker.pid)

    alone = run_json(*arguments)
    threading.Thread(target=kill_one_midway, daemon=True).start()
    on_ray = run_json(*arguments, "--ray", cluster.address)
    assert killed
    assert on_ray["failed"] == {}
    assert on_ray["classes"] == pytest.approx(alone["classes"], abs=0.5)
    print(alone["miou"], on_ray["miou"])


@pytest.mark.parametrize("cap", [1, 2])
def test_the_endpoint_sees_no_more_requests_at_once_than_the_cap(cluster, tmp_path, room_ply, server, cap):
    open_now, most = [], []

    def slow(request, handler):
        open_now.append(request)
        most.append(len(open_now))
        deadline = time.monotonic() + (30 if cap > max(most) else 1.5)
        while len(open_now) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(0.2)
        open_now.pop()
        return completion({"answers": [{"number": 1, "answer": "red"}]})

    server.script = [slow]
    for name in "abc":
        shutil.copy(room_ply, tmp_path / f"{name}.ply")
    (tmp_path / "test.json").write_text(json.dumps([{"scene_id": name, "question": f"{name}?"} for name in "abc"]))
    options = (
        "--mode",
        "paper",
        "--planner",
        "random",
        "--views",
        1,
        "--no-vlm-cache",
        "--vlm-concurrency",
        cap,
        *server.flags,
    )
    result = run_json(
        "eval", "scanqa", tmp_path / "test.json", tmp_path, "-o", tmp_path / "out", "--ray", cluster.address, *options
    )
    assert result["rows"]["paper"] == {"questions": 3}
    assert max(most) == cap
    assert result["tokens"] > 2400
