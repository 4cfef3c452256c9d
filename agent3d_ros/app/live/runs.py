"""One map's life in a live mapper, and the trial that frames must pass before they may change a stored map."""

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.provenance import Spent
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import DoesNotFit, GivenFit, fit_as_given, register
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Unusable

SAME_FRAME = (0.05, 0.02)  # metres and radians
SAME_SPOT_M = 0.6
CHECK_REST = 2.0  # times as long as the last check took


@dataclass(frozen=True, eq=False)
class Loaded:
    """With `align`, the user has said that the map is not in the robot's frame.

    With `needs_proof`, it is no longer enough that the frames carry on the map's path.
    """

    map: SemanticMap
    folder: Path
    align: bool
    needs_proof: bool = False


def fit_of(mapper: Mapper, stored: SemanticMap) -> GivenFit | None:
    """Of the mapper's own keyframes, if it has any."""
    known = {each.view.stored_depth for each in stored.observations}
    views = [keyframe.view for keyframe in mapper.keyframes if keyframe.view.stored_depth not in known]
    return fit_as_given(views, [floor.z for floor in mapper.floors()], stored) if views else None


class FitTrial:
    """Frames go into a map of their own, until they show where the stored map lies. Then `robot_from_map` is set."""

    def __init__(self, mapper: Mapper, loaded: Loaded) -> None:
        self.mapper, self.loaded = mapper, loaded
        self.is_contradicted = loaded.align
        self.robot_from_map: Array | None = None
        self._doubt = "the camera has shown too little"
        self._checked: list[object] = []
        self._due_s = 0.0
        self._may_search = loaded.align
        self.is_certain = True  # false if the frames only carry on the map's path

    @property
    def problem(self) -> str:
        what = "neither used nor changed" if self.is_contradicted else "not changed"
        fix = "" if self._may_search else " Drive it where the map is, or call align_map if its frame has changed."
        return f"The robot is not found in {self.loaded.folder} yet, so that map is {what}: {self._doubt}.{fix}"

    def check_as_given(self, has_ended: bool = False) -> None:
        """Quick enough for the thread that fuses."""
        keyframes, started_s = self.mapper.keyframes, time.monotonic()
        is_due = has_ended or (keyframes != self._checked and started_s >= self._due_s)
        if not (keyframes and is_due) or self.robot_from_map is not None:
            return
        fit = fit_of(self.mapper, self.loaded.map)
        assert fit
        is_likely = (has_ended and fit.is_undisputed) or (fit.agrees and self._carries_on_the_path(keyframes[0].view))
        if fit.is_shown or (is_likely and not self.loaded.align):
            self.robot_from_map, self.is_certain = np.eye(4), fit.is_shown
        elif not self.loaded.align:
            self.is_contradicted, self._doubt = fit.is_contradicted, fit.doubt
            self._may_search = fit.has_overlap
        self._checked = list(keyframes)
        self._due_s = time.monotonic() + CHECK_REST * (time.monotonic() - started_s)

    def search(self) -> None:
        """Everywhere in the map, which is slow. A place outside the map may be a new room that is like a mapped one."""
        if not (self._may_search and len(self.mapper.geometry)) or self.robot_from_map is not None:
            return
        own = self.mapper.snapshot()
        try:
            map_from_robot = register(own, self.loaded.map)
        except DoesNotFit as error:
            self._doubt = str(error) if self.loaded.align else self._doubt
            return
        camera = own.observations[-1].view.map_from_camera
        is_same = all(np.less(poses.separation(camera, map_from_robot @ camera), SAME_FRAME))
        self.robot_from_map = np.eye(4) if is_same else np.linalg.inv(map_from_robot)

    def _carries_on_the_path(self, first: View) -> bool:
        """As after a restart of the mapper alone. A new frame would put the robot there only by chance."""
        path = self.loaded.map.trajectory
        may_count = len(path) > 0 and not self.loaded.needs_proof
        return may_count and math.dist(path["position"][-1], first.map_from_camera[:3, 3]) <= SAME_SPOT_M

    def hand_frames_to(self, mapper: Mapper, newest: Frame | None) -> None:
        """The keyframes stand for the frames before the newest."""
        views = [keyframe.view for keyframe in self.mapper.keyframes]
        frames = (view.whole_frame() for view in views if not newest or view.stamp_s != newest.stamp_s)
        for frame in (*frames, *filter(None, [newest])):
            with suppress(Unusable):
                mapper.integrate(frame)


@dataclass(eq=False)
class MappingRun:
    """All that a reset or a load replaces. Work in flight finishes on the old run, and never touches the new one.

    `mapper` carries on from `start`. `revisions` are the folders' when this run last read or wrote them.
    """

    mapper: Mapper
    start: SemanticMap
    spent_before: Spent
    dropped_before: Counter[str]
    loaded: Loaded | None = None
    trial: FitTrial | None = None
    is_on_probation: bool = False
    edits: list[Edit] = field(default_factory=list)
    revisions: dict[Path, int] = field(default_factory=dict)
    newest: Observation | None = None
    saved_revision: int = -1  # the mapper's own count

    @property
    def shown(self) -> Mapper:
        """A stored map is served until the frames contradict it."""
        return trial.mapper if (trial := self.trial) and trial.is_contradicted else self.mapper
