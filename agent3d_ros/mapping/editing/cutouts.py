"""Making an object of a cutout's voxels, which other objects may have had."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, joined, taken, vectors
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.codes.owners import hand_over
from agent3d_ros.mapping.editing.completion import MOST_VIEWS, views_showing
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import MOST_CROPS, Instance, crop_around
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Cutout, from_text
from agent3d_ros.scene.objects import MIN_VOXELS

MOST = 0.5
SWALLOWED = 0.7  # an object that loses this share of its voxels was a part of the new one
LESSER = 0.25  # of the new one's voxels. A named object with fewer is a thing on it, as a picture on a wall.
ON_FLOOR_M = 0.4  # a thing of a kind that stands, and that ends no higher, reaches down to the floor


def bounds_of(cutout: Cutout) -> Array:
    centers = voxels.centers(cutout.keys, VOXEL_M)
    return np.array([centers.min(axis=0) - VOXEL_M, centers.max(axis=0) + VOXEL_M])


def cut_out(
    table: ObjectTable, cutout: Cutout, label: int, score: ObjectScore, observations: Sequence[Observation]
) -> int:
    """Gives the new object's id."""
    rows = _free_rows(table, cutout, label)
    points = vectors(rows)["position"].astype(float)
    table.next_id = max(table.next_id, cutout.id)  # so that later edits, if they are made again, mean the same object
    number = table.new_id()
    sizes = {host: len(table.rows_of(host)) for host in _hosts(table, rows)}
    middles = {host: vectors(table.rows_of(host))["position"].mean(axis=0) for host in sizes}
    codes = {host: table.instances[host].codes for host in sizes}
    _paint(table, rows, number, label if score.is_named else -1, score.confidence)

    corners = np.array(cutout.corners)
    views = views_showing(points, observations)[:MOST_VIEWS]
    stands = table.labels.labels[label].stands and points[:, 2].min() < cutout.floor_z + ON_FLOOR_M
    table.instances[number] = Instance(
        label=label,
        score=score,
        embedding=from_text(cutout.embedding, "<f2").astype(np.float32),
        views=tuple(views),
        crops=_crops(points, views, observations),
        outline=corners - points.mean(axis=0) if len(corners) else None,
        floor_z=cutout.floor_z if stands else None,
        corrected=True,
        descriptor=from_text(cutout.descriptor, "<f2").astype(np.float32),
    )
    table.established.add(number)
    for sighting in cutout.sightings:
        table.history.add_sighting(number, sighting)
    for host, size in sizes.items():
        left = table.rows_of(host)
        old = table.instances[host]
        if len(left) < old.least_voxels or (len(left) < (1 - SWALLOWED) * size and not _is_a_persons(old)):
            table.forget(host)
            table.history.merged = {part: number if to == host else to for part, to in table.history.merged.items()}
            table.history.merged[host] = number
        else:
            _shrink(table, host, left, middles[host], len(left) / size, observations)
    table.traces[number] = Trace.of(Shape(table.rows_of(number), len(corners) > 0), float(rows["last_s"].max()))
    for host in sizes:
        hand_over(table, codes[host], host, number)
    return number


def _free_rows(table: ObjectTable, cutout: Cutout, label: int) -> Array:
    """Its voxels, less those of things that it would swallow and must not: a person's, and lesser ones on it."""
    part = table.geometry.around(*bounds_of(cutout))
    keys = cutout.keys
    rows = taken(part.rows, np.isin(part.keys, keys))
    if len(rows) < MOST * len(keys):
        raise InputError("The map no longer has a surface where that click was. Click again.")
    for host in _hosts(table, rows):
        instance = table.instances[host]
        is_shared = rows["instance"] == host
        is_another_kind = instance.score.is_named and instance.label != label
        is_lesser = len(table.rows_of(host)) < LESSER * len(keys)
        is_small = instance.is_small and is_shared.mean() < 0.1
        lies_on_it = not cutout.corners and (is_small or (is_another_kind and is_lesser))
        is_covered = is_shared.sum() > 0.9 * len(table.rows_of(host)) or (
            is_shared.mean() < MOST and is_shared.sum() > MOST * len(table.rows_of(host))
        )
        is_nearly_gone = len(table.rows_of(host)) - is_shared.sum() < instance.least_voxels
        if lies_on_it or (_is_a_persons(instance) and (is_covered or is_nearly_gone)):
            rows = taken(rows, ~is_shared)
            if is_shared.mean() > MOST or len(rows) < (1 if cutout.corners else MIN_VOXELS):
                title = instance.name or table.label_of(host)
                raise InputError(f"That is object {host} ({title}) already. Label or remove it, or click elsewhere.")
    if len(rows) < MIN_VOXELS and not cutout.corners:
        raise InputError("The map has too little of that thing. Use a nearer view.")
    return rows


def _is_a_persons(instance: Instance) -> bool:
    return instance.corrected or bool(instance.name)


def _hosts(table: ObjectTable, rows: Array) -> list[int]:
    return [number for number in np.unique(rows["instance"]).tolist() if number in table.instances]


def _paint(table: ObjectTable, rows: Array, number: int, label: int, confidence: float) -> None:
    points = vectors(rows)["position"]
    keys = voxels.keys_of(points, VOXEL_M)
    changes = {}
    for key, block in table.geometry.around(points.min(axis=0), points.max(axis=0)).blocks.items():
        is_own = np.isin(voxels.keys_of(block.points, VOXEL_M), keys)
        if is_own.any():
            changes[key] = joined([block.rows])
            for name, value in {"instance": number, "label": label, "confidence": confidence}.items():
                changes[key][name][is_own] = value
    table.geometry = table.geometry.with_blocks(changes)


def _shrink(
    table: ObjectTable, host: int, left: Array, middle: Array, share: float, observations: Sequence[Observation]
) -> None:
    """An object that has lost much gets the box and the crops of what is `left`. Its voxels were around `middle`."""
    old = table.instances[host]
    points = vectors(left)["position"].astype(float)
    outline = None if old.outline is None else old.outline + middle - points.mean(axis=0)
    crops = old.crops
    if share < 0.8:
        outline = None if outline is None else points - points.mean(axis=0)
        crops = _crops(points, old.views, observations) or crops
    table.instances[host] = replace(old, outline=outline, crops=crops)
    table.traces[host] = Trace.of(Shape(left, old.is_small), table.traces[host].taken_s)


def _crops(points: Array, views: Sequence[int], observations: Sequence[Observation]) -> tuple:
    """The corners of the voxels are used too, so that a thing of one voxel has a crop."""
    if len(points) < 4 * MIN_VOXELS:
        points = (points[:, None] + (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * VOXEL_M).reshape(-1, 3)
    crops = (crop_around(points, number, observations[number].view) for number in views[: 2 * MOST_CROPS])
    return tuple(filter(None, crops))[:MOST_CROPS]
