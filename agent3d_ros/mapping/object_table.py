"""The map's objects: writing a chunk's labels into the voxels, giving ids, and describing what has changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core import voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.floors import storey_of
from agent3d_ros.core.voxel_map import VOXEL_M, Block, VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.chunks import Chunk
from agent3d_ros.mapping.confidence import Verdict
from agent3d_ros.mapping.selection import Instance, Selection
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.supports import SMALL_M
from agent3d_ros.scene.objects import MIN_VOXELS, UNNAMED, MapObject, shaped
from agent3d_ros.scene.semantic_map import SemanticMap

FINEST_M = 0.01  # the least side of a small thing
CONFIDENCE_STEP = 0.02  # a smaller change alone does not make a block new, to be saved and sent again


class ObjectTable:
    """`instances` is replaced and never changed in place, so that other threads can read it."""

    def __init__(self, instances: Mapping[int, Instance], next_id: int) -> None:
        self.instances, self.next_id = instances, next_id

    @classmethod
    def of(cls, stored: SemanticMap) -> "ObjectTable":
        return cls({thing.id: _instance_of(thing, stored) for thing in stored.objects}, stored.next_id)

    def painted(self, geometry: VoxelMap, chunk: Chunk, selection: Selection) -> VoxelMap:
        """`geometry` may be newer than the chunk. Its new voxels stay unlabelled."""
        old = geometry.values_at(chunk.part.points, "instance")  # a neighbouring chunk may have been painted since
        new, in_core = selection.instance, chunk.in_core()
        # An object that reaches into the core is written whole, as it was and as it is now.
        written = in_core | ((old >= 0) & np.isin(old, old[in_core]))
        written |= (new >= 0) & np.isin(new, new[written])
        ids = self._give_ids(old[written], new[written], selection.instances)

        changes = {}
        for key in chunk.part.blocks.keys() & geometry.blocks.keys():
            block = geometry.blocks[key]
            source = voxels.find(chunk.part.keys, voxels.keys_of(block.points, VOXEL_M))
            target = np.flatnonzero((source >= 0) & written[source])
            rows, source = taken(block.rows, slice(None)), source[target]
            rows["label"][target] = selection.label[source]
            rows["instance"][target] = ids[new[source]]
            rows["confidence"][target] = selection.confidence[source]
            if _differ(rows, block.rows):
                changes[key] = rows
        return geometry.with_blocks(changes)

    def forget_absent(self, geometry: VoxelMap) -> None:
        present = {number for block in geometry.blocks.values() for number in block.instances}
        self.instances = {number: instance for number, instance in self.instances.items() if number in present}

    def _give_ids(self, old: Array, new: Array, found: list[Instance]) -> Array:
        """An instance keeps the id that half of it had under the same label. The last entry is -1, for none."""
        ids, instances = np.full(len(found) + 1, -1), dict(self.instances)
        order = np.argsort(new, kind="stable")
        starts = np.searchsorted(new[order], np.arange(len(found) + 1))
        for number, instance in enumerate(found):
            earlier, counts = np.unique(old[order[starts[number] : starts[number + 1]]], return_counts=True)
            if not len(earlier):
                continue
            counts[earlier < 0] = 0
            best = int(earlier[counts.argmax()])
            is_same = best in self.instances and self.instances[best].label == instance.label and best not in ids
            if not (is_same and counts.max() >= 0.5 * min(counts.sum(), np.count_nonzero(old == best))):
                best, self.next_id = self.next_id, self.next_id + 1
            ids[number], instances[best] = best, instance
        self.instances = instances
        return ids


def _instance_of(thing: MapObject, stored: SemanticMap) -> Instance:
    label, verdict = stored.labels.index(thing.likeliest_label), Verdict(thing.confidence, thing.is_named)
    outline = thing.corners - stored.points_of(thing).mean(axis=0) if max(thing.size) <= SMALL_M else None
    floor_z = thing.center[2] - thing.size[2] / 2 if stored.label_set.labels[label].stands else None
    return Instance(label, verdict, stored.embeddings[thing.id], thing.views, thing.crops, outline, floor_z)


def _differ(a: Array, b: Array) -> bool:
    renamed = (a["label"] != b["label"]) | (a["instance"] != b["instance"])
    return bool(renamed.any() or np.abs(a["confidence"] - b["confidence"]).max() > CONFIDENCE_STEP)


def _homes(geometry: VoxelMap) -> dict[int, list[Block]]:
    homes: dict[int, list[Block]] = defaultdict(list)
    for _, block in sorted(geometry.blocks.items()):
        for number in block.instances:
            homes[number].append(block)
    return homes


class ObjectDescriber:
    """Describes an object again only when one of its blocks has changed."""

    def __init__(self, labels: LabelSet) -> None:
        self._names = labels.names
        self._known: dict[int, tuple[list[Block], Instance, MapObject | None]] = {}

    def adopt(self, things: Sequence[MapObject], geometry: VoxelMap, instances: Mapping[int, Instance]) -> None:
        """A stored map's objects stay as they were described."""
        homes = _homes(geometry)
        self._known = {thing.id: (homes[thing.id], instances[thing.id], thing) for thing in things}

    def objects(
        self, geometry: VoxelMap, instances: Mapping[int, Instance], floors_z: Sequence[float], timed: bool
    ) -> list[MapObject]:
        """The instances of which more than a speck is left."""
        homes = _homes(geometry)
        known, self._known = self._known, {}
        for number in sorted(homes.keys() & instances.keys()):
            blocks, instance = homes[number], instances[number]
            *sources, thing = known.get(number, (None, None, None))
            if sources != [blocks, instance] or (thing and timed and thing.first_seen_s is None):
                thing = self._described(number, blocks, instance, timed)
            self._known[number] = blocks, instance, thing
        things = [thing for _, _, thing in self._known.values() if thing]
        storeys = storey_of(np.array([thing.center[2] for thing in things]), floors_z).tolist()
        pairs = zip(things, storeys, strict=True)
        return [thing if thing.storey == storey else replace(thing, storey=storey) for thing, storey in pairs]

    def _described(self, number: int, blocks: list[Block], instance: Instance, timed: bool) -> MapObject | None:
        rows = joined(taken(block.rows, block.rows["instance"] == number) for block in blocks)
        points, spacing_m = vectors(rows)["position"], VOXEL_M
        if instance.outline is not None:
            points, spacing_m = points.mean(axis=0) + instance.outline, FINEST_M
        elif len(rows) < MIN_VOXELS:
            return None
        name, (confidence, is_named) = self._names[instance.label], instance.verdict
        return replace(
            shaped(
                number, name if is_named else UNNAMED, confidence, instance.views, points, spacing_m, instance.floor_z
            ),
            crops=instance.crops,
            guess=None if is_named else name,
            # An object is sighted when a tenth of it is: its rim also holds voxels of its neighbours.
            first_seen_s=round(float(np.percentile(rows["first_s"], 10)), 2) if timed else None,
            last_seen_s=round(float(np.percentile(rows["last_s"], 90)), 2) if timed else None,
        )
