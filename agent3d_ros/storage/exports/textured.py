"""A mesh with all its colour in textures, since other simulators ignore or misread vertex colours."""

import math
from collections.abc import Iterator

import numpy as np
import trimesh
from PIL import Image

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.mesh import Mesh

TINT_STEPS = 24


def textured_parts(mesh: Mesh) -> Iterator[trimesh.Trimesh]:
    """One part for each picture."""
    corners = mesh.colors[mesh.triangles]
    plain = mesh.texture_ids < 0
    if plain.any():
        yield _part(mesh, plain, *_atlas(corners[plain]))
    materials = np.column_stack([mesh.texture_ids, np.rint(corners.mean(axis=1) * TINT_STEPS)]).astype(int)
    for material in np.unique(materials[~plain], axis=0):
        chosen = (materials == material).all(axis=1)
        picture = (mesh.textures[material[0]] * (material[1:] / np.float32(TINT_STEPS))).clip(0, 255).astype(np.uint8)
        yield _part(mesh, chosen, picture, mesh.uv[mesh.triangles[chosen]])


def _atlas(corners: Array) -> tuple[Array, Array]:
    """A picture with 2×2 texels for each triangle, which blend as its corners' colours do, and the corners' uv."""
    rows = np.rint(corners.clip(0, 1) * 255).astype(np.int16).reshape(-1, 9)
    # Sorted by rough colour first, so that the neighbours that blur into a far or thin triangle resemble it.
    rough = rows.reshape(-1, 3, 3).sum(axis=1) // 48
    kinds, kind = np.unique(np.column_stack([rough, rows]), axis=0, return_inverse=True)
    side = math.ceil(math.sqrt(len(kinds)))
    a, b, c = np.resize(kinds[:, 3:], (side * side, 9)).reshape(side, side, 3, 3).transpose(2, 0, 1, 3)
    picture = np.empty((2 * side, 2 * side, 3), np.uint8)
    picture[::2, ::2] = a
    picture[::2, 1::2] = b
    picture[1::2, ::2] = c
    picture[1::2, 1::2] = (b + c - a).clip(0, 255)

    varied = (rows[:, :3] != rows[:, 3:6]).any(axis=1) | (rows[:, :3] != rows[:, 6:]).any(axis=1)
    cell = np.column_stack(np.divmod(kind.ravel(), side)[::-1])
    texel = 2 * cell[:, None] + 0.5 + varied[:, None, None] * np.array([(0, 0), (1, 0), (0, 1)])
    return picture, texel / (2 * side) * (1, -1) + (0, 1)


def _part(mesh: Mesh, chosen: Array, picture: Array, uv: Array) -> trimesh.Trimesh:
    corners = mesh.vertices[mesh.triangles[chosen]]
    normals = trimesh.util.unitize(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    material = trimesh.visual.material.SimpleMaterial(Image.fromarray(picture), diffuse=(255, 255, 255, 255))
    return trimesh.Trimesh(
        corners.reshape(-1, 3),
        np.arange(3 * len(corners)).reshape(-1, 3),
        vertex_normals=np.repeat(normals, 3, axis=0),
        visual=trimesh.visual.TextureVisuals(uv.reshape(-1, 2), material),
        process=False,
    )
