"""An answer and its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agent3d_ros.scene.chances import SURE
from agent3d_ros.scene.objects import MapObject

Basis = Literal["measured", "seen", "unknown"]
NOT_SEEN = "not seen"
CANNOT_TELL = "can't tell"


@dataclass(frozen=True)
class Answer:
    """`objects` are the ids and `views` the indices that the answer rests on.

    It is `measured` on the scene, `seen` by a model in pictures, or `unknown`: the text then says why.
    A yes or a place has a `confidence`: the chance that the least sure object that it needs is what it is called.
    """

    question: str
    answer: str
    objects: tuple[int, ...] = ()
    views: tuple[int, ...] = ()
    basis: Basis = "measured"
    confidence: float | None = None

    @property
    def in_words(self) -> str:
        """The answer for a person, who is told if it is only probable."""
        return f"{self.answer} (probably)" if (self.confidence or 1) < SURE else self.answer


class CannotTell(Exception):
    """Its text is the reason. `things` are those that the doubt is about, or that one must choose among."""

    def __init__(self, reason: str, things: Iterable[MapObject] = (), asks_which: bool = False) -> None:
        super().__init__(reason)
        self.things = tuple(things)
        self.asks_which = asks_which

    def answer_to(self, question: str) -> Answer:
        return resting_on(question, f"{CANNOT_TELL}: {self}", self.things, basis="unknown")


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
