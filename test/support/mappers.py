"""Driving a Mapper directly."""

from dataclasses import replace
from functools import cache

import numpy as np

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation
from support.frames import CAMERA, room_frames

LABELS = load_labels("scannet20")
SAME = np.eye(4)
SMALL_CAMERA = CAMERA.strided(2)


@cache
def small_room_frames(count=16):
    return [frame.strided(2) for frame in room_frames(count)]


def add(mapper, frame, error=SAME, map_from_odom=SAME):
    """A second after the last frame, at a pose that is wrong by `error`."""
    pose = error @ frame.map_from_camera
    return mapper.integrate(
        replace(frame, map_from_camera=pose, stamp_s=float(mapper.frames_used), map_from_odom=map_from_odom)
    )


def mapper_of(frames, observer=Observation, **options):
    mapper = Mapper(load_settings(**options), LABELS, observer)
    for frame in frames:
        add(mapper, frame)
    return mapper


def is_red(colors):
    return colors[..., 0] > 3 * colors[..., 1].astype(int)


def naming_red(view, name="sofa"):
    """Two regions: what is red, and the wall."""
    regions = np.where(view.depth_mm > 0, is_red(view.frame().color), -1).astype(np.int16)
    probabilities = np.eye(20, dtype=np.float32)[[LABELS.index_of("wall"), LABELS.index_of(name)]]
    return Observation.of(view, regions, np.eye(2, 768, dtype=np.float32), probabilities)


def label_all(mapper):
    """As in `update`, depth first shows what has changed."""
    mapper.fuse_labels()
    while view := mapper.view_to_label():
        mapper.observe(view)
    mapper.fuse_labels()
    return mapper.snapshot()


def in_a_row(frames, rooms, pitch_m=6.0):
    """The same room again and again along x."""
    return [
        replace(frame, map_from_camera=poses.from_euler([room * pitch_m, 0, 0]) @ frame.map_from_camera)
        for room in range(rooms)
        for frame in frames
    ]


def cells_at(grid, *spots):
    return grid.cells[grid.index(np.array(spots, float))].tolist()
