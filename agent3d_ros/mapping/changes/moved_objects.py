"""Re-identification: a thing that has gone and a like one that has come are one thing that was moved."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from agent3d_ros.mapping.changes.lumps import FOOT_M
from agent3d_ros.mapping.changes.traces import LEAST_MOVE_M
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import OrientedBox
from agent3d_ros.scene.codes import Code, united, unplaced
from agent3d_ros.scene.history import Appearance, Change
from agent3d_ros.scene.identity import OWN_CODE_ODDS, code_odds, look_odds, repeated_among, same_odds

MOVE_ODDS = -1.0  # that a thing which went is a given one that came elsewhere, before their looks are known
TWIN_ODDS = 3.0  # two things of one make reach this, so more says nothing of which one it is
NEAR_ODDS = 3.0  # then the shorter move is the likelier, by up to this
USUAL_MOVE_M = 4.0


def join_moves(table: ObjectTable, moment: Moment) -> None:
    """All pairs are chosen together. Only what has come in this visit can take an earlier id: people may rely on the id
    of anything older.
    """
    gone = table.history.gone
    arrivals = [
        change.object
        for change in table.history.changes
        if change.kind == "new" and change.visit == moment.visit and change.object in table.instances
    ]
    # A thing in a place that was never seen before may have been there all along. Only a code shows that it came.
    newly_seen = [
        number
        for number, each in table.instances.items()
        if each.codes and (number not in table.established or table.history.first_seen.get(number) == moment.visit)
    ]
    appearances = {number: _appearance(table, number) for number in (*arrivals, *newly_seen)}
    free = {number: new for number, new in appearances.items() if not (new.name or new.corrected)}
    repeated = repeated_among(each.codes for each in table.instances.values())
    repeated |= repeated_among(each.codes for each in gone.values())
    pairs = [_merit(old, new, repeated, number in arrivals) for old in gone.values() for number, new in free.items()]
    merits = np.reshape(pairs, (len(gone), len(free)))
    numbers = list(gone)
    newcomers = list(free)
    for row, column in zip(*linear_sum_assignment(merits, maximize=True), strict=True):
        if merits[row, column] > 0:
            _join(table, numbers[row], newcomers[column], moment)


def _appearance(table: ObjectTable, number: int) -> Appearance:
    """A small thing's voxels are too few to tell its size."""
    appearance = table.appearance_of(number)
    instance = table.instances[number]
    if not instance.is_small:
        return appearance
    return replace(appearance, box=OrientedBox.around(instance.points_on(table.traces[number].shape.points), FOOT_M))


def _merit(gone: Appearance, new: Appearance, repeated: Collection[Code], has_come: bool) -> float:
    """0 unless they are likelier one thing than two."""
    has_its_code = code_odds(gone.codes, new.codes, repeated) >= OWN_CODE_ODDS
    if not (has_come or has_its_code):
        return 0.0
    have_other_names = gone.is_named and new.is_named and not gone.corrected and gone.label != new.label
    if have_other_names and not has_its_code and look_odds(gone.cues.descriptor, new.cues.descriptor) <= 0:
        return 0.0  # many things have one size and colour
    way_m = math.dist(gone.box.center, new.box.center)
    odds = same_odds(gone.cues, new.cues, repeated=repeated) + (MOVE_ODDS if way_m >= LEAST_MOVE_M else 0)
    nearness = math.exp(-way_m / USUAL_MOVE_M)
    most_odds = TWIN_ODDS + (OWN_CODE_ODDS if has_its_code else 0)
    return min(odds, most_odds) + NEAR_ODDS * nearness if odds > 0 else 0.0


def last_departure(changes: Sequence[Change], number: int) -> Change | None:
    return next((each for each in reversed(changes) if each.object == number and each.kind == "gone"), None)


def _join(table: ObjectTable, number: int, arrival: int, moment: Moment) -> None:
    """The arrival becomes the object `number`, which had gone."""
    history = table.history
    gone = table.history.gone.pop(number)
    instance = replace(table.instances[arrival], name=gone.name, first_seen_s=gone.first_seen_s)
    instance = replace(instance, codes=united(instance.codes, unplaced(gone.codes)))
    if not instance.descriptor.any():
        instance = replace(instance, descriptor=np.array(gone.descriptor, np.float32))
    keeps_label = gone.corrected or (gone.is_named and not instance.score.is_named)
    if keeps_label and gone.label in table.labels.names:
        score = ObjectScore(gone.confidence if gone.corrected else 0.5, gone.is_named)
        label = table.labels.names.index(gone.label)
        instance = replace(instance, label=label, score=score, corrected=gone.corrected)
        table.repaint(arrival, label=instance.label)
    table.instances[number] = instance
    table.traces[number] = table.traces[arrival]
    table.established.add(number)
    table.found.add(number)
    table.absorb(arrival, into=number)

    departure = last_departure(history.changes, number)
    is_same_visit = departure is None or departure.visit == moment.visit
    if departure and is_same_visit:
        history.changes.remove(departure)
    if math.dist(gone.box.center, table.traces[number].shape.box.center) >= LEAST_MOVE_M:
        table.record_change("moved", number, moment, gone.box.center)
    elif not is_same_visit:  # it is back
        table.record_change("new", number, moment)
