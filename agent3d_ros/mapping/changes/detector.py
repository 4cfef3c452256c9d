"""Finding what has changed, each time that there are new keyframes."""

from agent3d_ros.mapping.changes.carried_objects import fold_carried
from agent3d_ros.mapping.changes.moved_objects import join_moves
from agent3d_ros.mapping.changes.review import nearest_witnesses, review
from agent3d_ros.mapping.changes.small_arrivals import find_arrivals
from agent3d_ros.mapping.changes.vanished_geometry import clear_vanished
from agent3d_ros.mapping.codes.attaching import attach_codes
from agent3d_ros.mapping.codes.reading import read_codes
from agent3d_ros.mapping.shared_map import SharedMap, retry_if_stale


class ChangeDetector:
    def __init__(self, shared: SharedMap) -> None:
        self._map = shared
        self._reference = shared.geometry  # as it was when the objects were last checked

    def reset(self) -> None:
        """After a loop closure. Call it with the lock held."""
        self._reference = self._map.geometry

    def update(self) -> None:
        self._read_codes()
        retry_if_stale(self._update)

    def _read_codes(self) -> None:
        """In labelled and other frames alike, once there is any view that could give an object."""
        shared = self._map
        with shared.lock:
            unread = shared.keyframes.unread if any(each.has_regions for each in shared.keyframes.labelled) else []
        for keyframe in unread:
            keyframe.codes = read_codes(keyframe.view)
        with shared.lock:
            shared.keyframes.drop_blank_close_ups()
            for keyframe in (each for each in unread if each.codes):
                shared.dirty_blocks.update(shared.geometry.around(*keyframe.bounds).blocks)

    def _update(self) -> None:
        shared = self._map
        with shared.lock:
            geometry = shared.geometry
            reference = self._reference
            closures = shared.closures
            moment = shared.integrator.clock.moment
            keyframes = [keyframe for keyframe in shared.keyframes.kept if not keyframe.reviewed]
            newest = shared.keyframes.pop_newest_frame()
            earlier_views = dict(enumerate(shared.keyframes.of_earlier_rounds))
            labelled = list(shared.keyframes.labelled)
            kept = list(shared.keyframes.kept)
            with_codes = shared.keyframes.with_codes
        has_a_past = bool(shared.objects.traces or earlier_views)
        # The newest frame counts too: a small change makes no keyframe.
        if has_a_past and newest and all(keyframe.time_s != moment.time_s for keyframe in keyframes):
            keyframes.append(newest())
        if has_a_past and keyframes:
            with shared.draft(closures, keyframes) as table:
                vacated_before = len(table.vacated)
                in_doubt = review(table, keyframes, reference, moment, labelled, kept)
                find_arrivals(table, keyframes, kept, list(earlier_views.values()), moment)
                clear_vanished(table, earlier_views, moment)
                attach_codes(table, with_codes, moment)
                join_moves(table, moment)
                fold_carried(table, moment)
            gone = [trace for _, trace in table.vacated[vacated_before:] if trace.shape.is_small]
            witnesses = [(each, trace.shape.points) for trace in gone for each in nearest_witnesses(trace, kept)]
            with shared.lock:
                for keyframe, points in witnesses:
                    shared.keyframes.look_closely([keyframe], points)
                for lump in (*table.background.arrivals, *in_doubt):
                    shared.keyframes.look_closely(lump.best_keyframes, lump.points)
        with shared.lock:
            if shared.closures == closures:  # else `reset` has set a newer one
                self._reference = geometry
        for keyframe in keyframes:
            keyframe.reviewed = True
