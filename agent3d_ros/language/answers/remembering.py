"""Answers about when things were seen, and what has changed."""

import numpy as np

from agent3d_ros.language.answers.answer import NOT_SEEN, CannotTell
from agent3d_ros.language.answers.resolving import Resolver, Said
from agent3d_ros.language.query import Phrase, Question
from agent3d_ros.language.wording import with_the
from agent3d_ros.scene.history import Change, time_in_words
from agent3d_ros.scene.semantic_map import SemanticMap


def last_seen(question: Question, resolver: Resolver) -> Said:
    ids = _ids_of(question.phrases[0], resolver)
    sightings = [each for number in ids for each in resolver.queries.history(number).sightings]
    things = resolver.queries.present(ids).sure
    if not sightings or not resolver.queries.has_times:
        raise CannotTell("the map has no time for it. A scan has none", things)
    return time_in_words(max(sightings, key=lambda each: (each.visit, each.last)).last), things


def changes(question: Question, resolver: Resolver) -> Said:
    """What changed in the last visit. A thing that is asked for by name or label may have gone before."""
    built = resolver.queries.map
    kind = question.words["CHANGED"].value
    visit = len(built.provenance.visits) - 1
    if visit < 1 and not built.changes:
        raise CannotTell("the place was seen only once. agent3d update adds a visit")
    phrase = question.phrases[0] if question.phrases else None
    is_open = phrase is None or phrase.head.type == "ANYTHING"
    ids = None if phrase is None or is_open else _ids_of(phrase, resolver)
    rooms = _rooms_named(question, resolver) if is_open else None
    found = [
        change
        for change in resolver.queries.history().changes
        if (change.visit == visit or (kind == "gone" and change.object in built.history.gone and not is_open))
        and kind in ("any", change.kind)
        and (ids is None or change.object in ids)
        and (rooms is None or rooms.intersection(_rooms_of(change, built)))
    ]
    if found:
        told = "; ".join(change_in_words(change, built) for change in found)
        things = resolver.queries.present(change.object for change in found).sure
        return told if "WHAT" in question.words else f"yes: {told}", things
    if ids and not all(any(each.visit == visit for each in built.sightings(number)) for number in ids):
        raise CannotTell(f"it was {NOT_SEEN} in the last visit")
    if ids:
        return "no", resolver.queries.present(ids).sure
    return f"{'nothing' if 'WHAT' in question.words else 'no, nothing'} that the last visit saw", []


def _ids_of(phrase: Phrase, resolver: Resolver) -> list[int]:
    """With those of things that are gone, which only a name or a plain label can point at."""
    head = phrase.head
    if head.type == "NAME":
        return [head.value]
    labels = head.value.labels if head.type == "THING" and not phrase.all_conditions else ()
    gone = [i for i, each in resolver.queries.map.history.gone.items() if each.is_named and each.label in labels]
    things = resolver.things(phrase).sure if gone else resolver.meant(phrase)
    return [*gone, *(thing.id for thing in things)]


def _rooms_named(question: Question, resolver: Resolver) -> set[int] | None:
    conditions = [*question.conditions, *(each for phrase in question.phrases for each in phrase.all_conditions)]
    if not conditions:
        return None
    first = conditions[0]
    if len(conditions) > 1 or first.value != "in" or first.negated or not first.others[0].is_place:
        raise CannotTell("the map lists changes only for a thing, a room or the whole place")
    return {room.id for room in resolver.rooms(first.others[0])}


def _rooms_of(change: Change, built: SemanticMap) -> list[int | None]:
    centers = [center for center in (change.before, change.after) if center]
    return built.layout.rooms_at(np.array(centers), [built.storey_at(center[2]) for center in centers])


def change_in_words(change: Change, built: SemanticMap) -> str:
    known = built.history.gone.get(change.object) or next((o for o in built.objects if o.id == change.object), None)
    title = with_the((known and known.name) or change.label.replace("unnamed", "unnamed thing"))
    rooms = [with_the(room.title) for number in _rooms_of(change, built) if (room := built.layout.room(number))]
    if change.kind == "moved":
        return f"{title} has moved" + (" from {} to {}".format(*rooms) if len(set(rooms)) == 2 else "")
    return f"{title} is {change.kind}" + (f" {'in' if change.kind == 'new' else 'from'} {rooms[0]}" if rooms else "")
