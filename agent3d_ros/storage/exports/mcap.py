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
Entry = tuple[float, str, str, messages.Fields]


def export_mcap(semantic_map: SemanticMap, path: Path) -> Path:
    if path.suffix != ".mcap":
        raise InputError(f"{path} must end in .mcap.")
    bag = BagWriter(content := io.BytesIO())
    for stamp_s, topic, kind, fields in sorted(_entries(semantic_map), key=lambda entry: entry[0]):
        bag.write(topic, kind, stamp_s, fields, latched=topic.startswith("/agent3d"))
    bag.finish()
    write_own(path, content.getvalue())
    return path


def _entries(semantic_map: SemanticMap) -> Iterator[Entry]:
    """A scan has no times, so its views come one a second."""
    start_s, trajectory = semantic_map.provenance.start_s or 0.0, outline(semantic_map.trajectory).copy()
    views = [observation.view for observation in semantic_map.observations]
    views_s = [i if view.stamp_s is None else view.stamp_s - start_s for i, view in enumerate(views)]
    played = _without_breaks([*views_s, *trajectory["time_s"]]) if len(semantic_map.provenance.visits) > 1 else np.array
    trajectory["time_s"] = played(trajectory["time_s"])
    for view, stamp_s in zip(views, (start_s + played(views_s)).tolist(), strict=True):
        head = messages.header("view", stamp_s)
        yield (
            stamp_s,
            "/tf",
            "tf2_msgs/msg/TFMessage",
            {"transforms": [messages.transform("map", "view", stamp_s, view.map_from_camera)]},
        )
        yield stamp_s, "/view/camera_info", "sensor_msgs/msg/CameraInfo", messages.camera_info(head, view.intrinsics)
        if view.has_photo:
            yield stamp_s, "/view/image", "sensor_msgs/msg/Image", messages.image(head, view.color, "rgb8")

    path = []
    for time_s, position, yaw in zip(trajectory["time_s"], trajectory["position"], headings(trajectory), strict=True):
        place = poses.from_euler(position, yaw=yaw)
        path.append({"header": messages.header("map", start_s + time_s), "pose": messages.pose(place)})
        yield (
            start_s + time_s,
            "/tf",
            "tf2_msgs/msg/TFMessage",
            {"transforms": [messages.transform("map", "camera", start_s + time_s, place)]},
        )

    first_s, end_s = played(semantic_map.geometry.rows["first_s"]), trajectory["time_s"].max(initial=0)
    for time_s in np.unique(np.linspace(first_s.min(), max(end_s, first_s.max()), STAGES)):
        stamp_s = start_s + float(time_s)
        head, seen = (
            messages.header("map", stamp_s),
            [o for o in semantic_map.objects if played(o.first_seen_s or 0) <= time_s + 0.01],
        )
        yield (
            stamp_s,
            "/agent3d/semantic_map",
            "sensor_msgs/msg/PointCloud2",
            messages.cloud(head, taken(semantic_map.geometry.rows, first_s <= time_s + 1e-3)),
        )
        yield (
            stamp_s,
            "/agent3d/markers",
            "visualization_msgs/msg/MarkerArray",
            messages.markers(head, seen, semantic_map.labels),
        )
        yield (
            stamp_s,
            "/agent3d/occupancy",
            "nav_msgs/msg/OccupancyGrid",
            messages.occupancy_grid(head, semantic_map.occupancy),
        )
        if path:
            so_far = [entry for entry, row in zip(path, trajectory, strict=True) if row["time_s"] <= time_s]
            yield stamp_s, "/agent3d/trajectory", "nav_msgs/msg/Path", {"header": head, "poses": so_far}

    relations = relations_of(semantic_map)
    yield stamp_s, "/agent3d/scene", "agent3d_ros/msg/Scene", scene_messages.scene(head, semantic_map, relations)
    yield stamp_s, "/agent3d/changes", "agent3d_ros/msg/Changes", scene_messages.changes(head, semantic_map)
    markers = scene_messages.scene_markers(head, semantic_map, relations)
    yield stamp_s, "/agent3d/scene_markers", "visualization_msgs/msg/MarkerArray", markers


def _without_breaks(times_s: Sequence[float]) -> Callable[[Any], Array]:
    """From the map's times to the bag's, in which the days between two visits last a second."""
    known_s = np.unique([0, *times_s])
    gaps_s = np.diff(known_s, prepend=known_s[0])
    return lambda times: np.interp(times, known_s, np.cumsum(np.where(gaps_s > LONGEST_BREAK_S, 1, gaps_s)))
