"""`agent3d bench live`: the mapper node under a 30 Hz VGA camera."""

import math
import subprocess
import sys
import time
from typing import Any

import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import PointCloud2

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.benchmarks.camera_lap import LAP_S, RATE_HZ, Shot, camera_messages, newcomer, render_lap
from agent3d_ros.evaluation.benchmarks.timing import hardware
from agent3d_ros.msg import MapObjects, MapperStatus
from agent3d_ros.nodes.common.dds import use_large_buffers
from agent3d_ros.nodes.common.processes import keep_to_this_machine, running
from agent3d_ros.nodes.common.topics import LATCHED, message_class, publish

WINDOW_S = 5
LONGEST_WAIT_S = 90  # for the new thing
IN_VIEW = 0.01  # of a picture
SAME_PLACE_M = 0.4


class _Camera:
    """It also keeps what the mapper publishes."""

    def __init__(self, example: Shot) -> None:
        node = rclpy.create_node("bench_camera")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._due_s = 0.0
        self.statuses: list[Any] = []
        self.map_times: list[float] = []
        self.objects: list[Any] = []
        node.create_subscription(MapperStatus, "/agent3d/status", self.statuses.append, LATCHED)
        node.create_subscription(MapObjects, "/agent3d/objects", self._keep_objects, LATCHED)
        node.create_subscription(PointCloud2, "/agent3d/semantic_map", self._note_map, LATCHED, raw=True)
        kinds = {topic: message_class(kind) for topic, kind, _ in camera_messages(example, 0)}
        self._publishers = {topic: node.create_publisher(kind, topic, 5) for topic, kind in kinds.items()}

    def wait_for(self, mapper: subprocess.Popen[bytes]) -> None:
        self._mapper = mapper
        while not self.statuses and mapper.poll() is None:
            self._executor.spin_once(0.1)
        self._due_s = time.monotonic()

    def send(self, shot: Shot) -> None:
        """Returns when the next one is due."""
        for topic, _, fields in camera_messages(shot, time.time()):
            publish(self._publishers[topic], fields)
        self._executor.spin_once(0)
        self._due_s += 1 / RATE_HZ
        while (left_s := self._due_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)
        if self._mapper.poll() is not None:
            raise Agent3DError("The mapper stopped; its message is above.")

    def _keep_objects(self, message: Any) -> None:
        self.objects = message.objects

    def _note_map(self, _: bytes) -> None:
        self.map_times.append(time.monotonic())


def bench_live(seconds: float) -> dict[str, Any]:
    """After so many seconds of laps, a plant is put down."""
    lap = render_lap()
    plant = newcomer()
    lap_with_plant = render_lap(added=[plant])
    keep_to_this_machine()
    use_large_buffers()
    rclpy.init()
    camera = _Camera(lap[0])
    samples = []  # time, frames fused, keyframes labelled, gigabytes
    with running("agent3d_ros.nodes.mapper", output=sys.stderr, labeller="embedding") as mapper:
        camera.wait_for(mapper)
        start = time.monotonic()
        count = round(seconds * RATE_HZ)
        for i in track(range(count), "Streaming", count):
            camera.send(lap[i % len(lap)])
            if (i + 1) % (WINDOW_S * RATE_HZ) == 0 or i in (RATE_HZ, count - 1):
                memory_gb = psutil.Process(mapper.pid).memory_info().rss / 1e9
                status = camera.statuses[-1]
                samples.append((time.monotonic(), status.frames_fused, status.keyframes_labelled, memory_gb))
        end = time.monotonic()
        maps = list(camera.map_times)
        delay_s = _delay_s(camera, lap, lap_with_plant, count, plant.bounds.mean(axis=0))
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
        "new_thing_s": delay_s or f"more than {LONGEST_WAIT_S}",
    }


def _delay_s(camera: _Camera, before: list[Shot], after: list[Shot], first: int, center: Array) -> float | None:
    """From the first frame that shows the thing, until the objects topic has a new object in its place."""
    known = {each.id for each in camera.objects}
    shows = [np.mean(old[1][::8, ::8] != new[1][::8, ::8]) > IN_VIEW for old, new in zip(before, after, strict=True)]
    is_put_down = False
    seen_s = None
    for number in (i % len(before) for i in range(first, first + (LONGEST_WAIT_S + 2 * LAP_S) * RATE_HZ)):
        is_put_down = is_put_down or not shows[number]  # behind the camera's back
        if is_put_down and shows[number]:
            seen_s = seen_s or time.monotonic()
        camera.send((after if is_put_down else before)[number])
        places = ((each.center.x, each.center.y) for each in camera.objects if each.id not in known)
        if seen_s and any(math.dist(place, center[:2]) < SAME_PLACE_M for place in places):
            return time.monotonic() - seen_s
    return None
