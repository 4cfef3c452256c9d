"""An answer and its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent3d_ros.scene.objects import MapObject

NOT_SEEN = "not seen"
NOT_SURE = "not sure"


@dataclass(frozen=True)
class Answer:
    """`objects` are the ids and `views` the indices that the answer rests on."""

    question: str
    answer: str
    objects: tuple[int, ...] = ()
    views: tuple[int, ...] = ()


def resting_on(
    question: str, answer: str, objects: Iterable[MapObject | None], views: Iterable[int] | None = None
) -> Answer:
    """Unless views are given, they are each object's best."""
    things = [thing for thing in dict.fromkeys(objects) if thing]
    views = (view for thing in things for view in thing.views[:1]) if views is None else views
    return Answer(question, answer, tuple(thing.id for thing in things), tuple(dict.fromkeys(views)))
