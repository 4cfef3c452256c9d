"""Laying a storey out on paper: the scale, the sheets, and a free place for each text. Lengths on paper are in mm."""

import math
import unicodedata
from dataclasses import dataclass, field, replace

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import NamedPlace, Room, Zone
from agent3d_ros.storage.exports.plan.storeys import StoreyDrawing

SCALES = (5, 10, 20, 25, 50, 75, 100, 125, 150, 200, 250, 500, 1000, 2000, 5000, 10_000)
LEAST_SCALE = 20  # of a whole storey
MOST_SCALE_OF_PART = 100
PAPER_MM = (297, 210)  # A4. The margins are wide enough for US Letter too.
FRAME_CORNER = np.array([15.0, 22.0])
FRAME_SIZE = np.array([190.0, 164.0])
USED_SIZE = FRAME_SIZE - 10  # the rest repeats the edges of the neighbouring sheets
LEGEND_ROWS = 50
LEGEND_COLUMNS = 2
NUMBER_MM = 2.4  # font sizes
ROOM_MM = 2.8
BOLD = 1.15  # how much wider bold letters are
ARROW_MM = 3.5  # of a named place
ROOM_TITLE_MM = 34.0  # a longer one is cut short
LONGEST_LEADER_MM = 16
_STEPS = np.mgrid[-LONGEST_LEADER_MM:LONGEST_LEADER_MM:65j, -LONGEST_LEADER_MM:LONGEST_LEADER_MM:65j].reshape(2, -1).T
_NEAREST_FIRST = _STEPS[np.argsort(np.hypot(*_STEPS.T), kind="stable")]


@dataclass(frozen=True, eq=False)
class PaperView:
    """`yaw` is the map's direction to the right, and `middle` the map's point in the middle of the frame.

    A part of a storey has a `size`: that of the area whose things it numbers.
    """

    scale: int
    yaw: float
    middle: Array
    size: Array = field(default_factory=USED_SIZE.copy)

    def to_paper(self, points: object) -> Array:
        offsets_m = np.asarray(points, float)[..., :2] - self.middle
        return FRAME_CORNER + FRAME_SIZE / 2 + offsets_m @ _axes(self.yaw) * 1000 / self.scale

    def to_map(self, spots: Array) -> Array:
        return self.middle + (spots - FRAME_CORNER - FRAME_SIZE / 2) @ _axes(self.yaw).T * self.scale / 1000


@dataclass(frozen=True, eq=False)
class TextBox:
    middle: Array
    size: Array


@dataclass(frozen=True, eq=False)
class PlanSheet:
    """An overview has `parts`, the sheets that hold its things, and no `numbers` of its own."""

    number: int
    drawing: StoreyDrawing
    view: PaperView
    titles: list[tuple[Room | NamedPlace, TextBox]]
    numbers: list[tuple[MapObject, TextBox]]
    parts: list["PlanSheet"] = field(default_factory=list)


def sheets_of(drawing: StoreyDrawing, first_number: int) -> list[PlanSheet]:
    """One sheet if all numbers find room on it. Else an overview, and its parts at a scale at which they do."""
    whole = min((_fitted(drawing, drawing.yaw + turn) for turn in (0, math.pi / 2)), key=lambda view: view.scale)
    if sheet := _laid_out(first_number, drawing, whole, drawing.things):
        return [sheet]
    for scale in (each for each in reversed(SCALES) if each < whole.scale and each <= MOST_SCALE_OF_PART):
        tiles = enumerate(_tiles(drawing, replace(whole, scale=scale)), first_number + 1)
        tried = [_laid_out(number, drawing, view, things) for number, (view, things) in tiles]
        if all(tried):
            parts = list(filter(None, tried))
            wide = [room for room in drawing.rooms if np.ptp(whole.to_paper(room.outline)[:, 0]) > _title_size(room)[0]]
            titles = _FreePaper().titles([*drawing.places, *drawing.zones, *wide], whole)
            return [PlanSheet(first_number, drawing, whole, titles, [], parts), *parts]
    raise InputError(f"Storey {drawing.storey} has too many objects in one place to number them. Use --csv.")


def width_of(text: str, font_mm: float) -> float:
    """A little more than a sans-serif font needs."""
    return font_mm * sum(map(_width_in_ems, text))


def shortened(text: str, font_mm: float, room_mm: float) -> str:
    if width_of(text, font_mm) <= room_mm:
        return text
    ends_mm = font_mm * np.cumsum(list(map(_width_in_ems, text)))
    return text[: np.searchsorted(ends_mm, room_mm - font_mm)] + "…"


def room_lines(room: Room | NamedPlace) -> tuple[str, str]:
    title = shortened(room.title, ROOM_MM, ROOM_TITLE_MM)
    if isinstance(room, NamedPlace):
        return title, f"({room.x:.1f}, {room.y:.1f})"
    return title, "keep out" if isinstance(room, Zone) and room.keep_out else f"{room.area_m2:.1f} m²"


