"""The one Mapper. A scan, a recording, a live camera and a search all drive it.

One thread writes objects: it alone calls `fuse_labels`, `label_anew`, `retire_views`, `close_round` and `edit`. Any
thread may call the rest. Only `integrate` holds the lock for long: models and label fusion run outside it.
"""

import copy
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.floors import STOREY_GAP_M, Floor
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import FIXED, BlockKey, VoxelMap, vectors
from agent3d_ros.mapping.changes.carried_objects import fold_carried
from agent3d_ros.mapping.changes.moved_objects import join_moves
from agent3d_ros.mapping.changes.pictures import ChangePictures
from agent3d_ros.mapping.changes.review import review, without_regions_on
from agent3d_ros.mapping.changes.traces import TUNING
from agent3d_ros.mapping.changes.vanished_geometry import clear_vanished
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.geometry.integration import Integrated, Integrator
from agent3d_ros.mapping.geometry.storeys import current_storey, find_floors, ground_under, occupancy_of
from agent3d_ros.mapping.keyframes import Keyframe, Keyframes
from agent3d_ros.mapping.objects.assignment import Assignment
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.objects.edits import apply_edit
from agent3d_ros.mapping.objects.selection import Selection, select_objects
from agent3d_ros.mapping.objects.table import Moment, ObjectTable, carried_over
from agent3d_ros.mapping.rounds import views_to_keep, withdraw_doubted
from agent3d_ros.mapping.semantics.chunks import Chunk, chunks_of
from agent3d_ros.mapping.semantics.label_fusion import LabelRule, fuse_labels, voted
from agent3d_ros.mapping.semantics.open_vocabulary import in_table, with_own_names
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.rooms.layout_finder import find_layout
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.settings import FusionSettings
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from agent3d_ros.tracking.registration.depth_test import DepthTest

CHANGED_VOXELS = 80  # a frame that clears this many shows a changed scene
GROWN_SHARE, GROWN_VOXELS = 0.05, 20  # a block whose size has changed by this much is labelled again


class _MapMoved(Exception):
    """A loop closure moved the map while its objects were being worked on, so that the work no longer fits it."""


