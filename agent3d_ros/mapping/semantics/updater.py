"""Labelling again the parts of a map that have new views or new geometry, one chunk at a time."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace

from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import BlockKey, VoxelMap, taken
from agent3d_ros.mapping.changes.carried_objects import fold_carried
from agent3d_ros.mapping.changes.moved_objects import join_moves
from agent3d_ros.mapping.changes.traces import Shape
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.codes.attaching import attach_codes
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.assignment import Assignment
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.objects.selection import Selection, select_objects
from agent3d_ros.mapping.semantics.chunks import chunks_of
from agent3d_ros.mapping.semantics.label_fusion import LabelRule, fuse_labels
from agent3d_ros.mapping.semantics.open_vocabulary import with_own_names, with_table_labels
from agent3d_ros.mapping.shared_map import SharedMap, retry_if_stale
from agent3d_ros.mapping.teaching.renaming import recogniser_of, rename_objects, taught_candidates
from agent3d_ros.perception.labels import LabelSet

# A block whose size has changed by more than both of these is labelled again.
RESIZED_SHARE = 0.05
RESIZED_VOXELS = 20


class LabelUpdater:
    """Only the thread that writes objects may call it."""

    def __init__(self, shared: SharedMap, labels: LabelSet, rule: LabelRule, floors: Callable[[], list[Floor]]) -> None:
        self._map = shared
        self._labels = labels
        self._rule = rule
        self._floors = floors
        self._labelled_sizes = _block_sizes(shared.geometry)  # when each block was last labelled
        self._fused_views = 0  # so many of the labelled keyframes were used last time

    def update(self, only_new_views: bool) -> None:
        retry_if_stale(lambda: self._update(only_new_views, overrules=False))

    def relabel_all(self) -> None:
        with self._map.lock:
            self._map.keyframes.reopen_rounds()
            self._map.dirty_blocks.update(self._map.geometry.blocks)
        self._labelled_sizes = {}
        self._fused_views = 0
        retry_if_stale(lambda: self._update(only_new_views=False, overrules=True))

    def forget_views(self, count: int) -> None:
        """So many labelled keyframes of earlier rounds have been dropped."""
        self._fused_views = max(self._fused_views - count, 0)

    def _update(self, only_new_views: bool, overrules: bool) -> None:
        shared = self._map
        with shared.lock:
            geometry = shared.geometry
            closures = shared.closures
            moment = shared.integrator.clock.moment
            keyframes = [copy.copy(keyframe) for keyframe in shared.keyframes.labelled]
            earlier = shared.keyframes.earlier
            kept = list(shared.keyframes.kept)
            with_codes = shared.keyframes.with_codes
            views = dict(enumerate(keyframes[earlier:], earlier))
            if not any(keyframe.has_regions for keyframe in views.values()):
                return
            # Taken at the start, so that a block which becomes dirty meanwhile is left for the next time.
            dirty = shared.dirty_blocks
            shared.dirty_blocks = set()
        stale = dirty if only_new_views else dirty | self._resized(geometry)
        try:
            floors = self._floors() if stale else []
            past_views = keyframes[: max(self._fused_views, earlier)]
            visibility = VisibilityCheck(past_views, shared.objects.background.geometry)
            for chunk in chunks_of(geometry, stale, [floor.z for floor in floors]):
                selection, labels = self._find_objects(chunk.part, views, floors[chunk.storey], visibility)
                with shared.draft(closures) as table:
                    selection = with_table_labels(selection, labels, len(self._labels.labels), table)
                    Assignment(table, chunk, views, visibility, moment, keyframes[:earlier], kept).write(
                        selection, overrules
                    )
                    table.drop_lapsed()
                    attach_codes(table, with_codes, moment)
                    join_moves(table, moment)
                    fold_carried(table, moment)
                    rename_objects(table)
        except BaseException:
            with shared.lock:
                shared.dirty_blocks |= dirty
            raise
        self._fused_views = len(keyframes)
        self._labelled_sizes |= _block_sizes(geometry.part(stale))

    def _resized(self, geometry: VoxelMap) -> set[BlockKey]:
        sizes = ((key, len(block.rows), self._labelled_sizes.get(key, 0)) for key, block in geometry.blocks.items())
        return {key for key, now, then in sizes if abs(now - then) > max(RESIZED_VOXELS, RESIZED_SHARE * then)}

    def _find_objects(
        self, part: VoxelMap, views: Mapping[int, Keyframe], floor: Floor, visibility: VisibilityCheck
    ) -> tuple[Selection, LabelSet]:
        """Also gives the labels that the selection uses. A VLM's own names and taught ones may extend them."""
        low, high = part.points.min(axis=0), part.points.max(axis=0)
        near = {
            number: keyframe.observation
            for number, keyframe in views.items()
            if keyframe.observation and (keyframe.bounds[0] < high).all() and (keyframe.bounds[1] > low).all()
        }
        observations, labels = with_own_names(list(near.values()), self._labels)
        labelling = fuse_labels(part, observations, labels, floor, self._rule)
        candidates, labels = taught_candidates(labelling.candidates, part, labels, recogniser_of(self._map.objects))
        labelling = replace(labelling, candidates=candidates)
        view_numbers = dict(enumerate(near))

        def has_come(candidate: Candidate) -> bool:
            """Only for small ones: a large doubtful one is mostly a part, and the whole is found by its geometry."""
            if not candidate.is_small:
                return False
            shape = Shape(taken(part.rows, candidate.voxels), is_small=True)
            return visibility.past_of(shape, [views[view_numbers[view]] for view in candidate.views]).was_other

        selection = select_objects(labelling, part, observations, labels, has_come)
        return replace(selection, instances=[each.renumbered(view_numbers) for each in selection.instances]), labels


def _block_sizes(geometry: VoxelMap) -> dict[BlockKey, int]:
    return {key: len(block.rows) for key, block in geometry.blocks.items()}
