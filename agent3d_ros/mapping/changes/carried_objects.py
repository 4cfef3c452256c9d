"""Changes that are only part of a larger one, such as the books of a shelf that was moved."""

import numpy as np

from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import OrientedBox

MARGIN_M = 0.12


def fold_carried(table: ObjectTable, moment: Moment) -> None:
    """They stay in the history, to keep their ids, but are not reported, unless a person has named the thing."""
    history = table.history
    own = [change for change in history.changes if change.visit == moment.visit]
    left = {number: trace.shape.box for number, trace in table.vacated if number >= 0}
    taken = {
        each.object: table.traces[each.object].shape.box for each in own if each.after and each.object in table.traces
    }
    named = {number for number, each in table.instances.items() if each.name}
    named |= {number for number, each in history.gone.items() if each.name}
    for change in own:
        places = [boxes for boxes, center in ((left, change.before), (taken, change.after)) if center]
        entry = (change.visit, change.object)
        if not all(change.object in boxes for boxes in places):  # it is of an earlier round
            continue
        is_carried = all(any(_holds(other, boxes[change.object]) for other in boxes.values()) for boxes in places)
        history.carried = [each for each in history.carried if each != entry]
        if is_carried and change.object not in named:
            history.carried.append(entry)


def _holds(whole: OrientedBox, part: OrientedBox) -> bool:
    """Whether `part` is inside `whole`. A cup on a table is not, nor is a chair whose back is higher than it."""
    is_lower = part.center[2] + part.size[2] / 2 < whole.center[2] + whole.size[2] / 2 + 0.03
    is_smaller = part.size[0] < whole.size[0] + 0.05 and part.size[2] < whole.size[2] / 2
    return is_lower and is_smaller and bool(whole.holds(np.array([(*part.center[:2], whole.center[2])]), MARGIN_M)[0])
