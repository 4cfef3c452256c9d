"""Giving the codes that this round's keyframes show to the objects that they are on."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.codes.owners import owner_of, rows_near
from agent3d_ros.mapping.codes.twins import SAME_SPOT_M, covers, displaced, exchanged, succeed
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import rounded
from agent3d_ros.scene.codes import Code, united

DRIFT_M = 0.12  # a code with no surface this near was on something that has been taken away


@dataclass(frozen=True, eq=False)
class _Print:
    """One reading of a code, in the map's frame."""

    code: Code
    corners: Array
    time_s: float


def attach_codes(table: ObjectTable, keyframes: Sequence[Keyframe], moment: Moment) -> None:
    """All of the round's readings are given out anew, since the thing under a code may be found only later."""
    read: dict[int, tuple[Code, ...]] = defaultdict(tuple)
    for each in _current_prints(keyframes, table):
        if (number := owner_of(table, each.corners)) is not None:
            read[number] = united(read[number], [each.code])
    read = dict(read)
    places: dict[Code, list[Array]] = defaultdict(list)
    for code in (code for codes in read.values() for code in codes):
        places[code].append(np.array(code.center))

    for number in exchanged(table, read, moment):
        read[succeed(table, number, moment)] = read.pop(number)
    for number, instance in table.instances.items():
        own = read.get(number, ())
        codes = united(own, (code for code in instance.codes if _stays(code, own, places[code], table)))
        if list(map(vars, codes)) != list(map(vars, instance.codes)):
            table.instances[number] = replace(instance, codes=codes)
    for number in displaced(table, read, moment):
        succeed(table, number, moment)


def _current_prints(keyframes: Sequence[Keyframe], table: ObjectTable) -> list[_Print]:
    """The newest reading at each spot, unless the thing there has gone since."""
    prints = []
    for keyframe in sorted(keyframes, key=lambda each: -each.time_s):
        for reading in keyframe.codes or ():
            corners = poses.apply(keyframe.view.map_from_camera, reading.corners)
            prints.append(_Print(replace(reading.code, center=rounded(corners.mean(axis=0))), corners, keyframe.time_s))
    centers = np.reshape([each.code.center for each in prints], (-1, 3))
    tree = cKDTree(centers)
    is_outdated = np.zeros(len(prints), bool)
    times_s = np.array([each.time_s for each in prints])
    for _, gone in table.vacated:
        is_outdated |= (times_s <= gone.seen_s) & gone.shape.is_near(centers)
    current = []
    for index, each in enumerate(prints):
        if not is_outdated[index]:
            current.append(each)
            half_side_m = np.linalg.norm(each.corners - np.roll(each.corners, 1, axis=0), axis=1).min() / 2
            near = tree.query_ball_point(centers[index], half_side_m)
            is_outdated[[i for i in near if prints[i].code.kind == each.code.kind]] = True
    return current


def _stays(known: Code, read_on_it: Sequence[Code], read_at: Sequence[Array], table: ObjectTable) -> bool:
    """A code that was not read stays, unless its spot now has another code, another owner, or no surface."""
    if known.center is None:
        return True
    if covers(read_on_it, known) or any(math.dist(known.center, center) < SAME_SPOT_M for center in read_at):
        return False
    return bool(len(rows_near(table.geometry, np.array([known.center]), DRIFT_M)))
