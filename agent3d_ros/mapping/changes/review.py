"""Checking the known objects against newer views. No model is needed to see that a thing is there, or is not."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.changes.lumps import Lump, lump_at
from agent3d_ros.mapping.changes.place_looks import PlaceLook, small_region_at
from agent3d_ros.mapping.changes.traces import LARGE_TOLERANCE, Shape, Trace, is_sighting
from agent3d_ros.mapping.changes.unexplained_geometry import pixels_on
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.selection import MOST_CROPS
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.history import Sighting
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, UNSEEN, DepthTest

BACKGROUND_STEP = 40  # one in so many voxels is used to check a view
LEAST_BACKGROUND = 30  # a share is never taken of fewer points
MISPLACED = 0.25  # a view that sees through more of the walls has a wrong pose
RELIT = 0.25  # and one that sees more of everything in other colours has another light
GONE_REGION = 0.4  # a region is dropped if this share of it lies on a thing that has gone
RENEWED_M = 0.05  # an object takes the new voxels that are this near to its trace
DRIFTED_M = 0.12  # or this near, if it has few left
WITNESSES = 2
DOUBTFUL_ODDS = 0.7  # about half of what like size and colour give


def review(
    table: ObjectTable,
    keyframes: Sequence[Keyframe],
    reference: VoxelMap,
    moment: Moment,
    labelled: Sequence[Keyframe] = (),
    kept: Sequence[Keyframe] = (),
) -> list[Lump]:
    """`reference` is the geometry before these keyframes changed it. The objects' views index `labelled`, and `kept`
    are all the keyframes of this round. Gives the small things that may have been replaced, for a model to look at.
    """
    views = [each.view for each in labelled]
    numbers = list(table.traces)
    looked_at = set()
    bounds = np.reshape([table.traces[number].shape.bounds for number in numbers], (-1, 2, 3))
    for keyframe in sorted(keyframes, key=lambda each: each.time_s):
        near = [numbers[i] for i in overlapping(bounds, keyframe.bounds)]
        near = [number for number in near if table.traces[number].taken_s < keyframe.time_s]
        looked_at.update(near)
        if near or len(table.background.geometry):
            _look_for(table, near, keyframe, reference, moment, views)
    in_doubt = []
    for number in sorted(looked_at):
        is_lost = number in table.established and not _renew_voxels(table, number, moment)
        before = _as_it_was(table, number, labelled, moment)
        trace = table.traces[number]
        if trace.is_gone and not is_lost and _has_kept_its_color(table, number, labelled, kept):
            table.traces[number] = replace(Trace.of(trace.shape, trace.seen_s), taken_s=trace.taken_s)
        if table.traces[number].is_gone or is_lost:
            table.mark_gone(number, moment)
        elif before and (now := lump_at(before.bounds, kept)):
            # Two small things may differ by less than a depth test must allow for.
            usual_odds, high_odds = np.percentile(now.odds_of_being(before), [50, 90])
            if high_odds < 0:
                mark_replaced(table, number, moment)
            elif usual_odds < DOUBTFUL_ODDS:
                in_doubt.append(now)
        if before and number in table.history.gone:
            table.history.gone[number] = replace(table.history.gone[number], box=before.box, color=before.color)
    return in_doubt


def nearest_witnesses(gone: Trace, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """The views in which a model should make sure that a small thing has gone. Its few voxels may lie beside it."""
    shape = gone.shape
    later = [each for each in keyframes if each.time_s > gone.seen_s and shape.reaches(each.bounds)]
    clear = [
        each for each, states in zip(later, shape.seen_from(later), strict=True) if np.mean(states != UNSEEN) > 0.5
    ]
    return sorted(clear, key=lambda each: math.dist(each.view.map_from_camera[:3, 3], shape.box.center))[:WITNESSES]


def mark_replaced(table: ObjectTable, number: int, moment: Moment) -> None:
    """What this round took for sightings of it were of its successor, which needs those voxels and regions."""
    trace = table.traces[number]
    table.traces[number] = replace(trace, seen_s=min(trace.seen_s, moment.round_s))
    round_began = (moment.visit, moment.stamp_s - (moment.time_s - moment.round_s))
    sightings = table.history.sightings.get(number, ())
    table.history.sightings[number] = tuple(each for each in sightings if (each.visit, each.first) < round_began)
    table.mark_gone(number, moment)


def _has_kept_its_color(
    table: ObjectTable, number: int, labelled: Sequence[Keyframe], kept: Sequence[Keyframe]
) -> bool:
    """Errors of pose can leave a small thing's voxels beside it, where views see through them while it is there."""
    instance = table.instances.get(number)
    trace = table.traces[number]
    if not (instance and instance.is_small and labelled):
        return False
    points = instance.points_on(trace.shape.points)
    later = [each for each in kept if each.time_s > trace.seen_s]
    own = (labelled[view] for view in instance.views[:MOST_CROPS])
    return any(PlaceLook(small_region_at(points, each), each.view, later).has_color for each in own)


