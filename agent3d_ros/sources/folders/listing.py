"""Finding a folder's layout in the table, and listing its frames as that says."""

import logging
import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_json
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.folders.camera_files import StatedCamera, read_cameras
from agent3d_ros.sources.folders.frame_folder import FrameEntry, FrameFolder
from agent3d_ros.sources.folders.frame_lists import PICTURES, listed_files, timed_files
from agent3d_ros.sources.folders.layouts import LAYOUTS, PRIMESENSE, FolderLayout, Patterns
from agent3d_ros.sources.folders.pairing import paired
from agent3d_ros.sources.folders.pose_documents import Poses, read_pose, read_poses
from agent3d_ros.sources.folders.series import Series, named_series
from agent3d_ros.sources.folders.video import VideoFrames
from agent3d_ros.sources.streams.assembler import axes_by_look

log = logging.getLogger(__name__)
T = TypeVar("T")
LONGEST_GAP_S = 0.5  # between two timed poses that are blended
PAUSE_S = 1.0  # between two sequences in one folder


def open_frame_folder(folder: Path, settings: ReadingSettings) -> FrameFolder | None:
    """None if the folder is in no known layout."""
    for layout in LAYOUTS:
        for pattern in layout.roots:
            parts = [_Sequence(folder, root, layout, settings) for root in _glob(folder, pattern) if root.is_dir()]
            if parts := [part for part in parts if part.fits]:
                return _joined(folder, layout, parts)
    return None


def refuse_half_a_recording(folder: Path) -> None:
    """For a folder that is in no layout, and has only the colour or the depth of one."""
    roots = [(layout, root) for layout in LAYOUTS for pattern in layout.roots for root in _glob(folder, pattern)]
    has_color = any(_picture_files(root, layout.color)[0] for layout, root in roots)
    has_depth = any(_picture_files(root, layout.depth)[0] for layout, root in roots)
    if has_color and not has_depth:
        raise InputError(
            f"{folder} has colour pictures but no depth, which mapping needs. Add depth/N.png for each, as 16-bit PNG "
            "or PGM, TIFF or NPY. Or make a mesh of the photos with a photogrammetry program, and map that."
        )
    if has_depth and not has_color:
        raise InputError(f"{folder} has depth but no colour pictures. Add rgb/N.jpg or color/N.jpg for each.")


def _joined(folder: Path, layout: FolderLayout, parts: list["_Sequence"]) -> FrameFolder:
    entries: list[FrameEntry] = []
    for part in parts:
        start_s = entries[-1].stamp_s + PAUSE_S if entries else 0.0
        entries += [replace(entry, stamp_s=start_s + entry.stamp_s) for entry in part.entries()]
    track = parts[0].track
    has_poses = track or any(entry.pose is not None for entry in entries)
    lack = "" if has_poses else f"{folder.resolve().name} has no poses in a file that its layout, {layout.name}, names."
    if has_poses and entries[0].camera.is_left_handed:
        log.warning("fy is negative, so the poses are left-handed. The map's x is their -x, which undoes that.")
    axes = "optical" if parts[0].mount is not None else parts[0].axes
    return FrameFolder(layout.name, entries, layout.unit_m, axes, parts[0].mount, track, lack, layout.up)


