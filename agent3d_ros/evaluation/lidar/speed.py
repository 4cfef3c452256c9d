"""How many sweeps a second are fused."""

import time
from pathlib import Path

from agent3d_ros.core.geometry.camera import Frame
from agent3d_ros.evaluation.benchmarks.camera_lap import CAMERA, RATE_HZ, render_lap
from agent3d_ros.evaluation.benchmarks.timing import benchmark, peak_memory_gb
from agent3d_ros.evaluation.lidar.recording import write_lidar_bag
from agent3d_ros.evaluation.running import Figures, open_recording
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.settings import load_settings
from agent3d_ros.simulators.lidar import SWEEP_S, SimulatedLidar
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.scans.renderer import Renderer

RINGS, COLUMNS = 128, 1024


@benchmark
def bench_lidar(scratch: Path, seconds: int) -> Figures:
    """Every sweep is fused, on one thread. The time covers reading the bag, and keeping keyframes."""
    settings = load_settings(labeller="none", lidar_rings=RINGS, lidar_columns=COLUMNS)
    lap = [Frame(color, depth, CAMERA, pose) for pose, color, depth in render_lap(seconds, round(RATE_HZ * SWEEP_S))]
    frames = [lap[i % len(lap)] for i in range(round(seconds / SWEEP_S))]
    with (scratch / "lidar.mcap").open("wb") as stream:
        write_lidar_bag(stream, frames, SimulatedLidar(Renderer(generate_flat(0).mesh), settings, 0), SWEEP_S)
    recording = open_recording(scratch / "lidar.mcap", settings)
    mapper = Mapper(settings, LabelSet(()))
    mapper.warm_up()

    start_cpu_s = time.process_time()
    times_s = [time.perf_counter()]
    for capture in recording.captures(Drops()):
        mapper.integrate(capture.frame())
        times_s.append(time.perf_counter())
    return {
        "points_a_sweep": RINGS * COLUMNS,
        "sweeps": mapper.frames_used,
        "sweeps_per_s": mapper.frames_used / (times_s[-1] - times_s[0]),
        "cpu_ms_a_sweep": 1000 * (time.process_time() - start_cpu_s) / mapper.frames_used,
        "map_points": len(mapper.geometry),
        "peak_memory_gb": peak_memory_gb(),
    }
