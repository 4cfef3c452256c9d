"""The typed queries on a scene. The parser, the agent's tools, the MCP server and Python all ask through these."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal, get_args

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.scene.chances import LIKELY
from agent3d_ros.scene.history import Change, Sighting
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.belief import POSSIBLE, UNTOLD, Belief, Missed
from agent3d_ros.scene.queries.colors import COLORS, has_color
from agent3d_ros.scene.queries.kinds import ANYTHING, Kind, Kinds
from agent3d_ros.scene.queries.names import plain_name, referents
from agent3d_ros.scene.queries.photos import Photo, crops, from_another_side, overview, rendered
from agent3d_ros.scene.queries.relations import Placing, Relation, Relations
from agent3d_ros.scene.queries.similarity import PhraseSimilarity
from agent3d_ros.scene.queries.sizes import Dimension, size_of
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.routes import Place, Position, Route, open_spot, route
from agent3d_ros.scene.semantic_map import SemanticMap

Test = Callable[[MapObject], bool | None]  # None: the map cannot tell
Order = Literal[Dimension, "distance"]
HIDING = ("in", "under", "behind")  # a camera sees little of what lies so
BUILT_IN = {"shelf", "door", "window", "mirror", "sink"}  # these are often parts of other things


@dataclass(frozen=True)
class Found:
    """Objects that fit as the map names them, and those that may. The other fields say where and what was looked for.

    `chances`, by id, are that an object is what the words call it, or that its landmark is, if that is less. One that
    was asked for by its id or name has none.
    """

    sure: tuple[MapObject, ...] = ()
    maybe: tuple[MapObject, ...] = ()
    kind: Kind = ANYTHING
    rooms: tuple[Room, ...] = ()
    hidden: str = ""  # why the place cannot be seen
    holders: tuple[MapObject, ...] = ()  # it was looked for only on or in these
    chances: Mapping[int, float] = field(default_factory=dict, compare=False)

    @property
    def candidates(self) -> tuple[MapObject, ...]:
        return self.sure + self.maybe

    def chance(self, thing: MapObject) -> float:
        return self.chances.get(thing.id, 1.0)

    def where(self, test: Test, negated: bool = False) -> "Found":
        verdicts = {thing.id: test(thing) for thing in self.candidates}
        sure = tuple(thing for thing in self.sure if verdicts[thing.id] is (not negated))
        settled = {thing.id for thing in sure}
        maybe = tuple(o for o in self.candidates if verdicts[o.id] is not negated and o.id not in settled)
        return replace(self, sure=sure, maybe=maybe)


@dataclass(frozen=True)
class Count:
    """`least` are sure, and `most` are mapped. With a `doubt`, there may be others that the map lacks.

    `missed` is the chance of that, and `chance` is that there are exactly `least`.
    """

    least: int
    most: int
    doubt: str
    chance: float
    missed: float


@dataclass(frozen=True)
class ObjectPast:
    changes: tuple[Change, ...]
    sightings: tuple[Sighting, ...]


class Queries:
    """docs/python.md lists what is public. What is once worked out is kept, so keep one for each map."""

    def __init__(self, semantic_map: SemanticMap) -> None:
        self.map = semantic_map
        self.relations = Relations(semantic_map)
        self.similarity = PhraseSimilarity(semantic_map)
        self.kinds = Kinds(semantic_map.label_set)
        self.names = referents(semantic_map)
        self.belief = Belief(semantic_map, self.similarity)
        self.by_id = {thing.id: thing for thing in semantic_map.objects}

    def find(self, what: str = "") -> Found:
        """By a person's name, a label or a word for several. With none, every object."""
        referent = self.names.get(plain_name(what))
        if referent and referent.object is not None:
            return self.present([referent.object])
        return self.of_kind(self.kinds.named(what))

    def of_kind(self, kind: Kind) -> Found:
        """The surest and largest come first."""
        chances = {thing.id: self.belief.fits_kind(thing, kind) for thing in self._ranked}
        if kind is ANYTHING:
            return Found(self._ranked, chances=chances)
        labelled = [thing for thing in self._ranked if thing.label in kind.labels]
        sure = tuple(thing for thing in labelled if thing.id not in self.relations.duplicates)
        others = [thing for thing in self._ranked if thing.label not in kind.labels]
        maybe = [thing for thing in labelled if thing.id in self.relations.duplicates]
        maybe += [thing for thing in others if chances[thing.id] >= POSSIBLE or thing.guess in kind.labels]
        maybe += [] if sure else [thing for thing in others if thing.label in kind.alike]
        return Found(sure, tuple(dict.fromkeys(maybe)), kind, chances=chances)

    def with_ids(self, ids: Iterable[int]) -> Found:
        ids = list(dict.fromkeys(ids))
        if unknown := [number for number in ids if number not in self.by_id]:
            raise InputError(f"The map has no object with the id {unknown[0]}. Find the thing first.")
        return Found(tuple(self.by_id[number] for number in ids))

    def present(self, ids: Iterable[int]) -> Found:
        """As `with_ids`, but those that are gone are left out."""
        return self.with_ids(number for number in ids if number in self.by_id)

    def rooms(self, text: str) -> tuple[Room, ...]:
        """By a person's name, a kind, or an id as in "room 3". A zone's name gives the zone. With no text, none."""
        referent = self.names.get(f"room {text}" if text.isdecimal() else plain_name(text))
        if text and not (referent and referent.rooms):
            raise InputError(f"No room is known as '{text}'. List the rooms first.")
        return tuple(map(self.room, referent.rooms)) if referent else ()

    def room(self, room_id: int) -> Room:
        if room := self.map.layout.room(room_id):
            return room
        raise InputError(f"The map has no room with the id {room_id}. List the rooms first.")

    def filter(
        self, found: Found, rooms: Sequence[Room] = (), color: str = "", placed: str = "", negated: bool = False
    ) -> Found:
        """Those in one of the rooms, of the colour and so placed. `negated` inverts each of these tests."""
        if rooms:
            ids = {room.id for room in rooms}
            found = found.where(lambda thing: is_in(thing, rooms), negated)
            others = [room for room in self.map.rooms if room.id not in ids]
            found = replace(found, rooms=tuple(others if negated else rooms))
        if color:
            _check_choice(color, list(COLORS))
            found = found.where(lambda thing: has_color(self.relations.colors(thing), color), negated)
        if placed:
            _check_choice(placed, get_args(Placing))
            found = found.where(lambda thing: self.relations.is_placed(thing, placed), negated)
        return found

    def relate(self, found: Found, relation: Relation, anchors: Found, negated: bool = False) -> Found:
        """Those that are in the relation to any of the anchors, the most salient first."""
        _check_choice(relation, get_args(Relation))
        verdicts: dict[int, bool | None] = {}
        ranks: dict[int, float] = {}
        by_anchor: dict[int, float] = {}
        ids = {thing.id for thing in found.candidates}
        sure_anchors = {anchor.id for anchor in anchors.sure}
        for anchor in anchors.candidates:
            for thing in (thing for thing in self.relations.around(anchor) if thing.id in ids):
                holds = self.relations.holds(thing, relation, anchor)
                if holds is not False:
                    verdicts[thing.id] = (holds and anchor.id in sure_anchors) or verdicts.get(thing.id) or None
                    ranks[thing.id] = max(ranks.get(thing.id, 0), self.relations.salience(thing, anchor))
                    by_anchor[thing.id] = max(by_anchor.get(thing.id, 0), anchors.chance(anchor) if holds else 0)
        found = found.where(lambda thing: verdicts.get(thing.id, False), negated)
        if negated:
            return found
        rooms = {room.id: room for anchor in anchors.candidates if (room := self.map.layout.room(anchor.room))}
        hidden = found.hidden
        if anchors.candidates and relation in HIDING:
            hidden = f"a camera sees little {relation} the {anchors.candidates[0].title}"
        if anchors.candidates and relation == "on" and BUILT_IN.intersection(found.kind.labels):
            hidden = f"it may be a part of the {anchors.candidates[0].title}, and the map holds only whole things"
        sure, maybe = (tuple(sorted(some, key=lambda thing: -ranks[thing.id])) for some in (found.sure, found.maybe))
        holders = anchors.candidates if relation in ("on", "in") else found.holders
        chances = {thing.id: min(found.chance(thing), by_anchor[thing.id] or LIKELY) for thing in found.candidates}
        return Found(sure, maybe, found.kind, tuple(rooms.values()) or found.rooms, hidden, holders, chances)

    def count(self, found: Found) -> Count:
        if found.hidden and not found.sure:
            missed = Missed(UNTOLD, found.hidden)
        else:
            missed = self.belief.missed(found.kind, found.rooms, bool(found.sure), found.holders)
        chance = math.prod(map(found.chance, found.sure)) * (1 - missed.chance)
        chance *= math.prod(1 - min(found.chance(thing), LIKELY) for thing in found.maybe)
        return Count(len(found.sure), len(found.candidates), missed.reason, round(chance, 3), round(missed.chance, 3))

    def measure(self, place: MapObject | Room, dimension: Dimension) -> float:
        _check_choice(dimension, get_args(Dimension))
        value = size_of(place, dimension, self.map.floors_z[place.storey])
        if value is None:
            raise InputError(f"The map does not measure a room's {dimension}. Ask for its area, length or width.")
        return float(value)

    def distance(self, a: Place, b: Place) -> float:
        """In a straight line between centres, which may lead through walls."""
        shared = min(len(a.center), len(b.center))
        return math.dist(a.center[:shared], b.center[:shared])

    def compare(
        self, places: Sequence[MapObject | Room], by: Order, to: Place | None = None
    ) -> list[tuple[MapObject | Room, float]]:
        """Each with its value, the least first. "distance" is that from `to`."""
        if by != "distance":
            return sorted(((place, self.measure(place, by)) for place in places), key=lambda pair: pair[1])
        if to is None:
            raise InputError("A distance needs a place to measure from. Give one.")
        return sorted(((place, self.distance(place, to)) for place in places), key=lambda pair: pair[1])

    def route(self, start: Place | None, goal: Place, width_m: float) -> Route:
        """With no `start`, from where the camera last was; or in a scan, from the most open floor."""
        start = start or self.robot
        if start is None:
            x, y = open_spot(self.map.storeys[goal.storey], width_m / 2, self.map.zones).tolist()
            start = Position((x, y), goal.storey)
        return route(self.map, start, goal, width_m)

    def history(self, object_id: int | None = None) -> ObjectPast:
        """Of one object, which may be gone; or all changes."""
        changes = tuple(change for change in self.map.changes if object_id in (None, change.object))
        return ObjectPast(changes, () if object_id is None else tuple(self.map.sightings(object_id)))

    def look(
        self, place: MapObject | Room | None, count: int = 2, margin: float = 0.5, new_view: bool = False
    ) -> list[Photo]:
        """The best photos of a thing, a room or the whole map. `new_view` shows a thing from another side.

        A map with no photos gives none.
        """
        photos = self._photos(place, count, margin, new_view)
        return [photo for photo in photos if photo.view is None or self.map.observations[photo.view].view.has_photo]

    def _photos(self, place: MapObject | Room | None, count: int, margin: float, new_view: bool) -> list[Photo]:
        if isinstance(place, MapObject):
            if new_view:
                return [from_another_side(self.map, place, margin) or rendered(self.map, place, place.views[:3])]
            return list(islice(crops(self.map, place, margin), count))
        things = [thing for thing in self.map.objects if place is None or place.holds(thing)]
        views = overview(self.map, things, count) if things or place is None else self._views_into(place)[:count]
        return [Photo(self.map.observations[view].view.color, view) for view in views]

    @property
    def has_times(self) -> bool:
        """A single scan has none."""
        return self.map.provenance.start_s is not None or len(self.map.provenance.visits) > 1

    @property
    def robot(self) -> Position | None:
        """Where the camera last was. A scan has none."""
        if not len(self.map.trajectory):
            return None
        return Position(tuple(self.map.trajectory["position"][-1][:2].tolist()), self.map.storey)

    def _views_into(self, room: Room) -> list[int]:
        middle = np.array([[*room.center, room.floor_z]])
        return [i for i, each in enumerate(self.map.observations) if len(each.view.shows(middle)[0])]

    @cached_property
    def _ranked(self) -> tuple[MapObject, ...]:
        return tuple(sorted(self.map.objects, key=lambda thing: -thing.confidence * max(thing.size)))


def is_in(thing: MapObject, rooms: Iterable[Room]) -> bool | None:
    """Whether it is in any of these rooms or zones. None: the map cannot tell."""
    verdicts = {room.holds(thing) for room in rooms}
    return True if True in verdicts else None if None in verdicts else False


def _check_choice(value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"'{value}' is not known. Use one of: {', '.join(choices)}.")
