"""Answers about sizes, distances and ways."""

from collections.abc import Sequence
from itertools import product
from typing import TypeVar

import numpy as np

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import COMPARISONS, Resolver, Said, objects_among
from agent3d_ros.language.parsing.parser import complaint
from agent3d_ros.language.parsing.tokens import signed
from agent3d_ros.language.query import Condition, Phrase, Question
from agent3d_ros.language.wording import length, number, with_the
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.routes import Place, Route

P = TypeVar("P", bound=Place)
ALIKE_M = 0.12  # several things whose sizes are this alike have one answer
ALIKE_DISTANCE_M = 0.4  # the same for distances
RAISED_M = 0.4  # for a thing whose bottom is higher than this, "how high" gives the bottom and the top
_SIZED = (MapObject, Room)
_DIMENSION_WORDS = ("HOWBIG", "DIMENSION", "SIZED")


def size(question: Question, resolver: Resolver) -> Said:
    asked = {word.value.lstrip("+-") for name, word in question.words.items() if name in _DIMENSION_WORDS}
    if len(asked - {"size"}) > 1:
        raise CannotTell("it is not clear which size is meant. Ask for one")
    dimension = next(iter(asked - {"size"}), "size")
    phrase = question.phrases[0]
    if phrase.head.type == "DOORWAY":
        return _doorway_width(phrase, dimension, resolver), []
    places = list(dict.fromkeys(place for each in question.phrases for place in resolver.mapped_places(each)))
    if "SUM" in question.words and len(places) > 1 and not all(isinstance(place, Room) for place in places):
        raise CannotTell("the map adds up only the areas of rooms. Ask for each size")
    if not places:
        raise CannotTell("the map does not know the robot's size")
    if isinstance(places[0], Room):
        return _room_size([place for place in places if isinstance(place, Room)], dimension, question, resolver), []
    sides = {"size": ("length", "depth", "height"), "area": ("length", "depth")}.get(dimension, (dimension,))
    values = np.array([[resolver.value_of(place, side) for side in sides] for place in places])
    if np.ptp(values, axis=0).max() > ALIKE_M:
        raise resolver.ambiguity(places)
    text = " × ".join(number(value, resolver.unit, 2) for value in np.median(values, axis=0)) + f" {resolver.unit}"
    bottom = values[0, 0] - resolver.value_of(places[0], "height")
    if dimension == "top" and bottom > RAISED_M:
        text = f"from {number(bottom, resolver.unit, 2)} to {text} above the floor"
    return text, places


def margin(question: Question, resolver: Resolver) -> Said:
    """By how much one is taller than another."""
    words = question.words
    sign, dimension = signed(words["SIZER"].value if "SIZER" in words else f"+{words['DIMENSION'].value}")
    phrases = [*question.phrases, *filter(None, [question.roles.get("anchor")])]
    a, b = places = [resolver.one(phrase) for phrase in phrases]
    is_area = isinstance(a, Room) and isinstance(b, Room) and dimension in ("size", "area")
    if not isinstance(a, _SIZED) or not isinstance(b, _SIZED) or (dimension in ("size", "area") and not is_area):
        raise CannotTell("a size is not one length. Ask how much taller, wider or longer it is")
    lead = sign * (resolver.value_of(a, dimension) - resolver.value_of(b, dimension))
    text = f"{abs(lead):.1f} m²" if is_area else length(abs(lead), resolver.unit)
    return text if lead >= 0 or "DIFFERENCE" in words else f"it is the other way round, by {text}", places


