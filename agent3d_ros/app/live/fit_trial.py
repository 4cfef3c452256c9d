"""The trial that a live camera's frames must pass before they may change a stored map."""

import math
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.fit import fit_of, new_views, suffices_at_end
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import DoesNotFit, register
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Unusable

SAME_FRAME = (0.05, 0.02)  # metres and radians
SAME_SPOT_M = 0.6
CHECK_PAUSE = 2.0  # the pause after a check, as a multiple of the time that it took


class FitTrial:
    """Frames go into `apart`, a map of their own, until they show where the stored map lies.

    Then `robot_from_map` is set, and `admit_frames` ends that stage. Frames that were admitted only because they carry
    on the map's path stay on probation, and `check_probation` goes on testing them.

    With `align`, the user has said that the map is not in the robot's frame.
    """

    def __init__(self, stored: SemanticMap, folder: Path, align: bool, apart: Mapper) -> None:
        self.stored = stored
        self.apart: Mapper | None = apart
        self.robot_from_map: Array | None = None
        self._folder = folder
        self._align = align
        self._trusts_the_path = True  # until frames fail their probation
        self._is_proven = True
        self._is_contradicted = align
        self._may_search = align
        self._doubt = "the camera has shown too little"
        self._checked: list[object] = []
        self._due_s = 0.0

    def again(self, apart: Mapper) -> "FitTrial":
        """A new trial against the same map."""
        trial = FitTrial(self.stored, self._folder, self._align, apart)
        trial._trusts_the_path = self._trusts_the_path
        return trial

    @property
    def is_contradicted(self) -> bool:
        """Whether the frames so far speak against the stored map, so that it must not be served."""
        return self.apart is not None and self._is_contradicted

    @property
    def problem(self) -> str:
        what = "neither used nor changed" if self.is_contradicted else "not changed"
        fix = "" if self._may_search else " Drive it where the map is, or call align_map if its frame has changed."
        return f"The robot is not found in {self._folder} yet, so that map is {what}: {self._doubt}.{fix}"

    def check_as_given(self, has_ended: bool = False) -> None:
        """Test whether the frames are in the map's frame. This is quick enough for the thread that fuses."""
        apart = self.apart
        if not apart or self.robot_from_map is not None:
            return
        keyframes = apart.keyframes
        started_s = time.monotonic()
        is_due = has_ended or (keyframes != self._checked and started_s >= self._due_s)
        if not (keyframes and is_due):
            return
        fit = fit_of(new_views(apart, self.stored), apart, self.stored)
        is_likely = (has_ended and suffices_at_end(fit)) or (fit.agrees and self._carries_on_path(keyframes[0].view))
        if fit.is_shown or (is_likely and not self._align):
            self._is_proven = fit.is_shown
            self.robot_from_map = np.eye(4)
        elif not self._align:
            self._is_contradicted = fit.is_contradicted
            self._doubt = fit.doubt
            self._may_search = fit.has_overlap  # else they may show a new room, which is only like a mapped one
        self._checked = list(keyframes)
        self._due_s = time.monotonic() + CHECK_PAUSE * (time.monotonic() - started_s)

    def search(self) -> None:
        """Look for the frames everywhere in the map, which is slow."""
        apart = self.apart
        if not (self._may_search and apart and len(apart.geometry)) or self.robot_from_map is not None:
            return
        own = apart.snapshot()
        try:
            map_from_robot = register(own, self.stored)
        except DoesNotFit as error:
            if self._align:
                self._doubt = str(error)
            return
        camera = own.observations[-1].view.map_from_camera
        is_same = all(np.less(poses.separation(camera, map_from_robot @ camera), SAME_FRAME))
        self.robot_from_map = np.eye(4) if is_same else np.linalg.inv(map_from_robot)

    def admit_frames(self, mapper: Mapper, newest: Frame | None) -> None:
        """Fuse them into `mapper`. Of the frames before the newest, only the keyframes are left."""
        assert self.apart
        views = [keyframe.view for keyframe in self.apart.keyframes]
        frames = [view.whole_frame() for view in views if not newest or view.stamp_s != newest.stamp_s]
        for frame in [*frames, newest] if newest else frames:
            with suppress(Unusable):
                mapper.integrate(frame)
        self.apart = None

    def check_probation(self, mapper: Mapper) -> str:
        """Why the frames that were admitted to `mapper` do not fit after all. Empty if nothing says so."""
        views = [] if self.apart or self._is_proven else new_views(mapper, self.stored)
        if not views:
            return ""
        fit = fit_of(views, mapper, self.stored)
        self._is_proven = fit.is_shown
        if fit.is_shown or fit.agrees or not fit.has_overlap:
            return ""
        self._trusts_the_path = False
        return fit.doubt

    def _carries_on_path(self, first: View) -> bool:
        """As after a restart of the mapper alone. In another frame, the robot would be there only by chance."""
        path = self.stored.trajectory
        if not (len(path) and self._trusts_the_path):
            return False
        return math.dist(path["position"][-1], first.map_from_camera[:3, 3]) <= SAME_SPOT_M
