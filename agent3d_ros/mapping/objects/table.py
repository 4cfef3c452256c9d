"""The map's objects, with their voxels and their history, and the steps that change all three together."""

import difflib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import FIXED, VOXEL_M, Block, VoxelMap, joined, taken, vectors
from agent3d_ros.core.limits import MAX_LABELS
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import Backdrop
from agent3d_ros.mapping.geometry.voxel_deformation import moved_rows
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.boxes import Triple, rounded
from agent3d_ros.scene.history import Appearance, Change, History
from agent3d_ros.scene.objects import UNNAMED, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.loop_closure.deformation import Deformation

LABEL_FIELDS = ("label", "instance", "confidence")
PASSING = ("person", "cat", "dog")  # their comings and goings are no change to a place


class Moment(NamedTuple):
    """`time_s` is on the map's clock, as the voxels' times are. The round began after `round_s`."""

    visit: int
    stamp_s: float
    time_s: float
    round_s: float


@dataclass
class ObjectTable:
    """An `established` object stays until views show its place empty. Any other stays while fusion finds it.

    One that fusion no longer finds keeps its trace for a round, and gets its id back if it is found again. `vacated`
    are the ids and traces of what went in this round, with -1 for the rest of an object or for what was none.
    `found` are those that fusion has found in this round.

    A table that other threads can read is never changed: work on a `fork`.
    """

    labels: LabelSet
    geometry: VoxelMap = field(default_factory=VoxelMap)
    instances: dict[int, Instance] = field(default_factory=dict)
    traces: dict[int, Trace] = field(default_factory=dict)
    established: set[int] = field(default_factory=set)
    found: set[int] = field(default_factory=set)
    vacated: list[tuple[int, Trace]] = field(default_factory=list)
    history: History = field(default_factory=History)
    next_id: int = 0
    backdrop: Backdrop = field(default_factory=Backdrop)

    @classmethod
    def of(cls, stored: SemanticMap, time_s: float) -> "ObjectTable":
        table = cls(stored.label_set, stored.geometry, history=stored.history.copy(), next_id=stored.next_id)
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
        is_fixed = all((block.rows["odometer_m"] == FIXED).all() for block in self.backdrop.geometry.blocks.values())
        backdrop = Backdrop(self.backdrop.geometry) if is_fixed else Backdrop()
        return replace(self, traces=traces, vacated=vacated, backdrop=backdrop)

    def establish(self, time_s: float) -> None:
        """Start a round with the objects as they are."""
        blocks = homes(self.geometry)
        self.instances = {number: each for number, each in self.instances.items() if number in blocks}
        self.traces = {
            number: Trace.of(Shape(rows_in(blocks[number], number), instance.is_small), time_s)
            for number, instance in self.instances.items()
        }
        self.established, self.found, self.vacated = set(self.instances), set(), []
        self.backdrop = Backdrop(self.geometry)
        for number in self.history.sightings.keys() - self.instances.keys() - self.history.gone.keys():
            self.history.forget(number)

    def let_lapse(self) -> None:
        """Those that are not established and have no voxels left."""
        present = self.established.union(*(block.instances for block in self.geometry.blocks.values()))
        self.instances = {number: each for number, each in self.instances.items() if number in present}

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def index_of_label(self, label: Label) -> int:
        """One that the map lacks is added to it."""
        if (index := self.labels.index_of(label.name)) is not None:
            return index
        if len(self.labels.labels) >= MAX_LABELS:
            like = difflib.get_close_matches(label.name, self.labels.names, 3, 0)
            raise InputError(f"The map has {MAX_LABELS} labels, and takes no more. Use one of them: {', '.join(like)}.")
        self.labels = LabelSet((*self.labels.labels, label))
        self.history.added_labels.append(label.name)
        return len(self.labels.labels) - 1

    def label_of(self, number: int) -> str:
        instance = self.instances[number]
        return self.labels.labels[instance.label].name if instance.verdict.is_named else UNNAMED

    def likeness_of(self, number: int) -> Appearance:
        instance, shape = self.instances[number], self.traces[number].shape
        color = rounded(np.median(vectors(shape.spots)["color"], axis=0))
        label, is_named = self.labels.labels[instance.label].name, instance.verdict.is_named
        first_seen_s = instance.first_seen_s or round(float(np.percentile(shape.rows["first_s"], 10)), 2)
        return Appearance(label, is_named, shape.box, color, instance.name, instance.corrected, first_seen_s)

    def note(
        self, kind: Literal["new", "moved", "gone"], number: int, moment: Moment, before: Triple | None = None
    ) -> None:
        if self.labels.labels[self.instances[number].label].name not in PASSING:
            center = self.traces[number].shape.box.center
            places = (center, None) if kind == "gone" else (before, center)
            self.history.changes.append(
                Change(kind, number, self.label_of(number), moment.visit, moment.stamp_s, *places)
            )

    def see_off(self, number: int, moment: Moment) -> None:
        """The object has left its place. Its voxels that were not seen since go with it."""
        trace = self.traces[number]
        if number in self.history.doubted:  # the map never was sure of it
            self.history.forget(number)
        elif number in self.instances:
            self.note("gone", number, moment)
            self.history.gone[number] = self.likeness_of(number)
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


def homes(geometry: VoxelMap) -> dict[int, list[Block]]:
    """The blocks that each object has voxels in."""
    blocks: dict[int, list[Block]] = defaultdict(list)
    for _, block in sorted(geometry.blocks.items()):
        for number in block.instances:
            blocks[number].append(block)
    return blocks


def rows_in(blocks: list[Block], number: int) -> Array:
    return joined(taken(block.rows, block.rows["instance"] == number) for block in blocks)


def carried_over(current: VoxelMap, before: VoxelMap, after: VoxelMap) -> VoxelMap:
    """`current`, with the labelling and removing that led from `before` to `after`. It may be newer than `before`."""
    changes = {}
    for key, rows in after.changes_since(before).items():
        if (block := current.blocks.get(key)) is before.blocks[key]:
            changes[key] = rows
        elif block:
            keys, source = voxels.keys_of(block.points, VOXEL_M), VoxelMap({key: Block(rows)})
            index, own = voxels.find(source.keys, keys), taken(block.rows, slice(None))
            for name in LABEL_FIELDS:
                own[name][index >= 0] = source.rows[name][index[index >= 0]]
            was_there = np.isin(keys, voxels.keys_of(before.blocks[key].points, VOXEL_M))
            changes[key] = taken(own, (index >= 0) | ~was_there)
    return current.with_blocks(changes)


def _instance_of(thing: MapObject, stored: SemanticMap) -> Instance:
    label, verdict = stored.labels.index(thing.likeliest_label), ObjectScore(thing.confidence, thing.is_named)
    outline = thing.corners - stored.points_of(thing).mean(axis=0) if max(thing.size) <= SMALL_M else None
    floor_z = thing.center[2] - thing.size[2] / 2 if stored.label_set.labels[label].stands else None
    mapped = Instance(label, verdict, stored.embeddings[thing.id], thing.views, thing.crops, outline, floor_z)
    return replace(
        mapped,
        name=thing.name,
        corrected=thing.corrected,
        first_seen_s=thing.first_seen_s,
        description=thing.description,
    )
