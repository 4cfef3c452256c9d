"""What an open report needs to show a later state of its map."""

from dataclasses import replace
from typing import Any

from agent3d_ros.core.geometry.voxel_map import BLOCK_VOXELS, VOXEL_M
from agent3d_ros.core.geometry.voxels import SHIFT
from agent3d_ros.report import page_data
from agent3d_ros.report.earlier_page import EarlierPage
from agent3d_ros.report.map_report import list_context
from agent3d_ros.report.photos import crops_of
from agent3d_ros.report.templates import TEMPLATES
from agent3d_ros.scene.semantic_map import SemanticMap


def page_update(earlier: SemanticMap, built: SemanticMap) -> dict[str, Any]:
    """Only what differs, but for the `ids` of all objects. New points replace the old ones of their `blocks`."""
    known = {thing.id: thing for thing in earlier.objects}
    renamed = {room.id for room in set(built.rooms) - set(earlier.rooms)}
    changed = [thing for thing in built.objects if known.get(thing.id) != thing or thing.room in renamed]
    crops = {thing.id: crops_of(built, thing) for thing in changed}
    context = list_context(built, crops, EarlierPage())
    update = {
        "ids": [thing.id for thing in built.objects],
        "objects": page_data.object_data(replace(built, objects=changed), crops),
        "rows": TEMPLATES.get_template("object_rows.html").render(context, objects=changed),
        "labels": built.labels,
    }
    if blocks := list(built.geometry.changes_since(earlier.geometry)):
        part = built.geometry.part(blocks)
        rows, _ = part.thinned(1 + page_data.MAX_POINTS * len(part) // max(len(built.geometry), 1))
        grid = {"side": BLOCK_VOXELS * VOXEL_M, "shift": SHIFT * VOXEL_M}
        update["cloud"] = {"blocks": blocks, **grid, **page_data.point_data(rows)}
    if built.layout != earlier.layout or not earlier.storeys:
        update["rooms"] = page_data.room_data(built)
        update |= page_data.place_data(built)
        update["room_buttons"] = TEMPLATES.get_template("room_buttons.html").render(context)
        update["room_plans"] = TEMPLATES.get_template("rooms.html").render(context)
    return update
