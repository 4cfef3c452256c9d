"""Folders of posed RGB-D frames, in the layouts of the common data sets. docs/recordings.md lists them."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Intrinsics
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files import read_json, read_text
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.pose_files import (
    is_camera,
    pose_from_matrix,
    read_camera,
    read_matrix,
    read_pose_rows,
    seconds,
)
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.sources.streams.calibration import Calibration, align
from agent3d_ros.sources.streams.images import decode_file, to_metres

log = logging.getLogger(__name__)
FRAME_RATE_HZ = 30.0  # of layouts that number their frames and give no times
_PICTURES = (".png", ".jpg", ".jpeg")
_TIMED_FILE = re.compile(r'(\d+(?:\.\d*)?)[\s,;"]+(?!\d+[\s,;"])(.+)')
_CAMERA_FILES = (
    "intrinsic.txt",
    "intrinsics.txt",
    "camera-intrinsics.txt",
    "intrinsic/intrinsic_color.txt",
    "intrinsics_color.txt",
)
# fx, fy, cx, cy as each data set publishes them
_TUM = {
    "freiburg1": (517.3, 516.5, 318.6, 255.3),
    "freiburg2": (520.9, 521.0, 325.1, 249.7),
    "freiburg3": (535.4, 539.2, 320.1, 247.6),
}
_KINECT, _SEVEN_SCENES, _REPLICA = (
    (525.0, 525.0, 319.5, 239.5),
    (585.0, 585.0, 320.0, 240.0),
    (600.0, 600.0, 599.5, 339.5),
)


@dataclass(frozen=True, eq=False)
class _Entry:
    stamp_s: float
    color: Path | None
    depth: Path
    pose: Array | None


@dataclass(frozen=True, eq=False)
class FrameFolder:
    layout: str
    entries: list[_Entry]
    camera: Array
    unit_m: float
    depth_camera: Array | None = None

    @property
    def frame_count(self) -> int:
        return len(self.entries)

    def captures(self, drops: Drops) -> Iterator[Capture]:
        for entry in self.entries:
            if entry.color is None:
                drops.add(
                    "no colour image", f"{entry.depth.name}, for one, has no colour picture of the same number or time."
                )
            elif entry.pose is None:
                drops.add("no pose", f"{entry.depth.name}, for one, has none, or tracking was lost there.")
            else:
                yield Capture(entry.stamp_s, entry.pose, partial(self._pictures, entry.color, entry.depth))

    def _pictures(self, color_path: Path, depth_path: Path) -> tuple[Array, Array, Intrinsics]:
        color, depth = (
            cv2.cvtColor(_read_picture(color_path), cv2.COLOR_BGR2RGB),
            to_metres(_read_picture(depth_path), self.unit_m),
        )
        color = color if color.dtype == np.uint8 else (color >> 8).astype(np.uint8)
        depth_camera = None if self.depth_camera is None else _calibration(self.depth_camera, depth, color)
        return align(color, depth, _calibration(self.camera, color, depth), depth_camera)


def _read_picture(path: Path) -> Array:
    try:
        return decode_file(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Unusable("unreadable picture", f"{path} cannot be read ({error}). Copy it again.") from error


def _calibration(matrix: Array, *pictures: Array) -> Calibration:
    """A bare matrix does not say which picture size it is for; its centre does."""
    for height, width in (picture.shape[:2] for picture in pictures):
        if abs(matrix[0, 2] / width - 0.5) < 0.12 and abs(matrix[1, 2] / height - 0.5) < 0.12:
            return Calibration(Intrinsics.from_matrix(matrix, width, height))
    size = "×".join(map(str, pictures[0].shape[1::-1]))
    raise Unusable(
        "intrinsics do not fit the pictures", f"Their centre is far from that of {size}. Pass --intrinsics fx,fy,cx,cy."
    )


def open_frame_folder(folder: Path, settings: ReadingSettings) -> FrameFolder | None:
    """None if the folder is in no known layout."""
    folder = folder / "frames" if (folder / "frames" / "depth").is_dir() else folder
    depth_camera, unit_m = None, 0.001
    usual: tuple[float, ...] | None = None
    if (folder / "rgb.txt").is_file() and (folder / "depth.txt").is_file():
        layout, entries, unit_m = "TUM", _tum(folder, settings.max_skew_s), 1 / 5000
        usual = next((camera for name, camera in _TUM.items() if name in folder.resolve().name), _KINECT)
    elif (folder / "traj.txt").is_file() and (folder / "results").is_dir():
        layout, (usual, unit_m) = "Replica", _replica_camera(folder)
        entries = _by_row(
            _numbered(folder / "results", "frame*"), _numbered(folder / "results", "depth*"), folder / "traj.txt"
        )
    elif sequences := sorted(
        {path.parent for pattern in ("", "seq-*/") for path in folder.glob(f"{pattern}frame-*.depth.png")}
    ):
        layout, entries, usual = "7-Scenes", [], _SEVEN_SCENES
        for part in sequences:
            start_s = entries[-1].stamp_s + 1 if entries else 0.0
            entries += _by_file(
                _numbered(part, "*.color.*"),
                _numbered(part, "*.depth.png"),
                _numbered(part, "*.pose.txt", (".txt",)),
                start_s,
            )
    elif (folder / "depth").is_dir() and (colors := _first(folder, "color", "rgb")):
        pictures = _numbered(colors, "*"), _numbered(folder / "depth", "*")
        if (folder / "pose").is_dir():
            layout, entries = "ScanNet", _by_file(*pictures, _numbered(folder / "pose", "*", (".txt",)))
        elif rows := _first(folder, "gt_pose.txt", "poses.txt", "traj.txt", "groundtruth.txt"):
            layout, entries = "numbered frames", _by_row(*pictures, rows)
        else:
            raise InputError(
                f"{folder} has pictures but no poses. Add pose/N.txt for each frame, or poses.txt with a row a frame."
            )
        if path := _first(folder, "intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt"):
            depth_camera = read_camera(path)
    else:
        return None
    if not entries:
        raise InputError(f"{folder} is laid out as {layout} but holds no depth picture.")
    return FrameFolder(
        layout, entries, _camera(folder, settings, layout, usual), settings.depth_unit_m or unit_m, depth_camera
    )


def _camera(folder: Path, settings: ReadingSettings, layout: str, usual: tuple[float, ...] | None) -> Array:
    if settings.intrinsics:
        usual = tuple(map(float, settings.intrinsics.split(",")))
    elif path := _first(folder, *_CAMERA_FILES) or _first(folder.resolve().parent, "camera-intrinsics.txt"):
        return read_camera(path)
    elif usual is None:
        raise InputError(f"{folder} has no intrinsic.txt. Add one, or pass --intrinsics fx,fy,cx,cy.")
    elif usual is _KINECT:
        log.warning(
            "No intrinsics were found, so %s's default of %s is used. Pass --intrinsics for another camera.",
            layout,
            usual,
        )
    return Intrinsics(0, 0, *usual).matrix


def _replica_camera(folder: Path) -> tuple[tuple[float, ...], float]:
    path = _first(folder, "cam_params.json") or _first(folder.resolve().parent, "cam_params.json")
    if path is None:
        return _REPLICA, 1 / 6553.5
    try:
        camera = read_json(path)["camera"]
        *pixels, scale = (float(camera[name]) for name in ("fx", "fy", "cx", "cy", "scale"))
        if not (is_camera(Intrinsics(0, 0, *pixels).matrix) and 0 < scale < np.inf):
            raise ValueError("they must be positive")
        return tuple(pixels), 1 / scale
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} needs a 'camera' with fx, fy, cx, cy and scale ({error!r}).") from error


def _first(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)


def _numbered(folder: Path, pattern: str, suffixes: tuple[str, ...] = _PICTURES) -> dict[int, Path]:
    """Files by the last number in their names."""
    paths = [path for path in folder.glob(pattern) if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    numbered = {int(numbers[-1]): path for path in paths if (numbers := re.findall(r"\d+", path.stem))}
    if len(numbered) < len(paths):
        raise InputError(
            f"The files in {folder} must each end in a frame number of their own, such as 12.png. Remove the others."
        )
    return dict(sorted(numbered.items()))


def _by_file(
    colors: dict[int, Path], depths: dict[int, Path], pose_files: dict[int, Path], start_s: float = 0.0
) -> list[_Entry]:
    read = {n: pose_from_matrix(read_matrix(path), str(path)) for n, path in pose_files.items()}
    return [_Entry(start_s + n / FRAME_RATE_HZ, colors.get(n), depth, read.get(n)) for n, depth in depths.items()]


def _by_row(colors: dict[int, Path], depths: dict[int, Path], path: Path) -> list[_Entry]:
    """Row N belongs to frame N, unless there is exactly a row for each frame."""
    rows = read_pose_rows(path)
    by_number = dict(zip(depths, rows, strict=True) if len(rows) == len(depths) else enumerate(rows))
    timed = all(stamp_s is not None for stamp_s, _ in rows)
    entries = []
    for n, depth in depths.items():
        stamp_s, pose = by_number.get(n, (0.0, None))
        entries.append(_Entry(stamp_s or 0.0 if timed else n / FRAME_RATE_HZ, colors.get(n), depth, pose))
    return entries


def _tum(folder: Path, max_skew_s: float) -> list[_Entry]:
    colors, depths = (_timed_files(folder, name) for name in ("rgb.txt", "depth.txt"))
    rows = sorted(
        ((t, pose) for t, pose in read_pose_rows(folder / "groundtruth.txt") if t is not None and pose is not None),
        key=lambda row: row[0],
    )
    color_times, pose_times = np.array([t for t, _ in colors]), np.array([t for t, _ in rows])
    entries = []
    for stamp_s, depth in depths:
        near = np.flatnonzero(np.abs(color_times - stamp_s) <= max_skew_s)
        color = colors[near[np.abs(color_times[near] - stamp_s).argmin()]][1] if len(near) else None
        after, pose = int(np.searchsorted(pose_times, stamp_s)), None
        if 0 < after < len(rows) and (gap_s := pose_times[after] - pose_times[after - 1]) < 0.5:
            pose = poses.interpolate(rows[after - 1][1], rows[after][1], (stamp_s - pose_times[after - 1]) / gap_s)
        else:
            pose = next(
                (found for t, found in rows[max(after - 1, 0) : after + 1] if abs(t - stamp_s) <= max_skew_s), None
            )
        entries.append(_Entry(stamp_s, color, depth, pose))
    return entries


def _timed_files(folder: Path, name: str) -> list[tuple[float, Path]]:
    files = []
    for number, line in enumerate(read_text(folder / name).splitlines(), 1):
        if found := _TIMED_FILE.fullmatch(line.partition(" #")[0].strip(' \t",;')):
            files.append((seconds(float(found[1])), folder / found[2].replace("\\", "/")))
        elif line.partition("#")[0].strip(' \t",;'):
            raise InputError(
                f"{folder / name}, line {number}: expected a time, with a decimal point, and a file name. "
                "Start other lines with #."
            )
    return sorted(files)
