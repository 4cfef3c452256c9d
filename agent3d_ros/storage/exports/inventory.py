"""The objects as a table that a spreadsheet opens."""

import csv
import io
import re
from datetime import datetime
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.scene.chances import SURE
from agent3d_ros.scene.history import DATES_S
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

COLUMNS = (
    *("id", "label", "name", "status", "guess", "confidence", "confirmed", "room", "room_id", "storey"),
    *("x_m", "y_m", "z_m", "length_m", "width_m", "height_m", "on_id", "last_seen", "last_visit", "description"),
    "codes",
)
_MONTH = r"(jan|feb)(r?uary?)?|m[aä]r(ch|z)?|apr(il)?|ma[iy]|ju[nl][eiy]?|aug(ust)?|(sept?|o[ck]t|nov|de[cz])(.m?ber)?"
# A spreadsheet takes these for a formula, a number, a date or a truth value, even between quotes.
_NOT_TEXT = re.compile(rf"(?![^\W\d_]).|(true|false)\s*$|({_MONTH})\W*\d", re.IGNORECASE | re.DOTALL)
# One that splits lines at semicolons or tabs would start a cell here.
_INNER_FORMULA = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*[=+\-@])")
Cell = str | float | datetime | None


def export_csv(semantic_map: SemanticMap, path: str | Path) -> Path:
    """A row for each object. The byte order mark tells Excel that the text is UTF-8."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path} must end in .csv.")
    table = io.StringIO()
    writer = csv.DictWriter(table, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for thing in sorted(semantic_map.objects, key=lambda thing: thing.id):
        row = _row(thing, semantic_map)
        writer.writerow({column: as_text(cell) if isinstance(cell, str) else cell for column, cell in row.items()})
    write_own(path, table.getvalue().encode("utf-8-sig", errors="replace"))
    return path


def status_of(thing: MapObject) -> str:
    if thing.is_confirmed:
        return "confirmed"
    if not thing.is_named:
        return "unnamed"
    return "sure" if thing.confidence >= SURE else "in doubt"


def as_text(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would work out or convert."""
    text = _INNER_FORMULA.sub("'", text.replace("\0", ""))
    return f"'{text}" if _NOT_TEXT.match(text) else text


def _row(thing: MapObject, built: SemanticMap) -> dict[str, Cell]:
    room = built.layout.room(thing.room)
    visit, stamp_s = _last_sighting(thing, built)
    metres = zip(("x_m", "y_m", "z_m", "length_m", "width_m", "height_m"), thing.center + thing.own_size, strict=True)
    return {
        "id": thing.id,
        "label": thing.label,
        "name": thing.name,
        "status": status_of(thing),
        "guess": thing.guess,
        "confidence": round(thing.confidence, 3),
        "confirmed": "yes" if thing.is_confirmed else "no",
        "room": room.title if room else None,
        "room_id": thing.room,
        "storey": thing.storey,
        **{column: round(length, 2) + 0.0 for column, length in metres},  # the sum makes -0.0 plain 0.0
        "on_id": thing.on,
        "last_seen": datetime.fromtimestamp(int(stamp_s)) if DATES_S[0] < stamp_s < DATES_S[1] else None,
        "last_visit": visit,
        "description": thing.description,
        "codes": "\n".join(code.printed for code in thing.codes) or None,
    }


def _last_sighting(thing: MapObject, built: SemanticMap) -> tuple[int | None, float]:
    """Its visit and its stamp. Maps of format 1 list no sightings, and count seconds from the recording's start."""
    if sightings := built.sightings(thing.id):
        return max((each.visit, each.last) for each in sightings)
    start_s = built.provenance.start_s
    return None, 0.0 if start_s is None or thing.last_seen_s is None else start_s + thing.last_seen_s
