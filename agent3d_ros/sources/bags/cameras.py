"""Finding a bag's RGB-D cameras, or its lidar and colour camera, among its topics."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.core.geometry.transforms import frame_of, stamp_of
from agent3d_ros.sources.bags.reader import Bag, deserialize
from agent3d_ros.sources.bags.salvage import Record
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.clouds import CloudMessage, is_derived
from agent3d_ros.sources.streams.images import decode_color, encoding_of

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO = "sensor_msgs/msg/CameraInfo"
FIXED_FRAMES = ("map", "world", "odom")
IMU = "sensor_msgs/msg/Imu"
_DRAWN = re.compile("semantic|segment|label|mask|instance|panoptic|overlay|annotat|debug|detect|visuali[sz]|result")
_OF_A_LIDAR = re.compile("/(range|signal|reflec|nearir)_image")  # Ouster's panoramas
MOST_PROBED = 200  # of a topic's first messages
STUCK_S = 2.0  # a stamp that stays the same for longer is no time
FEWEST_COLORS = 64  # in a photo. A picture of labels has one for each class.


@dataclass(frozen=True, eq=False)
class Stream:
    """A topic, and its first message."""

    topic: str
    first: Any
    is_stamped: bool = True

    @property
    def frame(self) -> str:
        return frame_of(self.first.header.frame_id)

    @property
    def raw_topic(self) -> str:
        return re.sub(r"/compressed(Depth)?$", "", self.topic)

    @cached_property
    def has_many_colors(self) -> bool:
        try:
            return len(np.unique(decode_color(self.first)[::8, ::8] @ (65536, 256, 1))) >= FEWEST_COLORS
        except Unusable:
            return False

    @property
    def holds_distances(self) -> bool:
        encoding = encoding_of(self.first)
        return bool(re.match("16UC1|32FC1|64FC1|mono16", encoding)) and not re.search("jpe?g", encoding)


def streams_of(bag: Bag, *kinds: str, read: Callable[[Record], Any] = deserialize) -> list[Stream]:
    """The topics of these message types. One is not stamped if its first stamps are 0, or stand still."""
    found = []
    for topic in sorted(topic for topic, kind in bag.kinds.items() if kind in kinds):
        messages = _readable(islice(bag.records([topic]), MOST_PROBED), read)
        if first := next(messages, None):
            found.append(Stream(topic, first[1], _is_stamped(first, messages)))
    return found


def _readable(records: Iterator[Record], read: Callable[[Record], Any]) -> Iterator[tuple[float, Any]]:
    for record in records:
        with suppress(ValueError):
            yield record.time_s, read(record)


def _is_stamped(first: tuple[float, Any], later: Iterator[tuple[float, Any]]) -> bool:
    first_s, first_stamp_s = first[0], stamp_of(first[1])
    for time_s, message in later:
        if stamp_of(message) != first_stamp_s:
            return True
        if not first_stamp_s or time_s - first_s > STUCK_S:
            return False
    return bool(first_stamp_s)


def split_images(images: list[Stream]) -> tuple[list[Stream], list[Stream]]:
    """Colour and depth candidates. Infrared, drawn pictures and 8-bit depth count only for want of better."""
    images = [s for s in images if not (_OF_A_LIDAR.search(s.topic) and s.holds_distances and "cam" not in s.topic)]
    visible = [s for s in images if not re.search("infra|/ir/|/ir_|thermal|confidence|disparity", s.topic.lower())]
    visible = [s for s in visible if not _DRAWN.search(s.topic.lower())]
    # "depth_camera/image" is the colour picture of a depth camera.
    named = [s for s in images if re.search("depth(?!_?cam)", s.topic.lower())]
    measured = [s for s in visible if s.holds_distances]
    depths = [s for s in measured if s in named] or measured or named
    colors, others = ([s for s in group if s not in depths and s not in named] for group in (visible, images))
    return colors or others, depths


def measured_clouds(clouds: list[Stream]) -> list[Stream]:
    """Those that a sensor sends. Maps, costmaps and the clouds of planar lasers are used only if they are named."""

    def is_flat(stream: Stream) -> bool:
        with suppress(Unusable):
            return CloudMessage(stream.first, 0.0).is_flat
        return False

    own = [s for s in clouds if not is_derived(s.topic) and s.frame.rpartition("/")[2] not in FIXED_FRAMES]
    return [s for s in own if not is_flat(s)]


def pair_cameras(colors: list[Stream], depths: list[Stream]) -> list[tuple[Stream, Stream]]:
    """One colour and depth pair for each camera. Other forms of the same picture are not other cameras."""

    def affinity(color: Stream, depth: Stream) -> tuple[bool, int, bool, bool]:
        shared = set(color.raw_topic.split("/")[:-1]) & set(depth.raw_topic.split("/")[:-1])
        is_grey = re.match("mono|8UC1|16UC1", encoding_of(color.first))
        return color.frame == depth.frame, len(shared), not is_grey, len(colors) == 1 or color.has_many_colors

    def preference(pair: tuple[Stream, Stream]) -> tuple[bool, list[bool], list[bool]]:
        """Aligned pairs first, then raw ones, then rectified ones."""
        is_compressed = [image.topic != image.raw_topic for image in pair]
        return pair[0].frame != pair[1].frame, is_compressed, ["rect" not in image.topic for image in pair]

    pairs = [(c, d) for d in depths for c in colors if affinity(c, d) == max(affinity(other, d) for other in colors)]
    cameras: dict[tuple[str, str], tuple[Stream, Stream]] = {}
    for color, depth in sorted(pairs, key=preference):
        cameras.setdefault((color.frame, color.topic.strip("/").split("/")[0]), (color, depth))
    return list(cameras.values())


def info_for(image: Stream, infos: list[Stream], borrow: bool) -> Stream | None:
    """The info beside an image topic, or else in its frame. With `borrow`, a bag's only info will do."""
    beside = [f"{image.raw_topic}/camera_info", f"{image.raw_topic.rpartition('/')[0]}/camera_info"]
    found = [s for topic in beside for s in infos if s.topic == topic]
    found += [s for s in infos if s.frame == image.frame and (borrow or "depth" in s.topic.lower())]
    if not found and borrow and len(infos) == 1 and "depth" not in infos[0].topic:
        return infos[0]
    return next(iter(found), None)


def camera_info(frame: str, intrinsics: Intrinsics, model: str, distortion: Vector) -> Any:
    """The fields of a CameraInfo, for a calibration that comes in another form."""
    return SimpleNamespace(
        header=SimpleNamespace(frame_id=frame),
        width=intrinsics.width,
        height=intrinsics.height,
        distortion_model=model,
        d=distortion,
        k=intrinsics.matrix.ravel(),
        p=np.pad(intrinsics.matrix, ((0, 0), (0, 1))).ravel(),
        roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    )
