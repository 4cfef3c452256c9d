"""report.html: one file with everything in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.pictures import jpeg_url, palette
from agent3d_ros.report.changes import change_rows, other_differences
from agent3d_ros.report.earlier_page import EarlierPage
from agent3d_ros.report.page_data import page_data
from agent3d_ros.report.photos import crops_of, thumbnails
from agent3d_ros.report.templates import TEMPLATES
from agent3d_ros.report.visits import change_captions
from agent3d_ros.scene.history import Change
from agent3d_ros.scene.objects import UNNAMED, Crop
from agent3d_ros.scene.semantic_map import SemanticMap

MAX_CHANGES = 200


def render_report(semantic_map: SemanticMap, earlier: str = "") -> str:
    """Pictures that have not changed are taken from the `earlier` report."""
    return TEMPLATES.get_template("map.html").render(report_context(semantic_map, earlier))


def report_context(semantic_map: SemanticMap, earlier: str) -> dict[str, Any]:
    """What map.html shows."""
    drawn = EarlierPage(earlier)
    crops = {thing.id: crops_of(semantic_map, thing) for thing in semantic_map.objects}
    return dict(
        list_context(semantic_map, crops, drawn),
        about=semantic_map.provenance,
        points=len(semantic_map.geometry),
        unlabelled_share=semantic_map.unlabelled_share,
        storey=semantic_map.storey,
        changes=shown_changes(semantic_map.changes[::-1], semantic_map),
        other_differences=other_differences(semantic_map, len(semantic_map.provenance.visits) - 1),
        exchanges=semantic_map.transcript,
        grids=list(map(jpeg_url, semantic_map.grid_pictures)),
        view_count=len(semantic_map.observations),
        duration_s=float(semantic_map.trajectory["time_s"].max(initial=0)),
        data=page_data(semantic_map, crops, drawn),
    )


def shown_changes(changes: Sequence[Change], built: SemanticMap) -> list[tuple[Any, ...]]:
    """Each of the first ones, with its row and with the caption and the URL of its pictures from before and after."""
    changes = changes[:MAX_CHANGES]
    shown = []
    for change, row in zip(changes, change_rows(changes, built), strict=True):
        urls = [name and jpeg_url(built.change_pictures[name]) for name in change.pictures]
        shown.append((change, row, list(zip(change_captions(change, built), urls, strict=True))))
    return shown


def list_context(built: SemanticMap, crops: dict[int, list[Crop]], drawn: EarlierPage) -> dict[str, Any]:
    """What the list of objects and the floor plans show. Only the objects that have `crops` get a thumbnail."""
    return {
        "floors_z": built.floors_z,
        "objects": built.objects,
        "color_of": dict(zip([*built.labels, UNNAMED], _hex_colors(len(built.labels)), strict=True)),
        "plans": _plans(built),
        "room_colors": _hex_colors(built.layout.next_id),
        "room_titles": {room.id: room.title for room in built.rooms},
        "thumbnails": thumbnails(built, crops, drawn),
    }


def _hex_colors(count: int) -> list[str]:
    return ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in palette(count)]


def _plans(semantic_map: SemanticMap) -> list[dict[str, Any]]:
    """A floor plan for each storey that has rooms, zones or places. In SVG, y runs down."""
    plans = []
    layout = semantic_map.layout
    areas = [*layout.rooms, *layout.zones]
    for storey in sorted({area.storey for area in areas} | {place.storey for place in layout.places}):
        rooms = [room for room in layout.rooms if room.storey == storey]
        zones = [zone for zone in layout.zones if zone.storey == storey]
        places = [place for place in layout.places if place.storey == storey]
        shapes = [*(each.outline for each in (*rooms, *zones)), *([place.center] for place in places)]
        corners = np.concatenate(shapes) * (1, -1)
        size = np.ptp(corners, axis=0) + 1
        box = " ".join(f"{metres:.2f}" for metres in (*corners.min(axis=0) - 0.5, *size))
        doorways = [doorway for doorway in semantic_map.doorways if doorway.storey == storey]
        shown = {"rooms": rooms, "doorways": doorways, "zones": zones, "places": places}
        plans.append({"storey": storey, **shown, "box": box, "font": size.max() / 45})
    return plans
