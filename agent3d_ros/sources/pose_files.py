"""Text files of numbers: poses and camera matrices."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agent3d_ros.errors import InputError
from agent3d_ros.files import read_text
from agent3d_ros.geometry import poses
from agent3d_ros.geometry.camera import Array, Intrinsics

_TUM_COLUMNS = ["tx", "ty", "tz", "qx", "qy", "qz", "qw"]


def rows_of(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each line's place, for messages, and its words. Comments and empty lines are left out."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = line.partition("#")[0].strip()
        if re.search(r"\d,\d", line) and re.search(r"\d[\s;]+-?\d", line):
            raise InputError(f"{path}, line {number}: commas stand inside numbers. Save the file with decimal points.")
        if words := [word for word in re.split(r'[\s,;"]+', line) if word]:
            yield f"{path}, line {number}", words


def _numbers(where: str, words: list[str]) -> Array:
    try:
        return np.array([float(word) for word in words])
    except ValueError as error:
        raise InputError(f"{where}: {error}. Keep numbers only, and start other lines with #.") from error


def read_matrix(path: Path) -> Array:
    """All the file's numbers, row after row."""
    return np.concatenate([np.zeros(0), *(_numbers(*row) for row in rows_of(path))])


def read_camera(path: Path) -> Array:
    values = read_matrix(path)
    if len(values) == 4:
        matrix = Intrinsics(0, 0, *values).matrix
    else:
        matrix = (
            values.reshape(-1, 3 if len(values) == 9 else 4)[:3, :3] if len(values) in (9, 12, 16) else np.zeros((3, 3))
        )
    if not (
        np.isfinite(matrix).all() and matrix[[0, 1, 0, 1], [0, 1, 2, 2]].min() > 0 and np.allclose(matrix[2], [0, 0, 1])
    ):
        raise InputError(
            f"{path} is not a camera matrix. It needs the rows 'fx 0 cx', '0 fy cy' and '0 0 1', or 'fx fy cx cy'."
        )
    return matrix


def pose_from_matrix(values: Array, where: str) -> Array | None:
    """None where tracking was lost, which data sets write as infinities."""
    if len(values) not in (12, 16):
        raise InputError(f"{where}: a pose needs 16 numbers, a 4×4 matrix, and this has {len(values)}.")
    if not np.isfinite(values).all():
        return None
    pose = np.concatenate([values, [0, 0, 0, 1]])[:16].reshape(4, 4)
    turn = pose[:3, :3]
    if not (
        np.allclose(turn @ turn.T, np.eye(3), atol=0.02)
        and np.linalg.det(turn) > 0
        and np.allclose(pose[3], [0, 0, 0, 1])
    ):
        raise InputError(
            f"{where}: this is not a rigid pose. Write the camera-to-world matrix row by row, ending in 0 0 0 1."
        )
    return pose


def read_pose_rows(path: Path) -> list[tuple[float | None, Array | None]]:
    """A time and a pose from each row: TUM's 'time tx ty tz qx qy qz qw', or a matrix with no time."""
    rows: list[tuple[float | None, Array | None]] = []
    for where, words in rows_of(path):
        if not rows and [word.lower() for word in words[1:]] == _TUM_COLUMNS:
            continue
        values = _numbers(where, words)
        if len(values) in (12, 16):
            rows.append((None, pose_from_matrix(values, where)))
        elif len(values) != 8:
            raise InputError(
                f"{where}: expected 'time tx ty tz qx qy qz qw' or the 16 numbers of a matrix, and found {len(values)}."
            )
        else:
            try:
                rows.append(
                    (values[0], poses.from_quaternion(values[1:4], values[4:]) if np.isfinite(values).all() else None)
                )
            except ValueError as error:
                raise InputError(f"{where}: {error}. The columns are 'time tx ty tz qx qy qz qw'.") from error
    return rows
