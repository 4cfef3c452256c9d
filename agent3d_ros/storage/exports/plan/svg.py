"""Drawing a sheet. One unit of the SVG is a millimetre of paper."""

import math
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M
from agent3d_ros.scene.history import DATES_S, time_in_words
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import NamedPlace
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports.inventory import status_of
from agent3d_ros.storage.exports.plan.sheets import (
    ARROW_MM,
    FRAME_CORNER,
    FRAME_SIZE,
    LEGEND_ROWS,
    NUMBER_MM,
    PAPER_MM,
    ROOM_MM,
    PlanSheet,
    room_lines,
    shortened,
    width_of,
)

LEFT, TOP = FRAME_CORNER
RIGHT, BOTTOM = FRAME_CORNER + FRAME_SIZE
LEGEND_LEFT = RIGHT + 3
LEGEND_WIDTH = 75.0
LONGEST_BAR_MM = 60
Style = dict[str, Any]
WALL: Style = {"fill": "#555", "stroke": "#555", "fill_rule": "evenodd", "stroke_linejoin": "round"}
ROOM: Style = {"fill": "#f3f1ea", "stroke": "#999", "stroke_width": 0.15}
DOOR: Style = {"fill": "none", "stroke": "#1a7f37", "stroke_width": 0.7, "stroke_dasharray": "1.2 0.6"}
THING: Style = {"fill": "#dbe6f7", "fill_opacity": 0.6, "stroke": "#3d5f99", "stroke_width": 0.18}
DOUBTED: Style = THING | {"fill": "#fff", "stroke_dasharray": "0.8 0.5"}
ZONE: Style = {"fill": "none", "stroke": "#7c3aed", "stroke_width": 0.4, "stroke_dasharray": "2 0.8"}
KEEP_OUT: Style = {"fill": "url(#hatch)", "stroke": "#d11a1a", "stroke_width": 0.4}
PLACE: Style = {"fill": "#7c3aed", "stroke": "#fff", "stroke_width": 0.15}
LEADER: Style = {"stroke": "#000", "stroke_width": 0.12}
PART: Style = {"fill": "none", "stroke": "#c2410c", "stroke_width": 0.3}


def draw_sheet(sheet: PlanSheet, built: SemanticMap, sheet_count: int) -> bytes:
    width, height = PAPER_MM
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=f"{width}mm", height=f"{height}mm")
    svg.attrib |= {"viewBox": f"0 0 {width} {height}", "font-family": "Arial, Helvetica, sans-serif"}
    _add(svg, "title", f"{built.provenance.source}: floor plan")
    _add(svg, "style", "@page { size: A4 landscape; margin: 0 }")
    _add(svg, "rect", width=width, height=height, fill="#fff")
    _heading(svg, sheet, built, sheet_count)
    _storey(svg, sheet)
    _texts(svg, sheet)
    _parts(svg, sheet)
    _legend(svg, sheet)
    _scale_bar(svg, sheet.view.scale)
    _key(svg, sheet)
    _map_axes(svg, sheet)
    return tostring(svg, encoding="utf-8", xml_declaration=True)


def _add(parent: Element, tag: str, text: str = "", /, **attributes: Any) -> Element:
    """XML cannot hold control characters, so they become spaces."""
    written = {
        name.rstrip("_").replace("_", "-"): f"{value:.2f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    child = SubElement(parent, tag, written)
    child.text = "".join(character if character.isprintable() else " " for character in text)
    return child


def _line(points: Any) -> str:
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in points)


def _rectangle(parent: Element, corner: Array, size: Array, **style: Any) -> None:
    _add(parent, "rect", x=corner[0], y=corner[1], width=size[0], height=size[1], **style)


def _heading(svg: Element, sheet: PlanSheet, built: SemanticMap, sheet_count: int) -> None:
    about = built.provenance
    facts = [f"Scale 1:{sheet.view.scale} on A4, printed at 100%", f"sheet {sheet.number} of {sheet_count}"]
    if len(built.storeys) > 1:
        facts.insert(0, f"Storey {sheet.drawing.storey}")
    if about.visits and DATES_S[0] < (about.visits[-1]["time"] or 0) < DATES_S[1]:
        facts.append(f"last visit {time_in_words(about.visits[-1]['time'])}")
    title = shortened(about.source or "Floor plan", 5.5, FRAME_SIZE[0])
    _add(svg, "text", title, x=LEFT, y=TOP - 7, font_size=5.5, font_weight="bold")
    _add(svg, "text", " · ".join(facts), x=LEFT, y=TOP - 2, font_size=3.2)