@dataclass(frozen=True, eq=False)
class _Sequence:
    """The frames under one of a layout's roots."""

    folder: Path
    root: Path
    layout: FolderLayout
    settings: ReadingSettings

    @property
    def fits(self) -> bool:
        layout = self.layout
        is_marked = not layout.marks or _files(self.root, layout.marks)
        return bool(is_marked and all(_picture_files(self.root, kind)[0] for kind in (layout.depth, layout.color)))

    def entries(self) -> list[FrameEntry]:
        colors = self._paired(self._pictures(self.layout.color))
        confidences = self._paired(self._pictures(self.layout.confidence))
        depth_cameras = self._each(self._stated((), self.layout.depth_camera))
        stamps_s, poses = self._stamps_and_poses()
        columns = stamps_s, colors, self._depths.values, poses, confidences, self._cameras, depth_cameras
        return [FrameEntry(*row) for row in zip(*columns, strict=True)]

    @cached_property
    def track(self) -> PoseTrack | None:
        """Poses that are timed by the frames' clock, and so can be blended."""
        rows = self._poses
        if not (rows and rows.times_s and self._depths.times_s):
            return None
        track = PoseTrack(list(zip(rows.times_s, rows.values, strict=True)), LONGEST_GAP_S)
        stamps_s = np.array(self._depths.times_s) + self.settings.time_offset_s
        some_s = stamps_s[:: 1 + len(stamps_s) // 200]
        posed = np.mean([track.at(stamp_s, self.settings.max_skew_s) is not None for stamp_s in some_s])
        is_one_each = len(rows.values) == len(stamps_s)
        if posed > 0.5 or (posed and not is_one_each) or self.settings.poses == "estimate":
            return track
        clocks = (
            f"The poses in {rows.origin} run from {min(rows.times_s):.3f} to {max(rows.times_s):.3f} s, and the frames "
            f"from {stamps_s[0]:.3f} to {stamps_s[-1]:.3f} s."
        )
        if not is_one_each:
            raise InputError(f"{clocks} No frame has a pose. Stamp both by one clock, or pass --poses estimate.")
        log.warning("%s Their clocks differ, so they are paired in order.", clocks)
        return None

    @cached_property
    def axes(self) -> str:
        """Where a program writes either the camera's poses or its robot's, their look tells which."""
        if len(self.layout.axes) == 1 or not self._poses:
            return self.layout.axes[0]
        looks = [axes_by_look("", pose) for pose in self._poses.values if pose is not None]
        return max(self.layout.axes, key=looks.count)

    @property
    def mount(self) -> Array | None:
        """The camera on the robot that the poses are of. A setting takes its place."""
        is_set = self.settings.camera_mount or self.settings.camera_axes != "auto"
        return self._cameras[0].base_from_camera if self.axes == "body" and not is_set else None

    @cached_property
    def _depths(self) -> Series[Path]:
        depths = self._pictures(self.layout.depth)
        assert depths
        return depths

    def _pictures(self, patterns: Patterns) -> Series[Any] | None:
        files, field = _picture_files(self.root, patterns)
        if not files:
            return None
        if field:
            return listed_files(files[0], read_json(files[0]), field)
        if files[0].suffix.lower() == ".txt":
            return timed_files(files[0])
        if files[0].suffix.lower() in PICTURES:
            return self._named(files, files)
        video = VideoFrames(files[0])
        rows: Series[Any] = self._poses or self._depths  # a video has a frame for each, in their order
        return Series(files[0], [partial(video.frame, i) for i in range(len(rows.values))], rows.numbers)

    @cached_property
    def _poses(self) -> Poses | None:
        if files := _files(self.root, self.layout.frame_poses):
            return self._named(files, list(map(read_pose, files)))
        files = _files(self.root, self.layout.poses)
        rows = read_poses(_plainest(files), self.layout.pose_columns) if files else None
        return rows if rows and rows.values else None

    def _stamps_and_poses(self) -> tuple[list[float], list[Array | None]]:
        depths = self._depths
        rows = None if self.track else self._poses
        places: list[int | None] = [None] * len(depths.values)
        try:
            if rows:
                row_times_s = () if depths.times_s else rows.times_s
                places = self._paired(Series(rows.origin, range(len(rows.values)), rows.numbers, row_times_s))
        except InputError:
            if self.settings.poses != "estimate":
                raise
        poses = [rows.values[place] if rows and place is not None else None for place in places]
        stamps_s = list(depths.times_s) or [number / self.layout.rate_hz for number in depths.numbers]
        if rows and rows.times_s and not depths.times_s:
            stamps_s = _timed_by_rows(stamps_s, [None if place is None else rows.times_s[place] for place in places])
        return stamps_s, poses

    @cached_property
    def _cameras(self) -> list[StatedCamera]:
        given = self.settings.pinhole
        try:
            stated = self._each(self._stated(self.layout.frame_cameras, self.layout.camera))
        except InputError:
            if not given:
                raise
            stated = self._each(None)
        if given:
            matrix = Intrinsics(0, 0, *given).matrix
            return [replace(camera, matrix=matrix, size=None) if camera else StatedCamera(matrix) for camera in stated]
        first = next(filter(None, stated), None) or self._usual_camera()
        return [camera or first for camera in stated]

    def _stated(self, for_each: Patterns, for_all: Patterns) -> StatedCamera | Series[StatedCamera] | None:
        read = partial(read_cameras, is_rectified=self.layout.is_rectified)
        files = _files(self.root, for_each)
        if len(files) > 1:
            return self._named(files, [camera for camera in map(read, files) if isinstance(camera, StatedCamera)])
        files = files or _files(self.root, for_all) or _files(self.folder, for_all)
        return read(_plainest(files)) if files else None

    def _usual_camera(self) -> StatedCamera:
        name = self.folder.resolve().name
        usual = next((camera for word, camera in self.layout.usual_cameras.items() if word in name), None)
        if usual is None:
            raise InputError(f"{self.root} has no intrinsic.txt. Add one, or pass --intrinsics fx,fy,cx,cy.")
        if usual is PRIMESENSE:
            message = "No intrinsics were found, so %s's default of %s is used. Pass --intrinsics for another camera."
            log.warning(message, self.layout.name, usual)
        return StatedCamera(Intrinsics(0, 0, *usual).matrix)

    def _each(self, stated: StatedCamera | Series[StatedCamera] | None) -> list[StatedCamera | None]:
        return [stated] * len(self._depths.values) if isinstance(stated, StatedCamera) else self._paired(stated)

    def _paired(self, others: Series[T] | None) -> list[T | None]:
        return paired(self._depths, others, self.settings.max_skew_s) if others else [None] * len(self._depths.values)

    def _named(self, files: list[Path], values: list[T]) -> Series[T]:
        folders = sorted({file.parent.name for file in files})
        if len(folders) > 1:
            raise InputError(f"{self.root} holds several recordings: {', '.join(folders)}. Give each its own folder.")
        return named_series(files[0].parent, files, values, self.layout.ticks_per_s)


def _timed_by_rows(counted_s: list[float], timed_s: list[float | None]) -> list[float]:
    """A frame with no row keeps its counted distance from those that have one."""
    known = [(counted, timed) for counted, timed in zip(counted_s, timed_s, strict=True) if timed is not None]
    if not known:
        return counted_s
    shifts_s = np.interp(counted_s, [counted for counted, _ in known], [timed - counted for counted, timed in known])
    guessed_s = (counted_s + shifts_s).tolist()
    return [guessed if timed is None else timed for guessed, timed in zip(guessed_s, timed_s, strict=True)]


def _picture_files(root: Path, patterns: Patterns) -> tuple[list[Path], str]:
    """The pictures, or else the one file that lists or holds them, with the field that names them in it."""
    for pattern in patterns:
        name, _, field = pattern.partition("#")
        files = _files(root, (name,))
        files = _one_form_each(files) if "*" in name else files
        if files and (not field or _lists(files[0], field)):
            return files, field
    return [], ""


def _one_form_each(files: list[Path]) -> list[Path]:
    """The pictures among them. Beside an array of depth, a PNG of the same name is most often only for the eye."""
    pictures = [file for file in files if file.suffix.lower() in PICTURES]
    pictures.sort(key=lambda file: PICTURES.index(file.suffix.lower()))
    return list({file.with_suffix(""): file for file in pictures}.values())


def _lists(path: Path, field: str) -> bool:
    document = read_json(path)
    return isinstance(document, dict) and "frames" in document and bool(listed_files(path, document, field))


def _files(root: Path, patterns: Patterns) -> list[Path]:
    """Those of the first pattern that has any."""
    found = ([path for path in _glob(root, pattern) if path.is_file()] for pattern in patterns)
    return next(filter(None, found), [])


def _glob(root: Path, pattern: str) -> list[Path]:
    if not pattern:
        return [root]
    either_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern.lower())
    return sorted(path for path in root.glob(either_case) if not path.name.startswith("."))


def _plainest(files: list[Path]) -> Path:
    """Such as room_poses.txt, beside room_gt_poses.txt."""
    return min(files, key=lambda file: len(file.name))
