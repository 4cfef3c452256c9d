"""The frames worth keeping: enough to label every place, however long the camera runs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from agent3d_ros.core.files.spill import Spillable, SpillFile
from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.view_quality import CELL_M, REPEAT_WORTH, worth_at
from agent3d_ros.core.geometry.voxel_map import FIXED, vectors
from agent3d_ros.mapping.codes.reading import CodeReading
from agent3d_ros.mapping.geometry.integration import Integrated
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.loop_closure.deformation import Deformation

SAME_PLACE_M = 0.3
SAME_PLACE_RAD = 0.26
CHANGED_VOXELS = 80  # a frame that clears this many shows a changed scene
WORTH_LABELLING = 0.08  # of what the same view would add to an empty map
NEW_CELLS = 25  # about a chair
NEW_SHARE = 0.03
SHARPER = 1.2
# A code is legible only from near, where a frame adds little else. Such a close-up is kept until it has been read.
CLOSE_M = 2.0
CLOSER = 0.8  # of the distance from which a cell was read before
CLOSER_SHARE = 0.4  # of the near cells in the picture's middle
MIDDLE = 0.7  # of its width and height. Beyond that, a code may be cut off.


@dataclass(eq=False)
class Keyframe:
    view: View
    odometer_m: float
    sharpness: float
    camera_points: Array  # one for each coarse cell that it sees, in the camera's frame
    time_s: float  # on the map's clock
    cells: Array = field(init=False)  # the keys of those cells
    bounds: Array = field(init=False)
    observation: Observation | None = None
    claimed: bool = False  # a labeller has it, so no sharper frame replaces it
    shows_a_change: bool = False  # so it is labelled, however little else it adds
    reviewed: bool = False  # the known objects have been checked against it
    codes: tuple[CodeReading, ...] | None = None  # None until it has been read

    @classmethod
    def of(cls, view: View, odometer_m: float, time_s: float) -> "Keyframe":
        points = view.points(stride=2)[0]
        camera_points = _in_camera(points[voxels.thin(points, CELL_M)], view.map_from_camera)
        return cls(view, odometer_m, sharpness(view.color), camera_points, time_s)

    def __post_init__(self) -> None:
        self.place(self.view.map_from_camera)

    def place(self, map_from_camera: Array) -> None:
        self.view = replace(self.view, map_from_camera=map_from_camera)
        self.observation = self.observation and replace(self.observation, view=self.view)
        points = poses.apply(map_from_camera, self.camera_points.astype(float))
        self.cells = voxels.keys_of(points, CELL_M)
        points = np.vstack([points, map_from_camera[:3, 3]])
        self.bounds = np.array([points.min(axis=0) - CELL_M, points.max(axis=0) + CELL_M])

    @property
    def has_regions(self) -> bool:
        return bool(self.observation and self.observation.region_count)

    @property
    def named_cells(self) -> Array:
        """Those that lie in a region. A later round's view has regions only on what was new."""
        return self.cells[self.has_region_at(self.camera_points.astype(float))]

    def has_region_at(self, camera_points: Array) -> Array:
        has_region = np.zeros(len(camera_points), bool)
        if self.observation and self.has_regions:
            inside, row, column = self.view.intrinsics.strided(self.view.step).project(camera_points)
            has_region[inside] = self.observation.regions[row, column] >= 0
        return has_region

    def may_see(self, points: Array) -> Array:
        return ((points > self.bounds[0]) & (points < self.bounds[1])).all(axis=1)

    @property
    def worth(self) -> Array:
        return worth_at(self.camera_points[:, 2].astype(np.float32))


