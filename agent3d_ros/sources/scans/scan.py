"""A scan file as an upright mesh in metres."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import floors_of_scan
from agent3d_ros.core.limits import MAX_SCAN_EXTENT_M
from agent3d_ros.settings import SourceSettings
from agent3d_ros.sources.scans.mesh import Mesh, merge
from agent3d_ros.sources.scans.mesh_files import read_parts
from agent3d_ros.sources.scans.surfels import surfel_mesh
from agent3d_ros.sources.scans.upright import metres_per_unit, upright_scan

log = logging.getLogger(__name__)
SUFFIXES = (".ply", ".obj", ".glb", ".gltf", ".pcd", ".splat")
COARSE_STEP_M = 0.02  # between the coordinates that a file can hold: half a voxel of the map
USELESS_STEP_M = 0.1


@dataclass(frozen=True, eq=False)
class Scan:
    """A scene that can be rendered from anywhere. `mesh` is in the map frame."""

    mesh: Mesh
    map_from_source: Array
    is_simulated: bool = False  # the demo flat, or a Gazebo world

    @cached_property
    def floors_z(self) -> list[float]:
        """The height of each storey's floor, lowest first."""
        return floors_of_scan(*self.mesh.even_sample())


def load_scan(path: Path, settings: SourceSettings, needs_color: bool = False) -> Scan:
    parts = read_parts(path)
    mesh = _without_invalid_points(merge([part for part in parts if len(part.triangles)] or parts), path)
    if not len(mesh.triangles) and len(np.unique(mesh.vertices[:100_000], axis=0)) < 100:
        raise InputError(f"{path} has fewer than 100 distinct points, too few to show a room. Export the whole scan.")
    colorless = not mesh.textures and np.ptp(mesh.colors, axis=0).max() < 0.01
    if colorless and needs_color:
        raise InputError(
            f"{path} has no colour, and the models name things by their look. Export it with vertex colours or "
            "textures (keep an OBJ's .mtl and pictures beside it), or map geometry alone with --labeller none."
        )

    scale = metres_per_unit(mesh.vertices, settings.units)
    _check_precision(path, mesh.vertices, scale)
    map_from_source = np.diag([scale, scale, scale, 1])
    center = np.median(mesh.vertices, axis=0) * scale
    if np.abs(center).max() > voxels.MAX_COORDINATE_M / 2:
        log.warning(
            "The scan lies kilometres from its origin, so the map is shifted; see map_from_source in manifest.json."
        )
        map_from_source[:3, 3] = -np.round(center)
    mesh = mesh.moved(map_from_source)
    extent = np.ptp(mesh.vertices, axis=0).max()
    if extent > MAX_SCAN_EXTENT_M:
        raise InputError(
            f"{path} spans {extent:.0f} m, and the limit is {MAX_SCAN_EXTENT_M:.0f} m. "
            "Crop it, or name its unit with --units."
        )
    if not len(mesh.triangles):
        mesh = surfel_mesh(mesh.vertices, mesh.colors)
    rotation = upright_scan(mesh, settings.up, usual="y" if path.suffix.lower() in (".glb", ".gltf") else "z")
    # So few colours are a model's paint, which needs shading.
    flat_colors = not mesh.textures and len(np.unique(mesh.colors[:: 1 + len(mesh.colors) // 5000], axis=0)) < 64
    return Scan(replace(mesh.moved(rotation), needs_light=flat_colors), rotation @ map_from_source)


def _check_precision(path: Path, points: Array, scale: float) -> None:
    steps_m = _rounding_steps(points[:: 1 + len(points) // 200_000]) * scale
    axis = int(steps_m.argmax())
    if steps_m[axis] <= COARSE_STEP_M:
        return
    message = (
        f"{path.name} has lost its precision: {'xyz'[axis]} is about {np.median(points[:, axis]):,.0f}, and was stored "
        f"with so few digits, as in 32-bit floats, that it moves in steps of {steps_m[axis]:.2g} m. Export it again "
        "from the original, shifted to near the origin, or as a PLY of 64-bit doubles."
    )
    if steps_m[axis] >= USELESS_STEP_M:
        raise InputError(message)
    log.warning("%s", message)


def _rounding_steps(points: Array) -> Array:
    """For each axis, the step that 32-bit floats or a text's six digits have left. 0 where there is none."""
    far = np.abs(np.median(points, axis=0))
    if far.max() < 1e30 and np.array_equal(points, points.astype(np.float32)):
        return np.spacing(far.astype(np.float32)).astype(float)
    # A model or a voxel grid has wide gaps too, but has them along every axis.
    gaps = np.array([np.diff(np.unique(values)).min(initial=np.inf) for values in points.T])
    return np.where((gaps > 10 * gaps.min()) & (gaps < 1.01e-5 * far) & (len(points) > 1000), gaps, 0)


def _without_invalid_points(mesh: Mesh, path: Path) -> Mesh:
    """Organised clouds mark their missing points as NaN."""
    valid = np.isfinite(mesh.vertices).sum(axis=1) == 3
    kept = valid[mesh.triangles].sum(axis=1) == 3
    if not valid.any() or (len(kept) and not (kept.any() and np.ptp(mesh.vertices[valid], axis=0).any())):
        raise InputError(f"{path} is empty: it has no valid surface. Export the scan again.")
    if valid.all():
        return mesh
    log.warning("%s has %d points that are not numbers; they are left out.", path.name, (~valid).sum())
    triangles = (np.cumsum(valid) - 1)[mesh.triangles[kept]]
    return Mesh(
        mesh.vertices[valid], triangles, mesh.colors[valid], mesh.uv[valid], mesh.texture_ids[kept], mesh.textures
    )
