"""The one Mapper. A scan, a recording, a live camera and a search all drive it.

One thread writes objects: it alone calls `fuse_labels`, `label_anew`, `retire_views`, `close_round`, `edit` and
`teach`. Any thread may call the rest. `integrate` and the last three hold the lock. Models and fusion run outside it.
"""

import threading
from collections.abc import Callable, Sequence

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping import rounds
from agent3d_ros.mapping.changes.detector import ChangeDetector
from agent3d_ros.mapping.changes.novelty import Novelty
from agent3d_ros.mapping.changes.pictures import ChangePictures
from agent3d_ros.mapping.geometry.integration import Integrated, Integrator
from agent3d_ros.mapping.geometry.storeys import known_floors_z
from agent3d_ros.mapping.keyframes import Keyframe, Keyframes
from agent3d_ros.mapping.semantics.label_fusion import LabelRule, voted
from agent3d_ros.mapping.semantics.updater import LabelUpdater
from agent3d_ros.mapping.shared_map import SharedMap
from agent3d_ros.mapping.snapshots import Snapshots
from agent3d_ros.mapping.warm_up import compile_kernels
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.rooms.layout_finder import find_layout
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import FusionSettings
from agent3d_ros.tracking.loop_closure.deformation import Deformation


class Mapper:
    """`observer` cuts a view into named regions. `start` is a map to carry on from, and `floors_z` are a scan's.
    `screen` hides the people in a view that the observer has not seen. A later round names only what is new, but
    with `names_anew` the first one names all, as other models than those of `start` should.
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
        names_anew: bool = False,
    ) -> None:
        self._names_anew = names_anew
        self.labels = labels
        self._settings = settings
        self._observer = observer
        self._integrator = Integrator(settings.max_depth_m, settings.corrections == "auto", start)
        self._keyframes = Keyframes(settings.keyframe_memory_mb, start)
        pictures = ChangePictures(dict(start.change_pictures) if start else {}, screen)
        self._map = SharedMap(self._integrator, self._keyframes, pictures, labels, start)
        self._snapshots = Snapshots(self._map, known_floors_z(start, floors_z), settings, start)
        self._change_detector = ChangeDetector(self._map)
        self._label_updater = LabelUpdater(self._map, labels, rule, self._snapshots.floors)
        self._rooms_lock = threading.Lock()  # so that rooms found before an edit cannot overwrite it

    def integrate(self, frame: Frame) -> Integrated:
        """Fuse a frame's geometry, or raise Unusable."""
        with self._map.lock:
            result = self._integrator.integrate(frame)
            self._follow_closure(result.deformation)
            self._keyframes.offer(result, self._integrator.odometer_m, self._integrator.clock.now_s)
            self._map.revision += 1
        return result

    def settle(self) -> None:
        """No more frames are coming for now, so a loop closure that was arriving in small steps is applied."""
        with self._map.lock:
            self._follow_closure(self._integrator.settle())

    def view_to_label(self) -> View | None:
        """The keyframe that would add most to the labels, if any would add enough. It is `focused`."""
        while True:
            with self._map.lock:
                view = self._keyframes.claim_best()
            if not view:
                return None
            if focused := self.focused([view]):
                return focused[0]
            with self._map.lock:
                self._keyframes.release(view)

    def hold(self, views: Sequence[View]) -> None:
        """Make them keyframes, which check the known objects whether or not they get labels."""
        with self._map.lock:
            for view in views:
                self._map.keyframe_of(view)

    def focused(self, views: Sequence[View]) -> list[View]:
        """Those that show something new, each with its region of interest. In the first round, all do."""
        with self._map.lock:
            earlier = [] if self._names_anew else self._keyframes.of_earlier_rounds
            table = self._map.objects
            whole = {each.view.stored_depth for each in self._keyframes.kept if each.shows_a_change}
        if not earlier:
            return list(views)
        novelty = Novelty(earlier, table)
        return list(filter(None, (view if view.stored_depth in whole else novelty.focused(view) for view in views)))

    def views_of_changes(self) -> list[View]:
        """The keyframes that no model has named, and in which depth shows that a small thing has come or changed."""
        return [each.view for each in self.keyframes if each.shows_a_change and not each.claimed]

    def observe(self, view: View) -> Observation:
        """Name the regions of a view whose frame is in the map. They count from the next `fuse_labels` on."""
        keyframe = self._map.claim_keyframe(view)
        observation = self._observer(view)
        self._map.add_observation(keyframe, observation)
        return observation

    def take(self, observation: Observation) -> None:
        """As `observe`, for a view that has been named elsewhere."""
        keyframe = self._map.claim_keyframe(observation.view)
        self._map.add_observation(keyframe, observation)

    def fuse_labels(self, only_new_views: bool = False) -> None:
        """Check the known objects, and label again where there are new views or where the geometry has changed."""
        self._change_detector.update()
        self._label_updater.update(only_new_views)

    def label_anew(self) -> None:
        """Label from the views of all rounds. The result replaces the objects' labels and shapes."""
        self._label_updater.relabel_all()

    def retire_views(self) -> None:
        """Drop the views of earlier rounds that newer ones repeat."""
        dropped = rounds.retire_views(self._map)
        self._label_updater.forget_views(dropped)

    def close_round(self) -> None:
        """The objects become established, and the next frames check them."""
        self._names_anew = False
        self.retire_views()
        rounds.close_round(self._map)

    def find_rooms(self, kind_embeddings: Array | None = None) -> None:
        """Snapshots have the rooms as the last call found them."""
        with self._rooms_lock:
            self._map.set_layout(find_layout(self.snapshot(), kind_embeddings))

    def edit(self, edit: Edit) -> None:
        with self._rooms_lock:
            self._map.edit(edit)

    def teach(self, photos: Sequence[Example]) -> None:
        """Objects that look like one of these get its label, now and from now on."""
        self._map.teach(photos)

    def snapshot(self, with_people: bool = False) -> SemanticMap:
        """The map as it is now. It shares its blocks and pictures, and later changes do not reach it.

        `with_people` makes those who are in view obstacles, as a base that is about to drive needs.
        """
        return self._snapshots.semantic_map(with_people)

    def floors(self) -> list[Floor]:
        return self._snapshots.floors()

    def ground(self, vouched: Array) -> tuple[Floor, Occupancy]:
        """As `ground_under` gives it. People who are in view count as obstacles."""
        return self._snapshots.ground(vouched)

    def warm_up(self) -> None:
        """Compile the kernels now, which takes some seconds on a new install, so that no live frame waits for it."""
        compile_kernels(self._settings)

    def count_time_from(self, stamp_s: float) -> None:
        """For a recording whose first frames are left out."""
        self._integrator.clock.count_from(stamp_s)

    @property
    def revision(self) -> int:
        """Rises with every change."""
        return self._map.revision

    @property
    def geometry(self) -> VoxelMap:
        return self._integrator.geometry

    @property
    def layout(self) -> Layout:
        return self._map.layout

    @property
    def frames_used(self) -> int:
        return self._integrator.frames_used

    @property
    def first_stamp_s(self) -> float | None:
        return self._integrator.clock.first_stamp_s

    @property
    def keyframes(self) -> list[Keyframe]:
        with self._map.lock:
            return list(self._keyframes.kept)

    @property
    def keyframe_counts(self) -> tuple[int, int]:
        """All of them, and the labelled ones."""
        return len(self._keyframes.kept), len(self._keyframes.labelled)

    def _follow_closure(self, deformation: Deformation | None) -> None:
        """The integrator has moved the voxels. All that refers to them moves too."""
        if deformation:
            self._map.move(deformation)
            self._change_detector.reset()
