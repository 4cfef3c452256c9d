"""The solids that furniture is made of."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.sources.scans.mesh import Mesh, merge

Span = tuple[float, float]
# The uv of four corners. They lie just inside the picture, since a texture repeats at its edge.
WHOLE_PICTURE = np.indices((2, 2)).transpose(1, 2, 0) * 0.998 + 0.001


def sheet(points: Array, color: Vector, uv: Array | None = None, texture: Array | None = None) -> Mesh:
    """The surface through a rows × columns grid of points."""
    index = np.arange(points.shape[0] * points.shape[1]).reshape(points.shape[:2])
    a = index[:-1, :-1]
    b = index[1:, :-1]
    c = index[1:, 1:]
    d = index[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Mesh.of(points.reshape(-1, 3), triangles, color, None if uv is None else uv.reshape(-1, 2), texture)


def box(x: Span, y: Span, z: Span, color: Vector, texture: Array | None = None, radius: float = 0.0) -> Mesh:
    """A texture repeats every metre; `radius` rounds the edges."""
    low, high = np.sort([x, y, z], axis=1).T
    radius = min(radius, (high - low).min() / 2.01)
    steps = radius * np.array([0, 0.4, 0.72, 1] if radius else [0])
    ticks = [np.concatenate([low[i] + steps, high[i] - steps[::-1]]) for i in range(3)]
    faces = []
    for axis, across in ((0, [1, 2]), (1, [0, 2]), (2, [0, 1])):
        for side, level in enumerate((low[axis], high[axis])):
            points = np.full((len(ticks[0]), len(ticks[0]), 3), level, float)
            points[..., across[0]] = ticks[across[0]][:, None]
            points[..., across[1]] = ticks[across[1]]
            if side == (axis == 1):  # every face winds outwards
                points = points[::-1]
            uv = points[..., across]
            if radius:
                core = points.clip(low + radius, high - radius)
                points = core + radius * (points - core) / np.linalg.norm(points - core, axis=-1, keepdims=True)
            faces.append(sheet(points, color, uv, texture))
    return merge(faces)


def lathe(profile: list[Span], color: Vector, at: Vector = (0, 0, 0), stretch_y: float = 1.0) -> Mesh:
    """A profile of radius and height, turned about the vertical."""
    radius, height = np.array(profile).T
    angle = np.linspace(0, 2 * np.pi, 25)[:, None]
    points = np.stack(np.broadcast_arrays(radius * np.cos(angle), stretch_y * radius * np.sin(angle), height), axis=-1)
    return sheet(points + at, color)


def rod(start: Vector, end: Vector, radius: float, color: Vector) -> Mesh:
    along = np.subtract(end, start)
    length = float(np.linalg.norm(along))
    pose = poses.from_euler(start) @ poses.invert(poses.level(along))
    return lathe([(0, 0), (radius, 0), (radius, length), (0, length)], color).moved(pose)


def panel(x: Span, y: float, z: Span, picture: Array) -> Mesh:
    """A picture that faces +y."""
    points = np.array([[(across, y, up) for up in z] for across in x[::-1]])
    return sheet(points, (1, 1, 1), WHOLE_PICTURE, picture)


def legs(x: Span, y: Span, height: float, color: Vector, half: float = 0.022) -> list[Mesh]:
    return [box((a - half, a + half), (b - half, b + half), (0, height), color) for a in x for b in y]


def centred(width: float) -> Span:
    return (-width / 2, width / 2)
