"""Poses from a file of any kind: text, or the JSON of nerfstudio, Polycam and Open3D."""

from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_json
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.folders import pose_files
from agent3d_ros.sources.folders.frame_lists import listed
from agent3d_ros.sources.folders.series import Series

Poses = Series[Array | None]  # None where tracking was lost


def read_poses(path: Path, columns: tuple[str, ...] = ()) -> Poses:
    """From one file for all frames."""
    if path.suffix.lower() == ".json":
        document = read_json(path)
        cameras = document.get("parameters") if isinstance(document, dict) else None
        if not isinstance(cameras, list):
            return listed(path, document, _pose_in)
        return Series(path, [_pose_in(camera, f"{path}, entry {i}") for i, camera in enumerate(cameras, 1)])
    rows = pose_files.read_named_columns(path, columns) if columns else pose_files.read_pose_rows(path)
    rows = [row for row in rows if (row.number or 0) >= 0]  # RTAB-Map's landmarks have negative ids
    numbers = [row.number for row in rows if row.number is not None]
    times_s = [row.time_s for row in rows if row.time_s is not None]
    return Series(
        path,
        [row.pose for row in rows],
        numbers if len(numbers) == len(rows) else (),
        times_s if len(times_s) == len(rows) else (),
    )


def read_pose(path: Path) -> Array | None:
    """From one frame's own file."""
    if path.suffix.lower() == ".json":
        return _pose_in(read_json(path), str(path))
    return pose_files.pose_from_matrix(pose_files.read_matrix(path), str(path))


def _pose_in(fields: Any, where: str) -> Array | None:
    try:
        if "extrinsic" in fields:  # world to camera, column by column
            pose = pose_files.pose_from_matrix(np.array(fields["extrinsic"], float).reshape(4, 4).T.ravel(), where)
            return None if pose is None else poses.invert(pose)
        if "t_00" in fields:
            values = [fields[f"t_{row}{column}"] for row in range(3) for column in range(4)]
        else:
            values = fields["transform_matrix"]
        return pose_files.pose_from_matrix(np.array(values, float).ravel(), where)
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"{where} has no pose that can be read ({error!r}). Export it again.") from error
