"""report.html: one file with everything in it."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from agent3d_ros.core import voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.pictures import data_url, palette, shrunk
from agent3d_ros.core.voxel_map import VOXEL_M
from agent3d_ros.perception.marks import draw_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap

MAX_POINTS = 300_000
MAX_VIEWS = 200
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "assets"), autoescape=True, undefined=jinja2.StrictUndefined
)


def render_report(semantic_map: SemanticMap) -> str:
    colors = ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in palette(len(semantic_map.labels))]
    return TEMPLATES.get_template("map.html").render(
        about=semantic_map.provenance,
        points=len(semantic_map.points),
        objects=semantic_map.objects,
        color_of=dict(zip(semantic_map.labels, colors, strict=False)),
        grid=None if semantic_map.grid_picture is None else data_url(semantic_map.grid_picture, 85),
        view_count=len(semantic_map.observations),
        views=[
            data_url(labelled_view(semantic_map, observation), 75)
            for observation in semantic_map.observations[:MAX_VIEWS]
        ],
        duration_s=float(semantic_map.trajectory[:, 0].max(initial=0)),
        scene=_scene(semantic_map),
    )


def labelled_view(semantic_map: SemanticMap, observation: Observation) -> Array:
    """A view with each region tagged as the map labels it."""
    points, valid = observation.view.points()
    label = np.append(semantic_map.point_labels, -1)[semantic_map.geometry.index_at(points)]
    return draw_labels(shrunk(observation.view.color, 640), observation.regions, valid, label, semantic_map.labels)


def _scene(semantic_map: SemanticMap) -> dict[str, Any]:
    """What the 3D view draws."""
    kept, size_m = voxels.thin_to(semantic_map.points, VOXEL_M, MAX_POINTS)
    return {
        "size": size_m,
        "floor": semantic_map.occupancy.floor_z,
        "points": _packed(semantic_map.points[kept], "<f4"),
        "photo": _packed(semantic_map.colors[kept], "u1"),
        "label": _packed(semantic_map.point_labels[kept], "<i2"),
        "instance": _packed(semantic_map.point_instances[kept], "<i4"),
        "labels": semantic_map.labels,
        "palette": palette(max(len(semantic_map.labels), 256)).tolist(),
        "objects": [
            {
                "id": o.id,
                "label": o.label,
                "center": o.center,
                "size": o.size,
                "footprint": o.footprint,
                "seen": o.first_seen_s or 0,
            }
            for o in semantic_map.objects
        ],
        "trajectory": semantic_map.trajectory[:, :4].round(2).tolist(),
        "seen": _packed(semantic_map.geometry.seen_s[kept, 0], "<f4"),
        "cameras": [
            observation.view.map_from_camera[:3].round(3).tolist() for observation in semantic_map.observations
        ],
    }


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