def _storey(svg: Element, sheet: PlanSheet) -> None:
    drawing = sheet.drawing
    on_paper = sheet.view.to_paper
    _rectangle(_add(svg, "clipPath", id="frame"), FRAME_CORNER, FRAME_SIZE)
    group = _add(svg, "g", clip_path="url(#frame)")
    for room in drawing.rooms:
        _add(group, "path", d=_line(on_paper(room.outline)) + "Z", class_="room", **ROOM)
    for thing in sorted(drawing.things, key=lambda each: -math.prod(each.own_size[:2])):
        if thing.footprint:
            style = DOUBTED if _is_doubted(thing) else THING
            _add(group, "path", d=_line(on_paper(thing.footprint)) + "Z", class_="thing", **style)
    walls = " ".join(_line(on_paper(outline)) + "Z" for outline in drawing.walls)
    _add(group, "path", d=walls, class_="walls", stroke_width=1000 * RESOLUTION_M / sheet.view.scale, **WALL)
    for doorway in drawing.doorways:
        _add(group, "path", d=_line(on_paper(doorway.ends)), class_="door", **DOOR)
    # Hatching shows in black and white too.
    hatch = _add(svg, "pattern", id="hatch", width=1.6, height=1.6, patternUnits="userSpaceOnUse")
    _add(hatch, "path", d="M0,1.6 1.6,0", stroke=KEEP_OUT["stroke"], stroke_width=0.15)
    for zone in drawing.zones:
        _add(group, "path", d=_line(on_paper(zone.outline)) + "Z", class_="zone", **KEEP_OUT if zone.keep_out else ZONE)
    for place in drawing.places:
        arrow = place.arrow(ARROW_MM * sheet.view.scale / 1000)
        _add(group, "path", d=_line(on_paper(arrow)) + "Z", class_="place", **PLACE)
    _rectangle(svg, FRAME_CORNER, FRAME_SIZE, fill="none", stroke="#000", stroke_width=0.2)


def _parts(svg: Element, sheet: PlanSheet) -> None:
    """On an overview, where the things of each further sheet lie."""
    for part in sheet.parts:
        size = part.view.size * part.view.scale / sheet.view.scale
        corner = sheet.view.to_paper(part.view.middle) - size / 2
        _rectangle(svg, corner, size, **PART)
        _rectangle(svg, corner, np.array([6.0, 4.0]), fill=PART["stroke"])
        middle = {"x": corner[0] + 3, "y": corner[1] + 3.1, "text_anchor": "middle"}
        _add(svg, "text", str(part.number), font_size=3.2, font_weight="bold", fill="#fff", **middle)


def _texts(svg: Element, sheet: PlanSheet) -> None:
    """The rooms' titles, and each thing's number, tied by a line to a dot in its middle."""
    for thing, box in sheet.numbers:
        dot = sheet.view.to_paper(thing.center)
        _add(svg, "path", d=_line([dot, box.middle]), **LEADER)
        _add(svg, "circle", cx=dot[0], cy=dot[1], r=0.4, stroke="#fff", stroke_width=0.1)
    group = _add(svg, "g", text_anchor="middle")
    for room, box in sheet.titles:
        x, y = box.middle
        title, area = room_lines(room)
        if isinstance(room, NamedPlace) or room.depth_m(sheet.view.to_map(box.middle)) <= 0:
            _add(group, "path", d=_line([sheet.view.to_paper(room.center), box.middle]), **LEADER)
        _rectangle(group, box.middle - box.size / 2, box.size, fill=ROOM["fill"], fill_opacity=0.8)
        _add(group, "text", title, x=x, y=y - 0.5, font_size=ROOM_MM, font_weight="bold")
        _add(group, "text", area, x=x, y=y + ROOM_MM - 0.3, font_size=ROOM_MM - 0.3)
    for thing, box in sheet.numbers:
        x, y = box.middle
        _rectangle(group, box.middle - box.size / 2, box.size, rx=0.7, fill="#fff", stroke="#000", stroke_width=0.1)
        _add(group, "text", str(thing.id), x=x, y=y + 0.36 * NUMBER_MM, font_size=NUMBER_MM, class_="number")


