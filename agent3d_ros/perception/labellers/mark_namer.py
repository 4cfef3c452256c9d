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
MOST_CHARACTERS = 120  # of a description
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


# The shapes of replies. The name of a whole reply's class is sent to the model, as its schema's title.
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


@dataclass(frozen=True)
class MarkNamer:
    """Makes one request about one marked picture. Gives the namings by mark, from 0, or raises ReplyError."""

    labels: LabelSet
    vlm: Vlm

    def name(self, marked: Marked, pictures: list[Array], with_words: bool = True) -> dict[int, Naming]:
        prompt = self.vlm.prompt(
            "name_marks", count=marked.count, labels=self.labels.names, plain=len(pictures) > 1, words=with_words
        )
        return self._ask(prompt, marked, pictures, Marks if with_words else PlainMarks)

    def name_by_thing(self, marked: Marked, picture: Array) -> dict[int, Naming]:
        """The reply has an entry for each thing, however many marks lie on it, so it is far shorter."""
        prompt = self.vlm.prompt("name_things", count=marked.count, labels=self.labels.names)
        return self._ask(prompt, marked, [picture], Things)

    def _ask(self, prompt: str, marked: Marked, pictures: Sequence[Array], shape: Any) -> dict[int, Naming]:
        numbers = range(1, marked.count + 1)
        choices = {"mark": numbers, "marks": numbers, "label": [*self.labels.names, UNKNOWN]}
        tokens = 300 + TOKENS_PER_MARK * marked.count * (1 if shape is PlainMarks else 2)
        check = partial(self._check, marked.count)
        reply = self.vlm.structured(prompt, pictures, shape, check, choices, tokens, marked)
        return {mark.mark - 1: self._naming(Mark(**dict(mark))) for mark in reply.marks}

    def _naming(self, mark: Mark) -> Naming:
        printable = "".join(character if character.isprintable() else " " for character in mark.words)
        description = " ".join(printable.split())[:MOST_CHARACTERS]
        label = self.labels.index_of(mark.label)
        has_own_name = label is None and mark.name.strip().casefold() not in (UNKNOWN, "unnamed", "none")
        own = label_named(mark.name.casefold()) if has_own_name else None
        if own:
            label = self.labels.index_of(own.name)  # it may be in the set after all
        return Naming(label, Words(own.name if own and label is None else "", description))

    def _check(self, count: int, reply: Marks | PlainMarks | Things) -> None:
        numbers = [mark.mark for mark in reply.marks]
        if not numbers:
            raise ValueError("no mark is named")
        if wrong := sorted({n for n in numbers if not 1 <= n <= count or numbers.count(n) > 1}):
            raise ValueError(
                f"the marks run from 1 to {count}, each named once, but {wrong} are repeated or do not exist"
            )
        given = {mark.label for mark in reply.marks if mark.label.casefold() != UNKNOWN}
        if strange := sorted(label for label in given if self.labels.index_of(label) is None):
            raise ValueError(f"{strange} are not in the list of labels; use the closest one, or {UNKNOWN}")
