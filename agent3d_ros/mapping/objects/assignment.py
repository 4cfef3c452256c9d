"""Writing a chunk's labels into the voxels, and giving each of its objects an id: a known one's, or a new one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, taken
from agent3d_ros.mapping.arrays import indices_of
from agent3d_ros.mapping.changes.review import stamp_of
from agent3d_ros.mapping.changes.traces import CHANGING, LEAST_MOVE_M, VACANT, Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import clusters, is_credible, named_by_views
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.matching import MOST, SOME, Overlap, match, share_on, share_on_any
from agent3d_ros.mapping.objects.selection import Instance, Selection
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.mapping.semantics.chunks import Chunk
from agent3d_ros.scene.history import Appearance, Sighting

CONFIDENCE_STEP = 0.02  # a smaller change alone does not make a block new, to be saved and sent again
SURER = 0.15  # by this much more confidence, a new naming and shape replace an established object's
IN_BOX = 0.7  # a thing lies within another if this share of its points is in that one's box
PUSHED = 0.1  # the least share of a pushed thing's old place that is empty now, and of its new one that was before


@dataclass(frozen=True, eq=False)
class _FoundObject:
    instance: Instance
    voxels: Array  # indices of the chunk's rows
    shape: Shape


class Assignment:
    """Data association for one chunk. `views` are those that the selection's instances refer to."""

    def __init__(
        self,
        table: ObjectTable,
        chunk: Chunk,
        views: Mapping[int, Keyframe],
        visibility: VisibilityCheck,
        moment: Moment,
    ) -> None:
        self._table = table
        self._chunk = chunk
        self._views = views
        self._visibility = visibility
        self._moment = moment
        # Each voxel's object. It is read anew, since a neighbouring chunk may have been written after this was cut.
        self._owner = table.geometry.values_at(chunk.part.points, "instance")
        # The voxels of this round that stand where earlier rounds saw empty space.
        self._has_come = np.zeros(len(chunk.part), bool)
        if moment.round_s > -np.inf:
            is_recent = chunk.part.rows["first_s"] > moment.round_s
            self._has_come[is_recent] = visibility.was_empty(taken(chunk.part.rows, is_recent))

    def write(self, selection: Selection, overrules: bool) -> None:
        """With `overrules`, established objects take their new labels and shapes, however sure they were."""
        table = self._table
        old, new = self._owner.copy(), selection.instance
        # An object that reaches into the core is written whole, as it was and as it is now.
        written = self._chunk.in_core()
        written |= (old >= 0) & np.isin(old, old[written])
        written |= (new >= 0) & np.isin(new, new[written])
        found = self._found(selection, np.unique(new[written & (new >= 0)]))
        tentative = set(np.unique(old[written]).tolist()) - table.established
        self._owner[written & np.isin(old, list(tentative))] = -1

        known = {
            number: (trace.shape, table.instances[number].label if number in table.instances else None)
            for number, trace in table.traces.items()
            if number in table.established or number in tentative or number not in table.instances
        }
        matches = match([(each.shape, each.instance.label) for each in found], known)
        for index in sorted(range(len(found)), key=lambda index: (found[index].shape.is_small, index not in matches)):
            overlap = matches.get(index)
            if overlap is None or overlap.known not in table.traces:  # its match may have been replaced just now
                self._admit(found[index], None)
            elif overlap.known not in table.established:
                self._admit(found[index], overlap.known)
            elif self._replaces(found[index], overlap.known):
                self._mark_gone(overlap.known)
                self._admit(found[index], None, is_a_successor=True)
            else:
                self._confirm(found[index], overlap, overrules)
        self._admit_unexplained(written)
        self._paint(selection, written)

    def _found(self, selection: Selection, numbers: Array) -> list[_FoundObject]:
        found = []
        for number, own in zip(numbers, indices_of(numbers, selection.instance), strict=True):
            instance = selection.instances[number]
            found.append(_FoundObject(instance, own, Shape(taken(self._chunk.part.rows, own), instance.is_small)))
        return found

    def _admit(self, found: _FoundObject, known: int | None, is_a_successor: bool = False) -> None:
        """`known` is its id from an earlier fusion of this round."""
        table = self._table
        past = self._visibility.past_of(found.shape)
        has_come = is_a_successor or past.was_other or self._is_in_a_vacated_place(found, past)
        if known is None and self._is_nothing_new(found, past, has_come):
            return
        if has_come:
            self._mark_gone_those_within(found)
        own = self._free_of(found, table.established)
        if len(own) < found.instance.least_voxels:
            return

        number = table.new_id() if known is None else known
        self._owner[own] = number
        table.instances[number] = found.instance
        if known is None or not table.traces[number].is_changing:
            table.traces[number] = Trace.of(found.shape, self._moment.time_s)
        self._record_sightings(number, found)
        if has_come:
            table.history.doubted.pop(number, None)
            table.established.add(number)
            table.record_change("new", number, self._moment)
        elif known is None and past.presence >= MOST and self._is_from_an_earlier_round(found):
            table.history.doubted[number] = 0

    def _confirm(self, found: _FoundObject, overlap: Overlap, overrules: bool) -> None:
        """An established object is seen again. It keeps its label and its shape, unless the new ones are surer."""
        table = self._table
        number = overlap.known
        old = table.instances[number]
        new = found.instance
        if self._was_pushed(found, number):
            before = table.traces[number]
            table.vacated.append((number, before))
            self._reshape(number, found, replace(old, views=new.views, crops=new.crops, outline=new.outline))
            table.record_change("moved", number, self._moment, before.shape.box.center)
        elif (overrules or (_is_surer(new.score, old.score) and overlap.of_known >= MOST)) and not old.corrected:
            self._reshape(number, found, replace(new, name=old.name, first_seen_s=old.first_seen_s))
            table.history.relabel(number, table.label_of(number))
        else:
            if new.label == old.label and not new.is_small:
                self._grow(number, found)
                old = replace(old, outline=None)
            if overlap.of_known >= MOST:
                old = replace(old, embedding=new.embedding, views=new.views, crops=new.crops)
                if new.description and new.label == old.label:
                    old = replace(old, description=new.description)
            table.instances[number] = old
        if number not in table.found:
            table.history.doubted.pop(number, None)
        self._record_sightings(number, found)

    def _grow(self, number: int, found: _FoundObject) -> None:
        """It takes the surfaces that are newly seen. What came later than it did is another thing, unless it moves."""
        rows = found.shape.rows
        is_new = (rows["first_s"] > self._moment.round_s) | (rows["label"] < 0)
        if not (self._table.traces[number].is_changing or self._is_an_arrival(number)):
            is_new &= ~self._has_come[found.voxels]
        self._owner[found.voxels[is_new & (self._owner[found.voxels] < 0)]] = number

    def _reshape(self, number: int, found: _FoundObject, instance: Instance) -> None:
        own = self._free_of(found, self._table.established - {number})
        if len(own) >= instance.least_voxels:
            self._owner[self._owner == number] = -1
            self._owner[own] = number
            self._table.instances[number] = instance
            self._table.traces[number] = Trace.of(found.shape, self._moment.time_s)

    def _is_an_arrival(self, number: int) -> bool:
        return self._table.traces[number].taken_s > self._moment.round_s

    def _was_pushed(self, found: _FoundObject, number: int) -> bool:
        """Whether it has moved by less than its own size: too little for a depth test to find it gone."""
        trace = self._table.traces[number]
        if trace.vacancy < PUSHED or math.dist(trace.shape.box.center, found.shape.box.center) < LEAST_MOVE_M:
            return False
        return self._visibility.past_of(found.shape).vacancy >= PUSHED

    def _admit_unexplained(self, written: Array) -> None:
        """What stands where earlier views saw nothing, and is no part of an object that has come."""
        table = self._table
        free = np.flatnonzero(self._has_come & written & (self._owner < 0))
        for own, shape in clusters(taken(self._chunk.part.rows, free)):
            if self._is_part_of_an_arrival(shape):
                continue
            instance = named_by_views(shape, self._views, table.labels)
            if instance and is_credible(shape, instance, table.geometry) and self._stays(shape):
                self._admit(_FoundObject(instance, free[own], shape), None)

    def _is_part_of_an_arrival(self, shape: Shape) -> bool:
        table = self._table
        arrivals = (table.traces[number].shape for number in table.established if self._is_an_arrival(number))
        near = (each for each in arrivals if each.reaches(shape.bounds) and (each.is_small or not shape.is_small))
        return any(each.box.holds(shape.points, 0.06 if each.is_small else 0.2).mean() >= SOME for each in near)

    def _stays(self, shape: Shape) -> bool:
        """No view of this round saw through it, as one would if a person had only stood there."""
        trace = Trace.of(shape, 0)
        looks = shape.seen_from(self._views.values())
        return not any(trace.after(states, trusts_color=False).is_changing for states in looks)

    def _replaces(self, found: _FoundObject, number: int) -> bool:
        """Whether another kind of thing now stands in an established object's place. Each looks unlike the other."""
        table = self._table
        if table.instances[number].label == found.instance.label or table.traces[number].likeness >= MOST:
            return False
        return number not in table.found and self._visibility.past_of(found.shape).mismatch >= VACANT

    def _is_in_a_vacated_place(self, found: _FoundObject, past: Trace) -> bool:
        """Whether it has the shape of a thing that has gone, or lies within it. No earlier view saw that empty."""
        for gone in (trace.shape for _, trace in self._table.vacated if trace.shape.reaches(found.shape.bounds, 0.5)):
            if min(share_on(found.shape, gone), share_on(gone, found.shape)) >= MOST:
                return True
            if past.presence < CHANGING and gone.box.holds(found.shape.points, 0.1).mean() >= IN_BOX:
                return True
        return False

    def _mark_gone_those_within(self, found: _FoundObject) -> None:
        """The objects inside a new thing have gone, although no view sees that. A small or flat one may be covered."""
        for number in sorted(self._table.established - self._table.found):
            trace = self._table.traces[number]
            may_be_covered = trace.shape.is_small or min(trace.shape.box.size) < 0.15
            if may_be_covered or trace.likeness >= MOST or not trace.shape.reaches(found.shape.bounds):
                continue
            if found.shape.box.holds(trace.shape.points, 0.1).mean() >= IN_BOX:
                self._mark_gone(number)

    def _mark_gone(self, number: int) -> None:
        self._table.mark_gone(number, self._moment)
        self._owner[self._owner == number] = -1

    def _is_nothing_new(self, found: _FoundObject, past: Trace, has_come: bool) -> bool:
        """Whether it is part of an established object, or what a person removed, or unnamed and on old surfaces."""
        table = self._table
        shape = found.shape
        if has_come:
            return not found.instance.score.is_named and self._is_part_of_an_arrival(shape)
        may_stand_on_one = shape.is_small and found.instance.score.is_named
        known = (table.traces[number].shape for number in table.established)
        is_a_part = share_on_any(shape, (other for other in known if other.is_small or not may_stand_on_one)) >= MOST
        if is_a_part or any(_is_like(shape, each) for each in table.history.removed.values()):
            return True
        return not found.instance.score.is_named and past.presence >= MOST and self._is_from_an_earlier_round(found)

    def _is_from_an_earlier_round(self, found: _FoundObject) -> bool:
        return bool(np.mean(found.shape.rows["first_s"] <= self._moment.round_s) >= 0.2)

    def _free_of(self, found: _FoundObject, others: set[int]) -> Array:
        """Its voxels that none of the other objects has. A small thing also takes those of what it stands on."""
        owners = self._owner[found.voxels]
        instances = self._table.instances
        hosts = [number for number in np.unique(owners).tolist() if number in instances and number in others]
        kept = [number for number in hosts if instances[number].is_small or not found.shape.is_small]
        return found.voxels[~np.isin(owners, kept)]

    def _record_sightings(self, number: int, found: _FoundObject) -> None:
        center = self._table.traces[number].shape.box.center
        for stamp_s in {stamp_of(self._views[view], self._moment) for view in found.instance.views}:
            self._table.history.add_sighting(number, Sighting(self._moment.visit, stamp_s, stamp_s, center))
        self._table.found.add(number)

    def _paint(self, selection: Selection, written: Array) -> None:
        """A voxel that no view of this round saw keeps its label, and one of an established object has that one's."""
        table = self._table
        part = self._chunk.part
        label = selection.label.copy()
        confidence = selection.confidence.copy()
        for number in table.established.intersection(np.unique(self._owner).tolist()):
            instance = table.instances[number]
            if instance.score.is_named:
                is_other = (self._owner == number) & (label != instance.label)
                label[is_other] = instance.label
                confidence[is_other] = instance.score.confidence
        changes = {}
        for key in part.blocks.keys() & table.geometry.blocks.keys():
            block = table.geometry.blocks[key]
            source = voxels.find(part.keys, voxels.keys_of(block.points, VOXEL_M))
            target = np.flatnonzero((source >= 0) & written[source])
            rows = taken(block.rows, slice(None))
            source = source[target]
            rows["instance"][target] = self._owner[source]
            is_labelled = label[source] >= 0
            target, source = target[is_labelled], source[is_labelled]
            rows["label"][target] = label[source]
            rows["confidence"][target] = confidence[source]
            if _differ(rows, block.rows):
                changes[key] = rows
        table.geometry = table.geometry.with_blocks(changes)


def _is_surer(new: ObjectScore, old: ObjectScore) -> bool:
    return new.confidence > old.confidence + SURER if new.is_named == old.is_named else new.is_named


def _is_like(shape: Shape, removed: Appearance) -> bool:
    is_as_large = shape.box.size[0] > removed.box.size[0] / 3
    return is_as_large and bool(removed.box.holds(shape.points, 0.08).mean() >= MOST)


def _differ(a: Array, b: Array) -> bool:
    renamed = (a["label"] != b["label"]) | (a["instance"] != b["instance"])
    return bool(renamed.any() or np.abs(a["confidence"] - b["confidence"]).max() > CONFIDENCE_STEP)
