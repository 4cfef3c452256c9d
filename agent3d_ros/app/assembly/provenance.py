"""How a map was made. Every job adds its visit here, so that counts, times and tokens add up."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.report.visits import key_of
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.photo_policy import may_store_photos

POSE_ORIGINS = ("given", "corrected", "estimated")  # a map has the last one that any of its visits has


@dataclass(frozen=True, eq=False)
class Visit:
    """One run over a place. A scan has no `stamp_s`, and gets the time of its mapping."""

    source: str = ""
    stamp_s: float | None = None
    map_from_source: Array = field(default_factory=lambda: np.eye(4))
    frames_used: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    poses: str = "given"
    read_with: Mapping[str, object] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    is_planned_by_vlm: bool = False

    def entry(self) -> dict[str, Any]:
        """As the manifest lists it."""
        time_s = round(time.time()) if self.stamp_s is None else self.stamp_s
        entry = {"source": self.source, "time": time_s, "map_from_source": self.map_from_source.tolist()}
        return entry | ({"read_with": dict(self.read_with)} if self.read_with else {})


@dataclass(frozen=True)
class Spent:
    """What some parts have spent so far."""

    timings: Mapping[str, float] = field(default_factory=dict)
    tokens: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def by(cls, parts: Parts) -> "Spent":
        return cls(dict(parts.watch.seconds), asdict(parts.vlm.usage))


def with_visit(
    built: SemanticMap, start: SemanticMap, visit: Visit, parts: Parts, before: Spent | None = None
) -> SemanticMap:
    """`built` is a mapper's snapshot, and `start` the map that it carried on from. `before` was spent on other maps."""
    earlier = start.provenance
    spent = Spent.by(parts)
    before = before or Spent()
    requests = sum(spent.tokens[name] - before.tokens.get(name, 0) for name in ("calls", "cached"))
    entry = visit.entry()
    if earlier.visits:
        old = {each.view.stored_depth for each in start.observations}
        entry["views"] = [key_of(each.view) for each in built.observations if each.view.stored_depth not in old]
    provenance = replace(
        built.provenance,
        source=earlier.source or visit.source,
        settings=parts.settings.public(),
        models=earlier.models | parts.models(visit.is_planned_by_vlm),
        timings=_added(earlier.timings, spent.timings, before.timings),
        tokens=_added(earlier.tokens, spent.tokens, before.tokens),
        frames={
            "used": earlier.frames["used"] + visit.frames_used,
            "dropped": dict(Counter(earlier.frames["dropped"]) + Counter(visit.dropped)),
        },
        warnings=[warning.replace(f"{Path.home()}/", "~/") for warning in dict.fromkeys(visit.warnings)],
        poses=max(earlier.poses, visit.poses, built.provenance.poses, key=POSE_ORIGINS.index),
        visits=[*earlier.visits, entry] if visit.frames_used else earlier.visits,
        has_photos=may_store_photos(parts.settings.store_photos, start),
    )
    exchanges = parts.vlm.transcript[-requests:] if requests else []
    return replace(
        built,
        map_from_source=start.map_from_source if earlier.visits else visit.map_from_source,
        provenance=provenance,
        transcript=[*start.transcript, *exchanges],
    )


def _added(earlier: Mapping[str, Any], now: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
    """`earlier`, and what was spent between `before` and `now`. A flag is set if either has it."""
    total = dict(earlier)
    for name, value in now.items():
        if isinstance(value, bool):
            total[name] = value or total.get(name, False)
        else:
            total[name] = total.get(name, 0) + value - before.get(name, 0)
    return total
