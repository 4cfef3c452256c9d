"""Whether a bag's camera and its poses are stamped by the same clock."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.transforms import stamp_of
from agent3d_ros.sources.bags.pose_source import PoseSource
from agent3d_ros.sources.bags.reader import Bag
from agent3d_ros.sources.bags.salvage import Record
from agent3d_ros.sources.bags.transform_topics import TransformTopics

MOST_PICTURES = 15
MOST_POSES = 2000
LEAST_GAP_S = 0.8  # a smaller one may be the time that pictures take to arrive


def clock_gap_s(
    bag: Bag, read: Callable[[Record], Any], topic: str, source: PoseSource, tf: TransformTopics, camera: str
) -> float:
    """`topic` has the pictures, and `camera` is their frame."""
    pictures = _leads_s(bag, read, topic, MOST_PICTURES)
    poses = _leads_s(bag, read, source.topic, MOST_POSES) if source.topic else _transform_leads_s(bag, tf, camera)
    if not (poses and pictures):
        return 0.0
    # Each picture is compared with the pose that came with it, since both clocks may start again.
    gaps_s = [poses[min(poses, key=lambda each: abs(each - time_s))] - lead_s for time_s, lead_s in pictures.items()]
    gap_s = float(np.median(gaps_s))
    return round(gap_s, 3) if abs(gap_s) >= LEAST_GAP_S else 0.0


def _leads_s(bag: Bag, read: Callable[[Record], Any], topic: str, count: int) -> dict[float, float]:
    """By the times at which the first messages were recorded: how far their stamps are ahead of those."""
    leads_s = {}
    for record in islice(bag.records([topic]), count):
        with suppress(ValueError):
            leads_s[record.time_s] = (stamp_of(read(record)) or record.time_s) - record.time_s
    return leads_s


def _transform_leads_s(bag: Bag, tf: TransformTopics, camera: str) -> dict[float, float]:
    transforms = tf.static_transforms()
    leads_s = {}
    last_s = 0.0
    for record in islice(bag.records(tf.moving), MOST_POSES):
        with suppress(ValueError):
            tf.add(record, transforms)
        newest_s = transforms.newest_s(camera)
        if newest_s != last_s:
            leads_s[record.time_s] = newest_s - record.time_s
        last_s = newest_s
    return leads_s
