"""A map as standard ROS messages, for the mapper node and for exported bags alike.

Messages are described as nested dictionaries. Each user turns them into its own classes, so none is imported here.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.pictures import palette
from agent3d_ros.core.geometry.voxel_map import BLOCK_M, VOXEL_M, BlockKey, joined, vectors
from agent3d_ros.core.geometry.voxels import SHIFT
from agent3d_ros.scene.boxes import OrientedBox
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.sources.streams.clouds import DATATYPES

Fields = dict[str, Any]
# `rgb` is 0x00RRGGBB in the bits of a float, as PCL and RViz expect.
_POINT_FIELDS = ("x", "y", "z", "rgb", "label", "instance", "confidence")
POINT = np.dtype([(name, "<i4" if name in ("label", "instance") else "<f4") for name in _POINT_FIELDS])
_DATATYPES = {kind: number for number, kind in DATATYPES.items()}
_MARKER_TYPES = {"cube": 1, "line strip": 4, "line list": 5, "text": 9}
_DELETE_ALL = 3


def time(stamp_s: float) -> Fields:
    sec = int(stamp_s // 1)
    return {"sec": sec, "nanosec": min(round((stamp_s - sec) * 1e9), 999_999_999)}


def header(frame: str, stamp_s: float) -> Fields:
    return {"stamp": time(stamp_s), "frame_id": frame}


def xyz(values: poses.Vector) -> Fields:
    return dict(zip("xyzw", map(float, values), strict=False))


def pose(matrix: Array) -> Fields:
    return {"position": xyz(matrix[:3, 3]), "orientation": xyz(poses.quaternion_of(matrix))}


def transform(parent: str, child: str, stamp_s: float, parent_from_child: Array) -> Fields:
    translation, rotation = pose(parent_from_child).values()
    motion = {"translation": translation, "rotation": rotation}
    return {"header": header(parent, stamp_s), "child_frame_id": child, "transform": motion}


def image(head: Fields, pixels: Array, encoding: str) -> Fields:
    data = np.ascontiguousarray(pixels).view(np.uint8)
    layout = {"height": pixels.shape[0], "width": pixels.shape[1], "step": data[0].size}
    return {"header": head, **layout, "encoding": encoding, "data": data.ravel()}


def camera_info(head: Fields, camera: Intrinsics) -> Fields:
    return {
        "header": head,
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
    }


def cloud(head: Fields, voxels: Array) -> Fields:
    rgb = (vectors(voxels)["color"].astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32)
    rows = np.rec.fromarrays([rgb if name == "rgb" else voxels[name] for name in _POINT_FIELDS], dtype=POINT)
    return point_cloud(head, np.asarray(rows)[None], is_dense=True)


def point_cloud(head: Fields, points: Array, is_dense: bool = False) -> Fields:
    """From rows and columns of records. Each field of those becomes one of the cloud's."""
    fields = [
        {"name": name, "offset": offset, "datatype": _DATATYPES[kind.str[1:]], "count": 1}
        for name, (kind, offset, *_) in (points.dtype.fields or {}).items()
    ]
    height, width = points.shape
    layout = {"height": height, "width": width, "point_step": points.itemsize, "row_step": width * points.itemsize}
    return {"header": head, **layout, "fields": fields, "data": points.ravel().view(np.uint8), "is_dense": is_dense}


def map_update(head: Fields, revision: int, changes: Mapping[BlockKey, Array]) -> Fields:
    return {
        "header": head,
        "revision": revision,
        "block_m": BLOCK_M,
        "corner_m": -SHIFT * VOXEL_M,
        "blocks": np.ravel(list(changes)),
        "block_sizes": np.array([len(rows) for rows in changes.values()]),
        "points": cloud(head, joined(changes.values())),
    }


def occupancy_grid(head: Fields, occupancy: Occupancy) -> Fields:
    height, width = occupancy.cells.shape
    origin = pose(poses.from_euler([*occupancy.origin, occupancy.floor_z]))
    size = {"resolution": RESOLUTION_M, "width": width, "height": height}
    info = {"map_load_time": head["stamp"], **size, "origin": origin}
    return {"header": head, "info": info, "data": occupancy.cells.ravel()}


def marker(head: Fields, space: str, number: int, kind: str, size_m: poses.Vector, rgba: poses.Vector) -> Fields:
    """At the origin, until the caller adds a `pose`."""
    color = dict(zip("rgba", map(float, rgba), strict=True))
    look = {"type": _MARKER_TYPES[kind], "pose": pose(np.eye(4)), "scale": xyz(size_m), "color": color}
    return {"header": head, "ns": space, "id": number, **look}


def marker_array(head: Fields, shown: Sequence[Fields]) -> Fields:
    """It starts with a marker that clears the last ones."""
    return {"markers": [{"header": head, "action": _DELETE_ALL}, *shown]}


def markers(head: Fields, objects: list[MapObject], labels: list[str]) -> Fields:
    """A box and a name for each object."""
    colors = palette(len(labels)) / 255
    shown = []
    for thing in objects:
        corners = np.array(thing.footprint)
        along, across = corners[1] - corners[0], corners[2] - corners[1]
        box = poses.from_euler([*corners.mean(axis=0), thing.center[2]], yaw=np.arctan2(along[1], along[0]))
        size = np.array([np.linalg.norm(along), np.linalg.norm(across), thing.size[2]]).clip(0.04)
        color = colors[labels.index(thing.label) if thing.is_named else -1]
        shown.append(marker(head, "boxes", thing.id, "cube", size, [*color, 0.3]) | {"pose": pose(box)})
        above = poses.from_euler(np.add(thing.center, (0, 0, thing.size[2] / 2 + 0.1)))
        name = marker(head, "names", thing.id, "text", [0.15] * 3, [1] * 4)
        shown.append(name | {"pose": pose(above), "text": thing.title})
    return marker_array(head, shown)


def detections(head: Fields, objects: Sequence[MapObject]) -> Fields:
    """A vision_msgs/Detection3DArray. Each box is turned to fit, and each id is the object's."""

    def detection(thing: MapObject) -> Fields:
        box = thing.box or OrientedBox(thing.center, thing.size, 0.0)
        center = pose(poses.from_euler(box.center, yaw=box.yaw))
        result = {"hypothesis": {"class_id": thing.label, "score": float(thing.confidence)}, "pose": {"pose": center}}
        bbox = {"center": center, "size": xyz(box.size)}
        return {"header": head, "results": [result], "bbox": bbox, "id": str(thing.id)}

    return {"header": head, "detections": list(map(detection, objects))}
