"""Pictures of a solid, for the critic, the judge and the report."""

import math
from dataclasses import replace

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import draw_tag
from agent3d_ros.modelling.solids import Solid
from agent3d_ros.sources.scans.renderer import Renderer

SIDE = 640  # in pixels
PLAIN_SIDE = 448
GAMMA = 0.7  # lightens dark colours, whose shading would be lost
BACKGROUND = (238, 241, 246)
# The camera's yaw and downward tilt, in degrees.
VIEWS = {
    "front right, from above": (120, 25),
    "front": (90, 0),
    "right side": (180, 0),
    "top": (90, 90),
    "back left, from above": (300, 25),
    "front left, from below": (55, -35),
}


def labelled_views(solid: Solid) -> list[Array]:
    """One picture for each of VIEWS, all to one scale."""
    pictures = _draw(solid, list(VIEWS.values()), SIDE, GAMMA)
    for name, picture in zip(VIEWS, pictures, strict=True):
        draw_tag(picture, name, (0, 0), scale=0.6)
    return pictures


def plain_view(solid: Solid | None) -> Array:
    """The paper's one picture. It is blank where the program built nothing."""
    side = min(SIDE, PLAIN_SIDE)
    return _draw(solid, [*VIEWS.values()][:1], side)[0] if solid else np.full((side, side, 3), BACKGROUND, np.uint8)


def sheet_of(pictures: list[Array]) -> Array:
    """In rows of three."""
    return np.vstack([np.hstack(pictures[start : start + 3]) for start in range(0, len(pictures), 3)])


def _draw(solid: Solid, angles: list[tuple[int, int]], side: int, gamma: float = 1.0) -> list[Array]:
    # The renderer's shadows suit things of about a metre.
    mesh = solid.mesh
    vertices = (mesh.vertices - solid.shape.bounds.mean(axis=0)) / solid.shape.extents.max()
    colors = 0.12 + 0.78 * mesh.colors  # black and white would hide the shading
    renderer = Renderer(replace(mesh, vertices=vertices, colors=colors))
    cameras = [poses.look((0, 0, 0), *map(math.radians, angle))[:3, :3] for angle in angles]
    reach = 1.12 * max(np.abs(vertices @ camera[:, :2]).max() for camera in cameras)
    across = np.linspace(-reach, reach, side)
    plane = np.dstack([*np.meshgrid(across, across), np.full((side, side), -2.0)])

    pictures = []
    for camera in cameras:
        picture, depth = renderer.shoot(plane @ camera.T, np.broadcast_to(camera[:, 2], plane.shape))
        picture = (255 * (picture / 255) ** gamma).round().astype(np.uint8)
        picture[depth == 0] = BACKGROUND
        # Seen square on, parts of one colour differ only in depth, so steps in depth are outlined.
        picture[np.abs(cv2.Laplacian(depth, cv2.CV_32F)) > 0.012] //= 2
        pictures.append(picture)
    return pictures