def ratio(question: Question, resolver: Resolver) -> Said:
    """Whether one is twice as tall as another. Unless the words say otherwise, a tenth more or less still is."""
    words = question.words
    dimension = (words.get("DIMENSION") or words["SIZED"]).value.lstrip("+")
    a, b = places = [resolver.one(phrase) for phrase in question.phrases]
    if not isinstance(a, _SIZED) or not isinstance(b, _SIZED) or type(a) is not type(b) or dimension[0] == "-":
        raise CannotTell("these cannot be compared. Ask for each size")
    if dimension == "size" and not isinstance(a, Room):
        raise CannotTell("a size is not one length. Ask whether it is twice as tall, wide or long")
    times = resolver.value_of(a, dimension) / resolver.value_of(b, dimension)
    share = times / ((words.get("TWICE") or words["NUMBER"]).value or 1)
    bound = words["BOUND"].value if "BOUND" in words else ">=<"[1 - words["MORE"].value] if "MORE" in words else "=="
    holds = abs(share - 1) < 0.1 if bound == "==" else COMPARISONS[bound](share, 1)
    return f"{'yes' if holds else 'no'}, {times:.1f} times", places


def choice(question: Question, resolver: Resolver) -> Said:
    if pivot := question.roles.get("pivot"):
        options = question.phrases
        ranking = Condition("NEAREST", question.words["NEAREST"].value, (pivot,))
    else:
        options = _options(question)
        ranking = question.roles["ranking"]
    groups: list[Sequence[MapObject | Room]] = [resolver.mapped_places(option) for option in options]
    if not all(groups):
        raise CannotTell("the robot is no object of the map")
    if ranking.others and ranking.test == "NEAREST":
        landmark = resolver.one(ranking.others[0])  # raises if several things may be it
        groups = [_in_the_room_of([landmark], group, resolver) for group in groups]
    winners = set()
    for pair in product(*groups):
        best = resolver.best(pair, ranking)
        if len(best) > 1:
            raise CannotTell("they are about the same", objects_among(pair))
        winners.add(pair.index(best[0]))
    if len(winners) > 1:
        raise resolver.ambiguity(max(groups, key=len))
    index = winners.pop()
    winner = groups[index][0]
    title = options[index].head.text if isinstance(winner, MapObject) and not winner.has_title else winner.title
    text = ("yes", "no")[index] if "THAN" in question.words else title
    return text, [*groups[index], *groups[1 - index]]


def _options(choice: Question) -> tuple[Phrase, ...]:
    """In "which chair in the study is taller, ...", the first words say more of each option."""
    if unknown := [each.head for each in choice.phrases if each.head.type == "WORD"]:
        raise CannotTell(complaint(unknown))
    shared = [condition for each in choice.phrases for condition in each.all_conditions]
    return tuple(option.that(*shared, *choice.conditions) for option in choice.roles["options"])


def distance(question: Question, resolver: Resolver) -> Said:
    is_driven = "TRAVEL" in question.words or "REACH" in question.words
    if ("HOWFAR" not in question.words and not is_driven) or (is_driven and "STRAIGHT" in question.words):
        raise CannotTell("it is not clear whether a straight line or a drive is meant")
    word = question.words.get("HOWBIG") or question.words.get("DIMENSION")
    if word and word.value != "length":
        raise CannotTell("the map gives only the length of a way")
    verb = question.words["TRAVEL"].text if "TRAVEL" in question.words else ""
    if "HOWBIG" in question.words and verb in ("take", "get", "go"):
        raise CannotTell("the time depends on the robot. Ask how far it must drive")
    pairs = _ends(question, resolver)
    if is_driven:
        return length(_route(pairs, resolver).length_m or 0, resolver.unit, 1), pairs[0]
    values = [resolver.queries.distance(*pair) for pair in pairs]
    if np.ptp(values) > ALIKE_DISTANCE_M:
        raise _ambiguity(pairs, resolver)
    return length(float(np.mean(values)), resolver.unit, 1), pairs[0]


def reach(question: Question, resolver: Resolver) -> Said:
    if not ("REACH" in question.words or ("TRAVEL" in question.words and "goal" in question.roles)):
        raise CannotTell("that is a request, and no question. agent3d plan takes tasks")
    goal = resolver.one(question.roles.get("goal") or question.phrases[-1])
    start = resolver.one(question.phrases[0]) if "FROM" in question.words else resolver.origin and resolver.robot()
    found = resolver.queries.route(start, goal, resolver.width_m)
    if not (found.path or found.note.startswith("No way is wide enough")):
        raise CannotTell(_reason(found))
    return "yes" if found.path else f"no: {_reason(found)}", [goal]


