"""Having a VLM name the regions of a view, by Set-of-Mark. It starts from the local models' observation."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import cv2
import numpy as np

from agent3d_ros.core.errors import ReplyError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import palette
from agent3d_ros.perception.labellers.mark_namer import Marked, MarkNamer, Naming
from agent3d_ros.perception.labellers.marks import draw_marks
from agent3d_ros.perception.labellers.set_of_mark import draw_set_of_mark
from agent3d_ros.perception.observation import UNKNOWN_SUM, Observation, Words
from agent3d_ros.perception.region_maps import only_regions, region_sizes

log = logging.getLogger(__name__)
PICTURE_PX = 1280
LEAST_REGION_SHARE = 0.0008  # of the picture. A smaller region gets no mark.
LEAST_SMALL_THING_SHARE = 0.0004
MISNAMED = 1e-4  # the probability that the local models' labels keep, in case geometry rules out the VLM's


class VlmLabeller(Protocol):
    def begin(self, local: Observation) -> Callable[[], Observation]:
        """Is called for the views in order. The function that it returns asks the VLM, and may run in any thread."""


@dataclass(frozen=True)
class PaperLabeller:
    """As published: every region is marked, and the label that the model gives it is all that counts."""

    namer: MarkNamer

    def begin(self, local: Observation) -> Callable[[], Observation]:
        return partial(self._named, local) if local.region_count else lambda: local

    def _named(self, local: Observation) -> Observation:
        tags = [str(region + 1) for region in range(local.region_count)]
        picture = draw_marks(local.view.color, local.regions, tags, palette(len(tags)))
        scores = np.zeros_like(local.probabilities)
        marked = Marked(local.view, local.regions)
        for mark, naming in unless_failed(lambda: self.namer.name(marked, [picture], with_words=False)).items():
            if naming.label is not None:
                scores[mark, naming.label] = 1
        return local.with_probabilities(scores)


@dataclass(frozen=True)
class EveryRegionLabeller:
    """Marks all but the tiniest regions. A small thing with no mark keeps the local models' name."""

    namer: MarkNamer

    def begin(self, local: Observation) -> Callable[[], Observation]:
        return partial(self._named, local) if is_markable(local).any() else lambda: local

    def _named(self, local: Observation) -> Observation:
        asked = np.flatnonzero(is_markable(local)).tolist()
        color = local.view.color
        marked = Marked(local.view, only_regions(local.regions, asked))
        picture = draw_set_of_mark(color, marked.marks, PICTURE_PX).picture
        answers = unless_failed(lambda: self.namer.name(marked, [picture, color]))
        is_kept = local.detected["is_small"] & bool(answers)
        return with_namings(local, {asked[mark]: naming for mark, naming in answers.items()}, is_kept)


def unless_failed(ask: Callable[[], dict[int, Naming]], otherwise: str = "stays unlabelled") -> dict[int, Naming]:
    try:
        return ask()
    except ReplyError as error:
        log.warning("A view %s. %s", otherwise, error)
        return {}


def is_markable(local: Observation) -> Array:
    """Only a region's inner pixels count, since a sliver along another mask's rim may be long, but has none."""
    regions = local.regions
    window = np.ones((3, 3), np.uint8)
    is_inner = cv2.erode(regions, window) == cv2.dilate(regions, window)
    shares = region_sizes(regions, local.region_count) / regions.size
    inner_shares = region_sizes(regions[is_inner], local.region_count) / regions.size
    return np.where(local.detected["is_small"], shares >= LEAST_SMALL_THING_SHARE, inner_shares >= LEAST_REGION_SHARE)


def with_namings(local: Observation, namings: dict[int, Naming], is_kept: Array) -> Observation:
    """A region with no naming keeps the local models' probabilities if `is_kept`, and otherwise gets zeros."""
    own = local.probabilities
    probabilities = own * is_kept[:, None]
    words = [Words()] * len(own)
    for region, naming in namings.items():
        words[region] = naming.words
        probabilities[region] = own[region] * (UNKNOWN_SUM if naming.label is None else MISNAMED)
        if naming.label is not None:
            probabilities[region, naming.label] += 1 - MISNAMED
    return replace(local.with_probabilities(probabilities), words=tuple(words))
