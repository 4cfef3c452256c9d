"""report.html: one file with everything in it."""

import base64
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.pictures import crop, data_url, from_jpeg, palette, shrunk
from agent3d_ros.core.trajectory import outline
from agent3d_ros.core.voxel_map import vectors
from agent3d_ros.perception.marks import draw_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.report.changes import change_rows
from agent3d_ros.scene.objects import UNNAMED
from agent3d_ros.scene.semantic_map import SemanticMap

MAX_POINTS = 300_000
MAX_VIEWS = 200
MAX_CHANGES = 200
THUMBNAIL_PX = 96
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "assets"), autoescape=True, undefined=jinja2.StrictUndefined
)


def render_report(semantic_map: SemanticMap, max_views: int = MAX_VIEWS) -> str:
    colors = _hex(len(semantic_map.labels))
    return TEMPLATES.get_template("map.html").render(
        about=semantic_map.provenance,
        points=len(semantic_map.geometry),
        unlabelled_share=semantic_map.unlabelled_share,
        floors_z=semantic_map.floors_z,
        storey=semantic_map.storey,
        objects=semantic_map.objects,
        color_of=dict(zip([*semantic_map.labels, UNNAMED], colors, strict=True)),
        plans=_plans(semantic_map),
        room_colors=_hex(semantic_map.layout.next_id),
        changes=change_rows(semantic_map.changes[::-1][:MAX_CHANGES], semantic_map),
        thumbnails=_thumbnails(semantic_map),
        grids=[data_url(from_jpeg(picture), 85) for picture in semantic_map.grid_pictures],
        view_count=len(semantic_map.observations),
        views=[
            data_url(labelled_view(semantic_map, observation), 75)
            for observation in semantic_map.observations[:max_views]
        ],
        duration_s=float(semantic_map.trajectory["time_s"].max(initial=0)),
        scene=_scene(semantic_map),
    )


def _hex(count: int) -> list[str]:
    return ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in palette(count)]


def _plans(semantic_map: SemanticMap) -> list[dict[str, Any]]:
    """For each storey that has rooms. A drawing's y runs down."""
    plans = []
    for storey in sorted({room.storey for room in semantic_map.rooms}):
        rooms = [room for room in semantic_map.rooms if room.storey == storey]
        corners = np.concatenate([room.outline for room in rooms]) * (1, -1)
        size = np.ptp(corners, axis=0) + 1
        box = " ".join(f"{metres:.2f}" for metres in (*corners.min(axis=0) - 0.5, *size))
        doorways = [doorway for doorway in semantic_map.doorways if doorway.storey == storey]
        plans.append({"storey": storey, "rooms": rooms, "doorways": doorways, "box": box, "font": size.max() / 45})
    return plans


def labelled_view(semantic_map: SemanticMap, observation: Observation) -> Array:
    """A view with each region tagged as the map labels it."""
    points, valid = observation.view.points()
    label = semantic_map.geometry.values_at(points, "label")
    return draw_labels(shrunk(observation.view.color, 640), observation.regions, valid, label, semantic_map.labels)


def _thumbnails(semantic_map: SemanticMap) -> dict[int, str]:
    """Each object's best crop, by its id."""
    best = sorted((o.crops[0].view, o.id, o.crops[0].box) for o in semantic_map.objects if o.crops)
    found = {}
    for view, entries in groupby(best, key=itemgetter(0)):
        color = semantic_map.observations[view].view.color
        for _, number, box in entries:
            found[number] = data_url(shrunk(crop(color, box, least_share=0.06), THUMBNAIL_PX), 75)
    return found


def _scene(semantic_map: SemanticMap) -> dict[str, Any]:
    """What the 3D view draws."""
    rows, size_m = semantic_map.geometry.thinned(MAX_POINTS)
    path = outline(semantic_map.trajectory)
    return {
        "size": size_m,
        "floors": semantic_map.floors_z,
        "points": _packed(vectors(rows)["position"], "<f4"),
        "photo": _packed(vectors(rows)["color"], "u1"),
        "label": _packed(rows["label"], "<i2"),
        "instance": _packed(rows["instance"], "<i4"),
        "labels": semantic_map.labels,
        "palette": palette(max(len(semantic_map.labels), 256)).tolist(),
        "objects": [
            {
                "id": o.id,
                "label": o.label,
                "center": o.center,
                "size": o.size,
                "footprint": o.footprint,
                "storey": o.storey,
                "seen": o.first_seen_s or 0,
            }
            for o in semantic_map.objects
        ],
        "trajectory": np.column_stack([path["time_s"], path["position"]]).round(2).tolist(),
        "seen": _packed(rows["first_s"], "<f4"),
        "cameras": [
            observation.view.map_from_camera[:3].round(3).tolist() for observation in semantic_map.observations
        ],
    }


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
