"""The camera topics, and why they are silent when they are."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, PointCloud2

from agent3d_ros.core.geometry.transforms import TransformBuffer, stamp_of
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import AdaptiveSubscription
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.streams.assembler import FrameAssembler
from agent3d_ros.sources.streams.clouds import CLOUD, is_derived
from agent3d_ros.tracking.live_poses import Listener, LivePoses

PATIENCE_S = 3.0  # before silence counts as a problem
UNDELIVERED = (
    "If it is best-effort, give it config/fastdds.xml. "
    "If one side is in Docker, give that --ipc=host, and run both as the same user."
)
TWO_CLOCKS = (
    "/clock has several publishers, so time jumps to and fro. Stop all but one. "
    "If a bag holds /clock, play it without --clock, or with bag.launch.py."
)


class CameraInput:
    def __init__(
        self, node: Agent3DNode, settings: PoseSettings, drops: Drops, listener: Listener, transforms: TransformBuffer
    ) -> None:
        self._node = node
        self.poses = LivePoses(settings, drops, listener)
        self._assembler = assembler = FrameAssembler(settings, transforms, drops)
        self._needed = {
            "color_topic": self._images(settings.color_topic, ["compressed"], assembler.add_color),
            "depth_topic": self._images(
                settings.depth_topic, ["compressedDepth", "compressed"], assembler.add_depth, PointCloud2
            ),
            "info_topic": self._camera_info(settings.info_topic, "color_info"),
        }
        depth_namespace = settings.depth_topic.split("/compressed")[0].rpartition("/")[0]
        self._camera_info(settings.depth_info_topic or f"{depth_namespace}/camera_info", "depth_info")
        if settings.imu_topic:
            self._needed["imu_topic"] = AdaptiveSubscription(node, [(settings.imu_topic, Imu)], assembler.add_imu, 50)
        self._started = time.monotonic()
        self._has_zero_stamps = False
        node.every(0.04, self._pass_on)

    def problems(self) -> Iterator[str]:
        for setting, topic in self._needed.items():
            if topic.received or time.monotonic() - topic.changed_at <= PATIENCE_S:
                continue
            if topic.publishers:
                yield f"{topic.topic} has a publisher but nothing arrives. {UNDELIVERED}"
            else:
                yield f"Nothing publishes {topic.topic}. Start the camera, or set {setting}."
                if setting == "depth_topic" and (clouds := self._cloud_topics()):
                    yield f"To map from a lidar, set depth_topic to {' or '.join(clouds)}."
        if self._node.now_s == 0 and time.monotonic() - self._started > PATIENCE_S:
            yield "use_sim_time is set but nothing comes on /clock. Play bags with --clock."
        if self._node.get_parameter("use_sim_time").value and self._node.count_publishers("/clock") > 1:
            yield TWO_CLOCKS
        if message := self.poses.message:
            yield message
        if self._has_zero_stamps:
            yield "The pictures are stamped 0, so they take the time at which they arrive. Have the driver stamp them."

    def _cloud_topics(self) -> list[str]:
        topics = self._node.get_topic_names_and_types()
        clouds = (topic for topic, kinds in topics if CLOUD in kinds and not is_derived(topic))
        return sorted(topic for topic in clouds if self._node.count_publishers(topic))

    def _camera_info(self, topic: str, field: str) -> AdaptiveSubscription:
        return AdaptiveSubscription(self._node, [(topic, CameraInfo)], partial(setattr, self._assembler, field), 1)

    def _images(
        self, topic: str, transports: list[str], add: Callable[[Any, float, float], None], *other_kinds: type
    ) -> AdaptiveSubscription:
        def receive(message: Any) -> None:
            if self._node.is_active:
                self._has_zero_stamps = not stamp_of(message) and self._node.now_s > PATIENCE_S
                add(message, self._node.running_s, self._node.now_s)
                self._pass_on()

        forms = [(topic, kind) for kind in (Image, CompressedImage, *other_kinds)]
        forms += [(f"{topic}/{name}", CompressedImage) for name in transports]
        return AdaptiveSubscription(self._node, forms, receive, 10)

    def _pass_on(self) -> None:
        self._assembler.settings = self.poses.reading
        for frame in self._assembler.ready(self._node.running_s):
            self.poses.submit(frame)
