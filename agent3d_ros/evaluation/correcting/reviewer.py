"""A scripted person at the review page. It sees the map, knows the true boxes, and acts only by the page's requests."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation import metrics
from agent3d_ros.evaluation.accuracy.named_objects import LIKE_SIZE, judge_names
from agent3d_ros.evaluation.accuracy.objects import bounds_of
from agent3d_ros.evaluation.correcting.page_client import PageClient
from agent3d_ros.evaluation.correcting.pointing import aligned_pictures, prompts_for
from agent3d_ros.evaluation.truth.boxes import TrueBox, bounds_around
from agent3d_ros.evaluation.truth.objects import same_kind
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

PHOTOS_TRIED = 4
Fields = dict[str, Any]


class Reviewer:
    def __init__(
        self, page: PageClient, shown: Callable[[], SemanticMap], boxes: Sequence[TrueBox], aligned_from_map: Array
    ) -> None:
        self.page = page
        self._shown = shown
        self._boxes = boxes
        self._aligned_from_map = aligned_from_map

    def answer(self, entry: Fields, confirms: bool) -> None:
        """With one correction at most. Where the truth does not tell, it makes none."""
        things = {thing.id: thing for thing in self._shown().objects}
        if not things.keys() >= set(entry["objects"]):
            return
        own = [things[number] for number in entry["objects"]]
        found = self._found()
        lacking = [box for box in self._boxes if box not in found.values()]
        if entry["kind"] == "name":
            fields = self._about_name(own[0], found, lacking, confirms)
        elif entry["kind"] == "double":
            is_one = any(own[0].id in found and self._holds(found[own[0].id], each) for each in own[1:])
            fields = {"action": "merge", "target": own[0].id, "other": own[1].id} if is_one else None
            fields = None if own[1].id in found else fields
        else:
            click = {"action": "split", "target": own[0].id} if own else {"action": "add"}
            click |= {"view": entry["crop"]["view"], "points": entry["crop"]["box"]}
            place = self._aligned([entry["center"]])
            fields = self._best_mask(click, [box for box in lacking if box.holds(place)[0]])[1]
        if fields:
            with suppress(InputError):
                self.page.edit(**fields)

    def lacking(self) -> list[TrueBox]:
        found = self._found().values()
        return [box for box in self._boxes if box not in found]

    def add_from_photos(self, true: TrueBox) -> None:
        """It draws a box, or clicks, in the photos that show the thing best, until an outline fits."""
        tried = []
        for view, prompts in prompts_for(true, self._pictures, PHOTOS_TRIED):
            tried += [self._best_mask({"action": "add", "view": view, "points": p}, [true]) for p in prompts.values()]
            if max(overlap for overlap, _ in tried) >= metrics.LEAST_IOU:
                break
        for _, fields in sorted(tried, key=lambda each: -each[0]):
            with suppress(InputError):
                if fields:
                    self.page.edit(**fields)
                    return

    @cached_property
    def _pictures(self) -> list[Array]:
        return aligned_pictures(self._shown(), self._aligned_from_map)

    def _found(self) -> dict[int, TrueBox]:
        """The true thing of each object that is rightly named."""
        named = [thing for thing in self._shown().objects if thing.is_named]
        fits = [same_kind(thing.label, box.label) and self._holds(box, thing) for thing in named for box in self._boxes]
        overlaps = metrics.box_iou([self._bounds(thing) for thing in named], [box.bounds for box in self._boxes])
        return {named[i].id: self._boxes[j] for i, j in metrics.one_to_one(overlaps, np.reshape(fits, overlaps.shape))}

    def _about_name(
        self, thing: MapObject, found: dict[int, TrueBox], lacking: list[TrueBox], confirms: bool
    ) -> Fields | None:
        if thing.id in found:
            return {"action": "confirm", "target": thing.id} if confirms else None
        if true := self._best_fit(self._bounds(thing), lacking)[1]:
            return {"action": "label", "target": thing.id, "text": true.label}
        if not thing.is_named or judge_names([thing], self._boxes, self._aligned_from_map) == [None]:
            return None
        wholes = [
            number for number, box in found.items() if same_kind(thing.label, box.label) and self._holds(box, thing)
        ]
        if wholes:
            return {"action": "merge", "target": wholes[0], "other": thing.id}
        return {"action": "remove", "target": thing.id}

    def _best_mask(self, click: Fields, boxes: list[TrueBox]) -> tuple[float, Fields | None]:
        best: tuple[float, Fields | None] = (0.0, None)
        with suppress(InputError):
            for choice, mask in enumerate(self.page.ask("masks", **click)["masks"] if boxes else ()):
                heights = [mask["center"][2] + side * mask["size"][2] for side in (-0.5, 0.5)]
                corners = self._aligned([(x, y, z) for x, y in mask["footprint"] for z in heights])
                overlap, true = self._best_fit(bounds_around(corners), boxes)
                if true and overlap > best[0]:
                    best = (overlap, click | {"text": true.label, "choice": choice})
        return best

    @staticmethod
    def _best_fit(bounds: Array, boxes: list[TrueBox]) -> tuple[float, TrueBox | None]:
        """Of the true things that hold its middle and are about as large, the one that it overlaps most."""
        fits: list[tuple[float, TrueBox | None]] = [(0.0, None)]
        for box in boxes:
            ratio = np.ptp(bounds, axis=0).max() / np.ptp(box.bounds, axis=0).max()
            if box.holds(bounds.mean(axis=0)) and 1 / LIKE_SIZE < ratio < LIKE_SIZE:
                fits.append((float(metrics.box_iou([bounds], [box.bounds])[0, 0]), box))
        return max(fits, key=lambda each: each[0])

    def _holds(self, box: TrueBox, thing: MapObject) -> bool:
        return bool(box.holds(self._aligned([thing.center]))[0])

    def _bounds(self, thing: MapObject) -> Array:
        return bounds_of(thing, self._aligned_from_map)

    def _aligned(self, points: Sequence[Sequence[float]]) -> Array:
        return poses.apply(self._aligned_from_map, np.array(points))
