"""`agent3d bench live`: the mapper node under a 30 Hz VGA camera."""

import sys
import time
from typing import Any

import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import PointCloud2

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.benchmarks.camera_lap import RATE_HZ, camera_messages, render_lap
from agent3d_ros.evaluation.benchmarks.timing import hardware
from agent3d_ros.msg import MapperStatus
from agent3d_ros.nodes.common.dds import use_large_buffers
from agent3d_ros.nodes.common.processes import keep_to_this_machine, running
from agent3d_ros.nodes.common.topics import LATCHED, message_class, publish

WINDOW_S = 5


def bench_live(seconds: float) -> dict[str, Any]:
    lap = render_lap(seconds)
    keep_to_this_machine()
    use_large_buffers()
    rclpy.init()
    node = rclpy.create_node("bench_camera")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    statuses: list[Any] = []
    maps: list[float] = []
    node.create_subscription(MapperStatus, "/agent3d/status", statuses.append, LATCHED)
    node.create_subscription(
        PointCloud2, "/agent3d/semantic_map", lambda _: maps.append(time.monotonic()), LATCHED, raw=True
    )
    kinds = {topic: message_class(kind) for topic, kind, _ in camera_messages(lap[0], 0)}
    publishers = {topic: node.create_publisher(kind, topic, 5) for topic, kind in kinds.items()}

    samples = []  # time, frames fused, keyframes labelled, gigabytes
    with running("agent3d_ros.nodes.mapper", output=sys.stderr, labeller="embedding") as mapper:
        while not statuses and mapper.poll() is None:
            executor.spin_once(0.1)
        start = time.monotonic()
        count = round(seconds * RATE_HZ)
        for i in track(range(count), "Streaming", count):
            for topic, _, fields in camera_messages(lap[i % len(lap)], time.time()):
                publish(publishers[topic], fields)
            executor.spin_once(0)
            while (left_s := start + (i + 1) / RATE_HZ - time.monotonic()) > 0:
                executor.spin_once(left_s)
            if mapper.poll() is not None:
                raise Agent3DError("The mapper stopped; its message is above.")
            if (i + 1) % (WINDOW_S * RATE_HZ) == 0 or i in (RATE_HZ, count - 1):
                memory_gb = psutil.Process(mapper.pid).memory_info().rss / 1e9
                status = statuses[-1]
                samples.append((time.monotonic(), status.frames_fused, status.keyframes_labelled, memory_gb))
        end = time.monotonic()
    rclpy.shutdown()

    times, fused, labelled, memory = np.transpose(samples)
    rates = np.diff(fused) / np.diff(times)
    labelling = np.diff(labelled) > 0
    return {
        "hardware": hardware(),
        "camera_hz": count / (end - start),
        "fused_hz": float(rates.mean()),
        "fused_hz_while_labelling": float(rates[labelling].mean()) if labelling.any() else None,
        "fused_hz_worst_5_s": float(rates.min()),
        "keyframes_labelled": int(labelled[-1]),
        "longest_wait_for_a_map_s": float(np.diff([*maps, end]).max()) if maps else None,
        "memory_gb_at_each_fifth": [round(float(part[-1]), 3) for part in np.array_split(memory, min(5, len(memory)))],
    }
