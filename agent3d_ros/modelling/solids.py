"""A built object, and what can be measured on it."""

import io
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import trimesh

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.mesh import Mesh, merge

Color = tuple[float, float, float]
UNPAINTED: Color = (0.68, 0.45, 0.26)
MOST_PLACES = 4
CONTACT = 0.002  # how near the floor a point touches it, as a share of the object's longest side


@dataclass(frozen=True)
class Facts:
    size_mm: tuple[float, float, float]
    watertight: bool
    loose_parts: int  # besides the main one
    lowest_mm: float
    balanced: bool  # the centre of mass is over what it rests on
    unsound_mm: tuple[tuple[float, float, float], ...] = ()  # places where it is not manifold

    @property
    def on_floor(self) -> bool:
        return abs(self.lowest_mm) <= CONTACT * max(self.size_mm)

    @property
    def flaws(self) -> int:
        return sum([not self.watertight, self.loose_parts > 0, not self.on_floor, not self.balanced])

    def lines(self) -> list[str]:
        floor = "yes" if self.on_floor else f"no, its lowest point is at z = {self.lowest_mm:.4g} mm"
        places = "; ".join("x = {:g}, y = {:g}, z = {:g}".format(*place) for place in self.unsound_mm)
        unsound = f". It is not manifold near {places}. Parts that only touch there must overlap."
        return [
            "size: {:.6g} mm wide (x), {:.6g} mm deep (y), {:.6g} mm high (z)".format(*self.size_mm),
            f"watertight: {'yes' if self.watertight else 'no'}" + (unsound if places else ""),
            f"loose parts: {self.loose_parts or 'none'}",
            f"stands on the floor: {floor}",
            f"stays upright: {'yes' if self.balanced else 'no, it would tip over'}",
        ]


@dataclass(frozen=True, eq=False)
class Solid:
    """`shape` is a trimesh in the program's own coordinates: millimetres, Z up, the front towards -Y.

    `face_colors` index `colors` for each face. Without them, all of it has the first.
    """

    shape: Any
    colors: tuple[Color, ...]
    face_colors: Array | None = None

    def parts(self) -> list[tuple[Color, Any]]:
        """Its faces of each colour."""
        if self.face_colors is None:
            return [(self.colors[0], self.shape)]
        used = np.unique(self.face_colors)
        return [(self.colors[i], self.shape.submesh([self.face_colors == i], append=True, repair=False)) for i in used]

    @property
    def mesh(self) -> Mesh:
        return merge([Mesh.of(part.vertices, part.faces, color) for color, part in self.parts()], needs_light=True)

    @classmethod
    def of_stl(cls, stl: bytes, color: Color) -> "Solid":
        shape = trimesh.load_mesh(io.BytesIO(stl), file_type="stl")
        # Single precision pinches the thinnest triangles into lines.
        shape.update_faces((shape.faces != np.roll(shape.faces, 1, axis=1)).all(axis=1))
        if not len(shape.faces):
            raise ValueError("it is empty")
        if np.linalg.matrix_rank(shape.vertices - shape.vertices[0], tol=1e-6 * shape.extents.max()) < 3:
            raise ValueError("it has no thickness")
        if _volumes(shape).sum() < 0:
            shape.invert()
        return cls(shape, (color,))

    @property
    def body(self) -> Any:
        """What has the mass. A surface with holes encloses nothing, so its convex hull stands in."""
        uses = np.bincount(self.shape.edges_unique_inverse)
        closed = not (uses % 2).any() and (self.shape.is_winding_consistent or uses.max() > 2)
        return self.shape if closed and _volumes(self.shape).sum() > 0 else self.shape.convex_hull

    def measure(self) -> Facts:
        shape = self.shape
        low = shape.bounds[0]
        side = shape.extents.max()
        feet = ((shape.vertices - low) / side)[shape.vertices[:, 2] <= low[2] + CONTACT * side, :2]
        x, y, _ = (self.body.center_mass - low) / side
        margin = cv2.pointPolygonTest(cv2.convexHull(feet.astype(np.float32)), (float(x), float(y)), True)
        # The wall of a cavity is a surface of its own, which faces inwards.
        parts = int((_volumes(shape) >= 0).sum())
        return Facts(
            size_mm=tuple(shape.extents.round(2).tolist()),
            watertight=bool(shape.is_watertight),
            loose_parts=max(parts - 1, 0),
            lowest_mm=float(low[2]),
            balanced=margin > 1e-6,
            unsound_mm=_non_manifold_places(shape),
        )


def _non_manifold_places(shape: Any) -> tuple[tuple[float, float, float], ...]:
    """The middles of edges that do not have two faces, a few and well apart."""
    middles = shape.vertices[shape.edges_unique[np.bincount(shape.edges_unique_inverse) != 2]].mean(axis=1)
    places: list[tuple[float, float, float]] = []
    while len(middles) and len(places) < MOST_PLACES:
        places.append(tuple(middles[0].round(1).tolist()))
        middles = middles[np.linalg.norm(middles - middles[0], axis=1) > 0.1 * shape.extents.max()]
    return tuple(places)


def _volumes(shape: Any) -> Any:
    """The signed volume inside each connected surface."""
    surface = trimesh.graph.connected_component_labels(shape.edges, len(shape.vertices))[shape.faces[:, 0]]
    volumes = np.linalg.det(shape.triangles - shape.vertices.mean(axis=0)) / 6
    return np.bincount(surface, volumes)[np.unique(surface)]
