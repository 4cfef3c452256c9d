"""How fast poses are estimated from a bag, whether that slows with its length, and what checking poses costs."""

import tempfile
import time
from pathlib import Path
from typing import Any

from agent3d_ros.app.map import build_map
from agent3d_ros.evaluation.machine import hardware
from agent3d_ros.evaluation.odometry import evaluate_odometry
from agent3d_ros.evaluation.tour import render_lap, write_bag
from agent3d_ros.settings import load_settings

REPEATS = 3


def bench_odometry(seconds: int) -> dict[str, Any]:
    lap, settings = render_lap(), load_settings(labeller="none", planner="coverage")
    result: dict[str, Any] = {"hardware": hardware()}
    with tempfile.TemporaryDirectory() as folder:
        short = write_bag(Path(folder) / "short.mcap", lap, seconds)
        build_map(short, settings=settings.changed(poses="estimate", until_s=1))  # so that no run compiles anything
        runs_s = {"auto": list[float](), "given": list[float]()}
        for origin in [*runs_s] * REPEATS:
            start_s = time.perf_counter()
            build_map(short, settings=settings.changed(poses=origin))
            runs_s[origin].append(time.perf_counter() - start_s)
        result["check_share"] = min(runs_s["auto"]) / min(runs_s["given"]) - 1
        for name, bag in (("short", short), ("long", write_bag(Path(folder) / "long.mcap", lap, 10 * seconds))):
            result |= {f"{name}_{key}": value for key, value in evaluate_odometry(bag, settings).items()}
    return result | {"time_ratio": 10 * result["short_frames_per_s"] / result["long_frames_per_s"]}
