"""Reading mesh and point cloud files, and refusing the ones that are not whole."""

import io
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import trimesh
from PIL import Image

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_TEXTURE_PIXELS
from agent3d_ros.sources import unsupported_formats
from agent3d_ros.sources.scans.cloud_files import is_cloud_file, read_cloud
from agent3d_ros.sources.scans.colors import obj_with_unit_colors, ply_colors, ply_columns
from agent3d_ros.sources.scans.mesh import GREY, Mesh
from agent3d_ros.sources.scans.mesh_sizes import check_counts, check_declared_size, header_of

log = logging.getLogger(__name__)
_COLLADA_UNIT = re.compile(rb"""<unit\b[^>]*\bmeter=["']([^"']+)""")
_EXPORT_AGAIN = "Copy or export the scan again."


class _Assets(trimesh.resolvers.FilePathResolver):
    """Finds the materials and textures that a file names, and remembers the ones that are absent."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.missing: set[str] = set()

    def get(self, name: str) -> bytes:
        relative = Path(name.strip().replace("\\", "/"))
        # A Gazebo model keeps its textures apart from its meshes.
        folders = [Path(self.parent) / place for place in ("", "../materials/textures", "materials/textures")]
        for candidate in (folders[0] / relative, *(folder / relative.name for folder in folders)):
            if candidate.is_file() and _is_readable(candidate):
                return candidate.read_bytes()
        self.missing.add(name)
        raise FileNotFoundError(name)


def _is_readable(path: Path) -> bool:
    """trimesh drops in silence a texture that is no picture, such as a Git LFS pointer."""
    try:
        if path.suffix.lower() in Image.registered_extensions():
            Image.open(path).close()
    except OSError:
        return False
    return True


def read_parts(path: Path) -> list[Mesh]:
    """The file's geometry in its own coordinates. A point cloud is a part with no triangles."""
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty (0 bytes). {_EXPORT_AGAIN}")
    assets = _Assets(path)
    try:
        unsupported_formats.refuse_by_content(path)
        check_declared_size(path)
        parts = [read_cloud(path)] if is_cloud_file(path) else _read_scene(path, assets)
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in this machine's memory. Crop or thin it.") from error
    except Exception as error:  # each format's parser fails in its own way
        raise InputError(
            f"{path} is cut off, damaged or not a {path.suffix[1:].upper()} file ({error}). {_EXPORT_AGAIN}"
        ) from error
    for name in sorted(assets.missing):
        message = "%s refers to %s, which is missing or unreadable: those surfaces get a plain colour."
        log.warning(message, path.name, name)
    if not parts:
        raise InputError(f"{path} is empty: it holds no points or faces. {_EXPORT_AGAIN}")
    return parts


def _read_scene(path: Path, assets: _Assets) -> list[Mesh]:
    kind = path.suffix[1:].lower()
    # With no texture to lay on them, a PLY's vertices stay as they are, and so keep their colours.
    options = {"fix_texture": b"texturefile" in header_of(path).lower()} if kind == "ply" else {}
    with _any_picture_size(), _opened(path) as stream:
        scene = trimesh.load_scene(stream, kind, assets, process=False, **options)
    _check_whole(path, scene)
    shapes = {
        name: geometry
        for name, geometry in scene.geometry.items()
        if isinstance(geometry, trimesh.Trimesh | trimesh.PointCloud) and len(geometry.vertices)
    }
    if not any(shape.vertices.any() for shape in shapes.values()):
        unsupported_formats.refuse_draco(path)
    instances = [scene.graph[node] for node in scene.graph.nodes_geometry]
    instances = [(pose, name) for pose, name in instances if name in shapes]
    point_count = sum(len(shapes[name].vertices) for _, name in instances)
    face_count = sum(len(getattr(shapes[name], "faces", ())) for _, name in instances)
    check_counts(path, point_count, face_count)

    textures = _textures(path, shapes.values())
    meshes = {name: _part(geometry, textures) for name, geometry in shapes.items()}
    unit = _COLLADA_UNIT.search(path.read_bytes()) if path.suffix.lower() == ".dae" else None
    metres = np.diag([float(unit[1]) if unit else 1.0] * 3 + [1])
    return [meshes[name].moved(metres @ pose) for pose, name in instances]


