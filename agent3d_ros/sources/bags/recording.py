"""A bag as a recording: what it holds, what is used, and its frames."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Frame, agreement
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.transforms import frame_of
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.bags.bag_poses import POSES, PoseSource, find_poses, static_transforms, tf_topics
from agent3d_ros.sources.bags.cameras import IMAGES, INFO, Stream, info_for, pair_cameras, split_images, streams_of
from agent3d_ros.sources.bags.storage import Bag, deserialize
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.sources.streams.assembler import FrameAssembler
from agent3d_ros.sources.streams.images import decode_depth, encoding_of

log = logging.getLogger(__name__)
MIN_WAIT_S = 2.0  # waiting costs a recording no time


class BagRecording:
    """`missing` lists what keeps the bag from being mapped."""

    def __init__(self, path: Path, settings: ReadingSettings) -> None:
        self.bag, self._given = Bag(path), settings
        self.missing: list[str] = []
        self._images, infos = streams_of(self.bag, *IMAGES), streams_of(self.bag, INFO)
        self._color, self._depth = self._choose_camera()
        self._info = self._named(infos, settings.info_topic, "camera info") or (
            self._color and info_for(self._color, infos, borrow=True)
        )
        self._depth_info = self._named(infos, settings.depth_info_topic, "camera info") or (
            self._depth and info_for(self._depth, infos, borrow=False)
        )
        if not self._info and (self._color or not infos):
            self.missing.append(
                "There is no camera info for the colour image. Record its camera_info topic, or pass --info-topic."
            )
        self._poses = self._find_poses()
        self.frame_count = self.bag.counts[self._depth.topic] if self._depth else 0
        self._axes: str = settings.camera_axes

    def ready(self) -> "BagRecording":
        if self.missing:
            raise InputError(
                "\n".join([f"{self.bag.path} cannot be mapped.", *(f"- {problem}" for problem in self.missing)])
            )
        if (
            self._axes == "auto"
            and self._poses
            and ("optical" not in self._camera_frame or self._poses.root == self._camera_frame)
        ):
            self._axes = self._axes_by_motion()
        return self

    @property
    def used(self) -> dict[str, str]:
        """The settings that the bag is read with."""
        streams = {
            "color_topic": self._color,
            "depth_topic": self._depth,
            "info_topic": self._info,
            "depth_info_topic": self._depth_info,
        }
        found = {name: stream.topic for name, stream in streams.items() if stream}
        return found | (
            {"pose_topic": self._poses.topic, "fixed_frame": self._poses.fixed_frame} if self._poses else {}
        )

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
            "used": {
                name: value or ", ".join(tf_topics(self.bag, False) or tf_topics(self.bag, True))
                for name, value in self.used.items()
            },
            "missing": self.missing,
            "warnings": self.bag.warnings,
        }

    def captures(self, drops: Drops) -> Iterator[Capture]:
        assert self._color and self._depth and self._info and self._poses
        settings = self._given.changed(**self.used, camera_axes=self._axes, wait_s=max(self._given.wait_s, MIN_WAIT_S))
        transforms, moving = static_transforms(self.bag), tf_topics(self.bag, static=False)
        assembler = FrameAssembler(settings, transforms, drops)
        assembler.color_info, assembler.depth_info = self._info.first, self._depth_info and self._depth_info.first
        topics = {self._color.topic, self._depth.topic, self._info.topic, self._poses.topic, *moving}
        for record in self.bag.records(topics):
            try:
                message = deserialize(record)
                if record.topic == self._color.topic:
                    assembler.add_color(message, record.time_s)
                elif record.topic == self._depth.topic:
                    assembler.add_depth(message, record.time_s)
                elif record.topic == self._info.topic:
                    assembler.color_info = message
                elif record.topic == self._poses.topic:
                    self._poses.add(message, transforms)
                else:
                    kept = [entry for entry in message.transforms if frame_of(entry.child_frame_id) != self._poses.root]
                    transforms.add_message(replace(message, transforms=kept), static=False)
            except ValueError as error:
                drops.add(f"malformed message on {record.topic}", f"{error}.")
            yield from assembler.ready(record.time_s)
        yield from assembler.ready(math.inf)

    @property
    def _camera_frame(self) -> str:
        return next((stream.frame for stream in (self._color, self._info, self._depth) if stream and stream.frame), "")

    def _named(self, streams: list[Stream], topic: str, kind: str) -> Stream | None:
        found = next((stream for stream in streams if topic and stream.topic.strip("/") == topic.strip("/")), None)
        if topic and not found:
            self.missing.append(
                f"There is no {kind} on {topic}. The bag has: {', '.join(s.topic for s in streams) or 'none'}."
            )
        return found

    def _choose_camera(self) -> tuple[Stream | None, Stream | None]:
        named = [
            self._named(self._images, topic, "image") for topic in (self._given.color_topic, self._given.depth_topic)
        ]
        colors, depths = (
            [stream] if stream else found for stream, found in zip(named, split_images(self._images), strict=True)
        )
        if not colors:
            self.missing.append("There is no colour image. Record the camera's colour topic.")
        if not depths:
            self.missing.append(
                "There is no depth image. Record an RGB-D camera's depth topic, raw or as compressedDepth."
            )
        cameras = pair_cameras(colors, depths)
        if len(cameras) > 1:
            options = "".join(
                f"\n  --color-topic {color.topic} --depth-topic {depth.topic}" for color, depth in cameras
            )
            self.missing.append(f"There are {len(cameras)} cameras. Choose one with:{options}")
        color, depth = cameras[0] if cameras else (next(iter(colors), None), next(iter(depths), None))
        if depth and not depth.holds_distances:
            try:
                decode_depth(depth.first)
            except Unusable as problem:
                self.missing.append(f"{depth.topic} is {problem}")
        return color, depth

    def _find_poses(self) -> PoseSource | None:
        if (
            not self._camera_frame
            and (tf_topics(self.bag, False) or set(POSES) & set(self.bag.kinds.values()))
            and not self._color
        ):
            return None
        try:
            return find_poses(self.bag, self._camera_frame, self._given)
        except InputError as error:
            self.missing.append(str(error))
            return None

    def _axes_by_motion(self) -> str:
        """Whether frames fit each other better as optical or as x-forward cameras. It works in a tilted world too."""
        self._axes = "optical"
        frames: list[Frame] = []
        for capture in islice(self.captures(Drops()), 900):
            if not frames or sum(poses.separation(frames[-1].map_from_camera, capture.map_from_camera)) > 0.2:
                with suppress(Unusable):
                    frames.append(capture.frame().strided(8))
            if len(frames) == 8:
                break

        def fit(axes: Any) -> int:
            turned = [replace(frame, map_from_camera=frame.map_from_camera @ axes) for frame in frames]
            return 50 + sum(
                agreement(a.points()[0], b.depth_m, b.intrinsics, b.map_from_camera)[0]
                for a, b in zip(turned, turned[1:], strict=False)
            )

        optical, body = fit(np.eye(4)), fit(poses.BODY_FROM_OPTICAL)
        if body > 2 * optical:
            log.warning(
                "The poses of %s have x forward, not z; they are turned to optical. --camera-axes overrides this.",
                self._camera_frame,
            )
        return "body" if body > 2 * optical else "optical" if optical > 2 * body else "auto"
