"""Accounting for the stored geometry that a round's views have seen through."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from agent3d_ros.core.voxel_map import VOXEL_M, joined, taken
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.matching import share_on, share_on_any
from agent3d_ros.mapping.object_table import Moment, ObjectTable
from agent3d_ros.mapping.selection import Instance
from agent3d_ros.mapping.traces import Shape, Trace
from agent3d_ros.mapping.unexplained import is_credible, lumps, named_by_views
from agent3d_ros.scene.objects import MIN_VOXELS

ACCOUNTED, PART = 0.9, 0.25  # shares of a lump that lie on what is known to have gone
IN_LUMP = 0.6  # of an object lies in the box of a lump that it went with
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
        trace = Trace.of(lump, moment.round_s)
        if went_with_it or known > PART:
            _make_whole(lump, table)
            table.vacated.append((-1, trace))
        elif (
            instance
            and is_credible(lump, instance, table.geometry)
            and not _is_part_of_its_owner(lump, instance, table)
        ):
            number = table.new_id()
            table.instances[number], table.traces[number] = instance, trace
            table.see_off(number, moment)
        else:
            table.vacated.append((-1, trace))
        _clear(table, lump, moment)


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
    went = [(i, number, trace) for i, (number, trace) in enumerate(table.vacated) if number in table.history.gone]
    shares = [share_on(lump, trace.shape) * (not trace.shape.is_small) for _, _, trace in went]
    if max(shares, default=0) > 0:
        i, number, trace = went[int(np.argmax(shares))]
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
