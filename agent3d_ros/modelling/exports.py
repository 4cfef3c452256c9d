"""A solid in the forms that other programs read."""

import logging
import re
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import trimesh

from agent3d_ros.core.geometry import poses
from agent3d_ros.modelling.solids import Color, Solid
from agent3d_ros.settings import SolidSettings

log = logging.getLogger(__name__)
MESH = "meshes/model.stl"


def export_files(solid: Solid, request: str, settings: SolidSettings) -> dict[str, bytes]:
    """By path in the run's folder. The STL is as the program made it; the rest stand on the origin, in metres."""
    placed = standing(solid, settings.height_m)
    side_m = placed.shape.extents.max()
    if not 0.01 <= side_m <= 500:
        log.warning("The model is %.3g m across. If it was not written in millimetres, pass --height-m.", side_m)
    name = "_".join(re.findall(r"[a-z0-9]+", request.lower()))[:60] or "object"
    return {
        "best.stl": solid.shape.export(file_type="stl"),
        "best.glb": _glb(placed),
        f"gazebo/{MESH}": placed.shape.export(file_type="stl"),
        **{f"gazebo/{mesh}": part.export(file_type="stl") for mesh, (_, part) in _visuals(placed).items()},
        "gazebo/model.sdf": _sdf(placed, name, settings.density_kg_m3),
        "gazebo/model.config": _config(name, request),
    }


def standing(solid: Solid, height_m: float) -> Solid:
    """On the origin, in metres."""
    low, high = solid.shape.bounds
    shape = solid.shape.copy()
    shape.apply_translation([*-(low + high)[:2] / 2, -low[2]])
    return replace(solid, shape=shape.apply_scale(height_m / (high - low)[2] if height_m else 0.001))


def _visuals(solid: Solid) -> dict[str, tuple[Color, Any]]:
    """By the path of each one's mesh."""
    parts = solid.parts()
    return {MESH: parts[0]} if len(parts) == 1 else {f"meshes/part-{i}.stl": part for i, part in enumerate(parts, 1)}


def _glb(solid: Solid) -> bytes:
    shapes = []
    for color, part in solid.parts():
        shape = part.copy().apply_transform(poses.invert(poses.level((0, 1, 0))))  # glTF is Y-up
        paint = trimesh.visual.material.PBRMaterial(
            baseColorFactor=np.array([*color, 1.0]), metallicFactor=0.0, roughnessFactor=0.7
        )
        shape.visual = trimesh.visual.TextureVisuals(material=paint)
        shapes.append(shape)
    return trimesh.Scene(shapes).export(file_type="glb", include_normals=False)


def _sdf(solid: Solid, name: str, density_kg_m3: float) -> bytes:
    body = solid.body
    root = Element("sdf", version="1.7")
    link = SubElement(SubElement(root, "model", name=name), "link", name="body")
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "pose").text = _numbers(*body.center_mass, 0, 0, 0)
    SubElement(inertial, "mass").text = _numbers(density_kg_m3 * body.volume)
    inertia = SubElement(inertial, "inertia")
    for i, j in zip(*np.triu_indices(3), strict=True):
        SubElement(inertia, f"i{'xyz'[i]}{'xyz'[j]}").text = _numbers(density_kg_m3 * body.moment_inertia[i, j])
    _with_mesh(SubElement(link, "collision", name="collision"), MESH)
    for number, (mesh, (color, _)) in enumerate(_visuals(solid).items()):
        visual = SubElement(link, "visual", name=f"visual_{number + 1}" if number else "visual")
        _with_mesh(visual, mesh)
        material = SubElement(visual, "material")
        for light in ("ambient", "diffuse"):
            SubElement(material, light).text = _numbers(*color, 1)
    return _xml(root)


def _with_mesh(element: Element, path: str) -> None:
    """A relative path lets the folder be copied under any name."""
    SubElement(SubElement(SubElement(element, "geometry"), "mesh"), "uri").text = path


def _config(name: str, request: str) -> bytes:
    root = Element("model")
    SubElement(root, "name").text = name
    SubElement(root, "version").text = "1.0"
    SubElement(root, "sdf", version="1.7").text = "model.sdf"
    SubElement(root, "description").text = "".join(filter(str.isprintable, request))
    return _xml(root)


def _numbers(*values: float) -> str:
    return " ".join(f"{value:.9g}" for value in values)


def _xml(root: Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
