"""Telling the layout of a folder of frames, and listing its frames. docs/recordings.md lists them."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_json, read_text
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.folders import pose_files, stray_scanner
from agent3d_ros.sources.folders.frame_folder import FrameEntry, FrameFolder

log = logging.getLogger(__name__)
Numbered = dict[int, Path]  # files by their frame's number
FRAME_RATE_HZ = 30.0  # of layouts that number their frames and give no times
LONGEST_GAP_S = 0.5  # between two of TUM's poses that are blended
_PICTURES = (".png", ".jpg", ".jpeg")
_TIMED_FILE = re.compile(r'(\d+(?:\.\d*)?)[\s,;"]+(?!\d+[\s,;"])(.+)')
_CAMERA_FILES = (
    "intrinsic.txt",
    "intrinsics.txt",
    "camera-intrinsics.txt",
    "intrinsic/intrinsic_color.txt",
    "intrinsics_color.txt",
    "camera_matrix.csv",
)
_COLOR_FOLDERS = ("color", "rgb", "image", "images")
_POSE_STEMS = ("gt_pose", "poses", "traj", "groundtruth", "pose", "trajectory")
_POSE_FILES = [stem + suffix for stem in _POSE_STEMS for suffix in (".txt", ".csv")]
# fx, fy, cx, cy as each data set publishes them
_TUM = {
    "freiburg1": (517.3, 516.5, 318.6, 255.3),
    "freiburg2": (520.9, 521.0, 325.1, 249.7),
    "freiburg3": (535.4, 539.2, 320.1, 247.6),
}
_KINECT = (525.0, 525.0, 319.5, 239.5)
_SEVEN_SCENES = (585.0, 585.0, 320.0, 240.0)
_REPLICA = (600.0, 600.0, 599.5, 339.5)


def open_frame_folder(folder: Path, settings: ReadingSettings) -> FrameFolder | None:
    """None if the folder is in no known layout."""
    if (folder / "frames" / "depth").is_dir():
        folder = folder / "frames"

    def opened(
        layout: str, entries: list[FrameEntry], usual_camera: tuple[float, ...] | None = None, **details: Any
    ) -> FrameFolder:
        if not entries:
            raise InputError(f"{folder} is laid out as {layout} but holds no depth picture as PNG.")
        has_poses = details.get("track") or any(entry.pose is not None for entry in entries)
        lack = "" if has_poses else f"{folder.resolve().name} has no poses in a file that its layout, {layout}, names."
        camera = _camera(folder, settings, layout, usual_camera)
        return FrameFolder(layout, entries, camera, lack_of_poses=lack, **details)

    if (folder / "rgb.txt").is_file() and (folder / "depth.txt").is_file():
        track = _timed_poses(folder / "groundtruth.txt")
        camera = next((camera for name, camera in _TUM.items() if name in folder.resolve().name), _KINECT)
        return opened("TUM", _tum(folder, settings.max_skew_s), camera, unit_m=1 / 5000, track=track)
    if any(folder.glob("results/depth*")):
        replica_camera, unit_m = _replica_camera(folder)
        pictures = _numbered(folder / "results", "frame*"), _numbered(folder / "results", "depth*")
        return opened("Replica", _by_row(*pictures, _first(folder, "traj.txt")), replica_camera, unit_m=unit_m)
    if depths := [*folder.glob("frame-*.depth.png"), *folder.glob("seq-*/frame-*.depth.png")]:
        return opened("7-Scenes", _seven_scenes(sorted({path.parent for path in depths})), _SEVEN_SCENES)
    if (folder / "depth").is_dir() and (folder / stray_scanner.VIDEO).is_file():
        pictures = _numbered(folder / "depth"), _numbered(folder / "confidence")
        return opened("Stray Scanner", stray_scanner.stray_entries(folder, *pictures), usual_up="y")
    if (folder / "depth").is_dir() and (colors := _first(folder, *_COLOR_FOLDERS)):
        pictures = _numbered(colors), _numbered(folder / "depth")
        if pose_folder := next((path for path in (folder / "pose", folder / "poses") if path.is_dir()), None):
            entries = _by_file(*pictures, _numbered(pose_folder, "*", (".txt",)))
        else:
            entries = _by_row(*pictures, _first(folder, *_POSE_FILES))
        path = _first(folder, "intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt")
        depth_camera = pose_files.read_camera(path) if path else None
        return opened("ScanNet" if pose_folder else "numbered frames", entries, depth_camera=depth_camera)
    _name_what_it_lacks(folder)
    return None


def _name_what_it_lacks(folder: Path) -> None:
    has_color = _first(folder, *_COLOR_FOLDERS, "rgb.txt", stray_scanner.VIDEO) or any(folder.glob("frame-*.color.*"))
    if has_color and not _first(folder, "depth"):
        raise InputError(
            f"{folder} has colour pictures but no depth, which mapping needs. Add depth/N.png for each, or make a "
            "mesh of the photos with a photogrammetry program, and map that."
        )
    if _first(folder, "depth") and not has_color:
        raise InputError(f"{folder} has depth but no colour pictures. Add rgb/N.jpg or color/N.jpg for each.")


def _seven_scenes(sequences: list[Path]) -> list[FrameEntry]:
    entries: list[FrameEntry] = []
    for part in sequences:
        pictures = _numbered(part, "*.color.*"), _numbered(part, "*.depth.png")
        start_s = entries[-1].stamp_s + 1 if entries else 0.0
        entries += _by_file(*pictures, _numbered(part, "*.pose.txt", (".txt",)), start_s)
    return entries


def _camera(folder: Path, settings: ReadingSettings, layout: str, usual: tuple[float, ...] | None) -> Array:
    if settings.intrinsics:
        usual = tuple(map(float, settings.intrinsics.split(",")))
    elif path := _first(folder, *_CAMERA_FILES) or _first(folder.resolve().parent, "camera-intrinsics.txt"):
        return pose_files.read_camera(path)
    elif usual is None:
        raise InputError(f"{folder} has no intrinsic.txt. Add one, or pass --intrinsics fx,fy,cx,cy.")
    elif usual is _KINECT:
        message = "No intrinsics were found, so %s's default of %s is used. Pass --intrinsics for another camera."
        log.warning(message, layout, usual)
    return Intrinsics(0, 0, *usual).matrix


def _replica_camera(folder: Path) -> tuple[tuple[float, ...], float]:
    path = _first(folder, "cam_params.json") or _first(folder.resolve().parent, "cam_params.json")
    if path is None:
        return _REPLICA, 1 / 6553.5
    try:
        camera = read_json(path)["camera"]
        *pixels, scale = (float(camera[name]) for name in ("fx", "fy", "cx", "cy", "scale"))
        if not (pose_files.is_camera(Intrinsics(0, 0, *pixels).matrix) and 0 < scale < np.inf):
            raise ValueError("they must be positive")
        return tuple(pixels), 1 / scale
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} needs a 'camera' with fx, fy, cx, cy and scale ({error!r}).") from error


def _first(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)


def _numbered(folder: Path, pattern: str = "*", suffixes: tuple[str, ...] = _PICTURES) -> Numbered:
    """Files by the last number in their names."""
    paths = [path for path in folder.glob(pattern) if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    numbered = {int(numbers[-1]): path for path in paths if (numbers := re.findall(r"\d+", path.stem))}
    if len(numbered) < len(paths):
        raise InputError(
            f"The files in {folder} must each end in a frame number of their own, such as 12.png. Remove the others."
        )
    return dict(sorted(numbered.items()))


def _by_file(colors: Numbered, depths: Numbered, matrices: Numbered, start_s: float = 0.0) -> list[FrameEntry]:
    """Each frame's pose has a file of its own."""
    read = {n: pose_files.pose_from_matrix(pose_files.read_matrix(path), str(path)) for n, path in matrices.items()}
    return [FrameEntry(start_s + n / FRAME_RATE_HZ, colors.get(n), depth, read.get(n)) for n, depth in depths.items()]