def directions(question: Question, resolver: Resolver) -> Said:
    pairs = _ends(question, resolver)
    found = _route(pairs, resolver)
    rooms = [with_the(resolver.queries.room(each).title) for each in found.rooms]
    return f"{length(found.length_m or 0, 'm', 1)}, through {', then '.join(rooms) or 'no known room'}", pairs[0]


def _doorway_width(phrase: Phrase, dimension: str, resolver: Resolver) -> str:
    ends = [other for each in phrase.conditions if each.test == "BETWEEN" for other in each.others if other.is_place]
    if dimension != "width" or phrase.traits or len(ends) != 2 * len(phrase.conditions):
        raise CannotTell("the map measures only how wide the doorway between two rooms is")
    doorways = list(resolver.queries.map.doorways)
    for ids in ({room.id for room in resolver.rooms(end)} for end in ends):
        doorways = [each for each in doorways if ids.intersection(each.rooms)]
    widths_m = [each.width_m for each in doorways]
    if not widths_m:
        raise CannotTell("no such doorway is known")
    if np.ptp(widths_m) > ALIKE_M:
        raise CannotTell("the doorways differ. Say between which two rooms it is")
    return length(float(np.mean(widths_m)), resolver.unit)


def _room_size(rooms: list[Room], dimension: str, question: Question, resolver: Resolver) -> str:
    is_total = (question.phrases[0].head.type == "HOME" or "SUM" in question.words) and dimension in ("size", "area")
    if len(rooms) > 1 and not is_total:
        raise resolver.ambiguity(rooms)
    value = sum(resolver.value_of(room, dimension) for room in rooms)
    text = f"{value:.1f} m²" if dimension in ("size", "area") else length(value, resolver.unit, 1)
    return f"at least {text}" if resolver.queries.belief.gap_in(rooms) else text


def _ends(question: Question, resolver: Resolver) -> list[tuple[Place, Place]]:
    phrases = [*question.phrases, *filter(None, [question.roles.get("goal")])]
    groups: list[Sequence[Place]] = [resolver.places(phrase) for phrase in phrases]
    if len(groups) == 1:
        is_mutual = phrases[0].head.is_plural and len(groups[0]) == 2 and "goal" not in question.roles
        groups = [groups[0][:1], groups[0][1:]] if is_mutual else [(resolver.robot(),), groups[0]]
    else:
        groups = [_in_the_room_of(other, own, resolver) for own, other in (groups, groups[::-1])]
    pairs = [(a, b) for a, b in product(*groups) if a is not b]
    if not pairs:
        raise CannotTell("both ends are the same thing")
    return pairs


def _in_the_room_of(landmarks: Sequence[Place], group: Sequence[P], resolver: Resolver) -> Sequence[P]:
    """Beside "the toilet", "the sink" is the one in that room. The answer says so."""
    rooms = {each.room for each in objects_among(landmarks)}
    there = [each for each in group if isinstance(each, MapObject) and each.room in rooms and each not in landmarks]
    if len(landmarks) > 1 or len(group) == 1 or len(there) != 1 or None in rooms:
        return group
    resolver.caveat = f"if {with_the(there[0].title)} in the same room is meant"
    return there


def _ambiguity(pairs: list[tuple[Place, Place]], resolver: Resolver) -> CannotTell:
    sides = [list({id(pair[side]): pair[side] for pair in pairs}.values()) for side in (0, 1)]
    return resolver.ambiguity(max(sides, key=len))


def _route(pairs: list[tuple[Place, Place]], resolver: Resolver) -> Route:
    if len(pairs) > 1:
        raise _ambiguity(pairs, resolver)
    found = resolver.queries.route(*pairs[0], resolver.width_m)
    if not found.path:
        raise CannotTell(_reason(found))
    return found


def _reason(no_way: Route) -> str:
    """Its note, as a part of a sentence."""
    return no_way.note[0].lower() + no_way.note[1:].rstrip(".")
