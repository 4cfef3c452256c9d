"""Pointing at things in a photo: the objects that it shows, and the masks that a click may mean."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from agent3d_ros.core.errors import InputError, explain
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.editing.clicks import ClickMask, MaskModels, click_masks, ranked, with_cutout
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap

log = logging.getLogger(__name__)
STRIDE = 2
LEAST_POINTS = 6  # of an object in a photo, at that stride
KEPT_OFFERS = 16
MOST_LABELS = 5


class Pointer:
    """It keeps the masks that it offered, so that an edit gets the very one that a person saw and chose."""

    def __init__(self, load: Callable[[], MaskModels]) -> None:
        self._load = load
        self._models: MaskModels | None = None
        self._made_with: dict[str, str] = {}
        self._lock = threading.Lock()  # for the models
        self._background = ThreadPoolExecutor(1, "photos")
        self._shown: View | None = None
        self._offers: dict[tuple, list[ClickMask]] = {}

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def prepare(self, view: View, built: SemanticMap) -> None:
        """In the background, and only if it is still the one that is shown when its turn comes."""

        def work() -> None:
            try:
                with self._lock:
                    if self._shown is view:
                        self._models_for(built).prepare(view)
            except Exception as error:  # a click meets the same, and tells the page
                log.debug("The photo is not prepared: %s", explain(error))

        self._shown = view
        self._background.submit(work)

    def offer(self, edit: Edit, built: SemanticMap) -> list[dict[str, Any]]:
        with self._lock:
            offered = click_masks(replace(edit, text=""), built, lambda: self._models_for(built))
            self._offers = dict([*self._offers.items(), (_key(edit, built), offered)][-KEPT_OFFERS:])
        return [_described(each, built) for each in offered]

    def chosen(self, edit: Edit, built: SemanticMap) -> Edit:
        """With its cutout, and with the `choice` by which the command line or a mapper would get the same mask."""
        offered = self._offers.get(_key(edit, built), [])
        if edit.choice >= len(offered):
            raise InputError("That outline is no longer on offer. Click the thing again.")
        mask = offered[edit.choice]
        edit = replace(edit, choice=ranked(offered, built.label_set.broader(edit.text)).index(mask))
        with self._lock:
            return with_cutout(edit, mask, built, lambda: self._models_for(built))

    def _models_for(self, built: SemanticMap) -> MaskModels:
        if not self._models or self._made_with != built.provenance.models:
            self._models = self._load()
            self._made_with = built.provenance.models
        return self._models


def photo_key(view: View) -> str:
    """A view's number may come to mean another while a mapper runs."""
    return view.stored_jpeg.checksum[:12]


def objects_in(view: View, built: SemanticMap) -> list[dict[str, Any]]:
    """The id and the box of each object that the photo shows."""
    points, is_measured = view.points(STRIDE)
    owners = built.geometry.values_at(points, "instance")
    places = (np.argwhere(is_measured)[:, ::-1] + 0.5) / is_measured.shape[::-1]
    numbers, counts = np.unique(owners[owners >= 0], return_counts=True)
    return [
        {"id": number, "box": np.percentile(places[owners == number], [1, 99], axis=0).ravel().round(4).tolist()}
        for number in numbers[counts >= LEAST_POINTS].tolist()
    ]


def _key(edit: Edit, built: SemanticMap) -> tuple:
    view = built.observations[edit.view or 0].view
    return edit.action, edit.target, edit.view, edit.points, photo_key(view), view.map_from_camera.tobytes()


def _described(offer: ClickMask, built: SemanticMap) -> dict[str, Any]:
    """Its outlines in shares of the photo, its box in the map, and what the models took its regions for."""
    contours = cv2.findContours(offer.mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    outlines = [((each[:, 0] + 0.5) / offer.mask.shape[::-1]).round(4).tolist() for each in contours]
    observation = built.observations[offer.view]
    labels = []
    if observation.region_count:
        pixels = np.bincount(observation.regions[offer.mask] + 1, minlength=observation.region_count + 1)[1:]
        chances = pixels @ observation.probabilities
        labels = [built.label_set.labels[i] for i in np.argsort(-chances) if chances[i] > 0]
    return {
        "outlines": outlines,
        "center": offer.box.center,
        "size": offer.box.size,
        "footprint": offer.box.footprint,
        "is_building": offer.is_building,
        "labels": [label.name for label in labels if not label.structure][:MOST_LABELS],
    }
