"""Writing a chunk's labels into the voxels, and giving each of its objects an id: a known one's, or a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core import voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VOXEL_M, taken
from agent3d_ros.mapping.chunks import Chunk
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.matching import MOST, Overlap, match, share_on
from agent3d_ros.mapping.object_review import stamp_of
from agent3d_ros.mapping.object_table import Moment, ObjectTable
from agent3d_ros.mapping.selection import Instance, Selection
from agent3d_ros.mapping.traces import TUNING, Shape, Trace
from agent3d_ros.scene.history import Likeness, Sighting
from agent3d_ros.scene.objects import MIN_VOXELS
from agent3d_ros.tracking.looks import Look

CONFIDENCE_STEP = 0.02  # a smaller change alone does not make a block new, to be saved and sent again
SURER = 0.15  # by this much more confidence, a new naming and shape replace an established object's
IN_BOX = 0.7  # of a part's points lie in the box of its whole


@dataclass(frozen=True, eq=False)
class _Found:
    """`voxels` index the chunk's rows."""

    instance: Instance
    voxels: Array
    shape: Shape


class Witnesses:
    """The views that the map was labelled from before now. They say what stood in a place earlier."""

    def __init__(self, keyframes: Sequence[Keyframe]) -> None:
        self._keyframes = sorted(keyframes, key=lambda each: each.time_s)
        self._bounds = np.reshape([keyframe.bounds for keyframe in self._keyframes], (-1, 2, 3))
        self._looks: dict[Keyframe, Look] = {}

    def past_of(self, shape: Shape) -> Trace:
        """Its `vacancy` says how much of the place was empty before these voxels were there."""
        trace, first_s = Trace.of(shape, 0), np.median(shape.rows["first_s"])
        is_near = ((self._bounds[:, 0] < shape.bounds[1]) & (self._bounds[:, 1] > shape.bounds[0])).all(axis=1)
        for keyframe in (self._keyframes[i] for i in np.flatnonzero(is_near)):
            if np.float32(keyframe.time_s) < first_s:
                trace = trace.after(shape.seen_by(self._looks.setdefault(keyframe, Look(keyframe.view))), False)
        return trace