def _is_doubted(thing: MapObject) -> bool:
    return status_of(thing) in ("unnamed", "in doubt")


def _legend(svg: Element, sheet: PlanSheet) -> None:
    group = _add(svg, "g", id="legend", font_size=NUMBER_MM)
    heading = "Red: the sheets that list the things" if sheet.parts else "Things, by their id"
    _add(group, "text", heading, x=LEGEND_LEFT, y=TOP - 2, font_size=ROOM_MM, font_weight="bold")
    columns = max(math.ceil(len(sheet.numbers) / LEGEND_ROWS), 1)
    width = LEGEND_WIDTH / columns
    for i, (thing, _) in enumerate(sheet.numbers):
        column, row = divmod(i, math.ceil(len(sheet.numbers) / columns))
        x = LEGEND_LEFT + column * width + 6
        y = TOP + (row + 0.8) * FRAME_SIZE[1] / LEGEND_ROWS
        _add(group, "text", str(thing.id), x=x, y=y, text_anchor="end", font_weight="bold")
        _add(group, "text", _entry(thing, width - 8), x=x + 1.5, y=y)


def _entry(thing: MapObject, room_mm: float) -> str:
    """Its doubt is never what is cut off."""
    kind = thing.label if thing.is_named else f"unnamed ({thing.guess})"
    words = f"{thing.name}: {kind}" if thing.name else kind
    return shortened(words, NUMBER_MM, room_mm - NUMBER_MM) + (" ?" if _is_doubted(thing) else "")


def _scale_bar(svg: Element, scale: int) -> None:
    lengths_m = (step * 10.0**power for power in range(-1, 4) for step in (1, 2, 5))
    length_m = max(each for each in lengths_m if 1000 * each / scale <= LONGEST_BAR_MM)
    size = np.array([1000 * length_m / scale, 1.5])
    corner = np.array([LEFT, BOTTOM + 4])
    _rectangle(svg, corner, size, id="scale-bar", fill="#fff", stroke="#000", stroke_width=0.2)
    _rectangle(svg, corner, size * (0.5, 1))
    for share, words in ((0, "0"), (0.5, f"{length_m / 2:g}"), (1, f"{length_m:g} m")):
        _add(svg, "text", words, x=LEFT + share * size[0], y=BOTTOM + 9, font_size=ROOM_MM, text_anchor="middle")


def _key(svg: Element, sheet: PlanSheet) -> None:
    y = BOTTOM + 4
    styles = {"wall": WALL, "doorway": DOOR, "thing": THING, "in doubt (?)": DOUBTED}
    styles |= dict(("keep out", KEEP_OUT) if zone.keep_out else ("zone", ZONE) for zone in sheet.drawing.zones)
    x = LEFT + 70
    for words, style in styles.items():
        swatch = [(x, y + 1), (x + 6, y + 1)] if style is DOOR else [(x, y), (x + 6, y), (x + 6, y + 2), (x, y + 2)]
        _add(svg, "path", d=_line(swatch) + ("" if style is DOOR else "Z"), **{"stroke_width": 0.2} | style)
        _add(svg, "text", words, x=x + 7.5, y=y + 2, font_size=ROOM_MM)
        x += 9.5 + width_of(words, ROOM_MM)
    note = "A gap in a wall may be a part that no camera saw. Tall furniture may be drawn as wall."
    _add(svg, "text", note, x=LEFT + 70, y=y + 7, font_size=NUMBER_MM)


def _map_axes(svg: Element, sheet: PlanSheet) -> None:
    """The drawing is turned so that its walls lie square. These say how the map's x and y run."""
    origin = np.array([RIGHT + 12, BOTTOM + 8])
    directions = sheet.view.to_paper(np.eye(2)) - sheet.view.to_paper([0, 0])
    for name, direction in zip("xy", directions * sheet.view.scale / 1000, strict=True):
        _add(svg, "path", d=_line([origin, origin + 4.5 * direction]), stroke="#000", stroke_width=0.25)
        x, y = origin + 6 * direction
        _add(svg, "text", name, x=x, y=y + 0.7, font_size=NUMBER_MM, text_anchor="middle")
    _add(svg, "text", "the map's axes", x=origin[0] + 9, y=origin[1], font_size=NUMBER_MM)
