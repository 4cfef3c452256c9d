"""Bringing what format 1 stored into the form of format 2. Points, ids and views stay as they are."""

from collections.abc import Mapping

import numpy as np

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.perception.labellers.embedding import from_cosines
from agent3d_ros.storage.format.records import Json


def upgraded_manifest(manifest: Json, arrays: Mapping[str, Array]) -> Json:
    visit = {"source": manifest["source"], "time": manifest["start_s"], "map_from_source": manifest["map_from_source"]}
    storeys = {"storeys": [manifest["occupancy"]], "storey": 0}
    return manifest | storeys | {"next_id": len(arrays["embeddings"]), "poses": "given", "visits": [visit]}


def upgraded_arrays(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Format 1 kept only the heading of the camera, and not the side from which a point was seen."""
    path = arrays["trajectory"]
    count = len(arrays["keys"])
    quaternions = [poses.quaternion_of(poses.look([0, 0, 0], yaw)) for yaw in path[:, 4]]
    return {
        **arrays,
        "evidence": arrays["weights"].clip(1, 255),
        "eye_cm": np.broadcast_to(np.array([0, 0, 100]), (count, 3)),
        "ids": np.arange(len(arrays["embeddings"])),
        "occupancy_0": arrays["occupancy"],
        "trajectory_time_s": path[:, 0],
        "trajectory_position": path[:, 1:4],
        "trajectory_quaternion": np.reshape(quaternions, (-1, 4)),
        "trajectory_base": np.full((len(path), 3), np.nan),
        "trajectory_is_start": np.arange(len(path)) == 0,
    }


def upgraded_view(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Its scores were cosines, or else 1 for the label that a VLM gave and 0 for the others."""
    scores = arrays["scores"]
    return {**arrays, "probabilities": scores if np.isin(scores, (0, 1)).all() else from_cosines(scores)}


def check_points(vertices: Array, arrays: Mapping[str, Array], label_count: int) -> None:
    """Format 1 had no checksums, but it stored each point's voxel a second time."""
    points = np.column_stack([vertices[axis] for axis in "xyz"])
    in_place = np.isfinite(points).all() and np.abs(points - voxels.centers(arrays["keys"], VOXEL_M)).max() < VOXEL_M
    named = (vertices["label"] >= -1) & (vertices["label"] < label_count)
    numbered = (vertices["instance"] >= -1) & (vertices["instance"] < len(arrays["embeddings"]))
    if not (in_place and named.all() and numbered.all()):
        raise ValueError("map.ply does not hold the map's points")