class Assignment:
    """Of one chunk. `views` are those that the selection's instances name."""

    def __init__(
        self, table: ObjectTable, chunk: Chunk, views: Mapping[int, Keyframe], witnesses: Witnesses, moment: Moment
    ) -> None:
        self._table, self._chunk, self._views, self._witnesses, self._moment = table, chunk, views, witnesses, moment
        # A neighbouring chunk may have been written since this one was cut.
        self._owner = table.geometry.values_at(chunk.part.points, "instance")

    def write(self, selection: Selection, overrules: bool) -> None:
        """With `overrules`, established objects take their new labels and shapes, however sure they were."""
        table, old, new = self._table, self._owner.copy(), selection.instance
        # An object that reaches into the core is written whole, as it was and as it is now.
        written = self._chunk.in_core()
        written |= (old >= 0) & np.isin(old, old[written])
        written |= (new >= 0) & np.isin(new, new[written])
        found = self._found(selection, np.unique(new[written & (new >= 0)]))
        loose = set(np.unique(old[written]).tolist()) - table.established
        self._owner[written & np.isin(old, list(loose))] = -1

        known = {
            number: (trace.shape, table.instances[number].label if number in table.instances else None)
            for number, trace in table.traces.items()
            if number in table.established or number in loose or number not in table.instances
        }
        matches = match([(each.shape, each.instance.label) for each in found], known)
        for index in sorted(range(len(found)), key=lambda index: (found[index].shape.is_small, index not in matches)):
            overlap = matches.get(index)
            overlap = (
                overlap if overlap and overlap.known in table.traces else None
            )  # it may have been replaced just now
            if overlap and overlap.known in table.established and not self._replaces(found[index], overlap):
                self._confirm(found[index], overlap, overrules)
            else:
                self._admit(found[index], overlap.known if overlap and overlap.known in table.traces else None)
        self._paint(selection, written)

    def _found(self, selection: Selection, numbers: Array) -> list[_Found]:
        order = np.argsort(selection.instance, kind="stable")
        starts, ends = (np.searchsorted(selection.instance[order], numbers, side) for side in ("left", "right"))
        found = []
        for number, start, end in zip(numbers, starts, ends, strict=True):
            instance, own = selection.instances[number], order[start:end]
            found.append(_Found(instance, own, Shape(taken(self._chunk.part.rows, own), instance.is_small)))
        return found

    def _admit(self, found: _Found, known: int | None) -> None:
        """`known` is its id from an earlier fusion of this round."""
        table, past = self._table, self._witnesses.past_of(found.shape)
        has_come = past.vacancy >= TUNING.vacant or self._is_in_a_vacated_place(found)
        if has_come:
            self._see_off_those_within(found)
        elif known is None and self._is_nothing_new(found, past):
            return
        own = self._free_of(found)
        if len(own) < (1 if found.shape.is_small else MIN_VOXELS):
            return

        number = table.new_id() if known is None else known
        self._owner[own], table.instances[number] = number, found.instance
        if known is None or not table.traces[number].is_changing:
            table.traces[number] = Trace.of(found.shape, self._moment.time_s)
        self._note_sightings(number, found)
        if has_come:
            table.history.doubted.pop(number, None)
            table.established.add(number)
            table.note("new", number, self._moment)
        elif known is None and past.presence >= MOST and self._is_from_an_earlier_round(found):
            table.history.doubted[number] = 0

    def _confirm(self, found: _Found, overlap: Overlap, overrules: bool) -> None:
        """An established object is seen again. It keeps its label and its shape, unless the new ones are surer."""
        table, number = self._table, overlap.known
        old, new, own = table.instances[number], found.instance, found.voxels
        is_surer = new.verdict.is_named > old.verdict.is_named or (
            new.verdict.is_named == old.verdict.is_named and new.verdict.confidence > old.verdict.confidence + SURER
        )
        if (overrules or (is_surer and overlap.of_known >= MOST)) and not old.corrected:
            self._owner[self._owner == number] = -1
            self._owner[self._free_of(found)] = number
            table.instances[number] = replace(new, name=old.name, first_seen_s=old.first_seen_s)
            table.traces[number] = Trace.of(found.shape, self._moment.time_s)
            table.history.relabel(number, table.label_of(number))
        else:
            rows = found.shape.rows
            is_new_ground = (rows["first_s"] > self._moment.round_s) | (rows["label"] < 0)
            if new.label == old.label and not new.is_small:
                self._owner[own[is_new_ground & (self._owner[own] < 0)]] = number
                old = replace(old, outline=None)
            if overlap.of_known >= MOST:
                old = replace(old, embedding=new.embedding, views=new.views, crops=new.crops)
            table.instances[number] = old
        if number not in table.found:
            table.history.doubted.pop(number, None)
        self._note_sightings(number, found)

    def _replaces(self, found: _Found, overlap: Overlap) -> bool:
        """Whether another kind of thing now stands in an established object's place."""
        old = self._table.instances[overlap.known]
        if old.label == found.instance.label or overlap.known in self._table.found:
            return False
        is_replaced = self._witnesses.past_of(found.shape).vacancy >= TUNING.vacant
        if is_replaced := is_replaced and self._table.traces[overlap.known].presence < 1 - TUNING.changing:
            self._see_off(overlap.known)
        return is_replaced

    def _is_in_a_vacated_place(self, found: _Found) -> bool:
        shapes = (trace.shape for trace in self._table.vacated if trace.shape.reaches(found.shape.bounds))
        return any(min(share_on(found.shape, shape), share_on(shape, found.shape)) >= MOST for shape in shapes)

    def _see_off_those_within(self, found: _Found) -> None:
        """A larger thing in its place hides that an object has gone. But it may only cover a small or a flat one."""
        for number in sorted(self._table.established - self._table.found):
            trace = self._table.traces[number]
            may_be_covered = trace.shape.is_small or min(trace.shape.box.size) < 0.15
            if may_be_covered or trace.presence >= MOST or not trace.shape.reaches(found.shape.bounds):
                continue
            if found.shape.box.holds(trace.shape.points, 0.1).mean() >= IN_BOX:
                self._see_off(number)

    def _see_off(self, number: int) -> None:
        self._table.see_off(number, self._moment)
        self._owner[self._owner == number] = -1

    def _is_nothing_new(self, found: _Found, past: Trace) -> bool:
        """It is a piece of an established object, or what a person removed, or a doubtful thing on known ground."""
        table, shape = self._table, found.shape
        is_on_known = np.zeros(len(shape.points), bool)
        for other in (table.traces[number].shape for number in table.established):
            is_carrier = shape.is_small and not other.is_small and found.instance.verdict.is_named
            if other.reaches(shape.bounds) and not is_carrier:
                is_on_known |= other.is_near(shape.points)
        if is_on_known.mean() >= MOST or any(_is_like(shape, each) for each in table.history.removed.values()):
            return True
        return not found.instance.verdict.is_named and past.presence >= MOST and self._is_from_an_earlier_round(found)

    def _is_from_an_earlier_round(self, found: _Found) -> bool:
        return bool(np.mean(found.shape.rows["first_s"] <= self._moment.round_s) >= 0.2)

    def _free_of(self, found: _Found) -> Array:
        """Its voxels that no other object has. A small thing also takes those of what it stands on."""
        owners = self._owner[found.voxels]
        hosts = [number for number in np.unique(owners).tolist() if number in self._table.instances]
        kept = [number for number in hosts if self._table.instances[number].is_small or not found.shape.is_small]
        return found.voxels[~np.isin(owners, [number for number in kept if number in self._table.established])]

    def _note_sightings(self, number: int, found: _Found) -> None:
        center = self._table.traces[number].shape.box.center
        for stamp_s in {stamp_of(self._views[view], self._moment) for view in found.instance.views}:
            self._table.history.add_sighting(number, Sighting(self._moment.visit, stamp_s, stamp_s, center))
        self._table.found.add(number)

    def _paint(self, selection: Selection, written: Array) -> None:
        """A voxel that no view of this round saw keeps its label, and one of an established object has that one's."""
        table, part, changes = self._table, self._chunk.part, {}
        label, confidence = selection.label.copy(), selection.confidence.copy()
        for number in table.established.intersection(np.unique(self._owner).tolist()):
            if (instance := table.instances[number]).verdict.is_named:
                is_other = (self._owner == number) & (label != instance.label)
                label[is_other], confidence[is_other] = instance.label, instance.verdict.confidence
        for key in part.blocks.keys() & table.geometry.blocks.keys():
            block = table.geometry.blocks[key]
            source = voxels.find(part.keys, voxels.keys_of(block.points, VOXEL_M))
            target = np.flatnonzero((source >= 0) & written[source])
            rows, source = taken(block.rows, slice(None)), source[target]
            rows["instance"][target] = self._owner[source]
            target, source = target[label[source] >= 0], source[label[source] >= 0]
            rows["label"][target], rows["confidence"][target] = label[source], confidence[source]
            if _differ(rows, block.rows):
                changes[key] = rows
        table.geometry = table.geometry.with_blocks(changes)


def _is_like(shape: Shape, removed: Likeness) -> bool:
    is_as_large = shape.box.size[0] > removed.box.size[0] / 3
    return is_as_large and bool(removed.box.holds(shape.points, 0.08).mean() >= MOST)


def _differ(a: Array, b: Array) -> bool:
    renamed = (a["label"] != b["label"]) | (a["instance"] != b["instance"])
    return bool(renamed.any() or np.abs(a["confidence"] - b["confidence"]).max() > CONFIDENCE_STEP)
