"""The visuals of a Gazebo world (SDF) as one mesh."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_SCAN_EXTENT_M, MAX_WORLD_PARTS
from agent3d_ros.sources.scans.mesh import GREY, Mesh, merge
from agent3d_ros.sources.scans.mesh_files import read_parts, read_texture
from agent3d_ros.sources.scans.mesh_sizes import check_counts
from agent3d_ros.sources.worlds.materials import texture_file
from agent3d_ros.sources.worlds.resources import Resources
from agent3d_ros.sources.worlds.sdf import MAX_NESTING, numbers_in, parse_sdf, pose_in, solid_of

log = logging.getLogger(__name__)
SUFFIXES = (".world", ".sdf")
OUTLIER_GAPS_M = (50.0, 50.0, 10.0)  # from the rest of the world, along x, y and z
OUTLIER_SHARE = 0.25  # of the world's surface. More than this is a second place, and no outlier.


def find_world(path: Path) -> Path | None:
    """The file itself, or the one world in a folder or its worlds/."""
    candidates = [*path.glob("*"), *path.glob("worlds/*")] if path.is_dir() else [path]
    worlds = sorted(file for file in candidates if file.suffix.lower() in SUFFIXES)
    if len(worlds) > 1:
        raise InputError(f"{path} holds several worlds. Name one:\n" + "\n".join(f"  {world}" for world in worlds))
    return next(iter(worlds), None)


def load_world(path: Path) -> Mesh:
    world = _WorldReader(path)
    models = list(world.models())
    if not models:
        raise InputError(
            f"{path} shows nothing. If its models were not found, add their folder to GZ_SIM_RESOURCE_PATH."
        )
    models = _without_outliers(models)
    mesh = merge([mesh for _, mesh in models], needs_light=True)
    # A ground plane is endless, and only the part under the scene is of use.
    low, high = mesh.bounds
    heights = [low[2], high[2], *(z for z, _ in world.ground)]
    extent = np.max([*(high - low), np.ptp(heights)])
    if not extent <= MAX_SCAN_EXTENT_M:
        widest = max(models, key=lambda model: np.ptp(model[1].vertices, axis=0).max())[0]
        raise InputError(
            f"{path} spans {extent:.0f} m, and the limit is {MAX_SCAN_EXTENT_M:.0f} m. Its widest model is {widest}. "
            "Remove what lies far off, such as a sky or a terrain, and check each mesh's <scale>."
        )
    if np.abs(low).max() > voxels.MAX_COORDINATE_M / 2:
        raise InputError(f"{path} lies {np.abs(low).max() / 1000:.0f} km from its origin. Move its models nearer.")
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    triangles = np.array([[0, 1, 2], [0, 2, 3]])
    floors = [Mesh.of(np.array([(*xy, z - 0.005) for xy in corners]), triangles, color) for z, color in world.ground]
    return merge([mesh, *floors], needs_light=True)


def world_models(path: Path) -> Iterator[tuple[str, Mesh]]:
    """The name and the visuals of each model at the top of a world."""
    return _WorldReader(path).models()


def _without_outliers(models: list[tuple[str, Mesh]]) -> list[tuple[str, Mesh]]:
    """A world that was saved while it ran may have a model that fell through the floor."""
    areas_m2 = np.array([mesh.area_m2 for _, mesh in models])
    lows, highs = np.stack([mesh.bounds for _, mesh in models], axis=1)
    # The group starts as the largest model, and grows until no other is near it.
    is_near = np.arange(len(models)) == areas_m2.argmax()
    count = 0
    while is_near.sum() > count:
        count = is_near.sum()
        low, high = lows[is_near].min(axis=0), highs[is_near].max(axis=0)
        is_near = (np.maximum(lows - high, low - highs) < OUTLIER_GAPS_M).all(axis=1)
    if areas_m2[~is_near].sum() > OUTLIER_SHARE * areas_m2.sum():
        return models
    for number in np.flatnonzero(~is_near):
        place = ", ".join(f"{metres:.0f}" for metres in (lows[number] + highs[number]) / 2)
        log.warning("The model %s lies far from the rest, at (%s), and is left out.", models[number][0], place)
    return [model for model, kept in zip(models, is_near, strict=True) if kept]


class _WorldReader:
    """A `state` is the part of a saved world's <state> that is about the element at hand. Its poses are the world's."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._resources = Resources(path)
        self._parts = self._points = self._faces = 0
        # A world may use one file many times.
        self._parsed = cache(parse_sdf)
        self._read_parts = cache(read_parts)
        self._read_texture = cache(read_texture)
        self._warned: set[str] = set()
        self.ground: list[tuple[float, Array]] = []

    def models(self) -> Iterator[tuple[str, Mesh]]:
        root = parse_sdf(self._path)
        for scope in root.findall("world") or [root]:
            state = scope.find("state")
            deleted = {each.text for each in scope.findall("state/deletions/name")}
            for element in [*scope, *scope.findall("state/insertions/model")]:
                name = element.get("name") or element.findtext("name") or element.findtext("uri", "")
                if name in deleted:
                    continue
                if parts := list(self._visuals(scope, element, np.eye(4), self._path.parent, 0, state)):
                    yield name, merge(parts)

    def _visuals(
        self, scope: Element, element: Element, world_from_scope: Array, folder: Path, depth: int, state: Element | None
    ) -> Iterator[Mesh]:
        if element.tag not in ("model", "link", "visual", "include"):
            return
        self._count_part()
        pose = world_from_scope @ pose_in(scope, element)
        if element.tag == "include":
            yield from self._included(element, world_from_scope, pose, folder, depth, state)
        elif element.tag != "visual":
            yield from self._inside(element, element.get("name"), pose, folder, depth + 1, state)
        else:
            for shape in self._shapes(element, pose, folder):
                self._points += len(shape.vertices)
                self._faces += len(shape.triangles)
                check_counts(self._path, self._points, self._faces)
                yield shape

    def _inside(
        self, scope: Element, name: str | None, pose: Array, folder: Path, depth: int, outer_state: Element | None
    ) -> Iterator[Mesh]:
        """The visuals of a model or a link."""
        if depth > MAX_NESTING:
            raise InputError(
                f"Models in {folder} are nested more than {MAX_NESTING} deep. Check for one that includes itself."
            )
        state = None
        if outer_state is not None:
            state = next((each for each in outer_state.findall(scope.tag) if each.get("name") == name), None)
            if state is not None and state.find("pose") is not None:
                pose = pose_in(outer_state, state)
            if scope.tag == "link":
                pose = pose @ np.diag([*numbers_in(outer_state, "scale", (3,), "1 1 1"), 1])
        for element in scope:
            yield from self._visuals(scope, element, pose, folder, depth, state)

    def _count_part(self) -> None:
        """Includes multiply, so a few small files can describe any number."""
        self._parts += 1
        if self._parts > MAX_WORLD_PARTS:
            raise InputError(
                f"{self._path} has more than {MAX_WORLD_PARTS:,} models, links and visuals, counting each include, "
                "which is the limit. Split the world."
            )

    def _included(
        self, include: Element, world_from_scope: Array, pose: Array, folder: Path, depth: int, state: Element | None
    ) -> Iterator[Mesh]:
        uri = include.findtext("uri", "").strip()
        name = unquote(uri).rstrip("/").rpartition("/")[2].lower().replace(" ", "_")
        if name == "ground_plane":
            self.ground.append((0.0, np.full(3, 0.6)))
        elif name != "sun" and (path := self._resolve(uri, folder)):
            path = self._model_file(path) if path.is_dir() else path
            root = self._parsed(path)
            for model in root.findall("model"):
                # An include's pose and name replace the model's own.
                placed = world_from_scope @ pose_in(root, model) if include.find("pose") is None else pose
                own_name = include.findtext("name", "").strip() or model.get("name")
                yield from self._inside(model, own_name, placed, path.parent, depth + 1, state)

    def _model_file(self, folder: Path) -> Path:
        """The file of the newest SDF version that the folder's model.config names."""
        config = folder / "model.config"
        try:
            files = self._parsed(config).findall("sdf") if config.exists() else []
        except InputError as error:
            self._warn(f"{error} Its model.sdf is used.")
            files = []
        files.sort(key=lambda file: [int(part) for part in re.findall(r"\d+", file.get("version", ""))], reverse=True)
        named = (folder / (file.text or "").strip() for file in files)
        return next((path for path in named if path.is_file()), folder / "model.sdf")

    def _shapes(self, visual: Element, world_from_visual: Array, folder: Path) -> Iterator[Mesh]:
        painted = [tag for tag in ("material/diffuse", "material/ambient") if visual.findtext(tag, "").strip()]
        plain = numbers_in(visual, painted[0], (3, 4))[:3] if painted else np.array(GREY)
        picture = texture_file(visual, partial(self._resolve, folder=folder))
        texture = self._read_texture(picture) if picture else None
        if texture is not None:
            plain = texture[::8, ::8].mean(axis=(0, 1)) / 255
        for shape in visual.findall("geometry/*"):
            if shape.tag == "mesh":
                scale = np.diag([*numbers_in(shape, "scale", (3,), "1 1 1"), 1])
                path = self._resolve(shape.findtext("uri", "").strip(), folder)
                for part in self._read_parts(path) if path else []:
                    if not len(part.triangles):
                        continue
                    if texture is not None and part.uv.any():
                        part = Mesh.of(part.vertices, part.triangles, (1, 1, 1), part.uv, texture)
                    elif not part.textures and (painted or texture is not None):
                        part = replace(part, colors=np.broadcast_to(plain, part.colors.shape).astype(np.float32))
                    yield part.moved(world_from_visual @ scale)
            elif shape.tag == "plane":
                self.ground.append((world_from_visual[2, 3], plain))
            elif solid := solid_of(shape):
                yield Mesh.of(solid.vertices, solid.faces, plain).moved(world_from_visual)
            elif shape.tag != "empty":
                self._warn(f"Shapes of kind '{shape.tag}' are not supported, and are left out.")

    def _resolve(self, uri: str, folder: Path) -> Path | None:
        if (found := self._resources.find(uri, folder)) is None:
            self._warn(
                f"{uri} was not found and is left out. Download it, and add its parent folder to GZ_SIM_RESOURCE_PATH."
            )
        return found

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)