def _width_in_ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@…":
        return 1.0
    if character in " fijlrt.,:'()":
        return 0.35
    return 0.75 if character.isupper() else 0.6


def _axes(yaw: float) -> Array:
    """The paper's right and down, as columns in the map."""
    return np.array([[math.cos(yaw), math.sin(yaw)], [math.sin(yaw), -math.cos(yaw)]])


def _fitted(drawing: StoreyDrawing, yaw: float) -> PaperView:
    """The largest picture of the whole storey."""
    turned = drawing.corners @ _axes(yaw)
    needed = max(LEAST_SCALE, *(1000 * np.ptp(turned, axis=0) / USED_SIZE))
    middle = _axes(yaw) @ (turned.min(axis=0) + turned.max(axis=0)) / 2
    return PaperView(next((scale for scale in SCALES if scale >= needed), SCALES[-1]), yaw, middle)


def _tiles(drawing: StoreyDrawing, view: PaperView) -> list[tuple[PaperView, list[MapObject]]]:
    """The parts of the storey that hold things or rooms, in reading order. Each thing is in exactly one."""
    corners = view.to_paper(drawing.corners)
    low = corners.min(axis=0)
    extent = np.ptp(corners, axis=0) + 1e-6
    size = extent / np.ceil(extent / USED_SIZE)
    held: dict[tuple[int, int], list[MapObject]] = {}
    for room in drawing.rooms:
        column, row = (view.to_paper(room.center) - low) // size
        held[row, column] = []
    for thing in drawing.things:
        column, row = (view.to_paper(thing.center) - low) // size
        held.setdefault((row, column), []).append(thing)
    return [
        (replace(view, middle=view.to_map(low + size * (column + 0.5, row + 0.5)), size=size), held[row, column])
        for row, column in sorted(held)
    ]


def _laid_out(number: int, drawing: StoreyDrawing, view: PaperView, things: list[MapObject]) -> PlanSheet | None:
    """None if the legend or the drawing has no room for all of `things`."""
    if len(things) > LEGEND_ROWS * LEGEND_COLUMNS:
        return None
    paper = _FreePaper()
    for thing in things:
        paper.take(view.to_paper(thing.center), np.full(2, 0.6))  # its dot
    titles = paper.titles([*drawing.places, *drawing.zones, *drawing.rooms], view)
    numbers = []
    for thing in things:
        size = np.array([width_of(str(thing.id), NUMBER_MM) + 0.8, NUMBER_MM + 0.4])
        spots = paper.free_spots(view.to_paper(thing.center), size)
        if not len(spots):
            return None
        numbers.append((thing, paper.take(spots[0], size)))
    return PlanSheet(number, drawing, view, titles, numbers)


class _FreePaper:
    """Hands out places within the frame that do not overlap."""

    def __init__(self) -> None:
        self._taken = np.zeros((0, 2, 2))  # the middle and the size of each

    def take(self, middle: Array, size: Array) -> TextBox:
        self._taken = np.concatenate([self._taken, [[middle, size]]])
        return TextBox(middle, size)

    def free_spots(self, wanted: Array, size: Array) -> Array:
        """Where the middle of a box of that size may lie, the nearest to `wanted` first."""
        spots = wanted + _NEAREST_FIRST
        is_free = _is_in_frame(spots, size)
        for middle, other_size in self._taken:
            apart = (size + other_size) / 2 + 0.2
            if (np.abs(middle - wanted) < apart + LONGEST_LEADER_MM).all():
                is_free &= (np.abs(spots - middle) >= apart).any(axis=1)
        return spots[is_free]

    def titles(self, rooms: list[Room | NamedPlace], view: PaperView) -> list[tuple[Room | NamedPlace, TextBox]]:
        """Each lies within its room or zone if there is space. That of a named place lies beside its arrow."""
        for place in (each for each in rooms if isinstance(each, NamedPlace)):
            self.take(view.to_paper(place.center), np.full(2, 2 * ARROW_MM))
        placed = []
        for room in rooms:
            center = view.to_paper(room.center)
            size = _title_size(room)
            if _is_in_frame(center, np.zeros(2)) and len(spots := self.free_spots(center, size)):
                inside = (spot for spot in spots if isinstance(room, Room) and room.depth_m(view.to_map(spot)) > 0)
                placed.append((room, self.take(next(inside, spots[0]), size)))
        return placed


def _is_in_frame(middles: Array, size: Array) -> Array:
    return (np.abs(middles - FRAME_CORNER - FRAME_SIZE / 2) <= (FRAME_SIZE - size) / 2).all(axis=-1)


def _title_size(room: Room | NamedPlace) -> Array:
    return np.array([BOLD * max(width_of(line, ROOM_MM) for line in room_lines(room)), 2.2 * ROOM_MM])
