"""Asking a VLM for the names of the marks on a picture, and reading its reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.labels import LabelSet, label_named
from agent3d_ros.perception.observation import Words
from agent3d_ros.vlm.client import Vlm

UNKNOWN = "unknown"
MOST_WORDS = 120  # characters
TOKENS_PER_MARK = 25


@dataclass(frozen=True, eq=False)
class Marked:
    """What a request's picture was made from. `marks` numbers the pixels of the view's depth from 0."""

    view: View
    marks: Array

    @property
    def count(self) -> int:
        return int(self.marks.max()) + 1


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


class Thing(BaseModel):
    marks: list[int]
    label: str
    name: str = ""
    words: str = ""


class Things(BaseModel):
    things: list[Thing]

    @property
    def marks(self) -> list[Mark]:
        return [
            Mark(mark=mark, label=thing.label, name=thing.name, words=thing.words)
            for thing in self.things
            for mark in thing.marks
        ]


class MarkNamer:
    """One request about one marked picture. Its answer is by the marks' numbers from 0, or a ReplyError."""

    def __init__(self, labels: LabelSet, vlm: Vlm) -> None:
        self._labels, self._vlm = labels, vlm

    def name(self, marked: Marked, pictures: list[Array], with_words: bool = True) -> dict[int, Naming]:
        count, names = marked.count, self._labels.names
        prompt = self._vlm.prompt("name_marks", count=count, labels=names, plain=len(pictures) > 1, words=with_words)
        return self._ask(prompt, marked, pictures, Marks if with_words else PlainMarks)

    def name_by_thing(self, marked: Marked, picture: Array) -> dict[int, Naming]:
        """The reply has an entry for each thing, however many marks lie on it, so it is far shorter."""
        prompt = self._vlm.prompt("name_things", count=marked.count, labels=self._labels.names)
        return self._ask(prompt, marked, [picture], Things)

    def _ask(self, prompt: str, marked: Marked, pictures: Sequence[Array], shape: Any) -> dict[int, Naming]:
        numbers = range(1, marked.count + 1)
        choices = {"mark": numbers, "marks": numbers, "label": [*self._labels.names, UNKNOWN]}
        tokens = 300 + TOKENS_PER_MARK * marked.count * (1 if shape is PlainMarks else 2)
        check = partial(self._check, marked.count)
        reply = self._vlm.structured(prompt, pictures, shape, check, choices, tokens, marked)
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

    def _check(self, count: int, reply: Marks | PlainMarks | Things) -> None:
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
