"""A bag as a recording: what it holds, what is used, and its frames."""

import logging
import math
from collections.abc import Iterator
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.transforms import TransformBuffer
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.bags import realsense
from agent3d_ros.sources.bags.cameras import (
    IMAGES,
    IMU,
    INFO,
    Stream,
    info_for,
    measured_clouds,
    pair_cameras,
    split_images,
    streams_of,
)
from agent3d_ros.sources.bags.clocks import clock_gap_s
from agent3d_ros.sources.bags.given_intrinsics import given_info
from agent3d_ros.sources.bags.pose_source import NoPoses, PoseSource, find_poses, probed_tree
from agent3d_ros.sources.bags.reader import Bag, deserialize
from agent3d_ros.sources.bags.salvage import Record
from agent3d_ros.sources.bags.transform_topics import TransformTopics
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.streams.assembler import FrameAssembler
from agent3d_ros.sources.streams.clouds import CLOUD, is_cloud
from agent3d_ros.sources.streams.images import decode_depth, encoding_of

log = logging.getLogger(__name__)
MIN_WAIT_S = 2.0  # waiting costs a recording no time
FRAMES = ("odom_frame", "base_frame")  # the settings that name a frame which a bag need not have


class BagRecording:
    """A FrameSource. `missing` lists what keeps the bag from being mapped."""

    usual_up = "z"

    def __init__(self, bag: Bag, settings: ReadingSettings) -> None:
        self.bag = bag
        self.missing: list[str] = []
        self.lack_of_poses = ""
        self._given = settings
        self._read = realsense.read_message if realsense.is_realsense(bag) else deserialize
        self._images = streams_of(bag, *IMAGES, read=self._read)
        self._color, self._depth = self._choose_camera()
        self._info, self._depth_info = self._choose_infos()
        self.frame_count = bag.counts[self._depth.topic] if self._depth else 0
        self._tf: TransformTopics | None = None
        self._poses = self._find_poses()
        self._imu = self._choose_imu() if self._tf and not self._poses else None
        if unstamped := [stream.topic for stream in (self._color, self._depth) if stream and not stream.is_stamped]:
            topics = " and ".join(unstamped)
            bag.warn(f"The pictures on {topics} are stamped 0, or all alike, so the bag's own times are used.")

    def ready(self) -> "BagRecording":
        if self.missing:
            raise InputError("\n- ".join([f"{self.bag.path} cannot be mapped.", *self.missing]))
        return self

    @property
    def topics(self) -> dict[str, str]:
        moving = ", ".join(self._tf.moving or self._tf.static) if self._tf else ""
        return {name: value or moving for name, value in self._used.items()}

    @property
    def _used(self) -> dict[str, str]:
        """The settings that the bag is read with."""
        streams = {
            "color_topic": self._color,
            "depth_topic": self._depth,
            "info_topic": self._info,
            "depth_info_topic": self._depth_info,
            "imu_topic": self._imu,
        }
        found = {name: stream.topic for name, stream in streams.items() if stream}
        if self._poses:
            found |= {"pose_topic": self._poses.topic, "fixed_frame": self._poses.fixed_frame}
        return found

    def describe(self) -> dict[str, Any]:
        encodings = {stream.topic: encoding_of(stream.first) for stream in self._images}
        topics = [
            {"name": topic, "type": kind, "count": self.bag.counts[topic], "encoding": encodings.get(topic)}
            for topic, kind in sorted(self.bag.kinds.items())
        ]
        return {
            "messages": self.bag.counts.total(),
            "duration_s": round(self.bag.duration_s, 3),
            "topics": topics,
            "used": self.topics,
            "missing": self.missing,
            "warnings": self.bag.warnings,
        }

    def clock_gap_s(self) -> float:
        """How far the poses' clock is ahead of the camera's, by when their messages were recorded. 0 if it is not."""
        if not (self._poses and self._tf and self._depth and self._depth.is_stamped):
            return 0.0
        return clock_gap_s(self.bag, self._read, self._depth.topic, self._poses, self._tf, self._camera_frame)

    def unmatched_settings(self) -> list[tuple[str, set[str]]]:
        """The settings that name something which does not fit this bag, with the reason."""
        given = self._given
        reasons = []
        info, depth = self._depth_info, self._depth
        if given.depth_info_topic and info and depth and info.frame not in (depth.frame or self._camera_frame, ""):
            reasons.append((f"that info is of {info.frame}, and the depth is in {depth.frame}", {"depth_info_topic"}))
        names = [name for name in FRAMES if getattr(given, name) != ReadingSettings.model_fields[name].default]
        if names and self._tf and self._poses:
            frames = [*probed_tree(self.bag, self._tf, self._camera_frame).ancestors(self._camera_frame)[1:]]
            frames += filter(None, [self._poses.parent])
            known = {*frames, *(frame.rpartition("/")[2] for frame in frames)}
            lacking = {name for name in names if getattr(given, name) not in known}
            reasons.append((f"the frames above the camera are {', '.join(frames) or 'none'}", lacking))
        return reasons

    def raw_frames(self, drops: Drops, settings: ReadingSettings) -> Iterator[RawFrame]:
        assert self._color and self._depth and self._info and self._tf
        origin = settings.poses if self._poses else "estimate"
        settings = settings.changed(**self._used, poses=origin, wait_s=max(settings.wait_s, MIN_WAIT_S))
        transforms = self._static_transforms()
        unit_m = realsense.depth_unit_m(self.bag, self._depth.topic)
        assembler = FrameAssembler(settings, transforms, drops, unit_m, self.bag.warn)
        assembler.color_info = self._info.first
        assembler.depth_info = self._depth_info.first if self._depth_info else None
        streams = [stream for stream in (self._color, self._depth, self._info, self._imu, self._poses) if stream]
        for record in self.bag.records({*(stream.topic for stream in streams), *self._tf.moving}):
            try:
                self._take(record, assembler, transforms)
            except ValueError as error:
                drops.add(f"malformed message on {record.topic}", f"{error}.")
            yield from assembler.ready(record.time_s)
        yield from assembler.ready(math.inf)

    def _take(self, record: Record, assembler: FrameAssembler, transforms: TransformBuffer) -> None:
        assert self._color and self._depth and self._info and self._tf
        if record.topic in self._tf.moving:
            self._tf.add(record, transforms, except_child=self._poses.root if self._poses else "")
            return
        message = self._read(record)
        time_s = record.time_s
        if record.topic == self._color.topic:
            assembler.add_color(message, time_s, _time_for_unstamped(self._color, message, time_s))
        elif record.topic == self._depth.topic:
            assembler.add_depth(message, time_s, _time_for_unstamped(self._depth, message, time_s))
        elif record.topic == self._info.topic:
            assembler.color_info = message
        elif self._poses and record.topic == self._poses.topic:
            self._poses.add(message, transforms, time_s)
        else:
            assembler.add_imu(message)

    def _static_transforms(self) -> TransformBuffer:
        assert self._tf
        transforms = self._tf.static_transforms()
        if realsense.is_realsense(self.bag):
            realsense.add_extrinsics(self.bag, transforms)
        return transforms

    @property
    def _camera_frame(self) -> str:
        return next((stream.frame for stream in (self._color, self._info, self._depth) if stream and stream.frame), "")

    def _named(self, streams: list[Stream], topic: str, kind: str) -> Stream | None:
        found = next((stream for stream in streams if topic and stream.topic.strip("/") == topic.strip("/")), None)
        if topic and not found:
            others = ", ".join(stream.topic for stream in streams) or "none"
            self.missing.append(f"There is no {kind} on {topic}. The bag has: {others}.")
        return found

    def _choose_camera(self) -> tuple[Stream | None, Stream | None]:
        colors, depths = split_images(self._images)
        if named := self._named(self._images, self._given.color_topic, "image"):
            colors = [named]
        clouds = streams_of(self.bag, CLOUD) if self._given.depth_topic or not depths else []
        if named := self._named([*self._images, *clouds], self._given.depth_topic, "image or cloud"):
            depths = [named]
        lidars = [] if depths else measured_clouds(clouds)
        depths = depths or lidars
        if not colors:
            self.missing.append("There is no colour image. Record the camera's colour topic.")
        if not depths:
            self.missing.append(
                "There is no depth image. Record an RGB-D camera's depth topic, raw or as compressedDepth; or a 3D "
                "lidar's PointCloud2, and not its packets or Livox's CustomMsg."
                + "".join(f"\n  If {s.topic} is what a 3D sensor measures: --depth-topic {s.topic}" for s in clouds)
            )
        # Two depth pictures of one camera are the same picture, but two clouds may be of two lidars.
        cameras = [pair for cloud in lidars for pair in pair_cameras(colors, [cloud])] or pair_cameras(colors, depths)
        if len(cameras) > 1:
            options = "".join(f"\n  --color-topic {c.topic} --depth-topic {d.topic}" for c, d in cameras)
            kind = "pairs of a camera and a cloud" if lidars else "cameras"
            self.missing.append(f"There are {len(cameras)} {kind}. Choose one with:{options}")
        color, depth = cameras[0] if cameras else (next(iter(colors), None), next(iter(depths), None))
        if depth and not is_cloud(depth.first) and not depth.holds_distances:
            try:
                decode_depth(depth.first)
            except Unusable as problem:
                self.missing.append(f"{depth.topic} is {problem}")
        return color, depth

    def _choose_infos(self) -> tuple[Stream | None, Stream | None]:
        """The camera info of the colour image, and that of the depth image."""
        infos = streams_of(self.bag, INFO, read=self._read) or realsense.text_infos(self.bag)
        color_info = self._named(infos, self._given.info_topic, "camera info")
        depth_info = self._named(infos, self._given.depth_info_topic, "camera info")
        if self._color and not color_info:
            color_info = info_for(self._color, infos, borrow=True)
        if self._depth and not depth_info and not is_cloud(self._depth.first):
            depth_info = info_for(self._depth, infos, borrow=False)
        if self._color and self._given.pinhole:
            return self._with_given_intrinsics(color_info, depth_info)
        if not color_info and (self._color or not infos):
            others = f", or --info-topic with one of {', '.join(info.topic for info in infos)}" if infos else ""
            self.missing.append(
                "There is no camera info for the colour image. "
                f"Record its camera_info topic, or pass --intrinsics fx,fy,cx,cy{others}."
            )
        return color_info, depth_info

    def _with_given_intrinsics(
        self, color_info: Stream | None, depth_info: Stream | None
    ) -> tuple[Stream | None, Stream | None]:
        assert self._color
        if self._given.pinhole[1] < 0:
            self.missing.append("The poses of ROS are right-handed, so a bag's fy is positive. Leave out its minus.")
        try:
            given = given_info(self._given.pinhole, self._color, color_info)
        except Unusable as problem:
            self.missing.append(f"{self._color.topic} has a {problem}")
            return None, depth_info
        # Beside aligned depth, a driver repeats the calibration that is being replaced.
        is_repeat = depth_info and depth_info.frame == given.frame and not self._given.depth_info_topic
        return given, None if is_repeat else depth_info

    def _find_poses(self) -> PoseSource | None:
        camera_topic = next((stream.topic for stream in (self._color, self._depth) if stream), "")
        try:
            self._tf = TransformTopics(self.bag, camera_topic, self._given.tf_namespace)
            if self._given.poses != "estimate" and (self._camera_frame or not self._tf.moving):
                return find_poses(self.bag, self._tf, self._camera_frame, camera_topic, self._given)
        except NoPoses as error:
            self.lack_of_poses = str(error)
            if self._given.poses != "auto":
                self.missing.append(f"{error} Leave out --poses to estimate them from the pictures.")
        except InputError as error:
            self.missing.append(str(error))
        return None

    def _choose_imu(self) -> Stream | None:
        """One that measures acceleration, and whose place beside the camera is known."""
        imus = streams_of(self.bag, IMU, read=self._read)
        if self._given.imu_topic:
            return self._named(imus, self._given.imu_topic, "IMU")
        rigid = self._static_transforms().connected(self._camera_frame)
        accelerations = ((imu, imu.first.linear_acceleration) for imu in imus if imu.frame in rigid)
        return next((imu for imu, reading in accelerations if reading.x or reading.y or reading.z), None)


def _time_for_unstamped(stream: Stream, message: Any, time_s: float) -> float:
    """The bag's own time, if the stream's stamps are of no use. The message's stamp is then cleared."""
    if stream.is_stamped:
        return 0.0
    message.header.stamp.sec = message.header.stamp.nanosec = 0
    return time_s
