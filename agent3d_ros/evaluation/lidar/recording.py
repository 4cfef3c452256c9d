"""The bag of a colour camera with a simulated lidar fixed to it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import BinaryIO

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.process.progress import track
from agent3d_ros.simulators.lidar import LIDAR_FRAME, SWEEP_S, SimulatedLidar
from agent3d_ros.sources.bags.cameras import INFO
from agent3d_ros.sources.bags.reader import TF
from agent3d_ros.sources.streams.clouds import CLOUD
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.exports.bag_writer import BagWriter

START_S = 1000.0
CAMERA = "camera_optical_frame"
# The lidar sits above and behind the camera, so it sees past the tops of things.
CAMERA_FROM_LIDAR = poses.invert(poses.BODY_FROM_OPTICAL) @ poses.from_euler([-0.05, 0, 0.15])
Entry = tuple[float, str, str, messages.Fields]  # time, topic, type and fields


def lidar_messages(
    frames: Sequence[Frame], lidar: SimulatedLidar, period_s: float, camera_from_lidar: Array = CAMERA_FROM_LIDAR
) -> Iterator[Entry]:
    """A sweep starts with each picture, as the camera moves evenly on to the next. The frames' depth is not used."""
    mount = messages.transform(CAMERA, LIDAR_FRAME, START_S, camera_from_lidar)
    yield START_S, "/tf_static", TF, {"transforms": [mount]}
    for number, (frame, following) in enumerate(pairwise([*frames, frames[-1]])):
        stamp_s = START_S + number * period_s
        start = frame.map_from_camera
        end = poses.interpolate(start, following.map_from_camera, SWEEP_S / period_s)
        head = messages.header(CAMERA, stamp_s)
        yield _pose(stamp_s, start)
        yield stamp_s, "/camera/color/camera_info", INFO, messages.camera_info(head, frame.intrinsics)
        yield stamp_s, "/camera/color/image_raw", "sensor_msgs/msg/Image", messages.image(head, frame.color, "rgb8")
        yield _pose(stamp_s + SWEEP_S, end)
        points = lidar.sweep(start @ camera_from_lidar, end @ camera_from_lidar)
        yield stamp_s + SWEEP_S, "/points", CLOUD, messages.point_cloud(messages.header(LIDAR_FRAME, stamp_s), points)


def _pose(stamp_s: float, map_from_camera: Array) -> Entry:
    return stamp_s, "/tf", TF, {"transforms": [messages.transform("map", CAMERA, stamp_s, map_from_camera)]}


def write_lidar_bag(stream: BinaryIO, frames: Sequence[Frame], lidar: SimulatedLidar, period_s: float) -> None:
    bag = BagWriter(stream)
    entries = lidar_messages(frames, lidar, period_s)
    for time_s, topic, kind, fields in track(entries, "Writing the lidar's bag", 5 * len(frames) + 1):
        bag.write(topic, kind, time_s, fields, latched=topic == "/tf_static")
    bag.finish()
