"""Accounting for the stored geometry that a round's views have seen through."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.voxel_map import VOXEL_M, joined, taken, vectors
from agent3d_ros.mapping.changes.traces import CHANGING, Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import clusters, is_credible, named_by_views
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.matching import share_on_any
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import rounded

ACCOUNTED = 0.9  # a cluster is skipped if this share of it lies on what is known to have gone
PART = 0.25  # and with this share, it is the rest of that
IN_CLUSTER = 0.6  # an object went with a cluster if this share of it lies in the cluster's box
TOUCH_M = 0.2  # between an object and the rest of it
WALL_M = 0.25  # with what lies too near to it for a depth test
LEAST_VACANCY = 0.3  # an object that is seen through this much went with a cluster that has its label


def clear_vanished(table: ObjectTable, earlier_views: Mapping[int, Keyframe], moment: Moment) -> None:
    """Each cluster of it is removed. One that was a thing of its own, going by the earlier views, is reported."""
    for _, cluster in clusters(table.background.vanished()):
        known = share_on_any(cluster, [trace.shape for _, trace in table.vacated])
        if known > ACCOUNTED:
            continue
        instance = named_by_views(cluster, earlier_views, table.labels)
        went_with_it = _those_within(cluster, instance, table)
        for number in went_with_it:
            table.mark_gone(number, moment)
        is_named = bool(instance and instance.score.is_named)
        is_rest_of_an_object = went_with_it or known > PART or (not is_named and _gone_beside(cluster, table))
        if is_rest_of_an_object:
            _make_whole(_without_neighbours(cluster, table, earlier_views, moment), table)
            table.vacated.append((-1, Trace.of(cluster, moment.round_s)))
        elif instance and _was_a_thing(cluster, instance, table):
            _report(cluster, instance, table, moment)
        else:
            table.vacated.append((-1, Trace.of(cluster, moment.round_s)))
        _clear(table, cluster, moment)


def _report(cluster: Shape, instance: Instance, table: ObjectTable, moment: Moment) -> None:
    number = table.new_id()
    table.instances[number] = instance
    table.traces[number] = Trace.of(cluster, moment.round_s)
    table.mark_gone(number, moment)


def _gone_beside(cluster: Shape, table: ObjectTable) -> list[int]:
    """The indices in `table.vacated` of the large objects that it touches, the one that it shares most with first."""
    shares = {
        i: trace.shape.is_near(cluster.points, TOUCH_M).mean()
        for i, (number, trace) in enumerate(table.vacated)
        if number in table.history.gone and not trace.shape.is_small and trace.shape.reaches(cluster.bounds, TOUCH_M)
    }
    return sorted((i for i in shares if shares[i] > 0), key=lambda i: -shares[i])


def _without_neighbours(cluster: Shape, table: ObjectTable, views: Mapping[int, Keyframe], moment: Moment) -> Shape:
    """Two things that touched leave one cluster. Those of them that were no objects are reported."""
    gone = [table.history.gone[table.vacated[i][0]] for i in _gone_beside(cluster, table)]
    gone_labels = {each.label for each in gone}
    is_outside = cluster.rows["instance"] < 0
    is_kept = np.ones(len(cluster.rows), bool)
    for each in gone:
        level = np.column_stack([cluster.points[:, :2], np.full(len(cluster.rows), each.box.center[2])])
        is_outside &= ~each.box.holds(level, VOXEL_M)
    for own, part in clusters(taken(cluster.rows, is_outside)) if gone else ():
        instance = named_by_views(part, views, table.labels)
        if instance and instance.score.is_named and table.labels.names[instance.label] not in gone_labels:
            _report(part, instance, table, moment)
            is_kept[np.flatnonzero(is_outside)[own]] = False
    return Shape(taken(cluster.rows, is_kept), False) if is_kept.any() else cluster


def _those_within(cluster: Shape, instance: Instance | None, table: ObjectTable) -> list[int]:
    """The objects that went with the cluster. Much of one may lie close to a wall, and so seem to be there still."""
    found = []
    for number in sorted(table.established):
        trace = table.traces[number]
        has_its_label = instance and instance.label == table.instances[number].label
        if trace.is_changing and trace.shape.reaches(cluster.bounds):
            is_within = cluster.box.holds(trace.shape.points, 0.1).mean() >= IN_CLUSTER
            if is_within or _leaves_only_a_wall(trace) or (has_its_label and trace.vacancy >= LEAST_VACANCY):
                found.append(number)
    return found


def _leaves_only_a_wall(trace: Trace) -> bool:
    """Whether all that is left of a deep thing is upright and flat. The map then took in the wall behind it."""
    left = taken(trace.shape.samples, trace.empty <= 0)
    if trace.vacancy < CHANGING or not len(left):
        return False
    _, depth_m, height_m = Shape(left, False).box.size
    return depth_m < min(WALL_M, trace.shape.box.size[1] / 2) and height_m > 2 * WALL_M


def _make_whole(cluster: Shape, table: ObjectTable) -> None:
    """The map may have had only the front or the top of what has gone. The rest helps to re-identify it."""
    for i in _gone_beside(cluster, table)[:1]:
        number, trace = table.vacated[i]
        whole = Shape(joined([trace.shape.rows, taken(cluster.rows, cluster.rows["instance"] < 0)]), False)
        table.vacated[i] = number, Trace.of(whole, trace.seen_s)
        # What is still there was never a part of it: the wall behind a plant, or the next chair.
        nearest = cKDTree(vectors(trace.shape.samples)["position"]).query(trace.shape.points)[1]
        rows = joined([taken(trace.shape.rows, trace.empty[nearest] >= 0), cluster.rows])
        color = rounded(np.median(vectors(Shape(rows, False).samples)["color"], axis=0))
        table.history.gone[number] = replace(table.history.gone[number], box=Shape(rows, False).box, color=color)


def _was_a_thing(cluster: Shape, instance: Instance, table: ObjectTable) -> bool:
    """The end of a sofa that was pushed aside was none. A chair that the map took for a part of its table was one."""
    owners, counts = np.unique(cluster.rows["instance"], return_counts=True)
    owner = table.instances.get(int(owners[counts.argmax()]))
    if owner and (owner.label == instance.label or not instance.score.is_named or owner.corrected):
        return False
    return is_credible(cluster, instance, table.geometry)


def _clear(table: ObjectTable, cluster: Shape, moment: Moment) -> None:
    """Remove its old voxels, unless that would leave too little of an object that stays."""
    changes = {}
    before = table.geometry
    for key, block in before.around(*cluster.bounds).blocks.items():
        is_stale = (block.rows["last_s"] <= moment.round_s) & cluster.is_near(block.points, VOXEL_M)
        changes[key] = taken(block.rows, ~is_stale)
    table.geometry = before.with_blocks(changes)
    owners = table.established.intersection(np.unique(cluster.rows["instance"]).tolist())
    if any(len(table.rows_of(number)) < table.instances[number].least_voxels for number in owners):
        table.geometry = before