def _as_it_was(table: ObjectTable, number: int, labelled: Sequence[Keyframe], moment: Moment) -> Lump | None:
    """A small thing of an earlier round, measured in its own views of that time."""
    instance = table.instances.get(number)
    if not (instance and instance.is_small and labelled):
        return None
    views = (labelled[i] for i in instance.views)
    own = (each for each in views if each.time_s <= moment.round_s and each.view.has_photo)
    return lump_at(instance.bounds_on(table.traces[number].shape.points), own, least_views=1)


def _look_for(
    table: ObjectTable, near: list[int], keyframe: Keyframe, reference: VoxelMap, moment: Moment, views: Sequence[View]
) -> None:
    depth_test = DepthTest(keyframe.view)
    is_placed, trusts_color = _trust_in(depth_test, reference.around(*keyframe.bounds), table)
    if not is_placed:
        return
    table.background = table.background.after(depth_test, keyframe.bounds)
    for number in near:
        own_views = [views[i] for i in table.instances[number].views] if views and number in table.instances else []
        states = table.traces[number].shape.seen_by(depth_test, own_views)
        trace = table.traces[number].after(states, trusts_color)
        if is_sighting(states if trusts_color else np.where(states == UNLIKE, SHOWN, states)) and not trace.is_changing:
            trace = replace(trace, seen_s=keyframe.time_s)
            stamp_s = stamp_of(keyframe, moment)
            table.history.add_sighting(number, Sighting(moment.visit, stamp_s, stamp_s, trace.shape.box.center))
        table.traces[number] = trace


def stamp_of(keyframe: Keyframe, moment: Moment) -> float:
    return moment.stamp_s if keyframe.view.stamp_s is None else round(keyframe.view.stamp_s, 2)


def without_regions_on(gone: Trace, keyframe: Keyframe) -> Observation | None:
    """The keyframe's observation, less the regions that showed a thing that has gone since. None if it has none."""
    observation = keyframe.observation
    if not (observation and observation.stored) or keyframe.time_s > gone.seen_s:
        return None
    if not gone.shape.reaches(keyframe.bounds):
        return None
    on_it, sizes = pixels_on(gone.shape, keyframe)
    is_dropped = on_it > GONE_REGION * sizes
    return observation.without(is_dropped) if is_dropped.any() else None


def _trust_in(depth_test: DepthTest, background: VoxelMap, table: ObjectTable) -> tuple[bool, bool]:
    """Whether the view's pose is right, going by the walls; and whether its light is as before."""
    rows = joined(taken(block.rows, slice(None, None, BACKGROUND_STEP)) for block in background.blocks.values())
    states = depth_test.at(vectors(rows)["position"], vectors(rows)["color"], LARGE_TOLERANCE)
    is_wall = np.append(is_structure(table.labels, "wall"), False)[rows["label"]]
    through = np.sum(states[is_wall] == THROUGH) / max(np.sum(states[is_wall] != UNSEEN), LEAST_BACKGROUND)
    unlike = np.sum(states == UNLIKE) / max(np.isin(states, (SHOWN, UNLIKE)).sum(), LEAST_BACKGROUND)
    return bool(through <= MISPLACED), bool(unlike <= RELIT)


def _renew_voxels(table: ObjectTable, number: int, moment: Moment) -> bool:
    """Noise and drift replace an object's voxels with new ones. It takes those. False if too few are left."""
    shape = table.traces[number].shape
    count = len(table.rows_of(number))
    least = table.instances[number].least_voxels
    if not table.traces[number].is_gone:
        is_worn = count < max(len(shape.rows) / 2, least)
        count += _take(table, number, shape, DRIFTED_M if is_worn else RENEWED_M, moment.round_s, count < least)
    return count >= least


def _take(table: ObjectTable, number: int, shape: Shape, within_m: float, since_s: float, any_voxel: bool) -> int:
    """Give the object the free voxels near its trace that are newer than `since_s`, or else `any_voxel`."""
    instance = table.instances[number]
    changes = {}
    count = 0
    small = [other for other, each in table.instances.items() if each.is_small]
    for key, block in table.geometry.around(shape.bounds[0] - within_m, shape.bounds[1] + within_m).blocks.items():
        is_free: Array = (block.rows["instance"] < 0) & (block.rows["first_s"] > since_s)
        if any_voxel:  # a small thing may lie wholly in the voxels of what it stands on
            is_free = ~np.isin(block.rows["instance"], small) if shape.is_small else block.rows["instance"] < 0
        free = np.flatnonzero(is_free)
        free = free[shape.is_near(block.points[free], within_m) & shape.box.holds(block.points[free], within_m / 2)]
        if len(free):
            count += len(free)
            changes[key] = taken(block.rows, slice(None))
            changes[key]["instance"][free] = number
            if instance.score.is_named:
                changes[key]["label"][free] = instance.label
                changes[key]["confidence"][free] = instance.score.confidence
    table.geometry = table.geometry.with_blocks(changes)
    return count
