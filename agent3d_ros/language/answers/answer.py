"""An answer and its evidence."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from agent3d_ros.scene.chances import SURE
from agent3d_ros.scene.objects import MapObject

Basis = Literal["measured", "seen", "unknown"]
NOT_SEEN = "not seen"
CANNOT_TELL = "can't tell"
USUAL_CHANCES = {"measured": 0.95, "seen": SURE, "unknown": 0.0}  # where nothing else is known of an answer
GLIMPSED_CHANCE = 0.4  # of what a model has said once, with nothing to check it
_HEDGES = re.compile(r"^at least | \([^()]*\)|(?:(?<=^no)|(?<=^yes))[,:] .*|; .*")


@dataclass(frozen=True)
class Answer:
    """`objects` are the ids and `views` the indices that the answer rests on.

    It is `measured` on the scene, `seen` by a model in pictures, or `unknown`: the text then says why.
    `guess` is the likeliest short answer, or None if no picture could tell. `confidence` is its chance to be right.
    """

    question: str
    answer: str
    objects: tuple[int, ...] = ()
    views: tuple[int, ...] = ()
    basis: Basis = "measured"
    confidence: float = -1.0  # by default, the usual one for the basis
    guess: str | None = None  # by default, an answer's own words without their hedges

    def __post_init__(self) -> None:
        if self.confidence < 0:
            object.__setattr__(self, "confidence", USUAL_CHANCES[self.basis])
        if self.guess is None and self.basis != "unknown":
            object.__setattr__(self, "guess", _HEDGES.sub("", self.answer))

    @property
    def in_words(self) -> str:
        """The answer for a person, who is told if it is only probable."""
        shows_doubt = self.basis == "unknown" or "(if " in self.answer
        return self.answer if shows_doubt or self.confidence >= SURE else f"{self.answer} (probably)"


class CannotTell(Exception):
    """Its text is the reason. `things` are those that the doubt is about, or that one must choose among.

    `guess` is what a picture showed, though not surely.
    """

    def __init__(
        self, reason: str, things: Iterable[MapObject] = (), asks_which: bool = False, guess: str | None = None
    ) -> None:
        super().__init__(reason)
        self.things = tuple(things)
        self.asks_which = asks_which
        self.guess = guess

    def answer_to(self, question: str) -> Answer:
        answer = resting_on(question, f"{CANNOT_TELL}: {self}", self.things, basis="unknown")
        return replace(answer, guess=self.guess, confidence=GLIMPSED_CHANCE) if self.guess else answer


def resting_on(
    question: str,
    answer: str,
    objects: Iterable[MapObject | None],
    views: Iterable[int] | None = None,
    basis: Basis = "measured",
) -> Answer:
    """Unless views are given, they are each object's best."""
    things = {thing.id: thing for thing in objects if thing}
    views = (view for thing in things.values() for view in thing.views[:1]) if views is None else views
    return Answer(question, answer, tuple(things), tuple(dict.fromkeys(views)), basis)
