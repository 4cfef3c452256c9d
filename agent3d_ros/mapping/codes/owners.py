"""Which object a code is on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, vectors
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import OrientedBox
from agent3d_ros.scene.codes import Code, united

REACH_M = 1.5 * VOXEL_M
SMALL_MARGIN_M = 0.015
# In sizes of the code: its own face, and then rings around it. A model may take a sticker for no part of its thing.
RINGS = (0.5, 1.5, 2.0)


def owner_of(table: ObjectTable, corners: Array) -> int | None:
    """None for a code on a wall, on the floor, or on something that is no object."""
    center = corners.mean(axis=0)
    outline = np.vstack([corners, (corners + np.roll(corners, 1, axis=0)) / 2]) - center
    rings = [center + size * outline for size in RINGS]
    rows = rows_near(table.geometry, rings[-1], REACH_M)
    if not len(rows):
        return None
    for number in sorted(table.instances.keys() & set(rows["instance"].tolist())):
        if _is_small_and_holds(table, number, rings[0]):
            return number
    tree = cKDTree(vectors(rows)["position"])
    owners = np.append(rows["instance"], -1)
    for ring in rings:
        ((number, votes),) = Counter(owners[tree.query(ring, distance_upper_bound=REACH_M)[1]].tolist()).most_common(1)
        if number in table.instances and votes > len(ring) / 2:
            return number
    return None


def rows_near(geometry: VoxelMap, points: Array, within_m: float) -> Array:
    """The voxels in the box around the points."""
    low, high = points.min(axis=0) - within_m, points.max(axis=0) + within_m
    rows = geometry.around(low, high).unsorted_rows()
    positions = vectors(rows)["position"]
    return rows[((positions >= low) & (positions <= high)).all(axis=1)]


def hand_over(table: ObjectTable, codes: Iterable[Code], host: int, part: int) -> None:
    """`part` was cut out of `host`, which had these codes. It gets those that are on it, or all if the host is gone."""
    own = [code for code in codes if host not in table.instances or _is_on(table, code, part, rather_than=host)]
    table.instances[part] = replace(table.instances[part], codes=united(table.instances[part].codes, own))
    if own and host in table.instances:
        kept = tuple(code for code in table.instances[host].codes if code not in own)
        table.instances[host] = replace(table.instances[host], codes=kept)


def _is_on(table: ObjectTable, code: Code, number: int, rather_than: int) -> bool:
    if code.center is None:
        return False
    if table.instances[number].is_small:
        return _is_small_and_holds(table, number, np.array([code.center]))
    own_m, other_m = (table.traces[each].shape.tree.query(code.center)[0] for each in (number, rather_than))
    return bool(own_m < other_m)


def _is_small_and_holds(table: ObjectTable, number: int, points: Array) -> bool:
    """A small thing's box counts, since most of its voxels may be those of what it stands on."""
    instance = table.instances[number]
    if not instance.is_small:
        return False
    box = OrientedBox.around(instance.points_on(table.traces[number].shape.points), SMALL_MARGIN_M)
    return bool(box.holds(points, SMALL_MARGIN_M).all())
