"""Knowing a thing again in another place: one that has gone and one that has come are one that was moved."""

import math
from dataclasses import replace

import numpy as np

from agent3d_ros.mapping.changes.traces import TUNING
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.table import Moment, ObjectTable
from agent3d_ros.scene.history import Appearance, Change

# Each of these differences alone makes two things unlike.
OTHER_SIZE = math.log(1.8)
OTHER_SHADE = math.log(2.2)
OTHER_HUE = 0.12  # between the shares of red, green and blue
SIZE_SLACK_M = 0.1
OTHER_GUESS = 0.4  # of an unlikeness of 1, where one of the two has no sure name


def join_moves(table: ObjectTable, moment: Moment) -> None:
    """Only what has come in this visit can take an earlier id: people may rely on the id of anything older."""
    arrivals = [
        change
        for change in table.history.changes
        if change.kind == "new" and change.visit == moment.visit and change.object in table.instances
    ]
    likenesses = {change: table.likeness_of(change.object) for change in arrivals}
    pairs = [
        (unlikeness(gone, new) + 0.01 * math.dist(gone.box.center, new.box.center), number, change)
        for change, new in likenesses.items()
        for number, gone in table.history.gone.items()
        if unlikeness(gone, new) < 1 and not (new.name or new.corrected)
    ]
    for _, number, change in sorted(pairs, key=lambda pair: pair[0]):
        if number in table.history.gone and change.object in table.instances:
            _join(table, number, change, moment)


def unlikeness(a: Appearance, b: Appearance) -> float:
    """Under 1 for what may be one thing."""
    if a.label != b.label and a.is_named and b.is_named and not a.corrected:
        return math.inf
    sides = np.log(np.array([a.box.size, b.box.size])[:, [0, 2]] + SIZE_SLACK_M)  # its depth is often not seen
    colors = np.array([a.color, b.color]) + 20
    shades, hues = np.log(colors.sum(axis=1)), colors / colors.sum(axis=1, keepdims=True)
    ratios = np.abs(sides[0] - sides[1])
    differences = (
        # Often only a part of a thing was mapped, and then one side is right.
        max(ratios.min(), ratios.max() / 2) / OTHER_SIZE if a.label == b.label else ratios.max() / OTHER_SIZE,
        abs(shades[0] - shades[1]) / OTHER_SHADE,
        np.linalg.norm(hues[0] - hues[1]) / OTHER_HUE,
    )
    return float(max(differences) + OTHER_GUESS * (a.label != b.label))


def _join(table: ObjectTable, number: int, arrival: Change, moment: Moment) -> None:
    history, gone = table.history, table.history.gone.pop(number)
    instance = replace(table.instances[arrival.object], name=gone.name, first_seen_s=gone.first_seen_s)
    keeps_label = gone.corrected or (gone.is_named and not instance.verdict.is_named)
    if keeps_label and gone.label in table.labels.names:
        verdict = ObjectScore(1.0 if gone.corrected else 0.5, True)
        instance = replace(
            instance, label=table.labels.names.index(gone.label), verdict=verdict, corrected=gone.corrected
        )
        table.repaint(arrival.object, label=instance.label)
    table.repaint(arrival.object, instance=number)
    table.instances[number], table.traces[number] = instance, table.traces[arrival.object]
    table.established.add(number)
    table.found.add(number)
    for sighting in history.sightings.get(arrival.object, ()):
        history.add_sighting(number, sighting)
    table.drop(arrival.object)
    history.forget(arrival.object)

    departure = next(
        (each for each in reversed(history.changes) if each.object == number and each.kind == "gone"), None
    )
    is_same_visit = departure is None or departure.visit == moment.visit
    if departure and is_same_visit:
        history.changes.remove(departure)
    if math.dist(gone.box.center, table.traces[number].shape.box.center) >= TUNING.least_move_m:
        table.note("moved", number, moment, gone.box.center)
    elif not is_same_visit:  # it is back
        table.note("new", number, moment)
