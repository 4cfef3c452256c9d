"""The frames worth keeping: enough to label the scene and to fuse it again, however long the camera runs."""

from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core import poses, voxels
from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.coverage import CELL_M, REPEAT_WORTH, worth_at
from agent3d_ros.core.view import View
from agent3d_ros.mapping.occupancy import open_sightlines
from agent3d_ros.perception.observation import Observation

MAX_KEYFRAMES = 400
SAME_PLACE = (0.3, 0.26)  # metres and radians
WORTH_LABELLING = 0.08  # of what the same view would add to an empty map
NEW_CELLS = 25  # about a chair


@dataclass(eq=False)
class Keyframe:
    """`cells` are the keys of the coarse cells that it sees. `travelled_m` is None for one from a stored map."""

    view: View
    sharpness: float
    cells: Array
    worth: Array
    travelled_m: float | None
    observation: Observation | None = None
    _sightlines: tuple[float, Array] | None = None

    def sightlines(self, floor_z: float) -> Array:
        if self._sightlines is None or abs(self._sightlines[0] - floor_z) > 0.03:
            self._sightlines = floor_z, open_sightlines(self.view, floor_z)
        return self._sightlines[1]

    @classmethod
    def of(cls, view: View, travelled_m: float | None, observation: Observation | None = None) -> "Keyframe":
        points, valid = view.points(stride=2)
        return cls(
            view,
            sharpness(view.color),
            *_cells(points, view.depth_mm[::2, ::2][valid] / 1000),
            travelled_m,
            observation,
        )


def _cells(points: Array, depth_m: Array) -> tuple[Array, Array]:
    cells, first = np.unique(voxels.keys_of(points, CELL_M), return_index=True)
    return cells, worth_at(depth_m[first])


def sharpness(color: Array) -> float:
    """Fine detail over coarse detail, in the direction that has least: motion blurs along one. Content cancels out."""
    grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (320, max(16, 320 * grey.shape[0] // grey.shape[1])), interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
    return min(float(np.mean((g[1:] - g[:-1]) ** 2) / (np.mean((g[4:] - g[:-4]) ** 2) + 1e-3)) for g in (grey, grey.T))


def quality(keyframes: list[Keyframe]) -> Array:
    """From 0 for a smeared frame to 1 for one as sharp as the better half."""
    sharp = np.array([keyframe.sharpness for keyframe in keyframes])
    return np.minimum(sharp / max(np.median(sharp), 1e-9), 1) ** 4


class Looks:
    """How often each cell is seen by a set of keyframes."""

    def __init__(self, keyframes: list[Keyframe]) -> None:
        self.cells, counts = np.unique(
            np.concatenate([np.zeros(0, np.int64), *(k.cells for k in keyframes)]), return_counts=True
        )
        self._counts = np.append(counts, 0)

    def at(self, cells: Array) -> Array:
        return self._counts[voxels.find(self.cells, cells)]


class Keyframes:
    """`kept` is replaced and never changed in place, so that other threads can read it."""

    def __init__(self, kept: list[Keyframe] | None = None) -> None:
        self.kept = kept or []
        self._looks = Looks(self.kept)

    def offer(self, frame: Frame, coarse: Frame, travelled_m: float, scene_changed: bool) -> None:
        """Keep a frame that shows something new, from a new side, or more sharply. `coarse` is the frame, strided."""
        points, valid = coarse.points()
        cells, worth = _cells(points, coarse.depth_m[valid])
        if not len(cells):
            return
        looks = self._looks.at(cells)
        here = [k for k in self.kept if _same_place(k.view.map_from_camera, frame.map_from_camera)]
        spare = next((keyframe for keyframe in here if keyframe.observation is None), None)
        novel = np.sum(looks == 0) >= max(NEW_CELLS, 0.03 * len(cells))
        if here and not (scene_changed or novel or (spare and sharpness(frame.color) > 1.2 * spare.sharpness)):
            return
        if not (here or scene_changed or novel or np.mean(0.6**looks) > 0.06):
            return
        # A frame that only adds an edge to its neighbour must not push that neighbour's own edge out of the map.
        replaced = (
            spare
            if spare and not np.sum((self._looks.at(spare.cells) == 1) & ~np.isin(spare.cells, cells)) >= NEW_CELLS
            else None
        )
        if replaced is None and len(self.kept) >= MAX_KEYFRAMES:
            replaced = min(self.kept, key=lambda keyframe: np.sum(0.5 ** self._looks.at(keyframe.cells)))
        new = Keyframe(View.of(frame), sharpness(frame.color), cells, worth, travelled_m)
        self.kept = [*(keyframe for keyframe in self.kept if keyframe is not replaced), new]
        self._looks = Looks(self.kept)

    def worth_labelling(self) -> list[Keyframe]:
        """The unlabelled keyframes that would add enough to the labelled ones, best first."""
        kept = self.kept
        if not kept:
            return []
        looks, gains = Looks([keyframe for keyframe in kept if keyframe.observation]), {}
        for keyframe, sharp in zip(kept, quality(kept), strict=True):
            if keyframe.observation is None:
                seen = looks.at(keyframe.cells)
                gain = float(keyframe.worth @ REPEAT_WORTH**seen)
                if gain > WORTH_LABELLING * keyframe.worth.sum() or np.sum(seen == 0) >= NEW_CELLS:
                    gains[keyframe] = gain * sharp
        return sorted(gains, key=lambda keyframe: -gains[keyframe])


def _same_place(a: Array, b: Array) -> bool:
    return abs(a[0, 3] - b[0, 3]) < SAME_PLACE[0] and all(np.less(poses.separation(a, b), SAME_PLACE))
