"""Pictures of a solid, for the critic, the judge and the report."""

import math

import cv2
import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.core.pictures import draw_tag
from agent3d_ros.modelling.solids import Solid
from agent3d_ros.sources.mesh import Mesh, merge
from agent3d_ros.sources.renderer import Renderer

SIDE = 448
BACKGROUND = (238, 241, 246)
# The camera's yaw and downward tilt, in degrees.
VIEWS = {"front right, from above": (120, 25), "front": (90, 0), "right side": (180, 0), "top": (90, 90)}


def labelled_views(solid: Solid) -> list[Array]:
    """One picture for each of VIEWS, all to one scale."""
    pictures = _draw(solid, list(VIEWS.values()))
    for name, picture in zip(VIEWS, pictures, strict=True):
        draw_tag(picture, name, (0, 0), scale=0.5)
    return pictures


def plain_view(solid: Solid | None) -> Array:
    """The paper's one picture. It is blank where the program built nothing."""
    return _draw(solid, [*VIEWS.values()][:1])[0] if solid else np.full((SIDE, SIDE, 3), BACKGROUND, np.uint8)


def _draw(solid: Solid, angles: list[tuple[int, int]]) -> list[Array]:
    # The renderer's shadows suit things of about a metre.
    vertices = (solid.shape.vertices - solid.shape.bounds.mean(axis=0)) / solid.shape.extents.max()
    color = 0.12 + 0.78 * np.array(solid.color)  # black and white would hide the shading
    renderer = Renderer(merge([Mesh.of(vertices, solid.shape.faces, color)], needs_light=True))
    cameras = [poses.look((0, 0, 0), *map(math.radians, angle))[:3, :3] for angle in angles]
    reach = 1.12 * max(np.abs(vertices @ camera[:, :2]).max() for camera in cameras)
    across = np.linspace(-reach, reach, SIDE)
    plane = np.dstack([*np.meshgrid(across, across), np.full((SIDE, SIDE), -2.0)])

    pictures = []
    for camera in cameras:
        picture, depth = renderer.shoot(plane @ camera.T, np.broadcast_to(camera[:, 2], plane.shape))
        picture[depth == 0] = BACKGROUND
        # Seen square on, parts of one colour differ only in depth, so steps in depth are outlined.
        picture[np.abs(cv2.Laplacian(depth, cv2.CV_32F)) > 0.012] //= 2
        pictures.append(picture)
    return pictures
