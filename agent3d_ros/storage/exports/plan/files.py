"""The floor plan as files."""

from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import OwnFiles
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports.plan.sheets import PlanSheet, sheets_of
from agent3d_ros.storage.exports.plan.storeys import storey_drawings
from agent3d_ros.storage.exports.plan.svg import draw_sheet


def export_plan(semantic_map: SemanticMap, path: str | Path) -> list[Path]:
    """`path` gets the first sheet. Each further one gets a file beside it, such as plan-sheet-2.svg."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".svg":
        raise InputError(f"{path} must end in .svg.")
    sheets: list[PlanSheet] = []
    for drawing in storey_drawings(semantic_map):
        sheets += sheets_of(drawing, first_number=len(sheets) + 1)
    if not sheets:
        raise InputError("The map has no walls, rooms or objects to draw. Map the place first.")
    prefix = f"{path.stem}-sheet-"
    files = [path, *(path.with_stem(f"{prefix}{sheet.number}") for sheet in sheets[1:])]
    contents = {
        file.name: draw_sheet(sheet, semantic_map, len(sheets)) for file, sheet in zip(files, sheets, strict=True)
    }
    OwnFiles(path.parent).write(contents, outdated=(prefix,))
    return files
