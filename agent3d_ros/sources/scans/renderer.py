"""Colour and depth pictures of a mesh by ray casting, with no display."""

import cv2
import numpy as np

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.sources.scans.mesh import Mesh

_SUN = np.array([0.35, 0.5, 0.79], np.float32)
_SKY = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-0.6, 1)], np.float32) * 0.55


class Renderer:
    def __init__(self, mesh: Mesh) -> None:
        try:
            import open3d
        except ImportError as error:
            raise Agent3DError(
                f"Open3D does not load ({error}). On Debian or Ubuntu: "
                "sudo apt-get install libusb-1.0-0 libegl1 libgl1 libgomp1"
            ) from error
        self.mesh = mesh
        self._tensor = open3d.core.Tensor.from_numpy
        # Rays are cast in single precision, which is only exact enough near the origin.
        self._center = np.round(mesh.vertices.mean(axis=0))
        self._scene = open3d.t.geometry.RaycastingScene()
        self._scene.add_triangles(
            self._tensor((mesh.vertices - self._center).astype(np.float32)),
            self._tensor(mesh.triangles.astype(np.uint32)),
        )

    def distances(self, origins: Array, directions: Array) -> Array:
        """How many direction lengths each ray runs before it hits; infinite for a miss."""
        return self._cast(origins, directions)["t_hit"]

    def clearance(self, points: Array) -> Array:
        """Metres from each point to the nearest surface."""
        return self._scene.compute_distance(self._tensor((points - self._center).astype(np.float32))).numpy()

    def render(self, map_from_camera: Array, intrinsics: Intrinsics) -> Frame:
        directions = intrinsics.rays() @ map_from_camera[:3, :3].T.astype(np.float32)
        color, depth_m = self.shoot(map_from_camera[:3, 3], directions)
        return Frame(_fill_holes(color, depth_m > 0), depth_m, intrinsics, map_from_camera)

    def shoot(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        """Colour and distance for a picture of rays. Both are 0 where a ray hits nothing."""
        hits = self._cast(origins, directions)
        found = np.isfinite(hits["t_hit"])
        distance = np.where(found, hits["t_hit"], np.float32(0))
        color = self._albedo(np.where(found, hits["primitive_ids"], 0).ravel(), hits["primitive_uvs"].reshape(-1, 2))
        color = color.reshape(*found.shape, 3)
        if self.mesh.needs_light:
            color *= self._light(origins, directions, distance, hits["primitive_normals"])[..., None]
        color[~found] = 0
        return (color * 255 + 0.5).clip(0, 255).astype(np.uint8), distance

    def _cast(self, origins: Array, directions: Array) -> dict[str, Array]:
        rays = np.empty((*np.broadcast_shapes(origins.shape, directions.shape)[:-1], 6), np.float32)
        rays[..., :3] = origins - self._center
        rays[..., 3:] = directions
        hits = self._scene.cast_rays(self._tensor(rays))
        return {name: hits[name].numpy() for name in ("t_hit", "primitive_ids", "primitive_uvs", "primitive_normals")}

    def _albedo(self, triangle: Array, barycentric: Array) -> Array:
        mesh = self.mesh
        a, b, c = mesh.triangles.take(triangle, axis=0).T
        u, v = barycentric[:, :1], barycentric[:, 1:]

        def blend(values: Array) -> Array:
            return values.take(a, axis=0) * (1 - u - v) + values.take(b, axis=0) * u + values.take(c, axis=0) * v

        color = blend(mesh.colors)
        if mesh.textures:
            uv = blend(mesh.uv)
            texture_id = mesh.texture_ids[triangle]
            for i in np.flatnonzero(np.bincount(texture_id + 1)[1:]):
                pixels = np.flatnonzero(texture_id == i)
                texture = mesh.textures[i]
                height, width = texture.shape[:2]
                row = np.floor((1 - uv[pixels, 1]) * height).astype(int) % height
                column = np.floor(uv[pixels, 0] * width).astype(int) % width
                color[pixels] *= texture[row, column] / np.float32(255)
        return color

    def _light(self, origins: Array, directions: Array, distance: Array, normals: Array) -> Array:
        """Sun, head lamp and ambient occlusion: soft shadows where other surfaces are near."""
        facing = np.einsum("...c,...c->...", normals, directions).astype(np.float32)
        normals = normals * -np.sign(facing)[..., None]
        light = 0.72 + 0.16 * (normals @ _SUN) + 0.2 * np.abs(facing) / np.linalg.norm(directions, axis=-1)

        coarse = np.s_[2::4, 2::4]
        points = (origins + directions * distance[..., None])[coarse] + 0.01 * normals[coarse]
        gap = self.distances(points[:, :, None], normals[coarse][:, :, None] + _SKY)
        open_share = np.minimum(gap / 0.5, 1).mean(axis=-1)
        shadow = cv2.resize(cv2.GaussianBlur(open_share, (3, 3), 0), distance.shape[::-1])
        return light * (0.45 + 0.55 * shadow)


def _fill_holes(color: Array, known: Array) -> Array:
    """Blend the surroundings into a scan's holes: models take black patches for objects."""
    if known.all() or not known.any():
        return color
    levels = [np.dstack([color, known]).astype(np.float32)]
    while min(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = levels[-1][..., :3] / np.maximum(levels[-1][..., 3:], 1e-9)
    for level in levels[-2:0:-1]:
        filled = level[..., :3] + (1 - level[..., 3:]) * cv2.resize(filled, level.shape[1::-1])
    return np.where(known[..., None], color, cv2.resize(filled.clip(0, 255).astype(np.uint8), color.shape[1::-1]))
