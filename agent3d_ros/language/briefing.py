"""What a large VLM is given about the scene for one request: the paper's views, or marked views and a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.pictures import draw_tag
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.perception.marks import draw_marks
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.photos import instances_in, overview
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.viewpoints.bev import Bev

MAX_OBJECTS = 120
VIEWS = 3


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
    def about(cls, ground: Grounding, text: str) -> "Briefing":
        """The BEV, the views that best show what `text` names, and the objects."""
        built, named = ground.map, ground.objects_in(text)
        ranked = (view for rank in zip_longest(*(thing.views for thing in named)) for view in rank if view is not None)
        views = list(dict.fromkeys(ranked))[:VIEWS] or overview(built, built.objects, 2 * VIEWS)
        objects = list(dict.fromkeys([*named, *built.objects]))[:MAX_OBJECTS]
        pictures = [_bev_with_ids(built, objects), *(_view_with_ids(built, view) for view in views)]
        facts = [ground.relations.facts(thing) for thing in sorted(objects, key=lambda o: o.id)]
        return cls(tuple(views), pictures, facts or ["(none)"])


def check_ids(ids: Sequence[int], ground: Grounding) -> None:
    if invented := sorted(set(ids) - ground.queries.by_id.keys()):
        raise ValueError(f"there are no objects with the ids {invented}")


def _view_with_ids(built: SemanticMap, index: int) -> Array:
    ids = instances_in(built, index)
    pixels = np.bincount(ids.ravel() + 1)[1:]
    tags = [str(i) if count > 0.002 * ids.size else "" for i, count in enumerate(pixels)]
    return draw_marks(built.observations[index].view.color, ids, tags, tint=0)


def _bev_with_ids(built: SemanticMap, objects: Sequence[MapObject]) -> Array:
    """Of the first object's storey."""
    storey = objects[0].storey if objects else built.storey
    bev = Bev.of_storey(built.geometry, built.floors_z, storey)
    for thing in (thing for thing in objects if thing.storey == storey):
        draw_tag(bev.picture, str(thing.id), bev.to_pixels(np.array(thing.center)), 0.5)
    return bev.picture
