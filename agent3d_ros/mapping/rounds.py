"""Keeping a map's size and its objects in bounds, however often a place is visited."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.mapping.changes.traces import is_sighting
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.objects import Crop
from agent3d_ros.tracking.registration.depth_test import DepthTest

OWN_SHARE = 0.25  # an earlier view stays if no newer one shows this share of it
MOST_MISSES = 2


def views_to_keep(keyframes: Sequence[Keyframe], earlier: int, table: ObjectTable) -> list[int]:
    """All but those of the `earlier` first ones that newer views repeat. Every object keeps a view."""
    kept = set(range(earlier, len(keyframes)))
    is_labelled = [bool(each.observation and each.observation.region_count) for each in keyframes]
    covered: set[int] = set()
    for number in reversed(range(len(keyframes))):
        cells = keyframes[number].cells.tolist()
        if number in kept or sum(cell not in covered for cell in cells) >= OWN_SHARE * len(cells):
            kept.add(number)
            covered.update(cells if is_labelled[number] or not any(is_labelled) else ())
    for number, instance in table.instances.items():
        if not kept.intersection(crop.view for crop in instance.crops):
            table.instances[number] = instance = _with_a_kept_view(table, number, keyframes, kept)
            kept.update([crop.view for crop in instance.crops[:1]] or instance.views[:1])
    return sorted(kept)


def _with_a_kept_view(table: ObjectTable, number: int, keyframes: Sequence[Keyframe], kept: set[int]) -> Instance:
    """The object as it is, if no kept view shows most of it."""
    instance, shape = table.instances[number], table.traces[number].shape
    near = [view for view in sorted(kept) if shape.reaches(keyframes[view].bounds)]
    shown = {view: len(keyframes[view].view.shows(shape.points)[0]) for view in near}
    for view in sorted(near, key=lambda view: -shown[view])[:3]:
        box = keyframes[view].view.box_around(shape.points, least_share=0.4)
        if box and is_sighting(shape.seen_by(DepthTest(keyframes[view].view))):
            return replace(instance, views=(view,), crops=(Crop(view, tuple(np.round(box, 4).tolist())),))
    return instance


def withdraw_doubted(table: ObjectTable, keyframes: Sequence[Keyframe]) -> None:
    """What one round found, and the next ones saw again without finding it, was a mistake."""
    for number in sorted(table.history.doubted.keys() & table.established - table.found):
        shape = table.traces[number].shape
        looks = (DepthTest(each.view) for each in keyframes if shape.reaches(each.bounds))
        table.history.doubted[number] += any(is_sighting(shape.seen_by(look)) for look in looks)
        if table.history.doubted[number] >= MOST_MISSES:
            table.history.forget(number)
            table.drop(number)
