"""Changes that are only part of a larger one, such as the books of a shelf that was moved."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.changes.traces import Shape
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import OrientedBox

MARGIN_M = 0.12
FOOT_REACH_M = 0.1  # a thing hides the surface just under it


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
    changed = {change.object for change in own}
    staying = [table.traces[number].shape for number in table.established - changed]
    for change in own:
        places = [boxes for boxes, center in ((left, change.before), (taken, change.after)) if center]
        entry = (change.visit, change.object)
        if not all(change.object in boxes for boxes in places):  # it is of an earlier round
            continue
        is_carried = all(any(_holds(other, boxes[change.object]) for other in boxes.values()) for boxes in places)
        is_carried = is_carried and not any(_stands_on(boxes[change.object], staying) for boxes in places)
        history.carried = [each for each in history.carried if each != entry]
        if is_carried and change.object not in named:
            history.carried.append(entry)


def _stands_on(part: OrientedBox, shapes: Sequence[Shape]) -> bool:
    """A cup on a table that stays has not gone with the chair that was pushed up to it."""
    foot = np.array([(*part.center[:2], part.center[2] - part.size[2] / 2)])
    under = (each for each in shapes if not each.is_small and each.box.holds(foot, VOXEL_M)[0])
    return any(each.is_near(foot, FOOT_REACH_M)[0] for each in under)


def _holds(whole: OrientedBox, part: OrientedBox) -> bool:
    """Whether `part` is inside `whole`. A cup on a table is not, nor is a chair whose back is higher than it."""
    is_lower = part.center[2] + part.size[2] / 2 < whole.center[2] + whole.size[2] / 2 + 0.03
    is_smaller = part.size[0] < whole.size[0] + 0.05 and part.size[2] < whole.size[2] / 2
    return is_lower and is_smaller and bool(whole.holds(np.array([(*part.center[:2], whole.center[2])]), MARGIN_M)[0])
