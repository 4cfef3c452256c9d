"""How fast geometry and poses come from a bag, and whether time or memory grows with its length."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.evaluation.accuracy.odometry import evaluate_odometry
from agent3d_ros.evaluation.benchmarks.camera_lap import render_lap, write_bag
from agent3d_ros.evaluation.benchmarks.timing import benchmark, timed
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.settings import load_settings

LENGTHS = {"short": 1, "long": 10}  # as multiples of the seconds that are asked for
REPEATS = 3
_MAP = """
import json, sys, time
from agent3d_ros import build_map, load_settings
from agent3d_ros.evaluation.benchmarks.timing import peak_memory_gb
start = time.perf_counter()
build_map(sys.argv[1], sys.argv[2], load_settings(labeller=sys.argv[3], planner="coverage"))
print(json.dumps([time.perf_counter() - start, peak_memory_gb()]))
"""


@benchmark
def bench_bag(scratch: Path, seconds: int, is_named: bool) -> Figures:
    """Each bag is mapped in a process of its own, so that the peak of memory is that run's alone."""
    lap = render_lap(seconds)
    result: Figures = {}
    for name, times in LENGTHS.items():
        bag_s = times * seconds
        bag = write_bag(scratch / "lap.mcap", lap, bag_s)
        command = [sys.executable, "-c", _MAP, bag, scratch / name, "embedding" if is_named else "none"]
        whole_s, done = timed(partial(subprocess.run, capture_output=True, text=True, check=False), command)
        if done.returncode:
            raise Agent3DError(f"Mapping the bag failed: {done.stderr[-600:]}")
        mapping_s, memory_gb = json.loads(done.stdout)
        result[f"{name}_bag_s"] = bag_s
        result[f"{name}_times_real_time"] = bag_s / mapping_s
        result[f"{name}_with_start_up"] = bag_s / whole_s
        result[f"{name}_peak_memory_gb"] = memory_gb
    return result | {"memory_ratio": result["long_peak_memory_gb"] / result["short_peak_memory_gb"]}


@benchmark
def bench_odometry(scratch: Path, seconds: int) -> Figures:
    """`check_share` is the time that the check on given poses adds to a map's."""
    lap = render_lap()
    settings = load_settings(labeller="none", planner="coverage")
    short = write_bag(scratch / "short.mcap", lap, seconds)
    build_map(short, None, settings.changed(poses="estimate", until_s=1))  # so that no timed run compiles anything
    checked_s, unchecked_s = [], []
    for _ in range(REPEATS):
        checked_s.append(timed(build_map, short, None, settings.changed(poses="auto"))[0])
        unchecked_s.append(timed(build_map, short, None, settings.changed(poses="given"))[0])
    result = {"check_share": min(checked_s) / min(unchecked_s) - 1}
    for name, bag in (("short", short), ("long", write_bag(scratch / "long.mcap", lap, LENGTHS["long"] * seconds))):
        result |= {f"{name}_{key}": value for key, value in evaluate_odometry(bag, settings).items()}
    return result | {"time_ratio": LENGTHS["long"] * result["short_frames_per_s"] / result["long_frames_per_s"]}
