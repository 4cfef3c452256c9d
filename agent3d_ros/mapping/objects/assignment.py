"""Writing a chunk's labels into the voxels, and giving each of its objects an id: a known one's, or a new one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, joined, taken
from agent3d_ros.mapping.arrays import indices_of, unit_vector
from agent3d_ros.mapping.changes.lumps import Lump, lump_at
from agent3d_ros.mapping.changes.place_looks import PlaceLook, small_region_at
from agent3d_ros.mapping.changes.relief import is_bare, rises_in
from agent3d_ros.mapping.changes.review import mark_replaced, stamp_of
from agent3d_ros.mapping.changes.traces import CHANGING, LEAST_MOVE_M, NEAR_M, VACANT, Shape, Trace, is_sighting
from agent3d_ros.mapping.changes.unexplained_geometry import clusters, is_credible, named_by_views
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.matching import MOST, SOME, Overlap, match, share_on, share_on_any
from agent3d_ros.mapping.objects.selection import MOST_CROPS, Instance, Selection
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.mapping.semantics.chunks import Chunk
from agent3d_ros.scene.chances import SURE
from agent3d_ros.scene.codes import unplaced
from agent3d_ros.scene.history import Appearance, Sighting
from agent3d_ros.scene.identity import look_odds, same_odds
from agent3d_ros.scene.objects import Crop

CONFIDENCE_STEP = 0.02  # a smaller change alone does not make a block new, to be saved and sent again
SURER = 0.15  # by this much more confidence, a new naming and shape replace an established object's
IN_BOX = 0.7  # a thing lies within another if this share of its points is in that one's box
NEARLY_ALL = 0.75  # of an object's points
GLIMPSED = 0.1  # of a thing that stood mostly hidden
PUSHED = 0.1  # the least share of a pushed thing's old place that is empty now, and of its new one that was before
TESTABLE_M = 0.1  # a depth test tells a thing this high from its support
FINER = 2.0  # with this many times the detail of earlier rounds, a sure object is added where they found none
MUCH_FINER = 4.0  # and with this many, any other


@dataclass(frozen=True, eq=False)
class _FoundObject:
    instance: Instance
    voxels: Array  # indices of the chunk's rows
    shape: Shape
    lump: Lump | None = None  # what the keyframes measured, for a small thing that they saw come


class Assignment:
    """Data association for one chunk. `views` are those that the selection's instances refer to.

    `earlier` are the labelled keyframes of earlier rounds, and `current` all of this round's, labelled or not.
    """

    def __init__(
        self,
        table: ObjectTable,
        chunk: Chunk,
        views: Mapping[int, Keyframe],
        visibility: VisibilityCheck,
        moment: Moment,
        earlier: Sequence[Keyframe] = (),
        current: Sequence[Keyframe] = (),
    ) -> None:
        self._table = table
        self._chunk = chunk
        self._views = views
        self._visibility = visibility
        self._moment = moment
        self._earlier = earlier
        self._current = current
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
        first_id = table.next_id
        old, new = self._owner.copy(), selection.instance
        # An object that reaches into the core is written whole, as it was and as it is now.
        written = self._chunk.in_core()
        written |= (old >= 0) & np.isin(old, old[written])
        written |= (new >= 0) & np.isin(new, new[written])
        found = self._found(selection, np.unique(new[written & (new >= 0)]))
        tentative = set(np.unique(old[written]).tolist()) - table.established
        self._owner[written & np.isin(old, list(tentative))] = -1

        known = {
            number: (trace.shape, table.cues_of(table.instances.get(number)))
            for number, trace in table.traces.items()
            if number in table.established or number in tentative or number not in table.instances
        }
        matches = match([(each.shape, table.cues_of(each.instance)) for each in found], known)
        for index in sorted(range(len(found)), key=lambda index: (found[index].shape.is_small, index not in matches)):
            overlap = matches.get(index)
            if overlap is None or overlap.known not in table.traces:  # its match may have been replaced just now
                self._admit(found[index], None)
            elif overlap.known not in table.established:
                self._admit(found[index], overlap.known)
            elif not overrules and self._replaces(found[index], overlap):
                mark_replaced(table, overlap.known, self._moment)
                self._owner[self._owner == overlap.known] = -1
                self._admit(found[index], None, is_a_successor=True)
            else:
                self._confirm(found[index], overlap, overrules)
        self._admit_unexplained(written)
        self._paint(selection, written)
        if self._moment.visit and not overrules:
            changed = {change.object for change in table.history.changes}
            table.history.first_seen |= dict.fromkeys(set(range(first_id, table.next_id)) - changed, self._moment.visit)

    def _found(self, selection: Selection, numbers: Array) -> list[_FoundObject]:
        found = []
        for number, own in zip(numbers, indices_of(numbers, selection.instance), strict=True):
            instance = selection.instances[number]
            found.append(_FoundObject(instance, own, Shape(taken(self._chunk.part.rows, own), instance.is_small)))
        for lump in self._table.background.arrivals:
            fitting = [i for i, each in enumerate(found) if each.shape.is_small and lump.holds(_middle(each))]
            if fitting:
                best = max(fitting, key=lambda i: found[i].instance.score[::-1])
                found[best] = _measured(found[best], lump)
        return found

    def _admit(self, found: _FoundObject, known: int | None, is_a_successor: bool = False) -> None:
        """`known` is its id from an earlier fusion of this round."""
        table = self._table
        past = self._past_of(found)
        has_come = is_a_successor or bool(found.lump) or past.was_other or self._is_in_a_vacated_place(found, past)
        if self._has_brought_a_color(found):
            has_come = True
        elif known is None and self._is_nothing_new(found, has_come):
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
            table.history.first_seen.pop(number, None)
            table.established.add(number)
            table.record_change("new", number, self._moment)

    def _confirm(self, found: _FoundObject, overlap: Overlap, overrules: bool) -> None:
        """An established object is seen again. It keeps its label and its shape, unless the new ones are surer."""
        table = self._table
        number = overlap.known
        old = table.instances[number]
        new = found.instance
        if self._was_pushed(found, number):
            before = table.traces[number]
            table.vacated.append((number, before))
            pushed = replace(old, views=new.views, crops=new.crops, outline=new.outline, codes=unplaced(old.codes))
            self._reshape(number, found, pushed)
            table.record_change("moved", number, self._moment, before.shape.box.center)
        elif (overrules or (_is_surer(new.score, old.score) and overlap.of_known >= MOST)) and not old.corrected:
            self._reshape(number, found, replace(new, name=old.name, first_seen_s=old.first_seen_s, codes=old.codes))
            table.history.relabel(number, table.label_of(number))
        else:
            if new.label == old.label and not new.is_small:
                self._grow(number, found)
                old = replace(old, outline=None)
            if overlap.of_known >= MOST:
                old = replace(old, embedding=new.embedding, views=new.views, crops=new.crops)
                old = replace(old, descriptor=_blended(old.descriptor, new.descriptor), color=new.color)
                if new.description and new.label == old.label:
                    old = replace(old, description=new.description)
            table.instances[number] = old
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
        return self._past_of(found).vacancy >= PUSHED

    def _past_of(self, found: _FoundObject) -> Trace:
        return self._visibility.past_of(found.shape, [self._views[view] for view in found.instance.views])

    def _admit_unexplained(self, written: Array) -> None:
        """What stands where earlier views saw nothing, and is no part of an object that has come."""
        table = self._table
        free = np.flatnonzero(self._has_come & written & (self._owner < 0))
        for own, shape in clusters(taken(self._chunk.part.rows, free)):
            if not self._stays(shape):
                continue
            whole = self._arrival_around(shape)
            if whole is not None:
                self._complete(whole, free[own])
                continue
            instance = named_by_views(shape, self._views, table.labels)
            if instance and is_credible(shape, instance, table.geometry):
                self._admit(_FoundObject(instance, free[own], shape), None)
        for lump in table.background.arrivals:
            if found := self._unclaimed(lump, written):
                self._admit(found, None)

    def _unclaimed(self, lump: Lump, written: Array) -> _FoundObject | None:
        """A small thing that has come and that no model cut out. It waits for a labelled view, to have a picture."""
        part = self._chunk.part
        near = np.flatnonzero(written & (np.abs(part.points - lump.box.center) < lump.box.size[0] + 0.3).all(axis=1))
        numbers = {keyframe.view.stored_depth: number for number, keyframe in self._views.items()}
        boxes = ((numbers.get(each.keyframe.view.stored_depth), each.box) for each in lump.cut_outs)
        crops = tuple(Crop(number, box) for number, box in boxes if number is not None)[:MOST_CROPS]
        if not (len(near) and crops):
            return None
        gaps_m, nearest = cKDTree(part.points[near]).query(lump.points)
        own = near[np.unique(nearest[gaps_m < 1.5 * VOXEL_M])]
        small = [number for number, each in self._table.instances.items() if each.is_small]
        is_claimed = not len(own) or np.isin(self._owner[own], small).mean() >= SOME
        if is_claimed or self._is_a_foot(lump):
            return None
        shape = Shape(taken(part.rows, own), is_small=True)
        instance = named_by_views(shape, {crop.view: self._views[crop.view] for crop in crops}, self._table.labels)
        if not instance:
            return None
        instance = replace(instance, views=tuple(crop.view for crop in crops), crops=crops)
        return _measured(_FoundObject(instance, own, shape), lump)

    def _is_a_foot(self, lump: Lump) -> bool:
        """Of a larger thing that has come."""
        shapes = (self._table.traces[number].shape for number in self._table.established if self._is_an_arrival(number))
        above = lump.points + np.array([0, 0, NEAR_M])
        return any(not each.is_small and each.is_near(above, 2 * NEAR_M).mean() >= MOST for each in shapes)

    def _complete(self, number: int, voxels: Array) -> None:
        """Fusion may have made an object of only a part of what has come."""
        trace = self._table.traces[number]
        if not trace.shape.is_small:
            self._owner[voxels] = number
            whole = Shape(joined([trace.shape.rows, taken(self._chunk.part.rows, voxels)]), is_small=False)
            self._table.traces[number] = Trace.of(whole, trace.taken_s)

    def _arrival_around(self, shape: Shape) -> int | None:
        """The object that came in this round, and that the shape is a part of."""
        for number in filter(self._is_an_arrival, sorted(self._table.established)):
            arrival = self._table.traces[number].shape
            large_margin_m = 0 if shape.is_small else 0.2  # a small one may stand beside it
            margin_m = NEAR_M if arrival.is_small else large_margin_m
            if arrival.reaches(shape.bounds) and arrival.box.holds(shape.points, margin_m).mean() >= SOME:
                return number
        return None

    def _stays(self, shape: Shape) -> bool:
        """No view of this round saw through it, as one would if a person had only stood there."""
        trace = Trace.of(shape, 0)
        labelled = (trace.after(states, trusts_color=False) for states in shape.seen_from(self._views.values()))
        others = (trace.after(states, trusts_color=False) for states in shape.seen_from(self._current))
        return not (any(each.is_changing for each in labelled) or any(each.is_gone for each in others))

    def _lasts(self, found: _FoundObject) -> bool:
        """Two views of this round show the small thing, and none its place bare. So it is no passing foot."""
        shape = found.shape
        if found.lump or not shape.is_small:
            return True
        if self._may_be_noise(found):
            return False
        own_views = [self._views[view].view for view in found.instance.views]
        count = 0
        for keyframe in (each for each in self._current if shape.reaches(each.bounds)):
            if is_bare(shape.bounds, keyframe.view, own_views):
                return False
            rises = rises_in(shape.bounds, keyframe.view)
            if rises is None and shape.box.size[2] >= TESTABLE_M:
                rises = any(map(is_sighting, shape.seen_from([keyframe])))
            count += bool(rises)
        return count >= 2

    def _may_be_noise(self, found: _FoundObject) -> bool:
        """A blotch of noise in one picture is cut out as a low thing. The nearest views must agree that it is one."""
        bounds = found.instance.bounds_on(found.shape.points)
        if np.ptp(bounds[:, 2]) >= TESTABLE_M:
            return False
        lump = lump_at(bounds, self._current)
        return lump is None or lump.may_be_noise

    def _replaces(self, found: _FoundObject, overlap: Overlap) -> bool:
        """Whether another thing may now stand in an established object's place. `join_moves` has the last word."""
        table = self._table
        if overlap.known in table.found:
            return False
        old = table.appearance_of(overlap.known).cues
        new = table.appearance(found.instance, found.shape).cues
        trace = table.traces[overlap.known]
        if trace.likeness < MOST and self._past_of(found).mismatch >= VACANT and same_odds(old, new) < 0:
            return True
        # Two small things may differ by less than a depth test must allow for.
        are_small = found.shape.is_small and trace.shape.is_small
        is_plain = len(found.instance.views) >= 2 or same_odds(old, new) < 0
        looks_other = look_odds(old.descriptor, new.descriptor) < 0 and is_plain
        may_be_admitted = are_small and (found.instance.score.is_named or self._lasts(found))
        return looks_other and overlap.of_known >= MOST and may_be_admitted

    def _is_in_a_vacated_place(self, found: _FoundObject, past: Trace) -> bool:
        """Whether it has the shape of a thing that has gone, or lies within it. No earlier view saw that empty."""
        was_seen = past.likeness > max(past.mismatch, GLIMPSED)
        for gone in (trace.shape for _, trace in self._table.vacated if trace.shape.reaches(found.shape.bounds, 0.5)):
            if was_seen and not gone.is_small and share_on(gone, found.shape) < NEARLY_ALL:
                continue  # two things were one object, and this is the one that stayed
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

    def _is_nothing_new(self, found: _FoundObject, has_come: bool) -> bool:
        """Whether it is part of an established object, or what a person removed, or was passed over before."""
        table = self._table
        shape = found.shape
        if has_come:
            if found.instance.score.is_named:
                return False
            return self._arrival_around(shape) is not None or not self._lasts(found) or self._looked_the_same(found)
        may_stand_on_one = shape.is_small and found.instance.score.is_named
        known = (table.traces[number].shape for number in table.established)
        is_a_part = share_on_any(shape, (other for other in known if other.is_small or not may_stand_on_one)) >= MOST
        if is_a_part or any(_is_like(shape, each) for each in table.history.removed.values()):
            return True
        gone = (trace.shape for number, trace in table.vacated if number >= 0)
        was_in_an_object = found.instance.score.is_named and share_on_any(shape, gone) >= CHANGING
        return not was_in_an_object and self._was_passed_over(found)

    def _looked_the_same(self, found: _FoundObject) -> bool:
        """Only for a small thing, and not in the place of one that has gone: the two may have one colour."""
        shape = found.shape
        gone = (trace.shape for _, trace in self._table.vacated if trace.shape.is_small)
        if not shape.is_small or any(shape.reaches(each.bounds) for each in gone):
            return False
        if found.lump:
            return PlaceLook(found.lump.points, found.lump.view, self._earlier).is_alike
        return any(look.is_alike for look in self._own_looks(found)[:1])

    def _has_brought_a_color(self, found: _FoundObject) -> bool:
        """Several views have cut out a small thing whose colour was not there in earlier rounds, and has stayed."""
        shape = found.shape
        if not (shape.is_small and self._earlier) or len(found.instance.views) < 2:
            return False
        known = (self._table.traces[number].shape for number in self._table.established)
        if share_on_any(shape, (each for each in known if each.is_small)) >= SOME:
            return False
        if self._arrival_around(shape) is not None:
            return False
        looks = [look for look in self._own_looks(found) if look.lacks_color]
        if len(looks) < 2:
            return False
        last_s = max(self._views[view].time_s for view in found.instance.views)
        return not replace(looks[0], others=[each for each in self._current if each.time_s > last_s]).lacks_color

    def _own_looks(self, found: _FoundObject) -> list[PlaceLook]:
        """Of a small thing in its best views, against those of earlier rounds."""
        keyframes = (self._views[view] for view in found.instance.views[:MOST_CROPS])
        points = found.instance.points_on(found.shape.points)
        return [PlaceLook(small_region_at(points, each), each.view, self._earlier) for each in keyframes]

    def _was_passed_over(self, found: _FoundObject) -> bool:
        """Whether earlier rounds saw it about as well, and made no object of it.

        Every round makes mistakes of its own, and a map that took them all would fill up with false objects.
        """
        instance = found.instance
        earlier = (each for each in self._earlier if found.shape.reaches(each.bounds) and _could_name(each, instance))
        before = self._visibility.detail_of(found.shape, earlier)
        if np.mean(before > 0) < SOME:
            return False
        now = self._visibility.detail_of(found.shape, (self._views[view] for view in instance.views))
        is_sure = instance.score.is_named and instance.score.confidence >= SURE
        return bool(now.sum() < (FINER if is_sure else MUCH_FINER) * before.sum())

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


