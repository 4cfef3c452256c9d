"""The one Mapper. A scan, a recording, a live camera and a search all drive it.

Any thread may call any method. Only `integrate` holds the lock for long: models and label fusion run outside it.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.camera import Array, Frame, Intrinsics
from agent3d_ros.core.floors import Floor
from agent3d_ros.core.occupancy import Occupancy
from agent3d_ros.core.view import View
from agent3d_ros.core.voxel_map import FIXED, BlockKey, VoxelMap, vectors
from agent3d_ros.mapping.chunks import Chunk, chunks_of
from agent3d_ros.mapping.integration import Integrated, Integrator
from agent3d_ros.mapping.keyframes import Keyframe, Keyframes
from agent3d_ros.mapping.label_fusion import LabelRule, fuse_labels, voted
from agent3d_ros.mapping.object_table import ObjectDescriber, ObjectTable
from agent3d_ros.mapping.selection import Selection, select_objects
from agent3d_ros.mapping.storeys import current_storey, find_floors, occupancy_of
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.settings import FusionSettings
from agent3d_ros.tracking.deformation import Deformation
from agent3d_ros.tracking.depth_maps import DepthMap

CHANGED_VOXELS = 80  # a frame that clears this many shows a changed scene
GROWN_SHARE, GROWN_VOXELS = 0.05, 20  # a block whose size has changed by this much is labelled again


class Mapper:
    """`observer` cuts a view into named regions. `start` is a map to carry on from, and `floors_z` are a scan's."""

    def __init__(
        self,
        settings: FusionSettings,
        labels: LabelSet,
        observer: Callable[[View], Observation] = Observation,
        rule: LabelRule = voted,
        start: SemanticMap | None = None,
        floors_z: Sequence[float] = (),
    ) -> None:
        self.labels, self._settings, self._observer, self._rule = labels, settings, observer, rule
        self._floors_z = start.floors_z if start and not len(start.trajectory) else floors_z
        self._integrator = Integrator(settings, start)
        self._keyframes = Keyframes(settings.keyframe_memory_mb)
        self._objects, self._describer = ObjectTable({}, 0), ObjectDescriber(labels)
        self._labelled_sizes: dict[BlockKey, int] = {}
        self._newly_seen: set[BlockKey] = set()
        self._moves = 0
        self._lock, self._fusing_labels, self._describing = threading.Lock(), threading.Lock(), threading.Lock()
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

    def warm_up(self) -> None:
        """Compile the kernels now, which takes some seconds on a new install, so that no live frame waits for it."""
        scratch, camera = Mapper(self._settings, self.labels), Intrinsics.from_fov(32, 24, 60)
        color, depth_m = np.zeros((24, 32, 3), np.uint8), np.full((24, 32), self._settings.max_depth_m / 2, np.float32)
        for second in (0.0, 1.0):
            scratch.integrate(Frame(color, depth_m, camera, np.eye(4), second, np.eye(4)))
        depth = DepthMap.of(Frame(color, depth_m, camera, np.eye(4)))
        depth.agreement(depth, np.eye(4))
        depth.pull(depth, np.eye(4), np.eye(4), 1.0)
        scratch.ground()

    def count_time_from(self, stamp_s: float) -> None:
        """For a recording whose first frames are left out."""
        self._integrator.start_s = stamp_s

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
        with self._lock:
            keyframe = self._keyframes.holding(view, self._integrator.odometer_m)
            keyframe.claimed = True
        observation = self._observer(view)
        with self._lock:
            self._keyframes.label(keyframe, observation)
            self._newly_seen.update(self.geometry.around(*keyframe.bounds).blocks if observation.region_count else ())
            self.revision += 1
        return observation

    def fuse_labels(self, only_new_views: bool = False) -> None:
        """Label again where there are new views, or where the geometry has changed."""
        with self._fusing_labels:
            while not self._try_to_fuse_labels(only_new_views):
                pass

    def floors(self) -> list[Floor]:
        with self._lock:
            geometry, waypoints = self.geometry, self._integrator.waypoints
        return find_floors(geometry, waypoints, self._floors_z)

    def ground(self) -> tuple[Floor, Occupancy]:
        """Of the storey that the camera is on. People who are in view count as obstacles."""
        with self._lock:
            geometry, waypoints, moving = self.geometry, self._integrator.waypoints, self._integrator.moving
        floors = find_floors(geometry, waypoints, self._floors_z)
        storey = current_storey(floors, waypoints)
        return floors[storey], occupancy_of(geometry, floors, storey, waypoints, moving, self._settings)

    def snapshot(self, with_people: bool = False) -> SemanticMap:
        """The map as it is now. It shares its blocks and pictures, and later changes do not reach it.

        `with_people` makes those who are in view obstacles, as a base that is about to drive needs.
        """
        with self._lock:
            geometry, waypoints = self.geometry, self._integrator.waypoints
            instances, next_id = self._objects.instances, self._objects.next_id
            views = self._keyframes.labelled or self._keyframes.kept
            observations = [keyframe.observation or Observation(keyframe.view) for keyframe in views]
            start_s, origin = self._integrator.start_s, "corrected" if self._moves else "given"
            moving = self._integrator.moving if with_people else np.zeros((0, 3))
        floors = find_floors(geometry, waypoints, self._floors_z)
        with self._describing:
            objects = self._describer.objects(geometry, instances, [floor.z for floor in floors], start_s is not None)
        return SemanticMap(
            geometry,
            self.labels,
            objects,
            {thing.id: instances[thing.id].embedding for thing in objects},
            observations,
            [occupancy_of(geometry, floors, i, waypoints, moving, self._settings) for i in range(len(floors))],
            current_storey(floors, waypoints),
            next_id,
            waypoints,
            provenance=Provenance(start_s=start_s, poses=origin),
        )

    def _move_keyframes(self, deformation: Deformation | None) -> None:
        if deformation:
            self._keyframes.move(deformation)
            self._moves += 1
            self.revision += 1

    def _offer_keyframe(self, frame: Frame, result: Integrated) -> None:
        points, changed = vectors(result.measured)["position"], result.cleared >= CHANGED_VOXELS
        odometer_m = self._integrator.odometer_m
        self._keyframes.offer(points, frame.map_from_camera, frame.color, odometer_m, changed, lambda: result.view)

    def _try_to_fuse_labels(self, only_new_views: bool) -> bool:
        """False if a loop closure moved the map meanwhile, so that the work no longer fits it."""
        with self._lock:
            geometry, moves, newly_seen = self.geometry, self._moves, set(self._newly_seen)
            views = [(keyframe.observation, keyframe.bounds) for keyframe in self._keyframes.labelled]
        if not any(observation and observation.region_count for observation, _ in views):
            return True
        stale = newly_seen if only_new_views else newly_seen | self._grown(geometry)
        floors = self.floors() if stale else []
        for chunk in chunks_of(geometry, stale, [floor.z for floor in floors]):
            selection = self._label(chunk, views, floors[chunk.storey])
            with self._lock:
                if self._moves != moves:
                    self._newly_seen.update(self.geometry.blocks)
                    return False
                self._integrator.geometry = self._objects.painted(self.geometry, chunk, selection)
                self.revision += 1
        with self._lock:
            if len(self._keyframes.labelled) == len(views):
                self._newly_seen.clear()
            if stale:
                self._objects.forget_absent(self.geometry)
        self._labelled_sizes |= {key: len(block.rows) for key, block in geometry.part(stale).blocks.items()}
        return True

    def _grown(self, geometry: VoxelMap) -> set[BlockKey]:
        sizes = ((key, len(block.rows), self._labelled_sizes.get(key, 0)) for key, block in geometry.blocks.items())
        return {key for key, now, then in sizes if abs(now - then) > max(GROWN_VOXELS, GROWN_SHARE * then)}

    def _label(self, chunk: Chunk, views: list[tuple[Observation | None, Array]], floor: Floor) -> Selection:
        low, high = chunk.part.points.min(axis=0), chunk.part.points.max(axis=0)
        near = {
            number: observation
            for number, (observation, bounds) in enumerate(views)
            if observation and (bounds[0] < high).all() and (bounds[1] > low).all()
        }
        observations = list(near.values())
        labelling = fuse_labels(chunk.part, observations, self.labels, floor, self._rule)
        selection = select_objects(labelling, chunk.part, observations, self.labels)
        return replace(selection, instances=[each.renumbered(list(near)) for each in selection.instances])

    def _carry_on_from(self, start: SemanticMap) -> None:
        is_labelled = any(observation.region_count for observation in start.observations)
        for observation in start.observations:
            keyframe = self._keyframes.holding(observation.view, FIXED)
            if is_labelled:
                self._keyframes.label(keyframe, observation)
        self._objects = ObjectTable.of(start)
        self._describer.adopt(start.objects, self.geometry, self._objects.instances)
        self._labelled_sizes = {key: len(block.rows) for key, block in start.geometry.blocks.items()}
