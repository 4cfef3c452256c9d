"""The map's objects, with their voxels and their history, and the steps that change all three together."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import FIXED, VOXEL_M, Block, VoxelMap, joined, taken, vectors
from agent3d_ros.core.limits import MAX_LABELS
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import Background
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.geometry.voxel_deformation import moved_rows
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import Instance, color_in
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.boxes import Triple, rounded
from agent3d_ros.scene.codes import shifted
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.history import Appearance, Change, History
from agent3d_ros.scene.identity import Cues
from agent3d_ros.scene.objects import UNNAMED, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.loop_closure.deformation import Deformation

LABEL_FIELDS = ("label", "instance", "confidence")
PASSING = ("person", "cat", "dog")  # their comings and goings are no change to a place


@dataclass
class ObjectTable:
    """An `established` object stays until views show its place empty. A tentative one stays while fusion finds it.

    One that fusion no longer finds keeps its trace for a round, and gets its id back if it is found again.

    A table that other threads can read is never changed: work on a `fork`.
    """

    labels: LabelSet
    geometry: VoxelMap = field(default_factory=VoxelMap)
    instances: dict[int, Instance] = field(default_factory=dict)
    traces: dict[int, Trace] = field(default_factory=dict)
    established: set[int] = field(default_factory=set)
    found: set[int] = field(default_factory=set)  # by fusion, in this round
    vacated: list[tuple[int, Trace]] = field(default_factory=list)  # what went in this round. The id -1 is no object.
    history: History = field(default_factory=History)
    next_id: int = 0
    background: Background = field(default_factory=Background)
    examples: tuple[Example, ...] = ()

    @classmethod
    def of(cls, stored: SemanticMap, time_s: float) -> "ObjectTable":
        table = cls(stored.label_set, stored.geometry, history=stored.history.copy(), next_id=stored.next_id)
        table.examples = stored.examples
        table.instances = {thing.id: _instance_of(thing, stored) for thing in stored.objects}
        table.establish(time_s)
        return table

    def fork(self, geometry: VoxelMap) -> "ObjectTable":
        parts = ("instances", "traces", "established", "found", "vacated", "history")
        return replace(self, geometry=geometry, **{name: getattr(self, name).copy() for name in parts})

    def moved(self, deformation: Deformation) -> "ObjectTable":
        def move(trace: Trace) -> Trace:
            shape = Shape(moved_rows(trace.shape.rows, deformation), trace.shape.is_small)
            return Trace.of(shape, trace.taken_s)  # what views said before the correction may have been due to drift

        traces = {number: move(trace) for number, trace in self.traces.items()}
        vacated = [(number, move(trace)) for number, trace in self.vacated]
        is_fixed = all((block.rows["odometer_m"] == FIXED).all() for block in self.background.geometry.blocks.values())
        background = Background(self.background.geometry) if is_fixed else Background()
        instances = self.instances.copy()
        for number, each in self.instances.items():
            if each.codes:
                shift_m = traces[number].shape.points.mean(axis=0) - self.traces[number].shape.points.mean(axis=0)
                instances[number] = replace(each, codes=shifted(each.codes, shift_m))
        return replace(self, instances=instances, traces=traces, vacated=vacated, background=background)

    def establish(self, time_s: float) -> None:
        """Start a round with the objects as they are."""
        blocks = blocks_by_object(self.geometry)
        self.instances = {number: each for number, each in self.instances.items() if number in blocks}
        self.traces = {
            number: Trace.of(Shape(rows_in(blocks[number], number), instance.is_small), time_s)
            for number, instance in self.instances.items()
        }
        self.established = set(self.instances)
        self.found = set()
        self.vacated = []
        self.background = Background(self.geometry)
        for number in self.history.sightings.keys() - self.instances.keys() - self.history.gone.keys():
            self.history.forget(number)

    def drop_lapsed(self) -> None:
        """Drop the tentative objects that have no voxels left."""
        present = self.established.union(*(block.instances for block in self.geometry.blocks.values()))
        self.instances = {number: each for number, each in self.instances.items() if number in present}

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def index_of_label(self, label: Label) -> int:
        """One that the map lacks is added to it. So is a person's own word for one that it has."""
        index = self.labels.index_of(label.name)
        if index is not None and (not label.kind_of or self.labels.names[index] == label.name):
            return index
        if len(self.labels.labels) >= MAX_LABELS:
            like = difflib.get_close_matches(label.name, self.labels.names, 3, 0)
            raise InputError(f"The map has {MAX_LABELS} labels, and takes no more. Use one of them: {', '.join(like)}.")
        self.labels = LabelSet((*self.labels.labels, label))
        self.history.added_labels.append(label.name)
        return len(self.labels.labels) - 1

    def label_of(self, number: int) -> str:
        instance = self.instances[number]
        return self.labels.labels[instance.label].name if instance.score.is_named else UNNAMED

    def descriptors_of(self, things: Iterable[MapObject]) -> dict[int, Array]:
        descriptors = {thing.id: self.instances[thing.id].descriptor for thing in things}
        return {number: descriptor for number, descriptor in descriptors.items() if descriptor.any()}

    def size_of(self, number: int) -> float:
        """Its longest side along the map's axes."""
        outline = self.instances[number].outline
        return float(np.ptp(self.traces[number].shape.bounds if outline is None else outline, axis=0).max())

    def example_of(self, number: int) -> Example:
        instance = self.instances[number]
        return Example(self.label_of(number), instance.descriptor, instance.embedding, self.size_of(number), "", number)

    def appearance_of(self, number: int) -> Appearance:
        return self.appearance(self.instances[number], self.traces[number].shape)

    def appearance(self, instance: Instance, shape: Shape) -> Appearance:
        first_seen_s = instance.first_seen_s
        if first_seen_s is None:
            first_seen_s = round(float(np.percentile(shape.rows["first_s"], 10)), 2)
        return Appearance(
            label=self.labels.labels[instance.label].name,
            is_named=instance.score.is_named,
            box=shape.box,
            color=instance.color or rounded(np.median(vectors(shape.samples)["color"], axis=0)),
            codes=instance.codes,
            confidence=round(instance.score.confidence, 3),
            name=instance.name,
            corrected=instance.corrected,
            first_seen_s=first_seen_s,
            descriptor=tuple(instance.descriptor.astype(float).round(3).tolist()),
        )

    def cues_of(self, instance: Instance | None) -> Cues:
        """Those that hold for any part of it. An object that has lapsed has none."""
        if instance is None:
            return Cues(np.zeros(0))
        return Cues(instance.descriptor, self.labels.labels[instance.label].name, instance.score.is_named)

    def record_change(
        self, kind: Literal["new", "moved", "gone"], number: int, moment: Moment, before: Triple | None = None
    ) -> None:
        if self.labels.labels[self.instances[number].label].name not in PASSING:
            center = self.traces[number].shape.box.center
            places = (center, None) if kind == "gone" else (before, center)
            change = Change(kind, number, self.label_of(number), moment.visit, moment.stamp_s, *places)
            self.history.changes.append(change)

    def mark_gone(self, number: int, moment: Moment) -> None:
        """The object has left its place. Its voxels that were not seen since go with it."""
        trace = self.traces[number]
        if number in self.instances:
            self.record_change("gone", number, moment)
            self.history.gone[number] = self.appearance_of(number)
            others = tuple(each for each in self.examples if each.object != number)
            is_example = self.instances[number].is_confirmed and self.instances[number].descriptor.any()
            if is_example or len(others) < len(self.examples):
                self.examples = (*others, self.example_of(number)) if is_example else others
        self.vacated.append((number, trace))
        changes = {}
        for key, block in self.geometry.blocks.items():
            if number in block.instances:
                is_own = block.rows["instance"] == number
                is_stale = is_own & (block.rows["last_s"] <= np.float32(trace.seen_s))
                changes[key] = taken(block.rows, ~is_stale)
                changes[key]["label"][is_own[~is_stale]] = -1
        self.geometry = self.geometry.with_blocks(changes)
        self.drop(number)

    def drop(self, number: int) -> None:
        """Its voxels stay, as part of no object."""
        self.repaint(number, instance=-1)
        self.instances.pop(number, None)
        self.established.discard(number)
        del self.traces[number]

    def forget(self, number: int) -> None:
        """Drop it, with its history."""
        self.drop(number)
        self.history.forget(number)

    def absorb(self, number: int, into: int) -> None:
        """Another object takes over its voxels and its sightings."""
        self.repaint(number, instance=into)
        for sighting in self.history.sightings.get(number, ()):
            self.history.add_sighting(into, sighting)
        self.forget(number)

    def repaint(self, number: int, **values: float) -> None:
        """Set fields of all the object's voxels."""
        changes = {}
        for key, block in self.geometry.blocks.items():
            if number in block.instances:
                changes[key] = taken(block.rows, slice(None))
                for name, value in values.items():
                    changes[key][name][block.rows["instance"] == number] = value
        self.geometry = self.geometry.with_blocks(changes)

    def rows_of(self, number: int) -> Array:
        return rows_in([block for block in self.geometry.blocks.values() if number in block.instances], number)


