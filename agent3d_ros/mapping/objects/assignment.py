"""Writing a chunk's labels into the voxels, and giving each of its objects an id: a known one's, or a new one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, taken
from agent3d_ros.mapping.changes.review import stamp_of
from agent3d_ros.mapping.changes.traces import TUNING, Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import is_credible, lumps, named_by_views
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.matching import MOST, SOME, Overlap, match, share_on, share_on_any
from agent3d_ros.mapping.objects.selection import Instance, Selection
from agent3d_ros.mapping.objects.table import Moment, ObjectTable
from agent3d_ros.mapping.semantics.chunks import Chunk
from agent3d_ros.scene.history import Appearance, Sighting
from agent3d_ros.scene.objects import MIN_VOXELS
from agent3d_ros.tracking.registration.depth_test import DepthTest

CONFIDENCE_STEP = 0.02  # a smaller change alone does not make a block new, to be saved and sent again
SURER = 0.15  # by this much more confidence, a new naming and shape replace an established object's
IN_BOX = 0.7  # of a part's points lie in the box of its whole


@dataclass(frozen=True, eq=False)
class _Found:
    """`voxels` index the chunk's rows."""

    instance: Instance
    voxels: Array
    shape: Shape


class Assignment:
    """Of one chunk. `views` are those that the selection's instances name."""

    def __init__(
        self,
        table: ObjectTable,
        chunk: Chunk,
        views: Mapping[int, Keyframe],
        witnesses: VisibilityCheck,
        moment: Moment,
    ) -> None:
        self._table, self._chunk, self._views, self._witnesses, self._moment = table, chunk, views, witnesses, moment
        # A neighbouring chunk may have been written since this one was cut.
        self._owner = table.geometry.values_at(chunk.part.points, "instance")
        self._has_come = chunk.part.rows["first_s"] > moment.round_s if moment.round_s > -np.inf else self._owner < -1
        self._has_come[self._has_come] = witnesses.was_empty(taken(chunk.part.rows, self._has_come))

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
            if overlap is None or overlap.known not in table.established:
                self._admit(found[index], overlap.known if overlap else None)
            elif self._replaces(found[index], overlap.known):
                self._see_off(overlap.known)
                self._admit(found[index], None, is_a_successor=True)
            else:
                self._confirm(found[index], overlap, overrules)
        self._admit_unexplained(written)
        self._paint(selection, written)

    def _found(self, selection: Selection, numbers: Array) -> list[_Found]:
        order = np.argsort(selection.instance, kind="stable")
        starts, ends = (np.searchsorted(selection.instance[order], numbers, side) for side in ("left", "right"))
        found = []
        for number, start, end in zip(numbers, starts, ends, strict=True):
            instance, own = selection.instances[number], order[start:end]
            found.append(_Found(instance, own, Shape(taken(self._chunk.part.rows, own), instance.is_small)))
        return found

    def _admit(self, found: _Found, known: int | None, is_a_successor: bool = False) -> None:
        """`known` is its id from an earlier fusion of this round."""
        table, past = self._table, self._witnesses.past_of(found.shape)
        has_come = is_a_successor or past.was_other or self._is_in_a_vacated_place(found, past)
        if known is None and self._is_nothing_new(found, past, has_come):
            return
        if has_come:
            self._see_off_those_within(found)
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
        if self._was_pushed(found, number):
            before = table.traces[number]
            table.vacated.append((number, before))
            self._reshape(number, found, replace(old, views=new.views, crops=new.crops, outline=new.outline))
            table.note("moved", number, self._moment, before.shape.box.center)
        elif (overrules or (is_surer and overlap.of_known >= MOST)) and not old.corrected:
            self._reshape(number, found, replace(new, name=old.name, first_seen_s=old.first_seen_s))
            table.history.relabel(number, table.label_of(number))
        else:
            rows = found.shape.rows
            is_new_ground = (rows["first_s"] > self._moment.round_s) | (rows["label"] < 0)
            is_new_ground &= ~self._has_come[own] | table.traces[number].is_changing | self._is_an_arrival(number)
            if new.label == old.label and not new.is_small:
                self._owner[own[is_new_ground & (self._owner[own] < 0)]] = number
                old = replace(old, outline=None)
            if overlap.of_known >= MOST:
                old = replace(old, embedding=new.embedding, views=new.views, crops=new.crops)
                old = replace(old, description=new.description) if new.description and new.label == old.label else old
            table.instances[number] = old
        if number not in table.found:
            table.history.doubted.pop(number, None)
        self._note_sightings(number, found)

    def _reshape(self, number: int, found: _Found, instance: Instance) -> None:
        self._table.established.remove(number)  # so that its own voxels are free
        own = self._free_of(found)
        self._table.established.add(number)
        if len(own) >= (1 if instance.is_small else MIN_VOXELS):
            self._owner[self._owner == number] = -1
            self._owner[own], self._table.instances[number] = number, instance
            self._table.traces[number] = Trace.of(found.shape, self._moment.time_s)

    def _is_an_arrival(self, number: int) -> bool:
        return self._table.traces[number].taken_s > self._moment.round_s

    def _was_pushed(self, found: _Found, number: int) -> bool:
        """It has left a part of its place and taken as much of another, so it was not seen to go."""
        trace = self._table.traces[number]
        if (
            trace.vacancy < TUNING.pushed
            or math.dist(trace.shape.box.center, found.shape.box.center) < TUNING.least_move_m
        ):
            return False
        return self._witnesses.past_of(found.shape).vacancy >= TUNING.pushed

    def _admit_unexplained(self, written: Array) -> None:
        """What stands where earlier views saw nothing, and is no part of an object that has come."""
        table, free = self._table, np.flatnonzero(self._has_come & written & (self._owner < 0))
        for own, shape in lumps(taken(self._chunk.part.rows, free)):
            if self._is_part_of_an_arrival(shape):
                continue
            instance = named_by_views(shape, self._views, table.labels)
            if instance and is_credible(shape, instance, table.geometry) and self._stays(shape):
                self._admit(_Found(instance, free[own], shape), None)

    def _is_part_of_an_arrival(self, shape: Shape) -> bool:
        table = self._table
        arrivals = (table.traces[number].shape for number in table.established if self._is_an_arrival(number))
        near = (each for each in arrivals if each.reaches(shape.bounds) and (each.is_small or not shape.is_small))
        return any(each.box.holds(shape.points, 0.06 if each.is_small else 0.2).mean() >= SOME for each in near)

    def _stays(self, shape: Shape) -> bool:
        """No view of this round saw through it, as one would if a person had only stood there."""
        looks = (DepthTest(each.view) for each in self._views.values() if shape.reaches(each.bounds))
        return not any(Trace.of(shape, 0).after(shape.seen_by(look), False).is_changing for look in looks)

    def _replaces(self, found: _Found, number: int) -> bool:
        """Whether another kind of thing now stands in an established object's place. Each looks unlike the other."""
        table = self._table
        if table.instances[number].label == found.instance.label or table.traces[number].likeness >= MOST:
            return False
        return number not in table.found and self._witnesses.past_of(found.shape).strangeness >= TUNING.vacant

    def _is_in_a_vacated_place(self, found: _Found, past: Trace) -> bool:
        """Earlier views could not see through what has gone. It has that one's shape, or lies within it."""
        for gone in (trace.shape for _, trace in self._table.vacated if trace.shape.reaches(found.shape.bounds, 0.5)):
            if min(share_on(found.shape, gone), share_on(gone, found.shape)) >= MOST:
                return True
            if past.presence < TUNING.changing and gone.box.holds(found.shape.points, 0.1).mean() >= IN_BOX:
                return True
        return False

    def _see_off_those_within(self, found: _Found) -> None:
        """A larger thing in its place hides that an object has gone. But it may only cover a small or a flat one."""
        for number in sorted(self._table.established - self._table.found):
            trace = self._table.traces[number]
            may_be_covered = trace.shape.is_small or min(trace.shape.box.size) < 0.15
            if may_be_covered or trace.likeness >= MOST or not trace.shape.reaches(found.shape.bounds):
                continue
            if found.shape.box.holds(trace.shape.points, 0.1).mean() >= IN_BOX:
                self._see_off(number)

    def _see_off(self, number: int) -> None:
        self._table.see_off(number, self._moment)
        self._owner[self._owner == number] = -1

    def _is_nothing_new(self, found: _Found, past: Trace, has_come: bool) -> bool:
        """It is a piece of an established object, or what a person removed, or a doubtful thing on known ground."""
        table, shape = self._table, found.shape
        if has_come:
            return not found.instance.verdict.is_named and self._is_part_of_an_arrival(shape)
        may_stand_on_one = shape.is_small and found.instance.verdict.is_named
        known = (table.traces[number].shape for number in table.established)
        is_a_piece = share_on_any(shape, (other for other in known if other.is_small or not may_stand_on_one)) >= MOST
        if is_a_piece or any(_is_like(shape, each) for each in table.history.removed.values()):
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


def _is_like(shape: Shape, removed: Appearance) -> bool:
    is_as_large = shape.box.size[0] > removed.box.size[0] / 3
    return is_as_large and bool(removed.box.holds(shape.points, 0.08).mean() >= MOST)


def _differ(a: Array, b: Array) -> bool:
    renamed = (a["label"] != b["label"]) | (a["instance"] != b["instance"])
    return bool(renamed.any() or np.abs(a["confidence"] - b["confidence"]).max() > CONFIDENCE_STEP)
