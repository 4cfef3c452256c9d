"""Having a VLM name the regions of a view, by Set-of-Mark. The local models' view of them comes first."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import cv2
import numpy as np
from pydantic import BaseModel

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import ReplyError
from agent3d_ros.core.view import View
from agent3d_ros.perception.labels import LabelSet, label_named
from agent3d_ros.perception.marks import draw_marks
from agent3d_ros.perception.observation import UNKNOWN_SUM, Observation, Words
from agent3d_ros.perception.set_of_mark import draw_set_of_mark
from agent3d_ros.vlm.client import Vlm

log = logging.getLogger(__name__)
UNKNOWN = "unknown"
PICTURE_PX = 1280
SPECK_SHARE, SMALL_THING_SHARE = 0.0008, 0.0004  # of the picture. A smaller region gets no mark.
MISNAMED = 1e-4  # the chance that is left to the local models' labels, for where geometry rules the VLM's out
MOST_WORDS = 120  # characters
TOKENS_PER_MARK = 25


class VlmLabeller(Protocol):
    def begin(self, local: Observation) -> Callable[[], Observation]:
        """Is called for one view after another. What it gives does the asking, and may run beside the others."""


@dataclass(frozen=True, eq=False)
class Marked:
    """What a request's picture was made from. `marks` numbers the pixels of the view's depth from 0."""

    view: View
    marks: Array


@dataclass(frozen=True)
class Naming:
    """`label` is None where none of the set fits."""

    label: int | None
    words: Words = Words()  # noqa: RUF009


class PlainMark(BaseModel):
    mark: int
    label: str


class Mark(PlainMark):
    name: str = ""
    words: str = ""


class PlainMarks(BaseModel):
    marks: list[PlainMark]


class Marks(BaseModel):
    marks: list[Mark]


class MarkNamer:
    """One request about one marked picture."""

    def __init__(self, labels: LabelSet, vlm: Vlm) -> None:
        self._labels, self._vlm = labels, vlm

    def name(self, marked: Marked, pictures: list[Array], with_words: bool = True) -> dict[int, Naming]:
        """By the marks' numbers from 0. Raises ReplyError."""
        count, names = int(marked.marks.max()) + 1, self._labels.names
        prompt = self._vlm.prompt("name_marks", count=count, labels=names, plain=len(pictures) > 1, words=with_words)
        choices = {"mark": range(1, count + 1), "label": [*names, UNKNOWN]}
        shape: Any = Marks if with_words else PlainMarks
        tokens = 300 + TOKENS_PER_MARK * count * (2 if with_words else 1)
        reply = self._vlm.structured(prompt, pictures, shape, partial(self._check, count), choices, tokens, marked)
        return {mark.mark - 1: self._naming(Mark(**dict(mark))) for mark in reply.marks}

    def _naming(self, mark: Mark) -> Naming:
        description = " ".join("".join(c if c.isprintable() else " " for c in mark.words).split())[:MOST_WORDS]
        if (index := self._labels.index_of(mark.label)) is not None:
            return Naming(index, Words(description=description))
        own = (
            None if mark.name.strip().casefold() in (UNKNOWN, "unnamed", "none") else label_named(mark.name.casefold())
        )
        if (index := self._labels.index_of(own.name) if own else None) is not None or own is None:
            return Naming(index, Words(description=description))
        return Naming(None, Words(own.name, description))

    def _check(self, count: int, reply: Marks | PlainMarks) -> None:
        numbers = [mark.mark for mark in reply.marks]
        if not numbers:
            raise ValueError("no mark is named")
        if wrong := sorted({n for n in numbers if not 1 <= n <= count or numbers.count(n) > 1}):
            raise ValueError(
                f"the marks run from 1 to {count}, each named once, but {wrong} are repeated or do not exist"
            )
        given = {mark.label for mark in reply.marks if mark.label.casefold() != UNKNOWN}
        if strange := sorted(label for label in given if self._labels.index_of(label) is None):
            raise ValueError(f"{strange} are not in the list of labels; use the closest one, or {UNKNOWN}")


class PaperLabeller:
    """As published: every region is marked, and the label that the model gives it is all that counts."""

    def __init__(self, namer: MarkNamer) -> None:
        self._namer = namer

    def begin(self, local: Observation) -> Callable[[], Observation]:
        return partial(self._named, local) if local.region_count else lambda: local

    def _named(self, local: Observation) -> Observation:
        picture = draw_marks(local.view.color, local.regions, [str(i + 1) for i in range(local.region_count)])
        scores = np.zeros_like(local.probabilities)
        for mark, naming in ask(self._namer, Marked(local.view, local.regions), [picture], with_words=False).items():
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
        answers = ask(self._namer, marked, [draw_set_of_mark(color, marked.marks, PICTURE_PX).picture, color])
        is_kept = local.detected["is_small"] & bool(answers)
        return with_namings(local, {asked[mark]: naming for mark, naming in answers.items()}, is_kept)


def ask(
    namer: MarkNamer,
    marked: Marked,
    pictures: list[Array],
    with_words: bool = True,
    otherwise: str = "stays unlabelled",
) -> dict[int, Naming]:
    try:
        return namer.name(marked, pictures, with_words)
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
