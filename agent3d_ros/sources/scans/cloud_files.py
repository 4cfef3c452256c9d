"""Point clouds that trimesh does not read, or reads with no colour: PCD, PCL's PLY, and Gaussian splats."""

import io
import re
from pathlib import Path

import numpy as np
import trimesh
from scipy.special import expit

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.colors import ply_colors, ply_columns
from agent3d_ros.sources.scans.mesh import GREY, Mesh
from agent3d_ros.sources.scans.mesh_sizes import header_of, pcd_count, ply_counts

_SPLAT_ROW = np.dtype([("position", "3<f4"), ("scale", "3<f4"), ("color", "4u1"), ("rotation", "4u1")])
_HARMONIC_0 = 0.28209479  # the constant spherical harmonic, whose weights are a splat's colour from any side
LEAST_OPACITY = 0.2  # fainter splats are haze, and no surface
WIDEST_SPLAT = 20.0  # times the median. Wider ones paint the sky and the far distance.


def is_cloud_file(path: Path) -> bool:
    if path.suffix.lower() != ".ply":
        return path.suffix.lower() in (".pcd", ".splat")
    header = header_of(path)
    counts = ply_counts(header)
    needs_own_reader = counts.get("face") == 0 or re.search(rb"\b(f_dc_0|rgba?)\s*$", header, re.M)
    return bool(needs_own_reader) and not counts.get("face")


def read_cloud(path: Path) -> Mesh:
    """Raises ValueError for a file that is not whole."""
    points, colors = {".pcd": _pcd, ".splat": _web_splats, ".ply": _ply}[path.suffix.lower()](path)
    return Mesh.of(points, np.zeros((0, 3)), GREY if colors is None else colors)


def _pcd(path: Path) -> tuple[Array, Array | None]:
    import open3d

    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        cloud = open3d.io.read_point_cloud(str(path), "pcd")
    header = header_of(path)
    body = path.read_bytes()[len(header) :]
    declared = pcd_count(header)
    held = len(cloud.points)
    if body.startswith(b"DATA ascii"):  # Open3D fills up such a file that is cut off
        held = min(held, len(body.strip().splitlines()) - 1)
    if held < max(declared, 1):
        raise ValueError(f"it declares {declared} points and {held} can be read")
    return np.asarray(cloud.points), np.asarray(cloud.colors) if cloud.has_colors() else None


def _ply(path: Path) -> tuple[Array, Array | None]:
    """trimesh fails on an element that has no entries, so those are taken out of the header."""
    header = header_of(path)
    content = re.sub(rb"^element\s+\w+\s+0\s*\n(property.*\n)*", b"", header, flags=re.M)
    content += path.read_bytes()[len(header) :]
    raw = trimesh.exchange.ply.load_ply(io.BytesIO(content))["metadata"]["_ply_raw"]["vertex"]
    columns = ply_columns(raw)
    if len(columns["x"]) < raw["length"]:
        raise ValueError(f"it declares {raw['length']} vertex entries and holds {len(columns['x'])}")
    points = np.column_stack([columns[axis] for axis in "xyz"])
    return _ply_splats(points, columns) if "f_dc_0" in columns else (points, ply_colors(columns))


def _ply_splats(points: Array, columns: dict[str, Array]) -> tuple[Array, Array]:
    colors = 0.5 + _HARMONIC_0 * np.column_stack([columns[f"f_dc_{i}"] for i in range(3)])
    log_sizes = [values for name, values in columns.items() if name.startswith("scale_")] or [np.zeros(len(points))]
    sizes = np.exp(np.max(log_sizes, axis=0).clip(max=50))
    return _surface_splats(points, colors.clip(0, 1), expit(columns.get("opacity", np.inf)), sizes)


def _web_splats(path: Path) -> tuple[Array, Array]:
    """The web viewers' rows of 32 bytes."""
    rows = np.frombuffer(path.read_bytes(), _SPLAT_ROW)
    return _surface_splats(
        rows["position"], rows["color"][:, :3] / 255, rows["color"][:, 3] / 255, rows["scale"].max(axis=1)
    )


def _surface_splats(points: Array, colors: Array, opacity: Array, sizes: Array) -> tuple[Array, Array]:
    is_surface = (opacity >= LEAST_OPACITY) & (sizes <= WIDEST_SPLAT * np.nanmedian(sizes))
    return points[is_surface], colors[is_surface]
