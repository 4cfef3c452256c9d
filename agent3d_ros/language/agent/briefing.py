"""What a large VLM is given about the scene for one request: the paper's views, or marked views and a list."""

import json
from dataclasses import dataclass
from itertools import zip_longest

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.agent.briefing_pictures import plan_with_ids, view_with_ids
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.photos import overview

MAX_OBJECTS = 120
VIEWS = 3
CLOSE_UPS = 2


@dataclass(frozen=True, eq=False)
class Briefing:
    """`facts` has a line for each object, and is empty when the pictures are plain views."""

    views: tuple[int, ...]
    pictures: list[Array]
    facts: list[str]
    close_ups: tuple[int, ...] = ()  # the ids of the things in the last pictures, which have no marks

    @classmethod
    def plain(cls, ground: Grounding) -> "Briefing":
        """The paper's: all planned views, and nothing else."""
        observations = ground.map.observations
        if not ground.map.provenance.has_photos:
            raise InputError("This needs the map's photos, and it holds none. Map the source again, and keep them.")
        return cls(tuple(range(len(observations))), [observation.view.color for observation in observations], [])

    @classmethod
    def about(cls, ground: Grounding, text: str) -> "Briefing":
        """The BEV, the views that best show what `text` names, and the objects."""
        built = ground.map
        named = ground.objects_in(text)
        ranked = (view for rank in zip_longest(*(thing.views for thing in named)) for view in rank if view is not None)
        views = list(dict.fromkeys(ranked))[:VIEWS] or overview(built, built.objects, 2 * VIEWS)
        views = [view for view in views if built.observations[view].view.has_photo]
        objects = _listed(ground, text)
        wanted = [thing.id for thing in named]
        pictures = [plan_with_ids(built, objects), *(view_with_ids(built, view, wanted) for view in views)]
        close_ups = [(thing.id, photo) for thing in named[:CLOSE_UPS] for photo in ground.queries.look(thing, 1)]
        pictures += [photo.picture for _, photo in close_ups]
        facts = [facts_of(thing, ground) for thing in sorted(objects, key=lambda thing: thing.id)]
        return cls(tuple(views), pictures, facts or ["(none)"], tuple(number for number, _ in close_ups))

    @classmethod
    def in_words(cls, ground: Grounding, text: str) -> "Briefing":
        """No picture, and only what the map has stored of each object."""

        def line(thing: MapObject) -> str:
            room = ground.map.layout.room(thing.room)
            called = f" called {json.dumps(thing.name, ensure_ascii=False)}" if thing.name else ""
            on = "" if thing.on is None else f" on object {thing.on}"
            x, y = thing.center[:2]
            return f"{thing.id}: {thing.label}{called}{on}{f' in {room.title}' if room else ''} at ({x:.1f}, {y:.1f})"

        return cls((), [], [line(thing) for thing in sorted(_listed(ground, text), key=lambda thing: thing.id)])


def _listed(ground: Grounding, text: str) -> list[MapObject]:
    """Those that `text` names come first."""
    return list(dict.fromkeys([*ground.objects_in(text), *ground.map.objects]))[:MAX_OBJECTS]


def facts_of(thing: MapObject, ground: Grounding) -> str:
    """One line on what and where an object is."""
    relations = ground.relations
    places = [
        f"{relation} {other.label} {other.id}"
        for relation, inverse in (("on", "under"), ("under", "above"), ("next to", "next to"))
        for other in relations.related(inverse, thing)[:2]
        if relations.holds(thing, relation, other)
    ]
    room = ground.map.layout.room(thing.room)
    if room and len(ground.map.rooms) > 1:
        places.append(f"in {room.title}")
    places.append(relations.place_in_room(thing))
    called = f' called "{thing.name}"' if thing.name else ""
    described = f" ({thing.description})" if thing.description else ""
    center = ", ".join(f"{value:.1f}" for value in thing.center)
    size = " × ".join(f"{side:.2f}" for side in thing.own_size)
    return f"{thing.id}: {thing.label}{called}{described} at ({center}), {size} m; {'; '.join(places)}"