def _middle(small: _FoundObject) -> Array:
    return np.median(small.instance.points_on(small.shape.points), axis=0)


def _measured(small: _FoundObject, lump: Lump) -> _FoundObject:
    outline = (lump.outline - small.shape.points.mean(axis=0)).astype(np.float32)
    return replace(small, instance=replace(small.instance, outline=outline, color=lump.color), lump=lump)


def _could_name(keyframe: Keyframe, instance: Instance) -> bool:
    """A view gives no chance at all to a label that the map took later, as for the classes of a new detector."""
    if not (keyframe.observation and keyframe.has_regions):
        return False
    chances = keyframe.observation.probabilities[:, instance.label : instance.label + 1]
    return bool(chances.any() or not instance.score.is_named)


def _blended(old: Array, new: Array) -> Array:
    """Each visit sees other sides of a thing. A descriptor that is unlike the known one may be of something else."""
    if not old.any():
        return new
    return unit_vector(old + new) if look_odds(old, new) > 0 else old


def _is_surer(new: ObjectScore, old: ObjectScore) -> bool:
    return new.confidence > old.confidence + SURER if new.is_named == old.is_named else new.is_named


def _is_like(shape: Shape, removed: Appearance) -> bool:
    is_as_large = shape.box.size[0] > removed.box.size[0] / 3
    return is_as_large and bool(removed.box.holds(shape.points, 0.08).mean() >= MOST)


def _differ(a: Array, b: Array) -> bool:
    renamed = (a["label"] != b["label"]) | (a["instance"] != b["instance"])
    return bool(renamed.any() or np.abs(a["confidence"] - b["confidence"]).max() > CONFIDENCE_STEP)
