"""What the mapper's threads share, and the one lock that guards it.

Slow work on the objects uses optimistic concurrency: it changes a draft outside the lock, and the draft is committed
only if no loop closure has moved the map meanwhile.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import BlockKey, VoxelMap
from agent3d_ros.mapping.changes.pictures import ChangePictures
from agent3d_ros.mapping.changes.review import without_regions_on
from agent3d_ros.mapping.editing.places import PlaceAnchors
from agent3d_ros.mapping.geometry.integration import Integrator
from agent3d_ros.mapping.keyframes import Keyframe, Keyframes
from agent3d_ros.mapping.objects.edits import apply_edit
from agent3d_ros.mapping.objects.table import ObjectTable, rebased
from agent3d_ros.mapping.teaching.renaming import add_photos, rename_objects
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import TEACHING_ACTIONS, Edit
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.loop_closure.deformation import Deformation


class StaleDraft(Exception):
    """A loop closure moved the map while a draft was being worked on, so that the draft no longer fits it."""


def retry_if_stale(work: Callable[[], None]) -> None:
    while True:
        with suppress(StaleDraft):
            return work()


class SharedMap:
    """Hold `lock` to change a field, or to read several that must agree."""

    def __init__(
        self,
        integrator: Integrator,
        keyframes: Keyframes,
        pictures: ChangePictures,
        labels: LabelSet,
        start: SemanticMap | None,
    ) -> None:
        self.lock = threading.Lock()
        self.integrator = integrator
        self.keyframes = keyframes
        self.pictures = pictures
        self.objects = ObjectTable(labels)
        self.layout = Layout()
        self._anchors = PlaceAnchors()
        self.dirty_blocks: set[BlockKey] = set()  # whose labels are out of date
        self.closures = 0  # that have moved the map
        self.revision = 0
        if start:
            self.objects = ObjectTable.of(replace(start, geometry=self.geometry), integrator.clock.round_s)
            self.layout = start.layout

    @property
    def geometry(self) -> VoxelMap:
        return self.integrator.geometry

    def keyframe_of(self, view: View) -> Keyframe:
        """Call it with the lock held."""
        return self.keyframes.holding(view, self.integrator.odometer_m, self.integrator.clock.now_s)

    def claim_keyframe(self, view: View) -> Keyframe:
        with self.lock:
            keyframe = self.keyframe_of(view)
            keyframe.claimed = True
        return keyframe

    def add_observation(self, keyframe: Keyframe, observation: Observation) -> None:
        with self.lock:
            self.keyframes.label(keyframe, observation)
            if observation.region_count:
                self.dirty_blocks.update(self.geometry.around(*keyframe.bounds).blocks)
            self.revision += 1

    def set_layout(self, layout: Layout) -> None:
        """Of its rooms. A loop closure may have moved the places and zones while those were being found."""
        with self.lock:
            layout = replace(layout, places=self.layout.places, zones=self.layout.zones)
            if layout != self.layout:
                self.revision += 1
            self.layout = layout

    def edit(self, edit: Edit) -> None:
        with self.lock:
            table = self.objects.fork(self.geometry)
            observations = [each.observation or Observation(each.view) for each in self.keyframes.labelled]
            layout = apply_edit(edit, table, self.layout, observations)
            self._anchors.note(self.layout, layout, self.geometry)
            self.layout = layout
            if edit.action in TEACHING_ACTIONS:
                rename_objects(table)
            self.commit(table, table.geometry)

    def teach(self, photos: Sequence[Example]) -> None:
        with self.lock:
            table = self.objects.fork(self.geometry)
            add_photos(table, photos)
            rename_objects(table)
            self.commit(table, table.geometry)

    @contextmanager
    def draft(self, closures: int, more_keyframes: Sequence[Keyframe] = ()) -> Iterator[ObjectTable]:
        """A table to change outside the lock. `closures` is their count when the caller read its other inputs."""
        with self.lock:
            base = self.geometry
            table = self.objects.fork(base)
            earlier = self.keyframes.of_earlier_rounds
            current = list(dict.fromkeys([*self.keyframes.kept, *more_keyframes]))
        known_changes = list(table.history.changes)
        yield table
        self.pictures.add_to(table, known_changes, earlier, current)
        with self.lock:
            if self.closures != closures:
                self.dirty_blocks.update(self.geometry.blocks)
                raise StaleDraft
            self.commit(table, rebased(self.geometry, base, table.geometry))

    def commit(self, table: ObjectTable, geometry: VoxelMap) -> None:
        """Call it with the lock held. Views lose their regions on what has gone since they were taken."""
        for _, trace in table.vacated[len(self.objects.vacated) :]:
            for keyframe in self.keyframes.labelled:
                if observation := without_regions_on(trace, keyframe):
                    self.keyframes.label(keyframe, observation)
            self.keyframes.look_again(trace.shape.points)
            self.dirty_blocks.update(geometry.around(*trace.shape.bounds).blocks)
        self.integrator.geometry = geometry
        self.objects = replace(table, geometry=VoxelMap())
        self.revision += 1

    def move(self, deformation: Deformation) -> None:
        """Call it with the lock held. Open drafts become stale."""
        self.keyframes.move(deformation)
        self.objects = self.objects.moved(deformation)
        self.layout = self._anchors.moved(self.layout, deformation)
        self.closures += 1
        self.revision += 1
