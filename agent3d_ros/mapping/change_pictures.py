"""A picture from before each change and one from after it. They are cut at once, since views are dropped later."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.pictures import crop, shrunk, to_jpeg
from agent3d_ros.core.view import View
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.object_table import ObjectTable
from agent3d_ros.mapping.traces import Shape
from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Change
from agent3d_ros.tracking.looks import SHOWN, THROUGH, UNLIKE, Look

PICTURE_PX = 256
SAME_PLACE_M = 0.01
GOOD_SHARE = 0.6  # of what the best view shows
_MARK = (255, 79, 216)


class ChangePictures:
    """`by_name` has the JPEGs. `screen` hides the people in a view that no model has looked at."""

    def __init__(self, stored: Mapping[str, bytes], screen: Callable[[View], View]) -> None:
        self.by_name, self._screen = dict(stored), screen

    def add_to(self, table: ObjectTable, earlier: Sequence[Change], keyframes: Sequence[Keyframe]) -> None:
        """For the table's changes that are not among the `earlier` ones. `keyframes` are in the order of time."""
        known, keyframes = set(earlier), [each for each in keyframes if each.view.has_photo]
        table.history.changes = [
            change
            if change in known or any(change.pictures)
            else self._with_pictures(change, table, earlier, keyframes)
            for change in table.history.changes
        ]

    def _with_pictures(
        self, change: Change, table: ObjectTable, earlier: Sequence[Change], keyframes: Sequence[Keyframe]
    ) -> Change:
        left = next((each.shape for _, each in reversed(table.vacated) if _is_at(each.shape, change.before)), None)
        taken = table.traces[change.object].shape if change.after and change.object in table.traces else None
        departures = (each for each in reversed(earlier) if each.kind == "gone" and each.before == change.before)
        departure = next(departures, None) if change.kind == "moved" else None
        if change.kind == "new":
            before = self._picture(taken, keyframes, is_there=False, is_newest=False)
        else:
            before = departure.pictures[0] if departure else self._picture(left, keyframes, True, is_newest=True)
        after = self._picture(left if change.kind == "gone" else taken, keyframes, change.kind != "gone", True)
        return replace(change, pictures=(before, after))

    def _picture(
        self, shape: Shape | None, keyframes: Sequence[Keyframe], is_there: bool, is_newest: bool
    ) -> str | None:
        """Of the views that show well that the shape is there, or that it is not: the newest or the oldest."""
        if shape is None:
            return None
        scores = {}
        for keyframe in (each for each in keyframes if shape.reaches(each.bounds, 2.0 * (not is_there))):
            states = shape.seen_by(Look(keyframe.view))
            lead = int(np.sum(states == SHOWN) - np.isin(states, (UNLIKE, THROUGH)).sum())
            scores[keyframe] = lead if is_there else -lead
        least = max(GOOD_SHARE * max(scores.values(), default=0), 1)
        good = [keyframe for keyframe, score in scores.items() if score >= least]
        good = [keyframe for keyframe in good if keyframe.observation] or good
        if not good:
            return None
        best = good[-1 if is_newest else 0]
        jpeg = _cut(best.view if best.observation else self._screen(best.view), shape)
        self.by_name[name := f"changes/{hashlib.sha256(jpeg).hexdigest()[:16]}.jpg"] = jpeg
        return name


def _is_at(shape: Shape, center: Triple | None) -> bool:
    return center is not None and math.dist(shape.box.center, center) < SAME_PLACE_M


def _cut(view: View, shape: Shape) -> bytes:
    """The place with what is round it, in a frame."""
    color, camera = view.color, view.intrinsics
    _, rows, columns = camera.project(poses.apply(poses.invert(view.map_from_camera), shape.points))
    left, top, right, bottom = (int(each) for each in (columns.min(), rows.min(), columns.max(), rows.max()))
    cv2.rectangle(color, (left, top), (right, bottom), _MARK, max(1, camera.width // 320))
    box = (left / camera.width, top / camera.height, right / camera.width, bottom / camera.height)
    return to_jpeg(shrunk(crop(color, box, margin=1.8, least_share=0.25), PICTURE_PX), 80)
