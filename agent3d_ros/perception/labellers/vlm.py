"""Having a VLM name the regions of a view, by Set-of-Mark. The local models' view of them comes first."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import cv2
import numpy as np

from agent3d_ros.core.errors import ReplyError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.labellers.mark_namer import Marked, MarkNamer, Naming
from agent3d_ros.perception.labellers.marks import draw_marks
from agent3d_ros.perception.labellers.set_of_mark import draw_set_of_mark
from agent3d_ros.perception.observation import UNKNOWN_SUM, Observation, Words

log = logging.getLogger(__name__)
PICTURE_PX = 1280
SPECK_SHARE, SMALL_THING_SHARE = 0.0008, 0.0004  # of the picture. A smaller region gets no mark.
MISNAMED = 1e-4  # the chance that is left to the local models' labels, for where geometry rules the VLM's out


class VlmLabeller(Protocol):
    def begin(self, local: Observation) -> Callable[[], Observation]:
        """Is called for one view after another. What it gives does the asking, and may run beside the others."""


class PaperLabeller:
    """As published: every region is marked, and the label that the model gives it is all that counts."""

    def __init__(self, namer: MarkNamer) -> None:
        self._namer = namer

    def begin(self, local: Observation) -> Callable[[], Observation]:
        return partial(self._named, local) if local.region_count else lambda: local

    def _named(self, local: Observation) -> Observation:
        picture = draw_marks(local.view.color, local.regions, [str(i + 1) for i in range(local.region_count)])
        scores = np.zeros_like(local.probabilities)
        marked = Marked(local.view, local.regions)
        for mark, naming in unless_failed(lambda: self._namer.name(marked, [picture], with_words=False)).items():
            if naming.label is not None:
                scores[mark, naming.label] = 1
        return local.with_probabilities(scores)


class EveryRegionLabeller:
    """All but specks. A small thing that is too small for a mark keeps the local models' name."""

    def __init__(self, namer: MarkNamer) -> None:
        self._namer = namer

    def begin(self, local: Observation) -> Callable[[], Observation]:
        return partial(self._named, local) if is_markable(local).any() else lambda: local

    def _named(self, local: Observation) -> Observation:
        asked, color = np.flatnonzero(is_markable(local)).tolist(), local.view.color
        marked = Marked(local.view, marks_of(local, asked))
        picture = draw_set_of_mark(color, marked.marks, PICTURE_PX).picture
        answers = unless_failed(lambda: self._namer.name(marked, [picture, color]))
        is_kept = local.detected["is_small"] & bool(answers)
        return with_namings(local, {asked[mark]: naming for mark, naming in answers.items()}, is_kept)


def unless_failed(ask: Callable[[], dict[int, Naming]], otherwise: str = "stays unlabelled") -> dict[int, Naming]:
    try:
        return ask()
    except ReplyError as error:
        log.warning("A view %s. %s", otherwise, error)
        return {}


def is_markable(local: Observation) -> Array:
    """What a mask leaves along the rim of another may be long, but has no inside."""
    regions, window = local.regions, np.ones((3, 3), np.uint8)
    is_inside = cv2.erode(regions, window) == cv2.dilate(regions, window)
    shares, inner_shares = (
        np.bincount(each + 1, minlength=local.region_count + 1)[1:] / regions.size
        for each in (regions.ravel(), regions[is_inside])
    )
    return np.where(local.detected["is_small"], shares >= SMALL_THING_SHARE, inner_shares >= SPECK_SHARE)


def marks_of(local: Observation, regions: list[int]) -> Array:
    """Those regions alone, numbered in their order."""
    numbers = np.full(local.region_count + 1, -1, np.int16)
    numbers[regions] = np.arange(len(regions))
    return numbers[local.regions]


def with_namings(local: Observation, namings: dict[int, Naming], is_kept: Array) -> Observation:
    """Of the regions that have no naming, those that are not kept get no vote."""
    own = local.probabilities
    probabilities, words = own * is_kept[:, None], [Words()] * len(own)
    for region, naming in namings.items():
        words[region] = naming.words
        probabilities[region] = own[region] * (UNKNOWN_SUM if naming.label is None else MISNAMED)
        if naming.label is not None:
            probabilities[region, naming.label] += 1 - MISNAMED
    return replace(local.with_probabilities(probabilities), words=tuple(words))
