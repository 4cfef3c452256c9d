"""Twins that have changed places. Neither depth nor look shows that, but their codes do.

An object whose place another has taken is marked gone, and the other is new. `join_moves` then gives back the ids.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent3d_ros.mapping.changes.moved_objects import last_departure
from agent3d_ros.mapping.changes.review import mark_replaced
from agent3d_ros.mapping.changes.traces import Trace
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.objects.matching import MOST, share_on
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.codes import Code
from agent3d_ros.scene.history import Appearance, Change, Sighting
from agent3d_ros.scene.identity import code_odds, repeated_among, same_odds

SAME_SPOT_M = 0.08
FURNITURE_M = 1.0  # a longer thing may hold others that are no objects, and whose codes it has
CodesRead = Mapping[int, Sequence[Code]]  # in this round, by the id of the object that they are on


def exchanged(table: ObjectTable, read: CodesRead, moment: Moment) -> list[int]:
    """The objects on which the codes of another thing are read.

    An unknown code is not enough, since it may be on a side that was not seen before.
    """
    repeated = repeated_among(each.codes for each in table.instances.values()) | repeated_among(read.values())
    return [
        number
        for number in sorted(table.established & read.keys())
        if code_odds(table.instances[number].codes, read[number], repeated) < 0
        and _signs_of_exchange(table, number, read, moment) > (max(table.traces[number].shape.box.size) > FURNITURE_M)
    ]


def displaced(table: ObjectTable, read: CodesRead, moment: Moment) -> list[int]:
    """The objects whose code is read in the place that their twin has left, while something still stands in theirs."""
    arrivals = {each.object for each in table.history.changes if each.kind == "new" and each.visit == moment.visit}
    numbers = set()
    for arrival in arrivals & read.keys():
        for code in (code for code in read[arrival] if not code.is_of_a_product):
            others = [number for number, each in table.instances.items() if number != arrival and code in each.codes]
            if len(others) == 1 and others[0] not in read and _stands_for_a_twin(table, arrival, others[0]):
                numbers.add(others[0])
    return sorted(number for number in numbers & table.established if table.traces[number].seen_s > moment.round_s)


def covers(read: Sequence[Code], known: Code) -> bool:
    """Whether another code of its kind is now where it was."""
    centers = (code.center for code in read if code.kind == known.kind and code != known)
    return any(center and known.center and math.dist(center, known.center) < SAME_SPOT_M for center in centers)


def succeed(table: ObjectTable, number: int, moment: Moment) -> int:
    """The object has gone, and a new one has its voxels. Gives that one's id."""
    history = table.history
    successor = table.new_id()
    shape = table.traces[number].shape
    old = table.instances[number]
    table.instances[successor] = replace(
        old, name=None, corrected=False, first_seen_s=round(moment.time_s, 2), codes=()
    )
    table.traces[successor] = Trace.of(shape, moment.time_s)
    table.established.add(successor)
    table.repaint(number, instance=successor)
    mark_replaced(table, number, moment)
    if (move := _move_by_look(table, number, old.codes, moment)) and move.before:  # so it was never here
        history.changes.remove(move)
        history.gone[number] = replace(history.gone[number], box=replace(shape.box, center=move.before))
        if departure := last_departure(history.changes, number):
            history.changes[history.changes.index(departure)] = replace(departure, before=move.before)
    history.add_sighting(successor, Sighting(moment.visit, moment.stamp_s, moment.stamp_s, shape.box.center))
    table.record_change("new", successor, moment)
    return successor


def _signs_of_exchange(table: ObjectTable, number: int, read: CodesRead, moment: Moment) -> int:
    """Of three: its code is covered by another; its code is now on a twin; it has the code that a twin had."""
    own = table.appearance_of(number)
    lost = set(own.codes) - set(read[number])
    gained = set(read[number]) - set(own.codes)
    takers = [other for other, codes in read.items() if lost & (set(codes) - _known_before(table, other, moment))]
    givers = [other for other, each in table.instances.items() if gained & (set(each.codes) - set(read.get(other, ())))]
    gone_givers = [each for each in table.history.gone.values() if gained & set(each.codes)]
    signs = (
        any(covers(read[number], code) for code in lost) or bool(_move_by_look(table, number, own.codes, moment)),
        any(_are_twins(own, table.appearance_of(other)) for other in takers),
        any(_are_twins(own, other) for other in (*map(table.appearance_of, givers), *gone_givers)),
    )
    return sum(signs)


def _known_before(table: ObjectTable, number: int, moment: Moment) -> set[Code]:
    """The codes of an object that is older than this round."""
    return set(table.instances[number].codes) if table.traces[number].taken_s <= moment.round_s else set()


def _move_by_look(table: ObjectTable, number: int, codes: Sequence[Code], moment: Moment) -> Change | None:
    """Its move in this visit, if none of its codes has been read since."""
    moves = (each for each in reversed(table.history.changes) if each.kind == "moved" and each.object == number)
    move = next((each for each in moves if each.visit == moment.visit), None)
    return None if any(code.center for code in codes) else move


def _stands_for_a_twin(table: ObjectTable, arrival: int, other: int) -> bool:
    shape = table.traces[arrival].shape
    gone = table.history.gone
    left = (gone[number] for number, trace in table.vacated if number in gone and share_on(shape, trace.shape) >= MOST)
    return any(each.codes and _are_twins(each, table.appearance_of(other)) for each in left)


def _are_twins(a: Appearance, b: Appearance) -> bool:
    return same_odds(replace(a.cues, codes=()), b.cues) > 0
