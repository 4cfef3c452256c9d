"""One map's life in a live mapper: from the start, a reset or a load until the next."""

import math
from pathlib import Path

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.assembly.provenance import Spent, Visit, with_visit
from agent3d_ros.app.live.fit_trial import UNMOVED, FitTrial
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Drops
from agent3d_ros.storage.photo_policy import with_storable_photos
from agent3d_ros.storage.updates import NO_MAP

SOURCE = "live map"
UNSAVED = -1


class MappingRun:
    """All that a reset or a load replaces. Work in flight finishes on the old run, and never touches the new one.

    `mapper` carries on from `start`. A run has a `trial` if it began with a stored map.
    """

    def __init__(self, parts: Parts, drops: Drops, mapper: Mapper, start: SemanticMap, trial: FitTrial | None) -> None:
        self.mapper = mapper
        self.start = start
        self.trial = trial
        self.edits: list[Edit] = []
        self.newest: Observation | None = None
        self.revisions: dict[Path, int] = {}  # of each folder, when this run last read or wrote it
        self.saved_revision = UNSAVED  # of the mapper, which has its own count
        self._parts = parts
        self._drops = drops
        self._spent_before = Spent.by(parts)
        self._dropped_before = drops.counts.copy()

    @property
    def apart(self) -> Mapper | None:
        """Where the frames go while they are kept apart from the stored map."""
        return self.trial.apart if self.trial else None

    @property
    def map_from_robot(self) -> Array:
        return self.trial.map_from_robot if self.trial else UNMOVED

    @property
    def shown(self) -> Mapper:
        """A stored map is served until the frames contradict it."""
        apart = self.apart
        return apart if apart and self.trial and self.trial.is_contradicted else self.mapper

    @property
    def round_length_s(self) -> float:
        """The views of a stored map that has no labels are in the round too, but have no time."""
        times_s = [keyframe.time_s for keyframe in self.mapper.keyframes if math.isfinite(keyframe.time_s)]
        return max(times_s) - min(times_s) if times_s else 0.0

    def snapshot(self, mapper: Mapper, with_people: bool) -> SemanticMap:
        """Of one of this run's mappers, with its provenance."""
        visit = Visit(
            SOURCE,
            mapper.first_stamp_s,
            frames_used=mapper.frames_used,
            dropped=self._drops.counts - self._dropped_before,
            poses="estimated" if self._parts.reading.poses == "estimate" else "given",
        )
        start = self.start if mapper is self.mapper else NO_MAP
        return with_visit(mapper.snapshot(with_people), start, visit, self._parts, self._spent_before)

    def to_store(self, mapper: Mapper, last_stored: SemanticMap) -> SemanticMap:
        """A save does not wait for the detector, so a new photo that it has not looked at is left out."""
        screened = {each.view.stored_depth for each in self.start.observations}

        def screen(view: View) -> View:
            return view if view.stored_depth in screened else view.without_photo()

        built = self.snapshot(mapper, with_people=False)
        return with_storable_photos(built, last_stored, screen if self._parts.blurs_people else None)
