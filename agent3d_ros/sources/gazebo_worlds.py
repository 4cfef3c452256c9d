"""The visuals of a Gazebo world (SDF) as one mesh."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from agent3d_ros.core import voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.limits import MAX_SCAN_EXTENT_M, MAX_WORLD_PARTS
from agent3d_ros.sources.mesh import Mesh, merge
from agent3d_ros.sources.mesh_files import read_parts
from agent3d_ros.sources.mesh_sizes import check_counts
from agent3d_ros.sources.sdf import MAX_NESTING, numbers_in, parse_sdf, pose_in, solid_of

log = logging.getLogger(__name__)
SUFFIXES = (".world", ".sdf")
_PATH_VARIABLES = ("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH")


def find_world(path: Path) -> Path | None:
    """The file itself, or the one world in a folder or its worlds/."""
    candidates = [*path.glob("*"), *path.glob("worlds/*")] if path.is_dir() else [path]
    worlds = sorted(file for file in candidates if file.suffix.lower() in SUFFIXES)
    if len(worlds) > 1:
        raise InputError(f"{path} holds several worlds. Name one:\n" + "\n".join(f"  {world}" for world in worlds))
    return next(iter(worlds), None)


def load_world(path: Path) -> Mesh:
    world = _World(path)
    root = parse_sdf(path)
    parts = [
        part for scope in root.findall("world") or [root] for part in world.visuals(scope, np.eye(4), path.parent, 0)
    ]
    if not parts:
        raise InputError(
            f"{path} shows nothing. If its models were not found, add their folder to GZ_SIM_RESOURCE_PATH."
        )
    mesh = merge(parts, needs_light=True)
    # A ground plane is endless, and only the part under the scene is of use.
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    heights = [low[2], high[2], *(z for z, _ in world.ground)]
    if not (extent := np.max([*(high - low), np.ptp(heights)])) <= MAX_SCAN_EXTENT_M:
        raise InputError(
            f"{path} spans {extent:.0f} m, and the limit is {MAX_SCAN_EXTENT_M:.0f} m. "
            "Remove what lies far off, such as a sky or a terrain, and check each mesh's <scale>."
        )
    if np.abs(low).max() > voxels.MAX_COORDINATE_M / 2:
        raise InputError(f"{path} lies {np.abs(low).max() / 1000:.0f} km from its origin. Move its models nearer.")
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    floors = [
        Mesh.of(np.array([(*xy, z - 0.005) for xy in corners]), np.array([[0, 1, 2], [0, 2, 3]]), color)
        for z, color in world.ground
    ]
    return merge([mesh, *floors], needs_light=True)


def world_models(path: Path) -> Iterator[tuple[str, Mesh]]:
    """The name and the visuals of each model at the top of a world."""
    world, root = _World(path), parse_sdf(path)
    for scope in root.findall("world") or [root]:
        for element in scope:
            if parts := list(world.visuals(scope, np.eye(4), path.parent, 0, only=element)):
                yield element.get("name") or element.findtext("name") or element.findtext("uri", ""), merge(parts)


class _World:
    def __init__(self, path: Path) -> None:
        here = path.resolve().parent
        listed = [
            Path(entry) for name in _PATH_VARIABLES for entry in os.environ.get(name, "").split(os.pathsep) if entry
        ]
        self._folders = [
            here,
            here / "models",
            here.parent / "models",
            here.parent,
            *listed,
            Path.home() / ".gazebo" / "models",
        ]
        self._path = path
        self._parts = self._points = self._faces = 0
        self._files: dict[Path, Element] = {}
        self._meshes: dict[Path, list[Mesh]] = {}
        self._missing: set[str] = set()
        self.ground: list[tuple[float, Array]] = []

    def visuals(
        self, scope: Element, world_from_scope: Array, folder: Path, depth: int, only: Element | None = None
    ) -> Iterator[Mesh]:
        if depth > MAX_NESTING:
            raise InputError(
                f"Models in {folder} are nested more than {MAX_NESTING} deep. Check for one that includes itself."
            )
        for element in scope if only is None else [only]:
            if element.tag in ("model", "link", "visual", "include"):
                self._count_part()
            if element.tag in ("model", "link"):
                yield from self.visuals(element, world_from_scope @ pose_in(scope, element), folder, depth + 1)
            elif element.tag == "visual":
                for shape in self._shapes(element, world_from_scope @ pose_in(scope, element), folder):
                    self._points, self._faces = self._points + len(shape.vertices), self._faces + len(shape.triangles)
                    check_counts(self._path, self._points, self._faces)
                    yield shape
            elif element.tag == "include":
                yield from self._included(scope, element, world_from_scope, folder, depth)

    def _count_part(self) -> None:
        """Includes multiply, so a few small files can describe any number."""
        self._parts += 1
        if self._parts > MAX_WORLD_PARTS:
            raise InputError(
                f"{self._path} has more than {MAX_WORLD_PARTS:,} models, links and visuals, counting each include, "
                "which is the limit. Split the world."
            )

    def _parsed(self, path: Path) -> Element:
        if path not in self._files:
            self._files[path] = parse_sdf(path)
        return self._files[path]

    def _included(
        self, scope: Element, include: Element, world_from_scope: Array, folder: Path, depth: int
    ) -> Iterator[Mesh]:
        uri = include.findtext("uri", "").strip()
        name = uri.rpartition("/")[2].lower().replace(" ", "_")
        if name == "ground_plane":
            self.ground.append((0.0, np.full(3, 0.6)))
        elif name != "sun" and (path := self._resolve(uri, folder)):
            if path.is_dir():
                config = path / "model.config"
                path /= (self._parsed(config).findtext("sdf", "") if config.exists() else "").strip() or "model.sdf"
            for model in (root := self._parsed(path)).findall("model"):
                # An include's pose replaces the model's own.
                pose = pose_in(root, model) if include.find("pose") is None else pose_in(scope, include)
                yield from self.visuals(model, world_from_scope @ pose, path.parent, depth + 1)

    def _shapes(self, visual: Element, world_from_visual: Array, folder: Path) -> Iterator[Mesh]:
        painted = next(
            (tag for tag in ("material/diffuse", "material/ambient") if visual.findtext(tag, "").strip()), None
        )
        color = numbers_in(visual, painted, (3, 4))[:3] if painted else np.full(3, 0.7)
        for shape in visual.findall("geometry/*"):
            if shape.tag == "mesh":
                scale = np.diag([*numbers_in(shape, "scale", (3,), "1 1 1"), 1])
                for part in self._mesh(shape.findtext("uri", "").strip(), folder):
                    tinted = replace(part, colors=np.broadcast_to(color, part.colors.shape).astype(np.float32))
                    yield (tinted if painted and not part.textures else part).moved(world_from_visual @ scale)
            elif shape.tag == "plane":
                self.ground.append((world_from_visual[2, 3], color))
            elif solid := solid_of(shape):
                yield Mesh.of(solid.vertices, solid.faces, color).moved(world_from_visual)
            elif shape.tag != "empty":
                self._warn(f"Shapes of kind '{shape.tag}' are not supported, and are left out.")

    def _mesh(self, uri: str, folder: Path) -> list[Mesh]:
        path = self._resolve(uri, folder)
        if path and path not in self._meshes:
            self._meshes[path] = [part for part in read_parts(path) if len(part.triangles)]
        return self._meshes[path] if path else []

    def _resolve(self, uri: str, folder: Path) -> Path | None:
        name = uri.split("://")[-1]
        found = next(
            (base / name for base in (folder, folder.parent, *self._folders) if name and os.path.exists(base / name)),
            None,
        )
        if found is None:
            self._warn(
                f"{uri} was not found and is left out. Download it, and add its parent folder to GZ_SIM_RESOURCE_PATH."
            )
        return found

    def _warn(self, message: str) -> None:
        if message not in self._missing:
            self._missing.add(message)
            log.warning("%s", message)