def _by_row(colors: Numbered, depths: Numbered, path: Path | None) -> list[FrameEntry]:
    """Row N belongs to frame N, unless there is exactly a row for each frame."""
    rows = pose_files.read_pose_rows(path) if path else []
    by_number = dict(zip(depths, rows, strict=True) if len(rows) == len(depths) else enumerate(rows))
    is_timed = rows and all(time_s is not None for time_s, _ in rows)
    entries = []
    for n, depth in depths.items():
        time_s, pose = by_number.get(n, (0.0, None))
        stamp_s = (time_s or 0.0) if is_timed else n / FRAME_RATE_HZ
        entries.append(FrameEntry(stamp_s, colors.get(n), depth, pose))
    return entries


def _timed_poses(path: Path) -> PoseTrack | None:
    if not path.is_file():
        return None
    rows = [(time_s, pose) for time_s, pose in pose_files.read_pose_rows(path) if time_s is not None]
    if not rows:
        raise InputError(f"{path} has no times. In TUM's layout a row is 'time tx ty tz qx qy qz qw'.")
    return PoseTrack(rows, LONGEST_GAP_S)


def _tum(folder: Path, max_skew_s: float) -> list[FrameEntry]:
    colors, depths = (_timed_files(folder, name) for name in ("rgb.txt", "depth.txt"))
    color_times = np.array([time_s for time_s, _ in colors])
    entries = []
    for stamp_s, depth in depths:
        near = np.flatnonzero(np.abs(color_times - stamp_s) <= max_skew_s)
        color = colors[near[np.abs(color_times[near] - stamp_s).argmin()]][1] if len(near) else None
        entries.append(FrameEntry(stamp_s, color, depth, None))
    return entries


def _timed_files(folder: Path, name: str) -> list[tuple[float, Path]]:
    files = []
    for number, line in enumerate(read_text(folder / name).splitlines(), 1):
        if found := _TIMED_FILE.fullmatch(line.partition(" #")[0].strip(' \t",;')):
            files.append((pose_files.seconds(float(found[1])), folder / found[2].replace("\\", "/")))
        elif line.partition("#")[0].strip(' \t",;'):
            raise InputError(
                f"{folder / name}, line {number}: expected a time, with a decimal point, and a file name. "
                "Start other lines with #."
            )
    return sorted(files)
