"""What is true of a demo flat, as the slots and right answers of each kind of question."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.demo.flat import HALF_WALL_M, Flat

# What an answer may be off by, and what the winner of a comparison must lead by.
DISTANCE_M = 0.3
HEIGHT_M = 0.1
AREA_SHARE = 0.1
UNLISTED = ("pillow", "books", "book", "papers", "shelf", "blanket")  # parts of beds and shelves, which the truth lacks
NUMBERS = range(2, 7)
TrueAnswer = float | str | tuple[str, ...] | None


@dataclass(frozen=True)
class Fact:
    """`truth` is a number within `tolerance`; or "yes" or "no"; or all that must be named; or None, for no answer."""

    slots: dict[str, str]
    truth: TrueAnswer
    tolerance: float = 0.0

    def accepts(self, answer: str) -> bool:
        said = answer.lower()
        if isinstance(self.truth, str):
            return bool(re.match(rf"{self.truth}\b", said))
        if isinstance(self.truth, tuple):
            parts = [re.sub(r"^(on top of|on|in) (the )?|^\d+ ", "", part) for part in said.split(", ")]
            return len(parts) == len(self.truth) and all(any(p.startswith(name) for p in parts) for name in self.truth)
        number = re.search(r"\d+(\.\d+)?", said)
        return bool(self.truth is not None and number and abs(float(number[0]) - self.truth) <= self.tolerance)


@dataclass(frozen=True, eq=False)
class _Item:
    label: str
    bounds: Array
    room: str

    @property
    def height_m(self) -> float:
        return float(np.ptp(self.bounds[:, 2]))

    def distance_m(self, other: "_Item") -> float:
        return math.dist(self.bounds.mean(axis=0), other.bounds.mean(axis=0))

    def is_on(self, other: "_Item") -> bool:
        center = self.bounds.mean(axis=0)[:2]
        is_over = ((center > other.bounds[0, :2]) & (center < other.bounds[1, :2])).all()
        return bool(is_over and other.height_m > 0.03 and abs(self.bounds[0, 2] - other.bounds[1, 2]) < 0.02)


def _yes_or_no(verdict: bool) -> str:
    return "yes" if verdict else "no"


class FlatFacts:
    """`kinds` has the keys of wordings.yaml. "The" thing is always the only one of its label."""

    def __init__(self, flat: Flat) -> None:
        labels = [label.name for label in load_labels("indoor").labels if not label.structure]
        self._floors = {kind: floor.bounds[:, :2] for kind, floor in flat.floors.items()}
        self._items = [_Item(t.label, t.bounds, self._room_of(t.bounds)) for t in flat.things if t.label in labels]
        self._counts = Counter(item.label for item in self._items)
        self._single = [item for item in self._items if self._counts[item.label] == 1]
        self._absent = [label for label in labels if label not in self._counts and label not in UNLISTED]
        self.kinds: dict[str, Callable[[], Iterator[Fact]]] = {
            "count": lambda: (Fact({"a": label}, count) for label, count in self._counts.items()),
            "count in room": lambda: (Fact(slots, inside) for slots, inside, _ in self._by_room() if inside),
            "count outside room": lambda: (Fact(slots, others) for slots, inside, others in self._by_room() if inside),
            "exists": lambda: self._presence(True),
            "exists in room": lambda: (Fact(slots, _yes_or_no(inside > 0)) for slots, inside, _ in self._by_room()),
            "none": lambda: self._presence(False),
            "so many": lambda: self._against_number(lambda count, number: count == number),
            "more than": lambda: self._against_number(lambda count, number: count > number),
            "more of": self._more_of,
            "which room": lambda: (Fact({"a": item.label}, (item.room,)) for item in self._single),
            "in room": self._in_room,
            "same room": lambda: self._of_pairs(lambda a, b: _yes_or_no(a.room == b.room)),
            "on what": self._on_what,
            "what is on": self._what_is_on,
            "is on": lambda: self._of_pairs(lambda a, b: _yes_or_no(a.is_on(b)) if a.room == b.room else None),
            "nearest": self._nearest,
            "nearer": self._nearer,
            "distance": lambda: self._of_pairs(_Item.distance_m, DISTANCE_M),
            "height": lambda: (Fact({"a": item.label}, item.height_m, HEIGHT_M) for item in self._single),
            "taller": lambda: self._of_pairs(_taller),
            "is taller": lambda: self._of_pairs(lambda a, b: _taller(a, b) and _yes_or_no(a.height_m > b.height_m)),
            "room count": lambda: iter([Fact({}, len(self._floors))]),
            "room area": self._room_area,
            "absent": lambda: (Fact({"a": label}, None) for label in self._absent),
            "unanswerable": lambda: (Fact({"a": item.label}, None) for item in self._single),
        }

    def _room_of(self, bounds: Array) -> str:
        center = bounds.mean(axis=0)[:2]
        return min(self._floors, key=lambda kind: math.dist(center, center.clip(*self._floors[kind])))

    def _by_room(self) -> Iterator[tuple[dict[str, str], int, int]]:
        """The slots, and how many are in the room and outside it."""
        for (label, count), room in product(self._counts.items(), self._floors):
            inside = sum(item.label == label and item.room == room for item in self._items)
            yield {"a": label, "room": room}, inside, count - inside

    def _presence(self, wanted: bool) -> Iterator[Fact]:
        return (Fact({"a": a}, _yes_or_no((a in self._counts) == wanted)) for a in (*self._counts, *self._absent))

    def _against_number(self, test: Callable[[int, int], bool]) -> Iterator[Fact]:
        for (label, count), number in product(self._counts.items(), NUMBERS):
            if abs(count - number) <= 1:
                yield Fact({"a": label, "n": str(number)}, _yes_or_no(test(count, number)))

    def _more_of(self) -> Iterator[Fact]:
        for (a, first), (b, second) in permutations(self._counts.items(), 2):
            if max(first, second) > 1:
                yield Fact({"a": a, "b": b}, _yes_or_no(first > second))

    def _in_room(self) -> Iterator[Fact]:
        for item, room in product(self._single, self._floors):
            yield Fact({"a": item.label, "room": room}, _yes_or_no(item.room == room))

    def _of_pairs(self, truth_of: Callable[[_Item, _Item], TrueAnswer], tolerance: float = 0.0) -> Iterator[Fact]:
        for a, b in permutations(self._single, 2):
            if (truth := truth_of(a, b)) is not None:
                yield Fact({"a": a.label, "b": b.label}, truth, tolerance)

    def _on_what(self) -> Iterator[Fact]:
        for item, support in product(self._single, self._items):
            if item.is_on(support):
                yield Fact({"a": item.label}, (support.label,))

    def _what_is_on(self) -> Iterator[Fact]:
        for support in self._single:
            if labels := {item.label for item in self._items if item.is_on(support)}:
                yield Fact({"a": support.label}, tuple(sorted(labels)))

    def _nearest(self) -> Iterator[Fact]:
        for item in self._single:
            _, best, second = sorted(self._items, key=item.distance_m)[:3]
            if item.distance_m(second) - item.distance_m(best) >= DISTANCE_M:
                yield Fact({"a": item.label}, (best.label,))

    def _nearer(self) -> Iterator[Fact]:
        for a, b, c in permutations(self._single, 3):
            if abs(a.distance_m(b) - a.distance_m(c)) >= DISTANCE_M:
                yield Fact({"a": a.label, "b": b.label, "c": c.label}, (min(b, c, key=a.distance_m).label,))

    def _room_area(self) -> Iterator[Fact]:
        for kind, corners in self._floors.items():
            area_m2 = float((np.ptp(corners, axis=0) - 2 * HALF_WALL_M).prod())  # a floor reaches under its walls
            yield Fact({"room": kind}, area_m2, AREA_SHARE * area_m2)


def _taller(a: _Item, b: _Item) -> tuple[str] | None:
    """The taller one's label, unless they are too alike to ask."""
    taller = a if a.height_m > b.height_m else b
    return (taller.label,) if abs(a.height_m - b.height_m) >= HEIGHT_M else None
