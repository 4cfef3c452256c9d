"""Text files of numbers: poses and camera matrices."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.sources.folders.series import seconds

_POSE_COLUMNS = ("time", "tx", "ty", "tz", "qx", "qy", "qz", "qw", "id")
_CAMERA_COLUMNS = ("fx", "fy", "cx", "cy")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_COMMENT = re.compile(r"#(?!N/A\b|[A-Z/0]+[!?]).*")  # not a spreadsheet's #REF! or #N/A, which would hide its row
_WORD = re.compile(r'[^\s,;"\[\]]+')
_NOT_BY_COMMAS = re.compile(r'[\d"][\s;]+[-+−."\d]')


class PoseRow(NamedTuple):
    """`pose` is None where tracking was lost. `number` is its frame's."""

    time_s: float | None
    pose: Array | None
    number: int | None = None


def _rows(path: Path, columns: Sequence[str] = ()) -> Iterator[tuple[str, Array]]:
    """Each row's file and line, and its numbers. A header, even in a comment, puts them in `columns`' order."""
    order = None
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        where = f"{path}, line {number}"
        row = _COMMENT.sub("", line).strip().strip(",;")
        if columns and not re.match(r'[\s"]*[-+.\d]', line) and (named := _order_in(line, columns)):
            order = named
        elif _WORD.search(row) and not re.fullmatch(r'"?sep=.?"?', row):
            rows.append((where, _cells(row, where), order))
    _refuse_thousands([(where, cell) for where, cells, _ in rows for cell in cells])
    for where, cells, order in rows:
        values = _numbers(where, cells, columns)
        yield where, values[order] if order and len(values) == len(order) else values


