"""A few made-up voxels, frames and objects, to test one stage of the mapper in milliseconds."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, joined, rows_at, vectors
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.observation import Observation

CAMERA = Intrinsics.from_fov(64, 48, 60)
RED, GREY, BLUE = (200, 30, 30), (120, 120, 120), (30, 30, 200)
LABELS = LabelSet(
    (
        Label(name="wall", structure="wall", upright=True),
        Label(name="floor", structure="floor"),
        Label(name="chair", span=0.8, stands=True, top=(0.4, 1.3)),
        Label(name="cabinet", span=2.0, stands=True),
        Label(name="cup", span=0.2, tall=0.25),
        Label(name="person"),
    )
)
WALL, FLOOR, CHAIR, CABINET, CUP, PERSON = range(6)


def wall_frame(wall_m=3.0, front_m=None, stamp_s=0.0, color=RED, y=0.0):
    """From (0, y, 1) along x, of a grey wall. At `front_m`, a square of that `color` fills the middle 24 pixels."""
    depth_m = np.full((48, 64), wall_m, np.float32)
    picture = np.full((48, 64, 3), GREY, np.uint8)
    if front_m:
        depth_m[12:36, 20:44] = front_m
        picture[12:36, 20:44] = color
    return Frame(picture, depth_m, CAMERA, poses.look([0, y, 1], 0), stamp_s)


def observed(frame, *labels):
    """Region 0 is the wall and region 1 the square. Each has one of the `labels`."""
    regions = (frame.depth_m < frame.depth_m.max()).astype(np.int16)
    probabilities = np.eye(len(LABELS.labels), dtype=np.float32)[list(labels)]
    return Observation.of(View.of(frame), regions, np.eye(len(labels), 4, dtype=np.float32), probabilities)


def keyframe_of(frame, *labels):
    keyframe = Keyframe.of(View.of(frame), odometer_m=0, time_s=frame.stamp_s)
    if labels:
        keyframe.observation = observed(frame, *labels)
    return keyframe


def block_of(low, high, color=RED, **fields):
    """The voxels that fill a box, which may be flat."""
    axes = [np.arange(round(a / VOXEL_M), round(b / VOXEL_M) + 1) * VOXEL_M for a, b in zip(low, high, strict=True)]
    rows = rows_at(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3))
    vectors(rows)["color"] = color
    for name, value in fields.items():
        rows[name] = value
    return rows


def square(y=0.0, **options):
    """Voxels on the square of `wall_frame(front_m=2)`, unless they are moved to another `y`."""
    return block_of((2, y - 0.28, 0.72), (2, y + 0.28, 1.28), **options)


def instance_of(label, confidence=0.8, is_named=True, **fields):
    return Instance(label, ObjectScore(confidence, is_named), np.ones(4, np.float32), (), (), **fields)


def table_of(*things, others=()):
    """Established objects, each given as a label and its voxels. Their ids count from 0. `others` are in no object."""
    table = ObjectTable(LABELS)
    for label, rows in things:
        number = table.new_id()
        rows["label"] = label
        rows["instance"] = number
        table.instances[number] = instance_of(label)
    table.geometry = VoxelMap.of(joined([*(rows for _, rows in things), *others]))
    table.establish(0)
    return table


def changes_in(table):
    return [(change.kind, change.object) for change in table.history.changes]
