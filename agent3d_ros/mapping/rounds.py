"""Mapping goes in rounds. The views of the current round check what earlier ones found, and name what is new.

Ending a round keeps a map's views and objects from piling up, however often a place is visited.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.changes.traces import Shape, is_sighting
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.selection import Instance, crop_around
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.mapping.shared_map import SharedMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.tracking.registration.depth_test import DepthTest

OWN_SHARE = 0.25  # an earlier view stays if it is needed for this share of what it shows
ENOUGH_VIEWS = 4  # of earlier rounds, for one place. One of the present round replaces them all.


def close_round(shared: SharedMap) -> None:
    keyframes = shared.keyframes
    clock = shared.integrator.clock
    with shared.lock:
        if not keyframes.labelled:  # only labelled keyframes outlive a round
            for keyframe in keyframes.kept:
                keyframes.label(keyframe, Observation(keyframe.view))
        if shared.integrator.frames_used:
            clock.round_s = clock.now_s
        table = shared.objects.fork(shared.geometry)
        table.establish(clock.round_s)
        keyframes.close_round()
        shared.commit(table, table.geometry)


def retire_views(shared: SharedMap) -> int:
    """Gives the number of views that were dropped."""
    with shared.lock:
        keyframes = list(shared.keyframes.labelled)
        earlier = shared.keyframes.earlier
        closures = shared.closures
        table = shared.objects.fork(VoxelMap())
    if not 0 < earlier < len(keyframes):
        return 0
    kept = views_to_keep(keyframes, earlier, table)
    numbers = {old: new for new, old in enumerate(kept)}
    table.instances = {number: instance.renumbered(numbers) for number, instance in table.instances.items()}
    with shared.lock:
        if len(kept) == len(keyframes) or shared.closures != closures:
            return 0
        labelled_meanwhile = range(len(keyframes), len(shared.keyframes.labelled))
        shared.keyframes.keep_only([*kept, *labelled_meanwhile])
        shared.commit(table, shared.geometry)
    return len(keyframes) - len(kept)


def views_to_keep(keyframes: Sequence[Keyframe], earlier: int, table: ObjectTable) -> list[int]:
    """All but those of the `earlier` first ones that newer views repeat. Every object keeps a view."""
    kept = set(range(earlier, len(keyframes)))
    is_unlabelled_map = not any(keyframe.has_regions for keyframe in keyframes)
    covered = Counter[int]()
    for number in reversed(range(len(keyframes))):
        keyframe = keyframes[number]
        cells = (keyframe.named_cells if keyframe.has_regions else keyframe.cells).tolist()
        if number in kept or sum(covered[cell] < ENOUGH_VIEWS for cell in cells) >= OWN_SHARE * len(cells):
            kept.add(number)
            if keyframe.has_regions or is_unlabelled_map:
                covered.update(dict.fromkeys(cells, 1 if number < earlier else ENOUGH_VIEWS))
    for number, instance in table.instances.items():
        if instance.is_small and instance.crops:  # any other view may be too far to tell it from its like
            kept.add(instance.crops[0].view)
        elif not kept.intersection(crop.view for crop in instance.crops):
            instance = _with_a_kept_view(instance, table.traces[number].shape, keyframes, kept)
            table.instances[number] = instance
            kept.update([instance.crops[0].view] if instance.crops else instance.views[:1])
    return sorted(kept)


def _with_a_kept_view(instance: Instance, shape: Shape, keyframes: Sequence[Keyframe], kept: set[int]) -> Instance:
    """The object as it is, if no kept view shows most of it."""
    near = {number: keyframes[number].view for number in sorted(kept) if shape.reaches(keyframes[number].bounds)}
    shown = {number: len(view.shows(shape.points)[0]) for number, view in near.items()}
    for number in sorted(near, key=lambda number: -shown[number])[:3]:
        crop = crop_around(shape.points, number, near[number], least_share=0.4)
        if crop and is_sighting(shape.seen_by(DepthTest(near[number]))):
            return replace(instance, views=(number,), crops=(crop,))
    return instance
