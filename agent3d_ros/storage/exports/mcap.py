"""A map as an MCAP on the mapper's topics, in which the map grows as the camera moves."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.trajectory import headings, outline
from agent3d_ros.core.geometry.voxel_map import taken
from agent3d_ros.scene.graph import relations_of
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports import messages, scene_messages
from agent3d_ros.storage.exports.bag_writer import BagWriter

STAGES = 12
LONGEST_BREAK_S = 30.0
_KINDS = {
    "/tf": "tf2_msgs/msg/TFMessage",
    "/view/camera_info": "sensor_msgs/msg/CameraInfo",
    "/view/image": "sensor_msgs/msg/Image",
    "/agent3d/semantic_map": "sensor_msgs/msg/PointCloud2",
    "/agent3d/markers": "visualization_msgs/msg/MarkerArray",
    "/agent3d/occupancy": "nav_msgs/msg/OccupancyGrid",
    "/agent3d/trajectory": "nav_msgs/msg/Path",
    "/agent3d/scene": "agent3d_ros/msg/Scene",
    "/agent3d/changes": "agent3d_ros/msg/Changes",
    "/agent3d/scene_markers": "visualization_msgs/msg/MarkerArray",
}


def export_mcap(built: SemanticMap, path: Path) -> Path:
    if path.suffix != ".mcap":
        raise InputError(f"{path} must end in .mcap.")
    content = io.BytesIO()
    bag = BagWriter(content)
    for stamp_s, topic, fields in sorted(_entries(built), key=lambda entry: entry[0]):
        bag.write(topic, _KINDS[topic], stamp_s, fields, latched=topic.startswith("/agent3d"))
    bag.finish()
    write_own(path, content.getvalue())
    return path


def _entries(built: SemanticMap) -> Iterator[tuple[float, str, messages.Fields]]:
    """The stamp, topic and fields of each message. A scan has no times, so its views come one a second."""
    start_s = built.provenance.start_s or 0.0
    trajectory = outline(built.trajectory).copy()
    views = [observation.view for observation in built.observations]
    views_s = [i if view.stamp_s is None else view.stamp_s - start_s for i, view in enumerate(views)]
    played = _without_breaks([*views_s, *trajectory["time_s"]]) if len(built.provenance.visits) > 1 else np.array
    trajectory["time_s"] = played(trajectory["time_s"])
    for view, stamp_s in zip(views, (start_s + played(views_s)).tolist(), strict=True):
        head = messages.header("view", stamp_s)
        yield stamp_s, "/tf", {"transforms": [messages.transform("map", "view", stamp_s, view.map_from_camera)]}
        yield stamp_s, "/view/camera_info", messages.camera_info(head, view.intrinsics)
        if view.has_photo:
            yield stamp_s, "/view/image", messages.image(head, view.color, "rgb8")

    path = []
    for time_s, position, yaw in zip(trajectory["time_s"], trajectory["position"], headings(trajectory), strict=True):
        stamp_s = start_s + time_s
        place = poses.from_euler(position, yaw=yaw)
        path.append({"header": messages.header("map", stamp_s), "pose": messages.pose(place)})
        yield stamp_s, "/tf", {"transforms": [messages.transform("map", "camera", stamp_s, place)]}

    first_s = played(built.geometry.rows["first_s"])
    end_s = max(trajectory["time_s"].max(initial=0), first_s.max())
    for time_s in np.unique(np.linspace(first_s.min(), end_s, STAGES)):
        stamp_s = start_s + float(time_s)
        head = messages.header("map", stamp_s)
        points = taken(built.geometry.rows, first_s <= time_s + 1e-3)
        seen = [thing for thing in built.objects if played(thing.first_seen_s or 0) <= time_s + 0.01]
        yield stamp_s, "/agent3d/semantic_map", messages.cloud(head, points)
        yield stamp_s, "/agent3d/markers", messages.markers(head, seen, built.labels)
        yield stamp_s, "/agent3d/occupancy", messages.occupancy_grid(head, built.occupancy)
        if path:
            so_far = [entry for entry, row in zip(path, trajectory, strict=True) if row["time_s"] <= time_s]
            yield stamp_s, "/agent3d/trajectory", {"header": head, "poses": so_far}

    relations = relations_of(built)
    yield stamp_s, "/agent3d/scene", scene_messages.scene(head, built, relations)
    yield stamp_s, "/agent3d/changes", scene_messages.changes(head, built)
    yield stamp_s, "/agent3d/scene_markers", scene_messages.scene_markers(head, built, relations)


def _without_breaks(times_s: Sequence[float]) -> Callable[[Any], Array]:
    """From the map's times to the bag's, in which the days between two visits last a second."""
    known_s = np.unique([0, *times_s])
    gaps_s = np.diff(known_s, prepend=known_s[0])
    return lambda times: np.interp(times, known_s, np.cumsum(np.where(gaps_s > LONGEST_BREAK_S, 1, gaps_s)))
