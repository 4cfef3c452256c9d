"""What has happened to a map's objects. A `visit` indexes the map's visits, and times are stamps in seconds."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

import numpy as np

from agent3d_ros.scene.boxes import OrientedBox, Triple
from agent3d_ros.scene.codes import Code
from agent3d_ros.scene.identity import Cues

MAX_SIGHTINGS = 50  # kept for one object: the first one, and the latest ones
SAME_SIGHTING_S = 60.0
DATES_S = (1e9, 1e10)  # other stamps are a simulator's, or count from a robot's start


def time_in_words(stamp_s: float) -> str:
    is_date = DATES_S[0] < stamp_s < DATES_S[1]
    return f"{datetime.fromtimestamp(stamp_s):%Y-%m-%d %H:%M}" if is_date else f"{stamp_s:.0f} s"


@dataclass(frozen=True)
class Change:
    """`before` and `after` are the object's centres, and `time` is when the change was seen.

    `pictures` are the files of the map that show it before and after.
    """

    kind: Literal["new", "moved", "gone"]
    object: int
    label: str
    visit: int
    time: float
    before: Triple | None
    after: Triple | None
    pictures: tuple[str | None, str | None] = (None, None)


@dataclass(frozen=True)
class Sighting:
    """A stretch of time in which an object was seen in one place."""

    visit: int
    first: float
    last: float
    center: Triple


@dataclass(frozen=True)
class Appearance:
    """Enough of an object to recognise it again. `label` is its likeliest one."""

    label: str
    is_named: bool
    box: OrientedBox
    color: Triple
    name: str | None = None
    corrected: bool = False
    first_seen_s: float | None = None
    descriptor: tuple[float, ...] = ()
    codes: tuple[Code, ...] = ()
    confidence: float = 1.0

    @property
    def cues(self) -> Cues:
        """No model would give a label that a person gave, so another one says nothing against it."""
        is_named = self.is_named and not self.corrected
        return Cues(np.array(self.descriptor), self.label, is_named, self.box.size, self.color, self.codes)


@dataclass
class History:
    """The dicts are keyed by object id. The history of a finished map is never changed: work on a `copy`.

    `removed`, `merged` and `added_labels` come from people's edits. Added labels stand last in the map's label set, and
    only examples give them. `first_seen` has the later visit that added an object without seeing it come.
    """

    changes: list[Change] = field(default_factory=list)
    sightings: dict[int, tuple[Sighting, ...]] = field(default_factory=dict)
    gone: dict[int, Appearance] = field(default_factory=dict)
    removed: dict[int, Appearance] = field(default_factory=dict)
    merged: dict[int, int] = field(default_factory=dict)
    first_seen: dict[int, int] = field(default_factory=dict)
    added_labels: list[str] = field(default_factory=list)
    carried: list[tuple[int, int]] = field(default_factory=list)  # visit and id of each change within a larger one

    @property
    def pictures(self) -> list[str]:
        return sorted({name for change in self.changes for name in change.pictures if name})

    def copy(self) -> "History":
        return History(**{name: value.copy() for name, value in vars(self).items()})

    def add_sighting(self, number: int, new: Sighting) -> None:
        """It is merged with the sightings of the same visit that are near it in time."""
        apart = []
        for old in self.sightings.get(number, ()):
            if old.visit == new.visit and max(old.first - new.last, new.first - old.last) <= SAME_SIGHTING_S:
                new = replace(new, first=min(old.first, new.first), last=max(old.last, new.last))
            else:
                apart.append(old)
        first, *later = sorted([*apart, new], key=lambda sighting: (sighting.visit, sighting.first))
        self.sightings[number] = (first, *later[1 - MAX_SIGHTINGS :])

    def relabel(self, number: int, label: str) -> None:
        self.changes = [replace(each, label=label) if each.object == number else each for each in self.changes]

    def forget(self, number: int) -> None:
        """Drop all that is known of an object that turned out to be a mistake, or a part of another."""
        self.changes = [each for each in self.changes if each.object != number]
        self.sightings.pop(number, None)
        self.first_seen.pop(number, None)
