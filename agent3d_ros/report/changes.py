"""Changes in words, for the report and the terminal alike."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Change, time_in_words
from agent3d_ros.scene.semantic_map import SemanticMap


def change_rows(changes: Sequence[Change], built: SemanticMap) -> list[tuple[object, ...]]:
    """Visit, time, kind, id, what it is, from where and to where."""
    names = {number: gone.name for number, gone in built.history.gone.items()}
    names |= {thing.id: thing.name for thing in built.objects}
    return [
        (
            change.visit,
            time_in_words(change.time),
            change.kind,
            change.object,
            names.get(change.object) or change.label,
            place_in_words(change.before, built),
            place_in_words(change.after, built),
        )
        for change in changes
    ]


def place_in_words(center: Triple | None, built: SemanticMap) -> str:
    if center is None:
        return ""
    room = built.layout.room(*built.layout.rooms_at(np.array([center]), [built.storey_at(center[2])]))
    return f"{room.title + ' ' if room else ''}({center[0]:.1f}, {center[1]:.1f})"
