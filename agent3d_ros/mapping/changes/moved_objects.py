"""Re-identification: a thing that has gone and a like one that has come are one thing that was moved."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.mapping.changes.traces import LEAST_MOVE_M
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.history import Appearance, Change

# Each of these differences alone makes two things unlike.
OTHER_SIZE = math.log(1.8)
OTHER_SHADE = math.log(2.2)
OTHER_HUE = 0.12  # between the shares of red, green and blue
SIZE_SLACK_M = 0.1
OTHER_GUESS = 0.4  # added to the dissimilarity where the labels differ and one of the two has no sure name


def join_moves(table: ObjectTable, moment: Moment) -> None:
    """Only what has come in this visit can take an earlier id: people may rely on the id of anything older."""
    arrivals = [
        change
        for change in table.history.changes
        if change.kind == "new" and change.visit == moment.visit and change.object in table.instances
    ]
    appearances = {change: table.appearance_of(change.object) for change in arrivals}
    pairs = [
        (dissimilarity(gone, new) + 0.01 * math.dist(gone.box.center, new.box.center), number, change)
        for change, new in appearances.items()
        for number, gone in table.history.gone.items()
        if dissimilarity(gone, new) < 1 and not (new.name or new.corrected)
    ]
    for _, number, change in sorted(pairs, key=lambda pair: pair[0]):
        if number in table.history.gone and change.object in table.instances:
            _join(table, number, change, moment)


def dissimilarity(a: Appearance, b: Appearance) -> float:
    """Under 1 for what may be one thing."""
    if a.label != b.label and a.is_named and b.is_named and not a.corrected:
        return math.inf
    sides = np.log(np.array([a.box.size, b.box.size])[:, [0, 2]] + SIZE_SLACK_M)  # its depth is often not seen
    colors = np.array([a.color, b.color]) + 20
    shades = np.log(colors.sum(axis=1))
    hues = colors / colors.sum(axis=1, keepdims=True)
    ratios = np.abs(sides[0] - sides[1])
    differences = (
        # Often only a part of a thing was mapped, and then one side is right.
        max(ratios.min(), ratios.max() / 2) / OTHER_SIZE if a.label == b.label else ratios.max() / OTHER_SIZE,
        abs(shades[0] - shades[1]) / OTHER_SHADE,
        np.linalg.norm(hues[0] - hues[1]) / OTHER_HUE,
    )
    return float(max(differences) + (0 if a.label == b.label else OTHER_GUESS))


def last_departure(changes: Sequence[Change], number: int) -> Change | None:
    return next((each for each in reversed(changes) if each.object == number and each.kind == "gone"), None)


def _join(table: ObjectTable, number: int, arrival: Change, moment: Moment) -> None:
    """The arrival becomes the object `number`, which had gone."""
    history = table.history
    gone = table.history.gone.pop(number)
    instance = replace(table.instances[arrival.object], name=gone.name, first_seen_s=gone.first_seen_s)
    keeps_label = gone.corrected or (gone.is_named and not instance.score.is_named)
    if keeps_label and gone.label in table.labels.names:
        score = ObjectScore(1.0 if gone.corrected else 0.5, True)
        label = table.labels.names.index(gone.label)
        instance = replace(instance, label=label, score=score, corrected=gone.corrected)
        table.repaint(arrival.object, label=instance.label)
    table.instances[number] = instance
    table.traces[number] = table.traces[arrival.object]
    table.established.add(number)
    table.found.add(number)
    table.absorb(arrival.object, into=number)

    departure = last_departure(history.changes, number)
    is_same_visit = departure is None or departure.visit == moment.visit
    if departure and is_same_visit:
        history.changes.remove(departure)
    if math.dist(gone.box.center, table.traces[number].shape.box.center) >= LEAST_MOVE_M:
        table.record_change("moved", number, moment, gone.box.center)
    elif not is_same_visit:  # it is back
        table.record_change("new", number, moment)
