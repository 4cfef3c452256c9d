"""Text files of numbers: poses and camera matrices."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics

_POSE_COLUMNS = ("time", "tx", "ty", "tz", "qx", "qy", "qz", "qw")
_CAMERA_COLUMNS = ("fx", "fy", "cx", "cy")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_COMMENT = re.compile(r"#(?!N/A\b|[A-Z/0]+[!?]).*")  # not a spreadsheet's #REF! or #N/A, which would hide its row
_WORD = re.compile(r'[^\s,;"\[\]]+')
_NOT_BY_COMMAS = re.compile(r'[\d"][\s;]+[-+−."\d]')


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
    if "time" in columns and "time" not in names and len(names) == len(columns):
        names[0] = "time"  # or a frame's number in its place
    columns = [column for column in columns if column != "time" or "time" in names]
    return [names.index(column) for column in columns] if sorted(names) == sorted(columns) else None


def _pose_column(word: str) -> str:
    """Such as `px`, `position.x`, `q_RS_w` or `orientation.w`, with the marks left out."""
    if word in ("t", "ts") or "time" in word or "stamp" in word:
        return "time"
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
    pixels = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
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


def read_pose_rows(path: Path) -> list[tuple[float | None, Array | None]]:
    """A time and a pose from each row: TUM's 'time tx ty tz qx qy qz qw', the same with no time, or a matrix."""
    rows: list[tuple[float | None, Array | None]] = []
    table = list(_rows(path, _POSE_COLUMNS))
    is_untimed = all(len(values) == 7 for _, values in table)
    for where, values in table:
        if len(values) in (12, 16):
            rows.append((None, pose_from_matrix(values, where)))
        elif is_untimed:
            rows.append((None, pose_from_row(values, where)))
        elif len(values) != 8:
            raise InputError(
                f"{where}: expected 'time tx ty tz qx qy qz qw' or the 16 numbers of a matrix, and found {len(values)}."
            )
        elif not np.isfinite(values[0]):
            raise InputError(f"{where}: the time is {values[0]}. Give it in seconds.")
        else:
            rows.append((seconds(values[0]), pose_from_row(values[1:], where)))
    if not rows:
        raise InputError(f"{path} holds no pose. Export it again.")
    return rows


def read_columns(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """These columns of each row, in a CSV file that a program wrote with a header. It may have more columns."""
    reader = csv.DictReader(read_text(path).splitlines(), skipinitialspace=True)
    for row in reader:
        where = f"{path}, line {reader.line_num}"
        try:
            yield where, np.array([float(row[column]) for column in columns])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{where}: it needs the numbers {', '.join(columns)}. Copy the file again.") from error


def seconds(stamp: float) -> float:
    """A Unix stamp in ms, µs or ns would lie thousands of years ahead as seconds."""
    return next((stamp / per_s for per_s in (1e9, 1e6, 1e3) if stamp > 1e8 * per_s), stamp)
