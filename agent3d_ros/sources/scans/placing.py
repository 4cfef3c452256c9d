"""Standing meshes and made models in a scene."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.mesh_files import read_parts
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.worlds.gazebo_worlds import load_world

log = logging.getLogger(__name__)
LARGEST_M = 15.0
_MESHES = (".obj", ".ply", ".glb", ".gltf", ".dae")
_LIGHT = np.array([0.35, 0.5, 0.79])


@dataclass(frozen=True)
class ModelPlacement:
    """`z` is the height above the floor."""

    path: Path
    x: float
    y: float
    z: float
    yaw: float


def parse_placements(text: str) -> list[ModelPlacement]:
    placements = []
    for entry in filter(None, map(str.strip, text.split(";"))):
        name, _, pose = entry.rpartition("@")
        try:
            x, y, *z, yaw = np.asarray_chkfinite([float(part) for part in pose.split(",")]).tolist()
            if not name.strip() or len(z) > 1:
                raise ValueError(entry)
        except ValueError as error:
            raise InputError(
                "place must be MODEL@x,y,yaw or MODEL@x,y,z,yaw in metres and radians, such as chair@2.5,1,0, "
                f"and not '{entry}'."
            ) from error
        placements.append(ModelPlacement(Path(name.strip()).expanduser(), x, y, z[0] if z else 0.0, yaw))
    return placements


def with_placed(scan: Scan, text: str) -> Scan:
    """The scan with the models that the `place` setting names."""
    models = [model for _, model in placed_models(scan, text)]
    if not models:
        return scan
    lit = models if scan.mesh.needs_light else list(map(_shaded, models))
    return replace(scan, mesh=merge([scan.mesh, *lit], scan.mesh.needs_light))


def placed_models(scan: Scan, text: str) -> list[tuple[Path, Mesh]]:
    """In the map's frame."""
    if not (placements := parse_placements(text)):
        return []
    points = scan.mesh.sample(0.05)[0]
    low, high = points.min(axis=0), points.max(axis=0)
    # As for a robot's start, only the shift of a far-off source applies.
    shift = scan.map_from_source[:2, 3]
    models = []
    for place in placements:
        position = np.array([place.x, place.y]) + shift
        if (position < low[:2]).any() or (position > high[:2]).any():
            (x0, y0), (x1, y1) = low[:2] - shift, high[:2] - shift
            raise InputError(
                f"{place.path} at ({place.x:g}, {place.y:g}) would be outside the scene. "
                f"Choose x from {x0:.1f} to {x1:.1f} and y from {y0:.1f} to {y1:.1f}."
            )
        model = load_model(place.path)
        map_from_model = poses.from_euler([*position, scan.floors_z[0] + place.z], yaw=place.yaw)
        if _encloses(model, poses.apply(poses.invert(map_from_model), points)):
            log.warning("%s overlaps something in the scene. If that is not meant, place it elsewhere.", place.path)
        models.append((place.path, model.moved(map_from_model)))
    return models


def load_model(path: Path) -> Mesh:
    """Z up, with the middle of its base on the origin."""
    file = next((path / name for name in ("best.glb", "model.sdf") if (path / name).exists()), path)
    meshes = [each for each in path.glob("*") if each.suffix.lower() in _MESHES]
    if not file.is_file() and len(meshes) == 1:
        file = meshes[0]
    suffix = file.suffix.lower()
    if not file.is_file() or suffix not in (*_MESHES, ".sdf"):
        raise InputError(
            f"{path} is not a model to place. Give a mesh file ({', '.join(_MESHES)}), a folder with one such file, "
            "a folder that agent3d model wrote, or a Gazebo model."
        )
    model = load_world(file) if suffix == ".sdf" else merge(read_parts(file))
    if suffix in (".glb", ".gltf"):
        model = model.moved(poses.level((0, 1, 0)))
    if not len(model.triangles):
        raise InputError(f"{file} holds points and no surface. Give a mesh to place.")
    low, high = model.bounds
    size_m = (high - low).max()
    if not size_m <= LARGEST_M:
        raise InputError(f"{file} measures {size_m:.0f} m, so it is not in metres. Export it again in metres.")
    return model.moved(poses.from_euler([*-(low + high)[:2] / 2, -low[2]]))


def _encloses(model: Mesh, points: Array) -> bool:
    """Whether the model's box holds more than stray points, apart from what it stands on or against."""
    low, high = model.bounds
    return bool(((points > low + 0.04) & (points < high - 0.04)).all(axis=1).sum() > 5)


def _shaded(model: Mesh) -> Mesh:
    """A scan's colours hold its light and get no more, so an unshaded model would be a silhouette."""
    corners = model.triangles.ravel()
    normals = model.area_normals()
    light = 0.72 + 0.28 * normals @ _LIGHT / np.maximum(np.linalg.norm(normals, axis=1), 1e-20)
    return replace(
        model,
        vertices=model.vertices[corners],
        triangles=np.arange(len(corners), dtype=np.int32).reshape(-1, 3),
        colors=(model.colors[corners] * light.repeat(3)[:, None]).astype(np.float32),
        uv=model.uv[corners],
    )