def _opened(path: Path) -> BinaryIO:
    if path.suffix.lower() == ".obj":
        return io.BytesIO(obj_with_unit_colors(path.read_bytes()))
    return open(os.open(path, os.O_RDONLY), "rb")  # trimesh fails on a file whose name is not UTF-8


def read_texture(path: Path) -> Array | None:
    try:
        with Image.open(path) as picture:
            return np.asarray(picture.convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        log.warning("%s cannot be read (%s): its surfaces get a plain colour.", path, error)
        return None


@contextmanager
def _any_picture_size() -> Iterator[None]:
    """Pillow refuses a 16k texture, and trimesh then drops it in silence. Loading reads only the headers."""
    usual = Image.MAX_IMAGE_PIXELS
    Image.MAX_IMAGE_PIXELS = None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = usual


def _picture_of(material: Any) -> Image.Image | None:
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        return material.baseColorTexture
    # For a missing texture, trimesh fills in a 2×2 picture.
    return material.image if material.image is not None and min(material.image.size) > 2 else None


def _textures(path: Path, shapes: Iterable[Any]) -> dict[int, Array]:
    """By the id of the picture, which several shapes may share."""
    materials = [shape.visual.material for shape in shapes if shape.visual.kind == "texture"]
    pictures = {id(picture): picture for picture in map(_picture_of, materials) if picture is not None}
    pixels = sum(picture.width * picture.height for picture in pictures.values())
    if pixels > MAX_TEXTURE_PIXELS:
        raise InputError(
            f"The textures of {path} have {pixels:,} pixels, and the limit is {MAX_TEXTURE_PIXELS:,}. Scale them down."
        )
    return {key: np.asarray(picture.convert("RGB")) for key, picture in pictures.items()}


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


def _part(geometry: Any, textures: dict[int, Array]) -> Mesh:
    vertices = np.asarray(geometry.vertices)
    visual = geometry.visual
    faces = np.asarray(getattr(geometry, "faces", np.empty((0, 3), int)))
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise ValueError("a face names a vertex that does not exist")
    of_vertices = _stored_colors(geometry, "vertex", len(vertices))
    if visual.kind == "texture" and (of_vertices is None or _picture_of(visual.material) is not None):
        return _textured(vertices, faces, visual, textures)
    of_faces = _stored_colors(geometry, "face", len(faces))
    if of_vertices is None and of_faces is not None:
        return Mesh.of(vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3), np.repeat(of_faces, 3, axis=0))
    return Mesh.of(vertices, faces, GREY if of_vertices is None else of_vertices)


def _stored_colors(geometry: Any, element: str, count: int) -> Array | None:
    """Of each "vertex" or "face". A PLY's are read as they were stored, since trimesh knows one name and range."""
    colors = ply_colors(ply_columns(geometry.metadata.get("_ply_raw", {}).get(element, {})))
    if (colors is None or len(colors) != count) and geometry.visual.kind == element:
        colors = getattr(geometry.visual, f"{element}_colors")
        colors = colors[:, :3] / 255 if len(colors) else None
    return colors if colors is not None and len(colors) == count else None


def _textured(vertices: Array, faces: Array, visual: Any, textures: dict[int, Array]) -> Mesh:
    material = visual.material
    image = _picture_of(visual.material)
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        tint = material.baseColorFactor
    else:
        tint = material.diffuse if image is None else None  # beside a texture an MTL's Kd may hold anything
    colors = np.ones(3) if tint is None else np.asarray(tint[:3]) / 255
    if (painted := visual.vertex_attributes.get("color")) is not None:
        colors = colors * painted[:, :3] / (np.iinfo(painted.dtype).max if painted.dtype.kind == "u" else 1)
    if visual.uv is None or len(visual.uv) != len(vertices):
        return Mesh.of(vertices, faces, colors)
    return Mesh.of(vertices, faces, colors, np.nan_to_num(visual.uv[:, :2]), textures.get(id(image)))
