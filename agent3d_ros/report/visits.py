"""Which visit a picture is from, in words."""

import math
from collections.abc import Sequence
from itertools import chain

from agent3d_ros.core.geometry.view import View
from agent3d_ros.scene.history import Change, time_in_words
from agent3d_ros.scene.semantic_map import SemanticMap

VIEW_KEY_LENGTH = 12


def key_of(view: View) -> str:
    """By which a visit lists the `views` that it added. It stays the same when the photo is blurred or removed."""
    return view.stored_depth.checksum[:VIEW_KEY_LENGTH]


def visits_of_views(built: SemanticMap) -> list[str]:
    """The views of a visit that lists none are told by their stamps. If several visits fit, all are named."""
    visits = built.provenance.visits
    listed = {key: i for i, visit in enumerate(visits) for key in visit.get("views", ())}
    spans_s = {i: span for i, span in enumerate(_spans_s(built)) if "views" not in visits[i]}

    def in_words(view: View) -> str:
        stamp_s = view.stamp_s
        fitting = [i for i, (start_s, end_s) in spans_s.items() if stamp_s is not None and start_s <= stamp_s < end_s]
        possible = [listed[key_of(view)]] if listed and key_of(view) in listed else fitting or list(spans_s)
        if len(possible) == 1:
            return _visit_in_words(possible[0], visits[possible[0]]["time"] if stamp_s is None else stamp_s)
        return f"visit {' or '.join(map(str, possible))}" if 0 < len(possible) < 4 else ""

    return [in_words(each.view) for each in built.observations]


def change_captions(change: Change, built: SemanticMap) -> tuple[str, str]:
    """For its picture from before, and for that from after."""
    after = f"after: {_visit_in_words(change.visit, change.time)}"
    there = [
        (each.visit, each.last)
        for each in built.sightings(change.object)
        if (each.visit, each.last) < (change.visit, change.time) and _is_at_origin(each.center, change)
    ]
    if there:
        return f"before: last seen there in {_visit_in_words(*max(there))}", after
    if not 0 < change.visit <= len(built.provenance.visits):
        return f"before: earlier in visit {change.visit}", after
    earlier = _visit_in_words(change.visit - 1, built.provenance.visits[change.visit - 1]["time"])
    return f"before: {earlier}{', or earlier' if change.visit > 1 else ''}", after


def _is_at_origin(center: Sequence[float], change: Change) -> bool:
    if change.before and change.after:
        return math.dist(center, change.before) < math.dist(center, change.after)
    return change.kind == "gone"


def _visit_in_words(visit: int, stamp_s: float | None) -> str:
    return f"visit {visit}" if stamp_s is None else f"visit {visit}, {time_in_words(stamp_s)}"


def _spans_s(built: SemanticMap) -> list[tuple[float, float]]:
    """A visit ends where the next begins, unless the clock was set back between them."""
    starts_s = [visit["time"] or 0 for visit in built.provenance.visits]
    latest_s = dict(enumerate(starts_s))
    for sighting in chain.from_iterable(built.history.sightings.values()):
        latest_s[sighting.visit] = max(latest_s.get(sighting.visit, 0), sighting.last)
    nexts_s = [*starts_s[1:], math.inf]
    return [(start_s, nexts_s[i] if nexts_s[i] > latest_s[i] else math.inf) for i, start_s in enumerate(starts_s)]
