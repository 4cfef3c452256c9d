"""From the object table to the objects that users see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, Block, VoxelMap, vectors
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.mapping.objects.table import blocks_by_object, rows_in
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.objects import MIN_VOXELS, UNNAMED, MapObject, shaped
from agent3d_ros.scene.placement import Placement

FINEST_M = 0.01  # the least side of a small thing


class ObjectDescriber:
    """Describes an object again only when one of its blocks has changed."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[list[Block], Instance, MapObject | None]] = {}
        self._placement = Placement()

    def adopt(self, things: Sequence[MapObject], geometry: VoxelMap, instances: Mapping[int, Instance]) -> None:
        """A stored map's objects stay as they were described."""
        blocks = blocks_by_object(geometry)
        self._known = {thing.id: (blocks[thing.id], instances[thing.id], thing) for thing in things}

    def objects(
        self,
        geometry: VoxelMap,
        instances: Mapping[int, Instance],
        labels: LabelSet,
        floors_z: Sequence[float],
        timed: bool,
    ) -> list[MapObject]:
        """The instances of which more than a speck is left."""
        blocks_by_id = blocks_by_object(geometry)
        known = self._known
        self._known = {}
        for number in sorted(blocks_by_id.keys() & instances.keys()):
            blocks = blocks_by_id[number]
            instance = instances[number]
            old_blocks, old_instance, thing = known.get(number, (None, None, None))
            lacks_times = thing and timed and thing.first_seen_s is None
            if blocks != old_blocks or instance is not old_instance or lacks_times:
                thing = _described(number, blocks, instance, labels.labels[instance.label].name, timed)
            self._known[number] = blocks, instance, thing
        things = [thing for _, _, thing in self._known.values() if thing]
        things = self._placement.placed(
            things, labels, lambda thing: vectors(rows_in(blocks_by_id[thing.id], thing.id))["position"]
        )
        storeys = storey_of(np.array([thing.center[2] for thing in things]), floors_z).tolist()
        return [replace(thing, storey=storey) for thing, storey in zip(things, storeys, strict=True)]


def _described(number: int, blocks: list[Block], instance: Instance, label: str, timed: bool) -> MapObject | None:
    rows = rows_in(blocks, number)
    points = vectors(rows)["position"]
    spacing_m = VOXEL_M
    if instance.outline is not None:
        points = points.mean(axis=0) + instance.outline
        spacing_m = FINEST_M
    elif len(rows) < MIN_VOXELS:
        return None
    confidence, is_named = instance.score
    # Percentiles, since its rim also holds voxels of its neighbours.
    first_s = round(float(np.percentile(rows["first_s"], 10)), 2)
    first_s = first_s if instance.first_seen_s is None else instance.first_seen_s
    are_chances_current = not instance.corrected and label in dict(instance.chances[:1])
    return replace(
        shaped(number, label if is_named else UNNAMED, confidence, instance.views, points, spacing_m, instance.floor_z),
        crops=instance.crops,
        codes=instance.codes,
        guess=None if is_named else label,
        first_seen_s=first_s if timed else None,
        last_seen_s=max(first_s, round(float(np.percentile(rows["last_s"], 90)), 2)) if timed else None,
        name=instance.name,
        corrected=instance.corrected,
        description=instance.description,
        chances=instance.chances if are_chances_current else (),
        untaught=None if instance.is_confirmed else instance.untaught,
    )
