"""What a large VLM is given about the scene, in either mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from agent3d_ros.core.camera import Array
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.looking import bev_with_ids, overview, view_with_ids
from agent3d_ros.scene.objects import MapObject

MAX_VIEWS = 8
MAX_OBJECTS = 120


@dataclass(frozen=True, eq=False)
class Briefing:
    """`facts` has a line for each object, and is empty when the pictures are plain views."""

    views: tuple[int, ...]
    pictures: list[Array]
    facts: list[str]

    @classmethod
    def plain(cls, ground: Grounding) -> "Briefing":
        """The paper's: all planned views, and nothing else."""
        observations = ground.map.observations
        return cls(tuple(range(len(observations))), [observation.view.color for observation in observations], [])

    @classmethod
    def about(cls, ground: Grounding, texts: Sequence[str], views: Sequence[int] = ()) -> "Briefing":
        """The BEV, the views that best show what `texts` name, and the objects."""
        views = tuple(views or dict.fromkeys(view for text in texts for view in views_for(ground, text)))
        named = [thing for text in texts for thing in objects_in(ground, text)]
        objects = list(dict.fromkeys([*named, *ground.map.objects]))[:MAX_OBJECTS]
        pictures = [bev_with_ids(ground, objects), *(view_with_ids(ground, view) for view in views)]
        return cls(
            views,
            pictures,
            [ground.relations.facts(thing) for thing in sorted(objects, key=lambda o: o.id)] or ["(none)"],
        )


def objects_in(ground: Grounding, text: str) -> list[MapObject]:
    sentence = ground.read(text)
    return [thing for noun in ground.things(sentence) for thing in ground.subject(noun, sentence).objects[:1]]


def views_for(ground: Grounding, text: str, count: int = 3) -> list[int]:
    """Each named thing's best view, then each one's second best, and so on."""
    sentence = ground.read(text)
    ranked = zip_longest(*(ground.subject(noun, sentence).views for noun in ground.things(sentence)))
    return list(dict.fromkeys(view for rank in ranked for view in rank if view is not None))[:count] or overview(
        ground, 2 * count
    )


def check_ids(ids: Sequence[int], ground: Grounding) -> None:
    if invented := sorted(set(ids) - {thing.id for thing in ground.map.objects}):
        raise ValueError(f"there are no objects with the ids {invented}")
