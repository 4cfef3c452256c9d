"""How fast geometry comes from a bag, and whether memory grows with its length."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.evaluation.machine import hardware
from agent3d_ros.evaluation.tour import Shot, render_lap, write_bag

_MAP = """
import json, sys
from agent3d_ros import build_map
from agent3d_ros import load_settings
from agent3d_ros.evaluation.machine import peak_memory_gb
built = build_map(sys.argv[1], sys.argv[2], load_settings(labeller="none", planner="coverage"))
print(json.dumps([sum(built.provenance.timings.values()), peak_memory_gb()]))
"""


def bench_bag(seconds: int) -> dict[str, Any]:
    lap, result = render_lap(seconds), {"hardware": hardware()}
    short, long = (_measure(lap, length) for length in (seconds, 10 * seconds))
    figures = {f"{name}_{key}": value for name, run in (("short", short), ("long", long)) for key, value in run.items()}
    return result | figures | {"memory_ratio": long["peak_memory_gb"] / short["peak_memory_gb"]}


def _measure(lap: list[Shot], seconds: int) -> dict[str, float]:
    """In a process of its own, so that the peak is this run's alone."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_bag(Path(folder) / "tour.mcap", lap, seconds)
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _MAP, path, Path(folder) / "map"], capture_output=True, text=True, check=False
        )
        whole_s = time.perf_counter() - start
    if done.returncode:
        raise Agent3DError(f"Mapping the bag failed: {done.stderr[-600:]}")
    mapping_s, memory_gb = json.loads(done.stdout)
    return {
        "bag_s": seconds,
        "times_real_time": seconds / mapping_s,
        "with_start_up": seconds / whole_s,
        "peak_memory_gb": memory_gb,
    }