class Mapper:
    """`observer` cuts a view into named regions. `start` is a map to carry on from, and `floors_z` are a scan's.
    `screen` hides the people in a view that the observer has not seen.

    Mapping goes in rounds. Only the views of the current round name things, and they check what earlier ones found.
    """

    def __init__(
        self,
        settings: FusionSettings,
        labels: LabelSet,
        observer: Callable[[View], Observation] = Observation,
        rule: LabelRule = voted,
        start: SemanticMap | None = None,
        floors_z: Sequence[float] = (),
        screen: Callable[[View], View] = lambda view: view,
    ) -> None:
        self.labels, self._settings, self._observer, self._rule = labels, settings, observer, rule
        self._floors_z = _known_floors(start, floors_z)
        self._integrator = Integrator(settings, start)
        self._keyframes = Keyframes(settings.keyframe_memory_mb)
        self._objects, self._describer, self._layout = ObjectTable(labels), ObjectDescriber(), Layout()
        self._visit = len(start.provenance.visits) if start else 0
        self._round_s = self._integrator.clock.stored_until_s
        self._settled = self.geometry  # as it was when the objects were last checked
        self._newest: Callable[[], Keyframe] | None = None
        self._fused_views = 0
        self._labelled_sizes: dict[BlockKey, int] = {}
        self._newly_seen: set[BlockKey] = set()
        self._moves = 0
        self._pictures = ChangePictures(start.change_pictures if start else {}, screen)
        self._lock, self._describing, self._finding_rooms = threading.Lock(), threading.Lock(), threading.Lock()
        self.revision = 0  # rises with every change
        if start:
            self._carry_on_from(start)

    @property
    def geometry(self) -> VoxelMap:
        return self._integrator.geometry

    @property
    def frames_used(self) -> int:
        return self._integrator.frames_used

    @property
    def keyframes(self) -> list[Keyframe]:
        with self._lock:
            return list(self._keyframes.kept)

    @property
    def keyframe_counts(self) -> tuple[int, int]:
        """All of them, and the labelled ones."""
        return len(self._keyframes.kept), len(self._keyframes.labelled)

    @property
    def first_stamp_s(self) -> float | None:
        return self._integrator.clock.first_stamp_s

    @property
    def round_length_s(self) -> float:
        with self._lock:
            times_s = [keyframe.time_s for keyframe in self._keyframes.kept[:1]]
            return self._integrator.clock.now_s - times_s[0] if times_s else 0.0

    def warm_up(self) -> None:
        """Compile the kernels now, which takes some seconds on a new install, so that no live frame waits for it."""
        scratch, camera = Mapper(self._settings, self.labels), Intrinsics.from_fov(32, 24, 60)
        color, depth_m = np.zeros((24, 32, 3), np.uint8), np.full((24, 32), self._settings.max_depth_m / 2, np.float32)
        for second in (0.0, 1.0):
            scratch.integrate(Frame(color, depth_m, camera, np.eye(4), second, np.eye(4)))
        depth = DepthMap.of(Frame(color, depth_m, camera, np.eye(4)))
        depth.agreement(depth, np.eye(4))
        depth.pull(depth, np.eye(4), np.eye(4), 1.0)
        DepthTest(View.of(Frame(color, depth_m, camera, np.eye(4)))).at(np.ones((1, 3)), np.ones((1, 3)), TUNING.large)
        scratch.ground(np.zeros((0, 3)))

    def count_time_from(self, stamp_s: float) -> None:
        """For a recording whose first frames are left out."""
        self._integrator.clock.count_from(stamp_s)

    def integrate(self, frame: Frame) -> Integrated:
        """Fuse a frame's geometry, or raise Unusable."""
        with self._lock:
            result = self._integrator.integrate(frame)
            self._move_keyframes(result.deformation)
            if frame.stamp_s is not None:
                self._offer_keyframe(frame, result)
            self.revision += 1
        return result

    def settle(self) -> None:
        """No more frames are coming for now, so a loop closure that was arriving in small steps is applied."""
        with self._lock:
            self._move_keyframes(self._integrator.settle())

    def view_to_label(self) -> View | None:
        """The keyframe that would add most to the labels, if any would add enough."""
        with self._lock:
            return self._keyframes.claim_best()

    def observe(self, view: View) -> Observation:
        """Name the regions of a view whose frame is in the map. They count from the next `fuse_labels` on."""
        keyframe = self._claim(view)
        return self._label_keyframe(keyframe, self._observer(view))

    def take(self, observation: Observation) -> None:
        """As `observe`, for a view that has been named elsewhere."""
        self._label_keyframe(self._claim(observation.view), observation)

    def _claim(self, view: View) -> Keyframe:
        with self._lock:
            keyframe = self._keyframes.holding(view, self._integrator.odometer_m, self._integrator.clock.now_s)
            keyframe.claimed = True
        return keyframe

    def _label_keyframe(self, keyframe: Keyframe, observation: Observation) -> Observation:
        with self._lock:
            self._keyframes.label(keyframe, observation)
            self._newly_seen.update(self.geometry.around(*keyframe.bounds).blocks if observation.region_count else ())
            self.revision += 1
        return observation

    def fuse_labels(self, only_new_views: bool = False) -> None:
        """Check the known objects, and label again where there are new views or where the geometry has changed."""
        _until_still(self._review_objects)
        _until_still(lambda: self._fuse_labels(only_new_views))

    def label_anew(self) -> None:
        """From the views of all rounds, whose word replaces the objects' labels and shapes."""
        with self._lock:
            self._keyframes.reopen_rounds()
            self._labelled_sizes, self._fused_views = {}, 0
            self._newly_seen.update(self.geometry.blocks)
        _until_still(lambda: self._fuse_labels(False, overrules=True))

    def close_round(self) -> None:
        """The objects become established, and the next frames look at everything anew."""
        self.retire_views()
        with self._lock:
            keyframes, table = self._keyframes, self._objects.fork(self.geometry)
            for keyframe in () if keyframes.labelled else keyframes.kept:
                keyframes.label(keyframe, Observation(keyframe.view))
            current = keyframes.labelled[keyframes.earlier :]
            withdraw_doubted(table, [each for each in current if each.observation and each.observation.stored])
            self._round_s = self._integrator.clock.now_s if self.frames_used else self._round_s
            table.establish(self._round_s)
            keyframes.close_round()
            self._adopt(table, table.geometry)

    def find_rooms(self, kind_embeddings: Array | None = None) -> None:
        """Snapshots have the rooms as the last call found them."""
        with self._finding_rooms:
            layout = find_layout(self.snapshot(), kind_embeddings)
            with self._lock:
                self.revision += layout != self._layout
                self._layout = layout

    def edit(self, edit: Edit) -> None:
        with self._finding_rooms, self._lock:
            table = self._objects.fork(self.geometry)
            self._layout = apply_edit(edit, table, self._layout)
            self._adopt(table, table.geometry)

    def floors(self) -> list[Floor]:
        with self._lock:
            geometry, waypoints = self.geometry, self._integrator.waypoints
        return find_floors(geometry, waypoints, self._floors_z)

    def ground(self, vouched: Array) -> tuple[Floor, Occupancy]:
        """As `ground_under` gives it. People who are in view count as obstacles."""
        with self._lock:
            geometry, waypoints, moving = self.geometry, self._integrator.waypoints, self._integrator.moving
        return ground_under(geometry, waypoints, self._floors_z, moving, vouched, self._settings)

    def snapshot(self, with_people: bool = False) -> SemanticMap:
        """The map as it is now. It shares its blocks and pictures, and later changes do not reach it.

        `with_people` makes those who are in view obstacles, as a base that is about to drive needs.
        """
        with self._lock:
            geometry, waypoints = self.geometry, self._integrator.waypoints
            table, layout = self._objects, self._layout
            views = self._keyframes.labelled or self._keyframes.kept
            observations = [keyframe.observation or Observation(keyframe.view) for keyframe in views]
            start_s, origin = self._integrator.clock.start_s, "corrected" if self._moves else "given"
            moving = self._integrator.moving if with_people else np.zeros((0, 3))
        floors = find_floors(geometry, waypoints, self._floors_z)
        floors_z, instances = [floor.z for floor in floors], table.instances
        with self._describing:
            objects = self._describer.objects(geometry, instances, table.labels, floors_z, start_s is not None)
        return SemanticMap(
            geometry,
            table.labels,
            layout.housing(objects),
            {thing.id: instances[thing.id].embedding for thing in objects},
            observations,
            [occupancy_of(geometry, floors, i, waypoints, moving, self._settings) for i in range(len(floors))],
            current_storey(floors, waypoints),
            table.next_id,
            waypoints,
            provenance=Provenance(start_s=start_s, poses=origin),
            layout=layout,
            history=table.history,
            change_pictures={name: self._pictures.by_name[name] for name in table.history.pictures},
        )

    def _move_keyframes(self, deformation: Deformation | None) -> None:
        if deformation:
            self._keyframes.move(deformation)
            self._objects, self._settled, self._newest = self._objects.moved(deformation), self.geometry, None
            self._moves += 1
            self.revision += 1

    def _offer_keyframe(self, frame: Frame, result: Integrated) -> None:
        points, changed = vectors(result.measured)["position"], result.cleared >= CHANGED_VOXELS
        odometer_m, time_s = self._integrator.odometer_m, self._integrator.clock.now_s
        self._keyframes.offer(points, frame, odometer_m, time_s, changed, lambda: result.view)
        self._newest = lambda: Keyframe.of(result.view, odometer_m, time_s)

    def _moment(self) -> Moment:
        clock = self._integrator.clock
        return Moment(self._visit, round(clock.stamp_s, 2), clock.now_s, self._round_s)

    def _adopt(self, table: ObjectTable, geometry: VoxelMap) -> None:
        """With the lock held. Views stop naming what has gone since they were taken."""
        for _, trace in table.vacated[len(self._objects.vacated) :]:
            for keyframe in self._keyframes.labelled:
                if observation := without_regions_on(trace, keyframe):
                    self._keyframes.label(keyframe, observation)
            self._keyframes.look_again(trace.shape.points)
            self._newly_seen.update(geometry.around(*trace.shape.bounds).blocks)
        self._integrator.geometry, self._objects = geometry, replace(table, geometry=VoxelMap())
        self.revision += 1

    @contextmanager
    def _draft(self, moves: int, newest: Sequence[Keyframe] = ()) -> Iterator[ObjectTable]:
        """A table to change outside the lock. It replaces the mapper's, unless the map moves after `moves`."""
        with self._lock:
            before, table = self.geometry, self._objects.fork(self.geometry)
            earlier, current = self._keyframes.labelled[: self._keyframes.earlier], [*self._keyframes.kept, *newest]
        changes = list(table.history.changes)
        yield table
        self._pictures.add_to(table, changes, earlier, list(dict.fromkeys(current)))
        with self._lock:
            if self._moves != moves:
                self._newly_seen.update(self.geometry.blocks)
                raise _MapMoved
            self._adopt(table, carried_over(self.geometry, before, table.geometry))

    def _review_objects(self) -> None:
        """The newest frame counts too: a small change makes no keyframe."""
        with self._lock:
            geometry, moves, moment, settled = self.geometry, self._moves, self._moment(), self._settled
            keyframes = [keyframe for keyframe in self._keyframes.kept if not keyframe.reviewed]
            newest, self._newest = self._newest, None
            earlier_views = dict(enumerate(self._keyframes.labelled[: self._keyframes.earlier]))
        has_a_past = bool(self._objects.traces or earlier_views)
        if has_a_past and newest and all(keyframe.time_s != moment.time_s for keyframe in keyframes):
            keyframes.append(newest())
        if has_a_past and keyframes:
            with self._draft(moves, keyframes) as table:
                review(table, keyframes, settled, moment)
                clear_vanished(table, earlier_views, moment)
                join_moves(table, moment)
                fold_carried(table, moment)
        with self._lock:
            if self._moves == moves:  # else the closure has set a newer one
                self._settled = geometry
        for keyframe in keyframes:
            keyframe.reviewed = True

    def _fuse_labels(self, only_new_views: bool, overrules: bool = False) -> None:
        """The marks are taken over at the start, so that one which is added meanwhile is left for the next time."""
        with self._lock:
            geometry, moves, moment = self.geometry, self._moves, self._moment()
            keyframes, earlier = [copy.copy(keyframe) for keyframe in self._keyframes.labelled], self._keyframes.earlier
            if not any(each.observation and each.observation.region_count for each in keyframes[earlier:]):
                return
            newly_seen, self._newly_seen = self._newly_seen, set()
        stale = newly_seen if only_new_views else newly_seen | self._grown(geometry)
        try:
            self._label_blocks(geometry, stale, keyframes, earlier, moves, moment, overrules)
        except BaseException:
            with self._lock:
                self._newly_seen |= newly_seen
            raise
        self._fused_views = len(keyframes)
        self._labelled_sizes |= {key: len(block.rows) for key, block in geometry.part(stale).blocks.items()}

    def _label_blocks(
        self,
        geometry: VoxelMap,
        stale: set[BlockKey],
        keyframes: list[Keyframe],
        earlier: int,
        moves: int,
        moment: Moment,
        overrules: bool,
    ) -> None:
        views = {number: keyframes[number] for number in range(earlier, len(keyframes))}
        floors = self.floors() if stale else []
        witnesses = VisibilityCheck(keyframes[: max(self._fused_views, earlier)], self._objects.backdrop.geometry)
        for chunk in chunks_of(geometry, stale, [floor.z for floor in floors]):
            selection, labels = self._label(chunk, views, floors[chunk.storey])
            with self._draft(moves) as table:
                own = in_table(selection, labels, len(self.labels.labels), table)
                Assignment(table, chunk, views, witnesses, moment).write(own, overrules)
                table.let_lapse()
                join_moves(table, moment)
                fold_carried(table, moment)

    def retire_views(self) -> None:
        """Drop the views of earlier rounds that newer ones repeat."""
        with self._lock:
            keyframes, earlier, moves = list(self._keyframes.labelled), self._keyframes.earlier, self._moves
            table = self._objects.fork(VoxelMap())
        if not 0 < earlier < len(keyframes):
            return
        kept = views_to_keep(keyframes, earlier, table)
        numbers = {old: new for new, old in enumerate(kept)}
        table.instances = {number: instance.renumbered(numbers) for number, instance in table.instances.items()}
        with self._lock:
            if len(kept) < len(keyframes) and self._moves == moves:
                self._keyframes.keep_only([*kept, *range(len(keyframes), len(self._keyframes.labelled))])
                self._fused_views = max(self._fused_views - len(keyframes) + len(kept), 0)
                self._adopt(table, self.geometry)

    def _grown(self, geometry: VoxelMap) -> set[BlockKey]:
        sizes = ((key, len(block.rows), self._labelled_sizes.get(key, 0)) for key, block in geometry.blocks.items())
        return {key for key, now, then in sizes if abs(now - then) > max(GROWN_VOXELS, GROWN_SHARE * then)}

    def _label(self, chunk: Chunk, views: Mapping[int, Keyframe], floor: Floor) -> tuple[Selection, LabelSet]:
        low, high = chunk.part.points.min(axis=0), chunk.part.points.max(axis=0)
        near = {
            number: each.observation
            for number, each in views.items()
            if each.observation and (each.bounds[0] < high).all() and (each.bounds[1] > low).all()
        }
        (observations, labels), numbers = with_own_names(list(near.values()), self.labels), dict(enumerate(near))
        labelling = fuse_labels(chunk.part, observations, labels, floor, self._rule)
        selection = select_objects(labelling, chunk.part, observations, labels)
        return replace(selection, instances=[each.renumbered(numbers) for each in selection.instances]), labels

    def _carry_on_from(self, start: SemanticMap) -> None:
        """The views of a map that has no labels stay in the current round, to be labelled."""
        is_labelled = start.is_labelled
        for observation in start.observations:
            keyframe = self._keyframes.holding(observation.view, FIXED, -math.inf)
            if is_labelled:
                self._keyframes.label(keyframe, observation)
        if is_labelled:
            self._keyframes.close_round()
        self._objects, self._layout = (
            ObjectTable.of(replace(start, geometry=self.geometry), self._round_s),
            start.layout,
        )
        self._describer.adopt(start.objects, self.geometry, self._objects.instances)
        self._labelled_sizes = {key: len(block.rows) for key, block in start.geometry.blocks.items()}


def _known_floors(start: SemanticMap | None, scan_z: Sequence[float]) -> list[float]:
    """Those of scans, which have no path that would show them."""
    stored_z = start.floors_z if start and (scan_z or not len(start.trajectory)) else []
    return [*stored_z, *(z for z in scan_z if all(abs(z - other) >= STOREY_GAP_M for other in stored_z))]


def _until_still(work: Callable[[], None]) -> None:
    while True:
        with suppress(_MapMoved):
            return work()