def sharpness(color: Array) -> float:
    """Fine detail over coarse detail, in the direction that has least: motion blurs along one. Content cancels out."""
    grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    size = (320, max(16, 320 * grey.shape[0] // grey.shape[1]))
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)

    def detail(lines: Array, pixels: int) -> float:
        return float(np.mean((lines[pixels:] - lines[:-pixels]) ** 2))

    return min(detail(lines, 1) / (detail(lines, 4) + 1e-3) for lines in (grey, grey.T))


def quality(keyframes: list[Keyframe]) -> Array:
    """From 0 for a smeared frame to 1 for one as sharp as the better half."""
    sharp = np.array([keyframe.sharpness for keyframe in keyframes])
    return np.minimum(sharp / max(np.median(sharp), 1e-9), 1) ** 4


class _ViewCounts(Counter[int]):
    """How many keyframes see each cell."""

    @classmethod
    def of(cls, keyframes: Sequence[Keyframe]) -> "_ViewCounts":
        return cls(cell for keyframe in keyframes for cell in keyframe.cells.tolist())

    def at(self, cells: Array) -> Array:
        return np.array([self.get(cell, 0) for cell in cells.tolist()], int)


class Keyframes:
    """Objects refer to their views by their index in `labelled`. `labelled[:earlier]` are of earlier rounds.

    Those are not in `kept`, so that each round checks everything anew.
    """

    def __init__(self, memory_mb: float, start: SemanticMap | None = None) -> None:
        self.kept: list[Keyframe] = []
        self.labelled: list[Keyframe] = []
        self.earlier = 0
        self._close_ups: list[Keyframe] = []  # of this round, and kept only for their codes
        self._read_from_m: dict[int, float] = {}  # by cell
        self._spill = SpillFile(memory_mb)
        self._positions = np.zeros((0, 3))
        self._by_picture: dict[Spillable, Keyframe] = {}
        self._counts = _ViewCounts()
        self._labelled_counts = _ViewCounts()
        self._gains: dict[Keyframe, float] = {}  # the most that labelling each waiting one could add
        self._newest_frame: Callable[[], Keyframe] | None = None
        if start:
            self._load(start)

    @property
    def of_earlier_rounds(self) -> list[Keyframe]:
        return self.labelled[: self.earlier]

    @property
    def unread(self) -> list[Keyframe]:
        return [each for each in (*self.kept, *self._close_ups) if each.codes is None]

    @property
    def with_codes(self) -> list[Keyframe]:
        return [each for each in (*self.kept, *self._close_ups) if each.codes]

    def drop_blank_close_ups(self) -> None:
        self._close_ups = [each for each in self._close_ups if each.codes != ()]

    def offer(self, fused: Integrated, odometer_m: float, time_s: float) -> None:
        """Keep a frame that shows something new or changed, from a new side, or more sharply."""
        frame = fused.frame
        if frame.stamp_s is None:  # the views of a scan are planned, and come in through `holding`
            return
        self._newest_frame = lambda: Keyframe.of(fused.view, odometer_m, time_s)
        points = vectors(fused.measured)["position"]
        cells, first = np.unique(voxels.keys_of(points, CELL_M), return_index=True)
        if not len(cells):
            return
        counts = self._counts.at(cells)
        here = self._at(frame.map_from_camera)
        spare = next((keyframe for keyframe in here if not (keyframe.claimed or keyframe.shows_a_change)), None)
        if fused.cleared >= CHANGED_VOXELS or np.sum(counts == 0) >= max(NEW_CELLS, NEW_SHARE * len(cells)):
            wanted = True
        elif here:
            wanted = spare is not None and sharpness(frame.color) > SHARPER * spare.sharpness
        else:
            wanted = bool(np.mean(0.6**counts) > 0.06)  # few have seen this so far
        camera_points = _in_camera(points[first], frame.map_from_camera)
        is_closer = self._note_distances(cells, camera_points, frame, wanted)
        if not wanted:
            if is_closer:
                self._close_ups.append(Keyframe(fused.view, odometer_m, 0.0, camera_points, time_s))
                self._spill.manage(fused.view.stored_jpeg, fused.view.stored_depth)
            return
        # It replaces its neighbour, unless that one alone sees many cells.
        if spare and np.sum((self._counts.at(spare.cells) == 1) & ~np.isin(spare.cells, cells)) < NEW_CELLS:
            self._remove(spare)
        self._add(Keyframe(fused.view, odometer_m, sharpness(frame.color), camera_points, time_s))

    def pop_newest_frame(self) -> Callable[[], Keyframe] | None:
        """Makes a keyframe of the last frame that was offered. That takes time, so call it outside the lock."""
        newest = self._newest_frame
        self._newest_frame = None
        return newest

    def holding(self, view: View, odometer_m: float, time_s: float) -> Keyframe:
        """The keyframe of a view, which becomes one if it is none yet."""
        if view.stored_depth not in self._by_picture:
            self._add(Keyframe.of(view, odometer_m, time_s))
        return self._by_picture[view.stored_depth]

    def claim_best(self) -> View | None:
        """The keyframe that would add most to the labelled ones, if any would add enough.

        This is lazy greedy selection: gains only fall, so only the leading one is brought up to date.
        """
        for keyframe in self.kept:
            if keyframe.shows_a_change and not keyframe.claimed:
                keyframe.claimed = True
                return keyframe.view
        sharp = dict(zip(self.kept, quality(self.kept), strict=True)) if self._gains else {}
        checked = set()
        while self._gains:
            best = max(self._gains, key=lambda keyframe: self._gains[keyframe] * sharp[keyframe])
            if best in checked:
                best.claimed = True
                return best.view
            counts = self._labelled_counts.at(best.cells)
            worth = best.worth
            self._gains[best] = float(worth @ REPEAT_WORTH**counts)
            checked.add(best)
            if self._gains[best] <= WORTH_LABELLING * worth.sum() and np.sum(counts == 0) < NEW_CELLS:
                del self._gains[best]
        return None

    def release(self, view: View) -> None:
        """A claimed keyframe turned out to show nothing new."""
        if keyframe := self._by_picture.get(view.stored_depth):
            keyframe.claimed = False
            self._gains.pop(keyframe, None)

    def label(self, keyframe: Keyframe, observation: Observation) -> None:
        if keyframe.observation is None:
            self.labelled.append(keyframe)
            self._labelled_counts.update(keyframe.cells.tolist())
        if observation.view.stored_jpeg is not keyframe.view.stored_jpeg:  # its people are blurred
            keyframe.view = replace(keyframe.view, stored_jpeg=observation.view.stored_jpeg)
            self._spill.manage(keyframe.view.stored_jpeg)
        keyframe.observation = replace(observation, view=keyframe.view)
        keyframe.claimed = True
        self._gains.pop(keyframe, None)
        self._spill.manage(*observation.stored)

    def close_round(self) -> None:
        self.earlier = len(self.labelled)
        self.kept = []
        self._close_ups = []
        self._read_from_m = {}
        self._positions = np.zeros((0, 3))
        self._by_picture = {}
        self._gains = {}
        self._counts = _ViewCounts()
        self._labelled_counts = _ViewCounts()

    def reopen_rounds(self) -> None:
        for keyframe in self.of_earlier_rounds:
            self._add(keyframe)
            self._gains.pop(keyframe)
        self.earlier = 0

    def keep_only(self, numbers: Sequence[int]) -> None:
        """Keep the labelled keyframes at these indices. Only those of earlier rounds may be dropped."""
        self.earlier -= len(self.labelled) - len(numbers)
        self.labelled = [self.labelled[number] for number in numbers]

    def look_again(self, points: Array) -> None:
        """Something has changed there, so a newer view of the place is worth keeping and labelling."""
        cells = np.unique(voxels.keys_of(points, CELL_M))
        for cell in cells.tolist():
            self._labelled_counts.pop(cell, None)
        for keyframe in self.kept:
            if keyframe.observation is None and np.isin(keyframe.cells, cells).any():
                self._gains[keyframe] = float(keyframe.worth.sum())

    def look_closely(self, keyframes: Sequence[Keyframe], points: Array) -> None:
        """One of them is to be labelled: the first, unless another will be anyway. Other views of the points may be."""
        if not any(each.claimed or each.shows_a_change for each in keyframes):
            keyframes[0].shows_a_change = True
            self.look_again(points)

    def move(self, deformation: Deformation) -> None:
        for keyframe in (*self.of_earlier_rounds, *self.kept, *self._close_ups):
            move = deformation.at(keyframe.odometer_m)
            if np.abs(move - np.eye(4)).max() > 1e-6:
                keyframe.place(move @ keyframe.view.map_from_camera)
        self._positions = np.reshape([keyframe.view.map_from_camera[:3, 3] for keyframe in self.kept], (-1, 3))
        self._counts = _ViewCounts.of(self.kept)
        self._labelled_counts = _ViewCounts.of(self.labelled[self.earlier :])
        self._newest_frame = None

    def _load(self, start: SemanticMap) -> None:
        """The views of a map that has no labels stay in the current round, to be labelled."""
        is_labelled = start.is_labelled
        for observation in start.observations:
            keyframe = self.holding(observation.view, FIXED, -math.inf)
            keyframe.codes = ()  # the objects have them, and may have changed places since
            if is_labelled:
                self.label(keyframe, observation)
        if is_labelled:
            self.close_round()

    def _note_distances(self, cells: Array, camera_points: Array, frame: Frame, is_kept: bool) -> bool:
        """Whether the frame shows much from nearer than those that are read. If so, or if it is kept, it is one."""
        camera = frame.intrinsics
        half_view = np.array([camera.width / camera.fx, camera.height / camera.fy]) / 2
        depths_m = camera_points[:, 2].astype(float)
        is_near = (depths_m < CLOSE_M) & (np.abs(camera_points[:, :2]) < MIDDLE * half_view * depths_m[:, None]).all(1)
        near = cells[is_near].tolist()
        before_m = np.array([self._read_from_m.get(cell, math.inf) for cell in near])
        is_closer = bool(np.sum(depths_m[is_near] < CLOSER * before_m) > CLOSER_SHARE * len(near))
        if is_closer or is_kept:
            self._read_from_m.update(zip(near, np.minimum(before_m, depths_m[is_near]).tolist(), strict=True))
        return is_closer

    def _at(self, pose: Array) -> list[Keyframe]:
        near = np.flatnonzero(np.linalg.norm(self._positions - pose[:3, 3], axis=1) < SAME_PLACE_M)
        nearby = (self.kept[i] for i in near)
        return [each for each in nearby if poses.separation(each.view.map_from_camera, pose)[1] < SAME_PLACE_RAD]

    def _add(self, keyframe: Keyframe) -> None:
        self.kept.append(keyframe)
        self._positions = np.vstack([self._positions, keyframe.view.map_from_camera[:3, 3]])
        self._by_picture[keyframe.view.stored_depth] = keyframe
        self._counts.update(keyframe.cells.tolist())
        self._gains[keyframe] = float(keyframe.worth.sum())
        self._spill.manage(keyframe.view.stored_jpeg, keyframe.view.stored_depth)

    def _remove(self, keyframe: Keyframe) -> None:
        index = self.kept.index(keyframe)
        del self.kept[index]
        del self._by_picture[keyframe.view.stored_depth]
        self._positions = np.delete(self._positions, index, axis=0)
        self._counts.subtract(keyframe.cells.tolist())
        self._gains.pop(keyframe, None)
        if keyframe.codes:
            self._close_ups.append(keyframe)


def _in_camera(points: Array, map_from_camera: Array) -> Array:
    return poses.apply(poses.invert(map_from_camera), points).astype(np.float16)
