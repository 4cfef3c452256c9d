"""The camera topics, and why they are silent when they are."""

import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu

from agent3d_ros.app.live.poses import Listener, LivePoses
from agent3d_ros.core.geometry.transforms import TransformBuffer, stamp_of
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import AdaptiveSubscription
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.streams.assembler import FrameAssembler

PATIENCE_S = 3.0  # before silence counts as a problem


class CameraInput:
    def __init__(
        self,
        node: Agent3DNode,
        settings: PoseSettings,
        drops: Drops,
        listener: Listener,
        transforms: TransformBuffer,
    ) -> None:
        self._node, self.poses = node, LivePoses(settings, drops, listener)
        self._assembler = assembler = FrameAssembler(settings, transforms, drops)
        depth_info = (
            settings.depth_info_topic
            or settings.depth_topic.split("/compressed")[0].rpartition("/")[0] + "/camera_info"
        )
        self._needed = {
            "color_topic": self._images(settings.color_topic, ["compressed"], assembler.add_color),
            "depth_topic": self._images(settings.depth_topic, ["compressedDepth", "compressed"], assembler.add_depth),
            "info_topic": AdaptiveSubscription(
                node, [(settings.info_topic, CameraInfo)], lambda m: setattr(assembler, "color_info", m), 1
            ),
        }
        AdaptiveSubscription(
            node, [(depth_info, CameraInfo)], lambda message: setattr(assembler, "depth_info", message), 1
        )
        if settings.imu_topic:
            self._needed["imu_topic"] = AdaptiveSubscription(node, [(settings.imu_topic, Imu)], assembler.add_imu, 50)
        self._started, self._has_zero_stamps = time.monotonic(), False
        node.every(0.04, self._pass_on)

    def problems(self) -> list[str]:
        stamps = "The pictures are stamped 0, so they take the time at which they arrive. Have the driver stamp them."
        return [*self.silences(), *filter(None, [self.poses.message]), *[stamps] * self._has_zero_stamps]

    def silences(self) -> list[str]:
        found = [
            f"Nothing publishes {topic.topic}. Start the camera, or set {setting}."
            if not topic.publishers
            else f"{topic.topic} has a publisher but nothing arrives. If it is best-effort, give it config/fastdds.xml."
            for setting, topic in self._needed.items()
            if not topic.received and time.monotonic() - topic.changed_at > PATIENCE_S
        ]
        return found + ["use_sim_time is set but nothing comes on /clock. Play bags with --clock."] * (
            self._node.now_s == 0 and time.monotonic() - self._started > PATIENCE_S
        )

    def _images(
        self, topic: str, transports: list[str], add: Callable[[Any, float, float], None]
    ) -> AdaptiveSubscription:
        def receive(message: Any) -> None:
            if self._node.is_active:
                self._has_zero_stamps = not stamp_of(message) and self._node.now_s > PATIENCE_S
                add(message, self._node.running_s, self._node.now_s)
                self._pass_on()

        forms = [
            (topic, Image),
            (topic, CompressedImage),
            *((f"{topic}/{name}", CompressedImage) for name in transports),
        ]
        return AdaptiveSubscription(self._node, forms, receive, 10)

    def _pass_on(self) -> None:
        self._assembler.settings = self.poses.reading
        for frame in self._assembler.ready(self._node.running_s):
            self.poses.submit(frame)
