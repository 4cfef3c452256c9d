"""Accounting for the stored geometry that a round's views have seen through."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.voxel_map import VOXEL_M, joined, taken
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import is_credible, lumps, named_by_views
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.matching import share_on_any
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.mapping.objects.table import Moment, ObjectTable
from agent3d_ros.scene.objects import MIN_VOXELS

ACCOUNTED, PART = 0.9, 0.25  # shares of a lump that lie on what is known to have gone
IN_LUMP = 0.6  # of an object lies in the box of a lump that it went with
TOUCH_M = 0.2  # between an object and the rest of it
ITS_BODY = 0.3  # of an object is seen through, if a lump that has its label was all of it


def clear_vanished(table: ObjectTable, earlier_views: Mapping[int, Keyframe], moment: Moment) -> None:
    """Each lump of it is removed. One that was a thing of its own, going by the earlier views, is reported."""
    for _, lump in lumps(table.backdrop.vanished()):
        if (known := share_on_any(lump, [trace.shape for _, trace in table.vacated])) > ACCOUNTED:
            continue
        instance = named_by_views(lump, earlier_views, table.labels)
        went_with_it = _those_within(lump, instance, table)
        for number in went_with_it:
            table.see_off(number, moment)
        is_named = bool(instance and instance.verdict.is_named)
        if went_with_it or known > PART or (not is_named and _gone_beside(lump, table)):
            _make_whole(_without_neighbours(lump, table, earlier_views, moment), table)
            table.vacated.append((-1, Trace.of(lump, moment.round_s)))
        elif (
            instance
            and is_credible(lump, instance, table.geometry)
            and not _is_part_of_its_owner(lump, instance, table)
        ):
            _report(lump, instance, table, moment)
        else:
            table.vacated.append((-1, Trace.of(lump, moment.round_s)))
        _clear(table, lump, moment)


def _report(lump: Shape, instance: Instance, table: ObjectTable, moment: Moment) -> None:
    number = table.new_id()
    table.instances[number], table.traces[number] = instance, Trace.of(lump, moment.round_s)
    table.see_off(number, moment)


def _gone_beside(lump: Shape, table: ObjectTable) -> list[int]:
    """The indices in `table.vacated` of the large objects that it touches, the one that it shares most with first."""
    shares = {
        i: trace.shape.is_near(lump.points, TOUCH_M).mean()
        for i, (number, trace) in enumerate(table.vacated)
        if number in table.history.gone and not trace.shape.is_small and trace.shape.reaches(lump.bounds, TOUCH_M)
    }
    return sorted((i for i in shares if shares[i] > 0), key=lambda i: -shares[i])


def _without_neighbours(lump: Shape, table: ObjectTable, views: Mapping[int, Keyframe], moment: Moment) -> Shape:
    """Two things that touched leave one lump. Those of them that were no objects are reported."""
    gone = [table.history.gone[table.vacated[i][0]] for i in _gone_beside(lump, table)]
    is_outside, is_kept = lump.rows["instance"] < 0, np.ones(len(lump.rows), bool)
    for each in gone:
        level = np.column_stack([lump.points[:, :2], np.full(len(lump.rows), each.box.center[2])])
        is_outside &= ~each.box.holds(level, VOXEL_M)
    for own, part in lumps(taken(lump.rows, is_outside)) if gone else ():
        instance = named_by_views(part, views, table.labels)
        if instance and instance.verdict.is_named and table.labels.names[instance.label] not in {o.label for o in gone}:
            _report(part, instance, table, moment)
            is_kept[np.flatnonzero(is_outside)[own]] = False
    return Shape(taken(lump.rows, is_kept), False) if is_kept.any() else lump


def _those_within(lump: Shape, instance: Instance | None, table: ObjectTable) -> list[int]:
    """Much of an object may lie in a wall or close to it, and so seem to be there still."""
    found = []
    for number in sorted(table.established):
        trace, has_its_label = table.traces[number], instance and instance.label == table.instances[number].label
        if trace.is_changing and trace.shape.reaches(lump.bounds):
            is_within = lump.box.holds(trace.shape.points, 0.1).mean() >= IN_LUMP
            found += [number] if is_within or (has_its_label and trace.vacancy >= ITS_BODY) else []
    return found


def _make_whole(lump: Shape, table: ObjectTable) -> None:
    """The map may have had only the front or the top of what has gone. The rest helps to know it again."""
    for i in _gone_beside(lump, table)[:1]:
        number, trace = table.vacated[i]
        whole = Shape(joined([trace.shape.rows, taken(lump.rows, lump.rows["instance"] < 0)]), False)
        table.vacated[i] = number, Trace.of(whole, trace.seen_s)
        table.history.gone[number] = replace(table.history.gone[number], box=whole.box)


def _is_part_of_its_owner(lump: Shape, instance: Instance, table: ObjectTable) -> bool:
    """As when a sofa is pushed a little aside. A chair that the map took for a part of its table is not."""
    owners, counts = np.unique(lump.rows["instance"], return_counts=True)
    owner = table.instances.get(int(owners[counts.argmax()]))
    return owner is not None and (owner.label == instance.label or not instance.verdict.is_named or owner.corrected)


def _clear(table: ObjectTable, lump: Shape, moment: Moment) -> None:
    """Unless that would leave too little of an object that stays."""
    changes, before = {}, table.geometry
    for key, block in before.around(*lump.bounds).blocks.items():
        is_stale = (block.rows["last_s"] <= moment.round_s) & lump.is_near(block.points, VOXEL_M)
        changes[key] = taken(block.rows, ~is_stale)
    table.geometry = before.with_blocks(changes)
    owners = table.established.intersection(np.unique(lump.rows["instance"]).tolist())
    if any(len(table.rows_of(number)) < (1 if table.instances[number].is_small else MIN_VOXELS) for number in owners):
        table.geometry = before
