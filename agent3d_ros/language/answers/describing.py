"""The scene in words, room by room. It counts with the queries that `ask` uses, so the two agree."""

import re
from collections.abc import Sequence

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import Resolver, Said
from agent3d_ros.language.query import Question
from agent3d_ros.language.wording import counted, listed, whereabouts, with_article, with_the
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import Room

DESCRIBE = "Describe the scene."
PLACED = 2  # so many of a room's largest things have their places told


def description(question: Question, resolver: Resolver) -> Said:
    phrase = question.phrases[0] if question.phrases else None
    if phrase is None or (phrase.head.type in ("HOME", "ANYTHING") and not phrase.conditions):
        return describe_scene(resolver.queries)
    if "REL" in question.words and not (phrase.is_place and question.words["REL"].value == "in"):
        raise CannotTell("ask what is there, or for a description of one thing or room")
    queries = resolver.queries
    places = resolver.mapped_places(phrase)
    told = [_room(each, queries) if isinstance(each, Room) else _thing(each, queries) for each in places]
    if not told:
        raise CannotTell("the robot is no object of the map")
    return " ".join(text for text, _ in told), [thing for _, things in told for thing in things]


def describe_scene(queries: Queries) -> Said:
    rooms = sorted(queries.map.rooms, key=lambda room: -room.area_m2)
    told = [_room(room, queries) for room in rooms]
    if len(rooms) > 1:
        told.insert(0, (f"There are {len(rooms)} rooms, with {sum(room.area_m2 for room in rooms):.0f} m² in all.", []))
    others = [thing for thing in queries.find().sure if thing.has_title and not queries.map.layout.room(thing.room)]
    if others:
        told.append((f"{'Outside the known rooms, the' if rooms else 'The'} map has {_list(others)}.", others))
    if not told:
        raise CannotTell("neither a room nor a thing with a sure name was seen")
    return "\n".join(text for text, _ in told), [thing for _, things in told for thing in things]


def _room(room: Room, queries: Queries) -> Said:
    found = queries.filter(queries.find(), [room]).sure
    things = [thing for thing in found if thing.has_title]
    title = _capitalised(with_the(room.title) if len(queries.map.rooms) > 1 else "the room")
    sentences = [f"{title} ({room.area_m2:.1f} m²) has {_list(things) or 'nothing with a sure name'}."]
    for thing in things[:PLACED]:
        sentences.append(f"{_capitalised(_one(thing))} is {_spelt_out(queries.relations.place_of(thing)[0])}.")
    if unnamed := len(found) - len(things):
        sentences.append(f"{unnamed} more {'thing has' if unnamed == 1 else 'things have'} no sure name.")
    if queries.belief.gap_in([room]):
        sentences.append("A part of it was not seen well, so there may be more.")
    return " ".join(sentences), things


def _thing(thing: MapObject, queries: Queries) -> Said:
    size = " × ".join(f"{side:.2f}" for side in thing.own_size)
    return f"{_capitalised(_one(thing))} of {size} m is {_spelt_out(whereabouts(thing, queries)[0])}.", [thing]


def _list(things: Sequence[MapObject]) -> str:
    """A thing with a person's name counts under its label too."""
    names = [f"{thing.name}" for thing in things if thing.name]
    labels = listed(counted([thing.label for thing in things if thing.is_named], articles=True))
    return f"{labels}, among them {listed(names)}" if names and labels else labels or listed(names)


def _one(thing: MapObject) -> str:
    return with_the(thing.name) if thing.name else with_article(thing.label if thing.is_named else "thing")


def _spelt_out(place: str) -> str:
    lead = re.match("on top of|on|under|next to|against|in", place)
    assert lead
    return f"{lead[0]} {with_the(place[lead.end() + 1 :])}".replace("middle of room", "middle of the room")


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
