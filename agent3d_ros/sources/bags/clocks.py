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
    pictures = _leads_s(bag, read, topic)
    poses = _leads_s(bag, read, source.topic) if source.topic else _transform_leads_s(bag, tf, camera)
    gap_s = float(np.median(poses) - np.median(pictures)) if poses and pictures else 0.0
    return round(gap_s, 3) if abs(gap_s) >= LEAST_GAP_S else 0.0


def _leads_s(bag: Bag, read: Callable[[Record], Any], topic: str) -> list[float]:
    """How far the first stamps are ahead of the times at which they were recorded."""
    leads_s = []
    for record in islice(bag.records([topic]), MOST_PICTURES):
        with suppress(ValueError):
            leads_s.append((stamp_of(read(record)) or record.time_s) - record.time_s)
    return leads_s


def _transform_leads_s(bag: Bag, tf: TransformTopics, camera: str) -> list[float]:
    transforms = tf.static_transforms()
    arrivals_s: dict[float, float] = {}
    for record in islice(bag.records(tf.moving), MOST_POSES):
        with suppress(ValueError):
            tf.add(record, transforms)
        arrivals_s.setdefault(transforms.newest_s(camera), record.time_s)
    return [stamp_s - time_s for stamp_s, time_s in arrivals_s.items() if stamp_s]
