"""Answers to where things are, and to what is in a place."""

from dataclasses import replace
from itertools import product

import numpy as np

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.counting import subjects
from agent3d_ros.language.answers.resolving import PICKS, Resolver, Said, objects_among
from agent3d_ros.language.query import ANY_THING, Condition, Question
from agent3d_ros.language.wording import counted, listed, whereabouts, with_the
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Found
from agent3d_ros.scene.queries.relations import Relation, outermost
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Room

MOST_PLACES = 6
# For each relation, how many of the neighbours an answer names.
NEIGHBOURS = {"next to": 2, "near": 3, "left of": 1, "right of": 1, "in front of": 1, "behind": 1}
SIDES: tuple[Relation, ...] = ("left of", "right of", "in front of", "behind")
_INVERSE = {"above": "under", "left of": "right of", "in front of": "behind"}
_INVERSE |= {"right of": "left of", "behind": "in front of", "next to": "next to", "near": "near"}


def where(question: Question, resolver: Resolver) -> Said:
    places = resolver.places(question.phrases[0])
    layout = resolver.queries.map.layout
    if isinstance(places[0], Room):
        titles = [with_the(other.title) for number in places[0].neighbours if (other := layout.room(number))]
        if not titles:
            raise CannotTell("no doorway to another room is known")
        if len(places) > 1:
            raise resolver.ambiguity(places)
        return f"next to {listed(titles)}", []
    things = objects_among(places)
    if not things:
        own = layout.room(*layout.rooms_at(np.array([places[0].center]), [places[0].storey]))
        return f"in {with_the(own.title)}" if own else "at x {:.1f}, y {:.1f}".format(*places[0].center), []
    says_what = len(set(_titles(things))) > 1 or " to " in question.phrases[0].head.text
    if len(things) > MOST_PLACES:
        what = f"{listed(counted(_titles(things)))} " if says_what else ""
        return f"{what}in {_rooms_of(things, resolver)}", things
    found = [whereabouts(thing, resolver.queries) for thing in things]
    resolver.landmarks += [landmark for _, landmark in found if landmark]
    resolver.rely_on([*things, *(landmark for _, landmark in found)])
    told = [f"{thing.title} {words}" if says_what else words for thing, (words, _) in zip(things, found, strict=True)]
    return "; ".join(dict.fromkeys(told)), things


def which_room(question: Question, resolver: Resolver) -> Said:
    if question.phrases[0].is_place or question.phrases[0].head.type == "ME":
        return where(question, resolver)
    things = resolver.meant(question.phrases[0])
    return _rooms_of(list(things), resolver), things


def room_kind(question: Question, resolver: Resolver) -> Said:
    rooms = resolver.queries.map.rooms
    if not rooms or any(room.label == UNKNOWN_KIND for room in rooms):
        raise CannotTell("what was seen fits no kind of room clearly")
    return ", ".join(counted([room.label for room in rooms])), []


def listing(question: Question, resolver: Resolver) -> Said:
    (phrase,) = subjects(question if question.phrases else replace(question, phrases=(ANY_THING,)))
    conditions = phrase.all_conditions
    if phrase.is_place:
        return ", ".join(room.title for room in resolver.rooms(phrase)) or "none", []
    if phrase.head.type in ("IT", "NAME") or (phrase.is_definite and not conditions and not phrase.head.is_plural):
        raise CannotTell("the map knows only its label, its size and its place")
    for pick in (each for each in conditions if each.test == "NEAREST" and each.others):
        if not (pick.others[0].head.is_plural or phrase.head.type == "THING"):
            resolver.one(pick.others[0])  # raises if several things may be the landmark
    found = resolver.things(phrase)
    things = [thing for thing in found.sure if thing.has_title]
    if not things:
        return _nothing(found, resolver)
    if any(each.test in PICKS for each in conditions) and len({thing.title for thing in things}) > 1:
        raise CannotTell(f"{listed(counted(_titles(things)))} are about the same", things)
    if (len(found.kind.labels) == 1 or phrase.head.type == "ONE") and len(set(_titles(things))) == 1:
        places = dict.fromkeys(whereabouts(thing, resolver.queries)[0] for thing in things[:MOST_PLACES])
        return f"{counted(_titles(things))[0]} {'; '.join(places)}", things
    return _some_of(things, next((each.value for each in conditions if each.value in NEIGHBOURS), ""))


def beside(question: Question, resolver: Resolver) -> Said:
    """What the anchor is on, in or next to."""
    anchor = question.roles["anchor"]
    relation = question.words["REL"].value
    if question.phrases and question.phrases[0].is_place:
        return which_room(replace(question, phrases=(anchor,)), resolver)
    if relation not in ("on", "in", "under"):
        condition = Condition("REL", _INVERSE[relation], (replace(anchor, determiner="THE"),))
        return listing(Question("listing", question.phrases, (condition,)), resolver)
    things = resolver.meant(anchor)
    options = resolver.things(question.phrases[0] if question.phrases else ANY_THING)
    relations = resolver.queries.relations
    holders = [o for thing in things for o in relations.around(thing) if relations.holds(thing, relation, o)]
    if relation == "under":  # the desk, and not the cups on it
        holders = [holder for holder in holders if holder.on is None and holder.inside is None]
    holders = [holder for holder in holders if holder in options.sure and holder.is_named]
    resolver.rely_on([*things, *holders])
    if holders:
        return ", ".join(dict.fromkeys(holder.title for holder in holders)), [*holders, *things]
    if relation == "on" and not question.phrases:
        for surface in ("floor", "wall"):
            if all(relations.is_placed(thing, f"on {surface}") for thing in things):
                return surface, things
    raise CannotTell(f"nothing was mapped that it is {relation}", things)


def side(question: Question, resolver: Resolver) -> Said:
    """What is both left and behind is on the left side."""
    things = resolver.meant(question.phrases[0])
    anchors = resolver.meant(question.roles["anchor"])
    pairs: dict[str, tuple[MapObject, MapObject]] = {}
    for thing, anchor in product(things, anchors):
        if name := next((each for each in SIDES if resolver.queries.relations.holds(thing, each, anchor)), None):
            pairs[name] = thing, anchor
    if not pairs:
        raise CannotTell("it is not clearly at one side of it", (*things, *anchors))
    if len(pairs) > 1:
        raise resolver.ambiguity(max(things, anchors, key=len))
    told, (thing, anchor) = pairs.popitem()
    resolver.landmarks.append(anchor)
    return told.removesuffix(" of"), [thing]


def _rooms_of(things: list[MapObject], resolver: Resolver) -> str:
    rooms = [resolver.queries.map.layout.room(thing.room) for thing in things]
    if not all(rooms):
        raise CannotTell("it is in no known room", things)
    return ", ".join(dict.fromkeys(room.title for room in rooms if room))


def _nothing(found: Found, resolver: Resolver) -> Said:
    if found.sure:
        raise CannotTell("something is there, but it has no sure name", found.sure)
    if found.maybe:
        raise CannotTell(found.hidden or resolver.doubt_about(found), found.maybe[:3])
    if doubt := resolver.queries.count(found).doubt:
        raise CannotTell(doubt)
    return "none" if found.kind.labels else "nothing", []


def _some_of(things: list[MapObject], relation: str) -> Said:
    if relation:
        titles = list(dict.fromkeys(thing.title for thing in outermost(things)))[: NEIGHBOURS[relation]]
        return ", ".join(titles), [thing for thing in things if thing.title in titles]
    return ", ".join(counted(_titles(things))), things


def _titles(things: list[MapObject]) -> list[str]:
    return [thing.title for thing in things]
