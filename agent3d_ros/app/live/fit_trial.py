"""The trial that a live camera's frames must pass before they may change a stored map."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.fit import fit_of, new_views, suffices_at_end
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.reframing import levelled
from agent3d_ros.mapping.relocalisation import Ambiguous, FirstGuess, Relocaliser
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Capture, Unusable

UNMOVED = np.eye(4)
SAME_FRAME = (0.05, 0.02)  # metres and radians
SAME_SPOT_M = 0.6
CHECK_PAUSE = 2.0  # the pause after a check, as a multiple of the time that it took


class FitTrial:
    """Frames go into `apart`, a map of their own, until they show where the stored map lies.

    Then `map_from_apart` is set, and `admit_frames` ends that stage. Until they share much with the map, frames that
    were admitted in the frame that they came in stay on probation, and `check_probation` goes on testing them.

    With `align`, the user has said that the map is not in the robot's frame.
    `map_from_robot` is applied to every frame. It begins as what an earlier trial found, and is tested like any other.
    """

    def __init__(
        self, stored: SemanticMap, folder: Path, align: bool, apart: Mapper, map_from_robot: Array = UNMOVED
    ) -> None:
        self.stored = stored
        self.folder = folder
        self.apart: Mapper | None = apart
        self.map_from_robot = map_from_robot
        self.map_from_apart: Array | None = None
        self.check_pause = CHECK_PAUSE
        self._relocaliser: Relocaliser | None = Relocaliser(stored)
        self._align = align
        self._trusts_the_path = True  # until frames fail their probation
        self._is_proven = True
        self._was_shown = False
        self._is_contradicted = align
        self._may_search = align
        self._has_searched = False
        self._doubt = "the camera has shown too little"
        self._checked: list[object] = []
        self._due_s = 0.0
        self._newest: Capture | None = None
        self._guessed_base: Array | None = None
        self._guessed_at: Capture | None = None

    def again(self, apart: Mapper) -> "FitTrial":
        """A new trial against the same map."""
        trial = FitTrial(self.stored, self.folder, self._align, apart, self.map_from_robot)
        trial._trusts_the_path = self._trusts_the_path
        trial._relocaliser = self._relocaliser or trial._relocaliser
        return trial

    def placed(self, capture: Capture) -> Capture:
        """A capture of the robot's, in the frame that its map is built in."""
        self._newest = capture if self.map_from_robot is UNMOVED else capture.moved(self.map_from_robot)
        self._guessed_at = self._guessed_at or self._newest
        return self._newest

    def guess(self, map_from_base: Array) -> None:
        """Someone says that the base is now about there in the stored map."""
        self._guessed_at = self._newest
        self._guessed_base = map_from_base

    @property
    def is_contradicted(self) -> bool:
        """Whether the frames so far speak against the stored map, so that it must not be served."""
        return self.apart is not None and self._is_contradicted

    @property
    def is_in_doubt(self) -> bool:
        """Whether they do, or have come and not yet shown where the robot is."""
        apart = self.apart
        return apart is not None and (self._is_contradicted or apart.frames_used > 0)

    @property
    def problem(self) -> str:
        what = "neither used nor changed" if self.is_contradicted else "not changed"
        fix = "" if self._is_searching else " Drive it where the map is, or call align_map if its frame has changed."
        return f"The robot is not found in {self.folder} yet, so that map is {what}: {self._doubt}.{fix}"

    def check_as_given(self, has_ended: bool = False) -> None:
        """Test whether the frames are in the map's frame. This is quick enough for the thread that fuses."""
        apart = self.apart
        if not apart or self.map_from_apart is not None:
            return
        keyframes = apart.keyframes
        started_s = time.monotonic()
        is_due = has_ended or (keyframes != self._checked and started_s >= self._due_s)
        if not (keyframes and is_due):
            return
        fit = fit_of(new_views(apart, self.stored), apart, self.stored)
        is_likely = (has_ended and suffices_at_end(fit)) or (fit.agrees and self._carries_on_path(keyframes[0].view))
        if fit.is_shown or (is_likely and not self._align):
            self._is_proven = fit.is_proven
            self._was_shown = fit.is_shown
            self.map_from_apart = UNMOVED
        elif not self._align:
            self._is_contradicted = fit.is_contradicted
            self._may_search = fit.has_overlap  # else they may show a new room, which is only like a mapped one
            if not (self._is_searching and self._has_searched):
                self._doubt = fit.doubt
        self._checked = list(keyframes)
        self._due_s = time.monotonic() + self.check_pause * (time.monotonic() - started_s)

    def search(self) -> None:
        """Look for the frames everywhere in the map, which is slow."""
        apart = self.apart
        relocaliser = self._relocaliser
        if not (self._is_searching and apart and relocaliser and apart.keyframes) or self.map_from_apart is not None:
            return
        own = apart.snapshot()
        try:
            found = relocaliser.find(own, self._first_guess())
        except DoesNotFit as error:
            self._doubt = str(error)
            if isinstance(error, Ambiguous):
                self._doubt += ", or give the robot's pose on initialpose"
            self._has_searched = True
            return
        camera = own.observations[-1].view.map_from_camera
        is_same = all(np.less(poses.separation(camera, found @ camera), SAME_FRAME))
        self.map_from_apart = UNMOVED if is_same else levelled(found, camera[:3, 3])

    def admit_frames(self, mapper: Mapper, newest: Frame | None, move: Array = UNMOVED) -> None:
        """Fuse them into `mapper`, whose frame `move` takes them to. Of the earlier ones, only keyframes are left."""
        assert self.apart
        views = [keyframe.view for keyframe in self.apart.keyframes]
        frames = [view.whole_frame() for view in views if not newest or view.stamp_s != newest.stamp_s]
        for frame in [*frames, newest] if newest else frames:
            with suppress(Unusable):
                mapper.integrate(frame if move is UNMOVED else _moved(frame, move))
        if move is not UNMOVED:
            self.map_from_robot = move @ self.map_from_robot
        self.apart = self._relocaliser = None

    def check_probation(self, mapper: Mapper) -> str:
        """Why the frames that were admitted to `mapper` do not fit after all. Empty if nothing says so."""
        views = [] if self.apart or self._is_proven else new_views(mapper, self.stored)
        if not views:
            return ""
        fit = fit_of(views, mapper, self.stored)
        self._is_proven = fit.is_proven
        self._was_shown |= fit.is_shown
        if (self._was_shown and not fit.is_contradicted) or fit.agrees or not fit.has_overlap:
            return ""
        self._trusts_the_path = False
        return fit.doubt

    @property
    def _is_searching(self) -> bool:
        return self._may_search or self._guessed_base is not None

    def _first_guess(self) -> FirstGuess | None:
        """It is carried by the odometry, since a localiser that heard the same guess makes the robot's frame jump."""
        then, now = self._guessed_at, self._newest
        if self._guessed_base is None or not (then and now):
            return None
        base = _base_of(then)
        if then.map_from_odom is not None and now.map_from_odom is not None:
            base = now.map_from_odom @ poses.invert(then.map_from_odom) @ base
        return FirstGuess(self._guessed_base, base)

    def _carries_on_path(self, first: View) -> bool:
        """As after a restart of the mapper alone. In another frame, the robot would be there only by chance."""
        path = self.stored.trajectory
        if not (len(path) and self._trusts_the_path):
            return False
        return math.dist(path["position"][-1], first.map_from_camera[:3, 3]) <= SAME_SPOT_M


def _base_of(capture: Capture) -> Array:
    """A camera with no base stands in for one."""
    if capture.map_from_base is not None:
        return capture.map_from_base
    x, y = capture.map_from_camera[:2, 2]
    return poses.from_euler(capture.map_from_camera[:3, 3], yaw=math.atan2(y, x))


def _moved(frame: Frame, move: Array) -> Frame:
    odom, base = (None if pose is None else move @ pose for pose in (frame.map_from_odom, frame.map_from_base))
    return replace(frame, map_from_camera=move @ frame.map_from_camera, map_from_odom=odom, map_from_base=base)