def _cells(row: str, where: str) -> list[str]:
    """Commas separate where nothing else does. Any other comma is a decimal one."""
    if re.search(r'[,;]\s*(""\s*)?[,;]', row):
        raise InputError(f"{where}: a cell is empty. Fill it in, or remove the row or the column.")
    delimiter = " " if _NOT_BY_COMMAS.search(row) else ","
    try:
        cells = next(csv.reader([re.sub(r"[\s;\[\]]", " ", row)], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{where}: {error}. Keep numbers only, and start other lines with #.") from error
    words = (part.strip(',"') for cell in cells for part in cell.split())
    return [word for word in words if word]


def _refuse_thousands(cells: list[tuple[str, str]]) -> None:
    """Where commas stand inside numbers, only the other cells can show whether `1,234` is a decimal."""
    if not any("," in cell for _, cell in cells):
        return
    decimal = {mark for mark in ".," for _, cell in cells if mark in cell and not _MAYBE_THOUSANDS.fullmatch(cell)}
    for where, cell in cells:
        unsure = _MAYBE_THOUSANDS.fullmatch(cell) and (decimal != {","} or "." in cell)
        if unsure or cell.count(",") + cell.count(".") > 1:
            raise InputError(
                f"{where}: {cell[:40]} can be read in two ways, since commas stand inside numbers. "
                "Save the file with decimal points and no thousands separators."
            )


def _order_in(line: str, columns: Sequence[str]) -> list[int] | None:
    """Where each of `columns` stands in a header. None if the line is no such header."""
    bare = re.sub(r"\[\w{1,4}\]|\(\w{1,4}\)|^[^:]*:|[#_.]", "", line.lower())  # units, and a lead such as 'format:'
    names = [word if word in columns else _pose_column(word) for word in _WORD.findall(bare)]
    if "time" in columns and "time" not in names and len(names) == len(columns) - 1:
        names[names.index("id") if "id" in names else 0] = "time"  # a frame's number stands in its place
    columns = [column for column in columns if column not in ("time", "id") or column in names]
    return [names.index(column) for column in columns] if sorted(names) == sorted(columns) else None


def _pose_column(word: str) -> str:
    """Such as `px`, `position.x`, `q_RS_w` or `orientation.w`, with the marks left out."""
    if word in ("t", "ts") or "time" in word or "stamp" in word:
        return "time"
    if word in ("frame", "frameid", "index", "nodeid"):
        return "id"
    return ("q" if word[0] in "qorw" else "t") + word[-1]


def _numbers(where: str, cells: list[str], columns: Sequence[str]) -> Array:
    try:
        return np.array([float(cell.replace(",", ".").replace("−", "-")) for cell in cells])
    except ValueError as error:
        header = f" A header may name {' '.join(columns)}, and no more." if columns else ""
        raise InputError(
            f"{where}: {str(error)[:100]}. Keep numbers only, and start other lines with #.{header}"
        ) from error


def read_matrix(path: Path, columns: Sequence[str] = ()) -> Array:
    """All the file's numbers, row after row."""
    return np.concatenate([np.zeros(0), *(values for _, values in _rows(path, columns))])


def read_camera(path: Path) -> Array:
    values = read_matrix(path, _CAMERA_COLUMNS)
    matrix = np.zeros((3, 3))
    if len(values) == 4:
        matrix = Intrinsics(0, 0, *values).matrix
    elif len(values) in (9, 12, 16):
        matrix = values.reshape(-1, 3 if len(values) == 9 else 4)[:3, :3]
    if not is_camera(matrix):
        raise InputError(
            f"{path} is not a camera matrix. It needs the rows 'fx 0 cx', '0 fy cy' and '0 0 1', or 'fx fy cx cy'."
        )
    return matrix


def is_camera(matrix: Array) -> bool:
    """fy may be negative, for a camera whose y axis points up."""
    pixels = np.array([matrix[0, 0], abs(matrix[1, 1]), *matrix[:2, 2]])
    return bool(((pixels >= 1) & (pixels < 1e6)).all() and np.allclose([matrix[1, 0], *matrix[2]], [0, 0, 0, 1]))


def pose_from_matrix(values: Array, where: str) -> Array | None:
    """None where tracking was lost, which data sets write as infinities or zeros."""
    if len(values) not in (12, 16):
        raise InputError(f"{where}: a pose needs 16 numbers, a 4×4 matrix, and this has {len(values)}.")
    if not (np.isfinite(values).all() and values[:12].any()):
        return None
    pose = np.concatenate([values, [0, 0, 0, 1]])[:16].reshape(4, 4)
    rotation = pose[:3, :3].clip(-2, 2)
    is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) and np.linalg.det(rotation) > 0
    if not (is_rotation and np.allclose(pose[3], [0, 0, 0, 1])):
        raise InputError(
            f"{where}: this is not a rigid pose. Write the camera-to-world matrix row by row, ending in 0 0 0 1."
        )
    return pose


def pose_from_row(values: Array, where: str) -> Array | None:
    """From the numbers 'tx ty tz qx qy qz qw'. None where tracking was lost."""
    if not (np.isfinite(values).all() and values[3:].any()):
        return None
    try:
        return poses.from_quaternion(values[:3], values[3:].clip(-2, 2))
    except ValueError as error:
        raise InputError(f"{where}: {error}. The columns are 'time tx ty tz qx qy qz qw'.") from error


def read_pose_rows(path: Path) -> list[PoseRow]:
    """TUM's 'time tx ty tz qx qy qz qw', the same with no time or with an id after it, or matrices."""
    table = _unstacked(list(_rows(path, _POSE_COLUMNS)))
    if not table:
        raise InputError(f"{path} holds no pose. Export it again.")
    widths = {len(values) for _, values in table}
    return [_pose_row(values, where, is_uniform=len(widths) == 1) for where, values in table]


def _unstacked(table: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    """A matrix may take four lines. In Open3D's .log, a line of three numbers leads each."""
    lines = [(where, values) for where, values in table if len(values) != 3]
    if not lines or any(len(values) != 4 for _, values in lines):
        return table
    starts = range(0, len(lines), 4)
    return [(lines[i][0], np.concatenate([values for _, values in lines[i : i + 4]])) for i in starts]


def _pose_row(values: Array, where: str, is_uniform: bool) -> PoseRow:
    """A width that one lost or added number would give is taken only if all rows have it."""
    width = len(values)
    if width in (12, 16):
        return PoseRow(None, pose_from_matrix(values, where))
    if width == 7 and is_uniform:
        return PoseRow(None, pose_from_row(values, where))
    has_id = width == 9 and is_uniform and float(values[8]).is_integer()
    has_matrix = width in (13, 17) and is_uniform
    if not (width == 8 or has_id or has_matrix):
        raise InputError(
            f"{where}: expected 'time tx ty tz qx qy qz qw' or the 16 numbers of a matrix, and found {width}."
        )
    if not np.isfinite(values[0]):
        raise InputError(f"{where}: the time is {values[0]}. Give it in seconds.")
    pose = pose_from_matrix(values[1:], where) if has_matrix else pose_from_row(values[1:8], where)
    return PoseRow(seconds(values[0]), pose, int(values[8]) if has_id else None)


def read_named_columns(path: Path, columns: Sequence[str]) -> list[PoseRow]:
    """`columns` are the time, the frame and the pose, in a CSV file that a program wrote. It may have more."""
    rows = []
    reader = csv.DictReader(read_text(path).splitlines(), skipinitialspace=True)
    for row in reader:
        where = f"{path}, line {reader.line_num}"
        try:
            values = np.array([float(row[column]) for column in columns])
            number = int(values[1])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{where}: it needs the numbers {', '.join(columns)}. Copy the file again.") from error
        rows.append(PoseRow(values[0], pose_from_row(values[2:], where), number))
    return rows
