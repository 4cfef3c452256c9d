"""Checking the known objects against newer views. No model is needed to see that a thing is there, or is not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.changes.traces import TUNING, Shape, Trace, is_sighting
from agent3d_ros.mapping.changes.unexplained_geometry import pixels_on
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.table import Moment, ObjectTable
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.history import Sighting
from agent3d_ros.scene.objects import MIN_VOXELS
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, UNSEEN, DepthTest

BACKDROP_STEP = 40  # of the voxels
LEAST_BACKDROP = 30  # points, that a share is taken of
GONE_REGION = 0.4  # of a region lies on a thing that it goes with
RENEWED_M, DRIFTED_M = 0.05, 0.12  # from its trace, an object takes new voxels; and any free ones if it has few left


def review(table: ObjectTable, keyframes: Sequence[Keyframe], settled: VoxelMap, moment: Moment) -> None:
    """`settled` is the geometry before these keyframes changed it."""
    numbers, looked_at = list(table.traces), set()
    bounds = np.reshape([table.traces[number].shape.bounds for number in numbers], (-1, 2, 3))
    for keyframe in sorted(keyframes, key=lambda each: each.time_s):
        is_near = ((bounds[:, 0] < keyframe.bounds[1]) & (bounds[:, 1] > keyframe.bounds[0])).all(axis=1)
        near = [numbers[i] for i in np.flatnonzero(is_near) if table.traces[numbers[i]].taken_s < keyframe.time_s]
        looked_at.update(near)
        if near or len(table.backdrop.geometry):
            _look_for(table, near, keyframe, settled, moment)
    for number in sorted(looked_at):
        is_lost = number in table.established and not _holds_on(table, number, moment)
        if table.traces[number].is_gone or is_lost:
            table.see_off(number, moment)


def _look_for(table: ObjectTable, near: list[int], keyframe: Keyframe, settled: VoxelMap, moment: Moment) -> None:
    look = DepthTest(keyframe.view)
    is_placed, trusts_color = _trust_in(look, settled.around(*keyframe.bounds), table)
    if not is_placed:
        return
    table.backdrop = table.backdrop.after(look, keyframe.bounds)
    for number in near:
        states = table.traces[number].shape.seen_by(look)
        trace = table.traces[number].after(states, trusts_color)
        if is_sighting(states if trusts_color else np.where(states == UNLIKE, SHOWN, states)) and not trace.is_changing:
            trace, stamp_s = replace(trace, seen_s=keyframe.time_s), stamp_of(keyframe, moment)
            table.history.add_sighting(number, Sighting(moment.visit, stamp_s, stamp_s, trace.shape.box.center))
        table.traces[number] = trace


def stamp_of(keyframe: Keyframe, moment: Moment) -> float:
    return moment.stamp_s if keyframe.view.stamp_s is None else round(keyframe.view.stamp_s, 2)


def without_regions_on(gone: Trace, keyframe: Keyframe) -> Observation | None:
    """The keyframe's observation, less the regions that showed a thing that has gone since. None if it has none."""
    observation = keyframe.observation
    if not (
        observation and observation.stored and keyframe.time_s <= gone.seen_s and gone.shape.reaches(keyframe.bounds)
    ):
        return None
    on_it, sizes = pixels_on(gone.shape, keyframe)
    is_dropped = on_it > GONE_REGION * sizes
    return observation.without(is_dropped) if is_dropped.any() else None


def _trust_in(look: DepthTest, backdrop: VoxelMap, table: ObjectTable) -> tuple[bool, bool]:
    """Whether the view's pose is right, going by the walls; and whether its light is as before."""
    rows = joined(taken(block.rows, slice(None, None, BACKDROP_STEP)) for block in backdrop.blocks.values())
    states = look.at(vectors(rows)["position"], vectors(rows)["color"], TUNING.large)
    is_wall = np.array([*(label.structure == "wall" for label in table.labels.labels), False])[rows["label"]]
    through = np.sum(states[is_wall] == THROUGH) / max(np.sum(states[is_wall] != UNSEEN), LEAST_BACKDROP)
    unlike = np.sum(states == UNLIKE) / max(np.isin(states, (SHOWN, UNLIKE)).sum(), LEAST_BACKDROP)
    return bool(through <= TUNING.misplaced), bool(unlike <= TUNING.relit)


def _holds_on(table: ObjectTable, number: int, moment: Moment) -> bool:
    """Noise and drift replace an object's voxels with new ones. It takes those, and is lost only if there are none."""
    shape, instance = table.traces[number].shape, table.instances[number]
    count = len(table.rows_of(number))
    least = 1 if instance.outline is not None else MIN_VOXELS
    if not table.traces[number].is_gone:
        is_worn = count < max(len(shape.rows) / 2, least)
        count += _take(table, number, shape, DRIFTED_M if is_worn else RENEWED_M, moment.round_s, count < least)
    return count >= least


def _take(table: ObjectTable, number: int, shape: Shape, within_m: float, since_s: float, any_voxel: bool) -> int:
    """Give the object the free voxels near its trace that are newer than `since_s`, or else `any_voxel`."""
    instance, changes, count = table.instances[number], {}, 0
    small = [other for other, each in table.instances.items() if each.is_small]
    for key, block in table.geometry.around(shape.bounds[0] - within_m, shape.bounds[1] + within_m).blocks.items():
        is_free: Array = (block.rows["instance"] < 0) & (block.rows["first_s"] > since_s)
        if any_voxel:  # a small thing may lie wholly in the voxels of what it stands on
            is_free = ~np.isin(block.rows["instance"], small) if shape.is_small else block.rows["instance"] < 0
        free = np.flatnonzero(is_free)
        free = free[shape.is_near(block.points[free], within_m) & shape.box.holds(block.points[free], within_m / 2)]
        if len(free):
            changes[key], count = taken(block.rows, slice(None)), count + len(free)
            changes[key]["instance"][free] = number
            if instance.verdict.is_named:
                changes[key]["label"][free] = instance.label
                changes[key]["confidence"][free] = instance.verdict.confidence
    table.geometry = table.geometry.with_blocks(changes)
    return count