def blocks_by_object(geometry: VoxelMap) -> dict[int, list[Block]]:
    """The blocks that each object has voxels in."""
    blocks: dict[int, list[Block]] = defaultdict(list)
    for _, block in sorted(geometry.blocks.items()):
        for number in block.instances:
            blocks[number].append(block)
    return blocks


def rows_in(blocks: list[Block], number: int) -> Array:
    return joined(taken(block.rows, block.rows["instance"] == number) for block in blocks)


def rebased(current: VoxelMap, before: VoxelMap, after: VoxelMap) -> VoxelMap:
    """`current`, with the labelling and removing that led from `before` to `after`. It may be newer than `before`."""
    changes = {}
    for key, rows in after.changes_since(before).items():
        block = current.blocks.get(key)
        if block is before.blocks[key]:
            changes[key] = rows
        elif block:
            keys = voxels.keys_of(block.points, VOXEL_M)
            source = VoxelMap({key: Block(rows)})
            index = voxels.find(source.keys, keys)
            own = taken(block.rows, slice(None))
            for name in LABEL_FIELDS:
                own[name][index >= 0] = source.rows[name][index[index >= 0]]
            was_there = np.isin(keys, voxels.keys_of(before.blocks[key].points, VOXEL_M))
            changes[key] = taken(own, (index >= 0) | ~was_there)
    return current.with_blocks(changes)


def _instance_of(thing: MapObject, stored: SemanticMap) -> Instance:
    label = stored.labels.index(thing.likeliest_label)
    is_small = max(thing.size) <= SMALL_M
    return Instance(
        label=label,
        score=ObjectScore(thing.confidence, thing.is_named),
        embedding=stored.embeddings[thing.id],
        views=thing.views,
        crops=thing.crops,
        codes=thing.codes,
        outline=thing.corners - stored.points_of(thing).mean(axis=0) if is_small else None,
        floor_z=thing.center[2] - thing.size[2] / 2 if stored.label_set.labels[label].stands else None,
        name=thing.name,
        corrected=thing.corrected,
        first_seen_s=thing.first_seen_s,
        description=thing.description,
        chances=thing.chances,
        untaught=thing.untaught,
        descriptor=stored.descriptors.get(thing.id, np.zeros(0, np.float32)),
        color=color_in(thing.crops, stored.observations) if is_small else None,
    )
