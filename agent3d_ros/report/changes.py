"""Changes in words, for the report and the terminal alike."""

from collections.abc import Iterable, Sequence

import numpy as np

from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Change, time_in_words
from agent3d_ros.scene.objects import UNNAMED
from agent3d_ros.scene.semantic_map import SemanticMap


def change_rows(changes: Sequence[Change], built: SemanticMap) -> list[tuple[object, ...]]:
    """Visit, time, kind, id, what it is, from where and to where."""
    names = {number: gone.name for number, gone in built.history.gone.items()}
    names |= {thing.id: thing.name for thing in built.objects}
    places = places_in_words([center for change in changes for center in (change.before, change.after)], built)
    return [
        (
            change.visit,
            time_in_words(change.time),
            change.kind,
            change.object,
            names.get(change.object) or change.label,
            places[change.before],
            places[change.after],
        )
        for change in changes
    ]


def other_differences(built: SemanticMap, visit: int) -> list[str]:
    """A sentence for each way in which a visit added or dropped objects with no change of their own."""
    titles = {number: gone.name or gone.label for number, gone in built.history.gone.items()}
    titles |= {thing.id: thing.name or thing.label for thing in built.objects}
    groups = {
        "Seen well for the first time": [thing.id for thing in built.first_seen_in(visit)],
        "Came or went inside a larger thing": [each.object for each in built.carried_in(visit)],
    }
    return [
        f"{reason}: {', '.join(f'{titles.get(number, UNNAMED)} {number}' for number in numbers)}."
        for reason, numbers in groups.items()
        if numbers
    ]


def places_in_words(centers: Iterable[Triple | None], built: SemanticMap) -> dict[Triple | None, str]:
    """Each position as its room and its x and y."""
    known = list(filter(None, set(centers)))
    storeys = [built.storey_at(z) for _, _, z in known]
    titles = {room.id: f"{room.title} " for room in built.rooms}
    rooms = built.layout.rooms_at(np.array(known), storeys) if known else []
    words: dict[Triple | None, str] = {None: ""}
    for center, room in zip(known, rooms, strict=True):
        words[center] = f"{'' if room is None else titles[room]}({center[0]:.1f}, {center[1]:.1f})"
    return words
