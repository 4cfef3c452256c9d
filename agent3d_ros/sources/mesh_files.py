"""Reading mesh and point cloud files, and refusing the ones that are not whole."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from agent3d_ros.errors import InputError
from agent3d_ros.geometry.camera import Array
from agent3d_ros.sources.mesh import Mesh

log = logging.getLogger(__name__)
_COLLADA_UNIT = re.compile(rb"""<unit\b[^>]*\bmeter=["']([^"']+)""")
_GREY = (0.7, 0.7, 0.7)
_EXPORT_AGAIN = "Copy or export the scan again."


class _Assets(trimesh.resolvers.FilePathResolver):
    """Finds the materials and textures that a file names, and remembers the ones that are absent."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.missing: set[str] = set()

    def get(self, name: str) -> bytes:
        relative = Path(name.strip().replace("\\", "/"))
        for candidate in (Path(self.parent) / relative, Path(self.parent) / relative.name):
            if candidate.is_file():
                return candidate.read_bytes()
        self.missing.add(name)
        raise FileNotFoundError(name)


def read_parts(path: Path) -> list[Mesh]:
    """The file's geometry in its own coordinates. A point cloud is a part with no triangles."""
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty (0 bytes). {_EXPORT_AGAIN}")
    assets = _Assets(path)
    try:
        scene = trimesh.load_scene(path, resolver=assets, process=False)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        _check_whole(path, scene)
        unit = _COLLADA_UNIT.search(path.read_bytes()) if path.suffix.lower() == ".dae" else None
        metres = np.diag([float(unit[1]) if unit else 1.0] * 3 + [1])
        parts = [
            _part(geometry).moved(metres @ pose)
            for pose, name in placed
            if isinstance(geometry := scene.geometry[name], trimesh.Trimesh | trimesh.PointCloud)
            and len(geometry.vertices)
        ]
    except Exception as error:  # each format's parser fails in its own way
        raise InputError(
            f"{path} is cut off, damaged or not a {path.suffix[1:].upper()} file ({error}). {_EXPORT_AGAIN}"
        ) from error
    for name in sorted(assets.missing):
        log.warning("%s refers to %s, which is missing: those surfaces get a plain colour.", path.name, name)
    if not parts:
        raise InputError(f"{path} is empty: it holds no points or faces. {_EXPORT_AGAIN}")
    return parts


def _check_whole(path: Path, scene: Any) -> None:
    """Binary formats carry their length. The text ones parse without complaint when they are cut."""
    for geometry in scene.geometry.values():
        for name, element in geometry.metadata.get("_ply_raw", {}).items():
            data = element.get("data", ())
            held = min(map(len, data.values()), default=0) if isinstance(data, dict) else len(data)
            if held < element["length"]:
                raise ValueError(f"it declares {element['length']} {name} entries and holds {held}")
    if path.suffix.lower() == ".obj":
        text = path.read_bytes()
        *_, before, last = [[], *(line.split() for line in text[-2000:].split(b"\n"))]
        fields = [[word.count(b"/") for word in line[:4]] for line in (before, last)]
        if last[:1] in ([b"f"], [b"v"]) and (len(last) < 4 or (before[:1] == last[:1] and fields[0] != fields[1])):
            raise ValueError("its last line is incomplete")
        if re.search(rb"^(vt|mtllib) ", text, re.M) and not re.search(rb"^f ", text, re.M):
            raise ValueError("it has materials but no faces")


def _part(geometry: Any) -> Mesh:
    vertices, visual = np.asarray(geometry.vertices), geometry.visual
    faces = np.asarray(getattr(geometry, "faces", np.empty((0, 3), int)))
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise ValueError("a face names a vertex that does not exist")
    if visual.kind == "texture":
        return _textured(vertices, faces, visual)
    if visual.kind == "face":
        colors = np.repeat(visual.face_colors[:, :3], 3, axis=0) / 255
        return Mesh.of(vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3), colors)
    colored = visual.kind == "vertex" and len(visual.vertex_colors) == len(vertices)
    return Mesh.of(vertices, faces, visual.vertex_colors[:, :3] / 255 if colored else _GREY)


def _textured(vertices: Array, faces: Array, visual: Any) -> Mesh:
    material = visual.material
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        image, tint = material.baseColorTexture, material.baseColorFactor
    else:
        # Beside a texture an MTL's Kd may hold anything. For a missing texture, trimesh fills in a 2×2 picture.
        image = material.image if material.image is not None and min(material.image.size) > 2 else None
        tint = material.diffuse if image is None else None
    colors = np.ones(3) if tint is None else np.asarray(tint[:3]) / 255
    if (painted := visual.vertex_attributes.get("color")) is not None:
        colors = colors * painted[:, :3] / (np.iinfo(painted.dtype).max if painted.dtype.kind == "u" else 1)
    if image is None or visual.uv is None:
        return Mesh.of(vertices, faces, colors)
    return Mesh.of(vertices, faces, colors, np.nan_to_num(visual.uv[:, :2]), np.asarray(image.convert("RGB")))
