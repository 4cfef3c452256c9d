"""The 30 Hz VGA camera that the stream benchmarks share: it circles in the demo flat's living room."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.truth.rearranging import one_room, with_things
from agent3d_ros.settings import LIVE_DEFAULTS
from agent3d_ros.sources.demo import decor
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.things import DemoThing
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.exports.bag_writer import BagWriter

RATE_HZ = 30
LAP_S = 10
MIDDLE = (3.6, 5.6)
CAMERA = Intrinsics.from_fov(640, 480, 70)
FRAME = "camera_color_optical_frame"
Shot = tuple[Array, Array, Array]


def newcomer() -> DemoThing:
    """A plant on free floor, which the lap sees whole."""
    room = one_room(generate_flat(0), "living room")
    rng = np.random.default_rng(0)
    while True:
        for change in with_things(room, [decor.plant(rng)], rng)[1]:
            if change.after and 2 < math.dist(change.after.bounds.mean(axis=0)[:2], MIDDLE) < 3:
                return change.after


def render_lap(seconds: float = LAP_S, every: int = 1, added: Sequence[DemoThing] = ()) -> list[Shot]:
    """Pose, colour and depth in millimetres, with a sensor's noise so that no two frames are alike."""
    flat = generate_flat(0)
    renderer = Renderer(replace(flat, things=(*flat.things, *added)).mesh)
    rng = np.random.default_rng(0)
    shots = []
    numbers = np.arange(0, round(min(seconds, LAP_S) * RATE_HZ), every)
    for angle in track(numbers * math.tau / (LAP_S * RATE_HZ), "Rendering the camera's lap", len(numbers)):
        position = [MIDDLE[0] + 0.6 * math.cos(angle), MIDDLE[1] + 0.6 * math.sin(angle), 1.2]
        frame = renderer.render(poses.look(position, angle + 2, 0.25), CAMERA)
        depth_mm = 1000 * frame.depth_m + 1.5 * frame.depth_m**2 * rng.standard_normal(frame.depth_m.shape, np.float32)
        shots.append((frame.map_from_camera, frame.color, depth_mm.astype(np.uint16)))
    return shots


def camera_messages(shot: Shot, stamp_s: float) -> Iterator[tuple[str, str, messages.Fields]]:
    """Topic, type and fields."""
    pose, color, depth_mm = shot
    head = messages.header(FRAME, stamp_s)
    yield "/tf", "tf2_msgs/msg/TFMessage", {"transforms": [messages.transform("map", FRAME, stamp_s, pose)]}
    yield f"/{LIVE_DEFAULTS['info_topic']}", "sensor_msgs/msg/CameraInfo", messages.camera_info(head, CAMERA)
    yield f"/{LIVE_DEFAULTS['color_topic']}", "sensor_msgs/msg/Image", messages.image(head, color, "rgb8")
    yield f"/{LIVE_DEFAULTS['depth_topic']}", "sensor_msgs/msg/Image", messages.image(head, depth_mm, "16UC1")


def write_bag(path: Path, lap: list[Shot], seconds: int) -> Path:
    """Lap after lap."""
    with path.open("wb") as stream:
        bag = BagWriter(stream)
        for i in track(range(seconds * RATE_HZ), f"Writing {seconds} s of bag", seconds * RATE_HZ):
            for topic, kind, fields in camera_messages(lap[i % len(lap)], 1000 + i / RATE_HZ):
                bag.write(topic, kind, 1000 + i / RATE_HZ, fields)
        bag.finish()
    return path
