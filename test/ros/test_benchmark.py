"""The ROS part of the benchmark of all interfaces."""

import subprocess
import sys

import pytest

from agent3d_ros.app.revising import save_map
from support.two_rooms import first_day

SCRIPT = """
import sys
from pathlib import Path
from agent3d_ros.evaluation.benchmarks.interfaces import Workload
from agent3d_ros.nodes.benchmark_services import through_ros
costs = through_ros(Workload(Path(sys.argv[1]), int(sys.argv[2]), -1, "bed"))
print(*(cost.feature for cost in costs if cost.seconds > 0 and cost.memory_gb > 0.1), sep=",")
"""


@pytest.mark.models
def test_each_feature_is_timed_through_the_nodes(tmp_path):
    save_map(first_day(), tmp_path / "map")
    command = [sys.executable, "-c", SCRIPT, tmp_path / "map", str(first_day().objects[0].id)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.strip() == "start,locate,locate again,ask,describe,plan,edit,undo", done.stderr
