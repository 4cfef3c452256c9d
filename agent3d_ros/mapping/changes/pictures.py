"""A picture from before each change and one from after it. They are cut at once, since views are dropped later."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.pictures import crop, shrunk, to_jpeg
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import vectors
from agent3d_ros.mapping.changes.moved_objects import last_departure
from agent3d_ros.mapping.changes.traces import Shape
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.history import Change
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, DepthTest

PICTURE_PX = 256
BEYOND_DEPTH_M = 2.0  # a picture shows more than its depth reaches
IN_FRONT_M = 0.5
GOOD_SHARE = 0.6  # of what the best view shows
WHOLE_SHARE = 0.97  # of a thing's points lie in a picture that has all of it
BOX_COLOR = (255, 79, 216)


@dataclass(frozen=True)
class ChangePictures:
    by_name: dict[str, bytes]  # the JPEGs
    screen: Callable[[View], View]  # hides the people in a view that no model has looked at

    def add_to(
        self, table: ObjectTable, known: Sequence[Change], earlier: Sequence[Keyframe], current: Sequence[Keyframe]
    ) -> None:
        """For the table's changes that are not `known`. The keyframes are of earlier rounds and of this one."""
        old = set(known)
        earlier = [each for each in earlier if each.view.has_photo]
        current = [each for each in current if each.view.has_photo]
        table.history.changes = [
            change if change in old or any(change.pictures) else self._pictured(change, table, known, earlier, current)
            for change in table.history.changes
        ]

    def _pictured(
        self,
        change: Change,
        table: ObjectTable,
        known: Sequence[Change],
        earlier: Sequence[Keyframe],
        current: Sequence[Keyframe],
    ) -> Change:
        """Where no view proves a side of the change, the one of that time that best shows the place is taken."""
        left = next((trace.shape for number, trace in reversed(table.vacated) if number == change.object), None)
        taken = table.traces[change.object].shape if change.object in table.traces else None
        departure = last_departure(known, change.object)
        shape_before = taken if change.kind == "new" else left
        shape_after = left if change.kind == "gone" else taken
        before = after = None
        if change.kind == "moved" and departure:
            before = departure.pictures[0]
        elif shape_before:
            proofs = _proving(shape_before, [*earlier, *current], is_there=change.kind != "new")
            proofs = proofs[:1] if change.kind == "new" else proofs
            before = self._picture(shape_before, proofs or _facing(shape_before, earlier))
        if shape_after:
            proofs = _proving(shape_after, current, is_there=change.kind != "gone")
            after = self._picture(shape_after, proofs or _facing(shape_after, current))
        return replace(change, pictures=(before, after))

    def _picture(self, shape: Shape, keyframes: Sequence[Keyframe]) -> str | None:
        """From the last of them."""
        if not keyframes:
            return None
        view = keyframes[-1].view
        jpeg = _cut(view if keyframes[-1].observation else self.screen(view), shape)
        name = f"changes/{hashlib.sha256(jpeg).hexdigest()[:16]}.jpg"
        self.by_name[name] = jpeg
        return name


def _proving(shape: Shape, keyframes: Sequence[Keyframe], is_there: bool) -> list[Keyframe]:
    """Those that show well that the shape is there, or that it is not."""
    scores = {}
    for keyframe in (each for each in keyframes if shape.reaches(each.bounds)):
        states = shape.seen_by(DepthTest(keyframe.view))
        lead = int(np.sum(states == SHOWN) - np.isin(states, (UNLIKE, THROUGH)).sum())
        scores[keyframe] = lead if is_there else -lead
    return _best(scores, shape)


def _facing(shape: Shape, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """Those with the shape's place in the picture, and nothing well in front of it."""
    points = vectors(shape.samples)["position"].astype(float)
    scores = {}
    for keyframe in (each for each in keyframes if shape.reaches(each.bounds, BEYOND_DEPTH_M)):
        view = keyframe.view
        in_camera = poses.apply(poses.invert(view.map_from_camera), points)
        inside, rows, columns = view.intrinsics.strided(view.step).project(in_camera)
        depth_m = view.depth_mm[rows, columns] / 1000
        scores[keyframe] = int(np.sum((depth_m == 0) | (depth_m > in_camera[inside, 2] - IN_FRONT_M)))
    return _best(scores, shape)


def _best(scores: Mapping[Keyframe, int], shape: Shape) -> list[Keyframe]:
    """Those with all of its place in the picture come first; then labelled ones, which the detector has looked at."""
    least = max(GOOD_SHARE * max(scores.values(), default=0), 1)
    good = [keyframe for keyframe, score in scores.items() if score >= least]
    good = [keyframe for keyframe in good if _frames(keyframe.view, shape)] or good
    return [keyframe for keyframe in good if keyframe.observation] or good


def _frames(view: View, shape: Shape) -> bool:
    in_camera = poses.apply(poses.invert(view.map_from_camera), shape.points)
    return len(view.intrinsics.project(in_camera)[0]) >= WHOLE_SHARE * len(in_camera)


def _cut(view: View, shape: Shape) -> bytes:
    """A crop of the place and its surroundings, with a box drawn round the place."""
    color = view.color
    camera = view.intrinsics
    coarse = camera.strided(view.step)  # in which the view was chosen
    _, rows, columns = coarse.project(poses.apply(poses.invert(view.map_from_camera), shape.points))
    rows, columns = rows * view.step, columns * view.step
    left, top, right, bottom = (int(each) for each in (columns.min(), rows.min(), columns.max(), rows.max()))
    cv2.rectangle(color, (left, top), (right, bottom), BOX_COLOR, max(1, camera.width // 320))
    box = (left / camera.width, top / camera.height, right / camera.width, bottom / camera.height)
    return to_jpeg(shrunk(crop(color, box, margin=1.8, least_share=0.25), PICTURE_PX), 80)
