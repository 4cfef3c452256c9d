"""The Set-of-Line picture: the BEV under a numbered grid, with the four directions."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of_camera
from agent3d_ros.core.geometry.pictures import BLACK, WHITE, Color, draw_tag
from agent3d_ros.core.geometry.poses import heading
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.viewpoints.bev import Bev

DIRECTIONS = {"right": 0.0, "front": math.pi / 2, "left": math.pi, "back": -math.pi / 2}
MARGIN_PX = 90
_BLUE = (20, 70, 230)
_RED = (255, 30, 30)
_GREEN = (0, 110, 40)


def draw_grid_picture(bev: Bev, grid: int, cameras: Sequence[Array] = (), unseen: Array | None = None) -> Array:
    """`cameras` are optical poses; `unseen` is a mask over the BEV."""
    top_view = bev.picture.copy()
    if unseen is not None:
        top_view[unseen] = 0.55 * top_view[unseen] + 0.45 * np.array(_RED)
    picture = cv2.copyMakeBorder(top_view, *[MARGIN_PX] * 4, cv2.BORDER_CONSTANT, value=WHITE)
    if grid:
        _draw_grid(picture, grid)
    _draw_directions(picture)
    for number, pose in enumerate(cameras):
        start = bev.to_pixels(pose[:3, 3]) + MARGIN_PX
        angle = heading(pose) - bev.yaw
        if not ((start > MARGIN_PX / 2) & (start < np.array(picture.shape[1::-1]) - MARGIN_PX / 2)).all():
            continue
        end = start + 42 * np.array([math.cos(angle), -math.sin(angle)])
        for color, thickness in ((WHITE, 6), (_BLUE, 3)):
            _draw_arrow(picture, start, end, color, thickness, tip_share=0.3)
        draw_tag(picture, str(number), start, 0.45, paper=_BLUE)
    return picture


def draw_storeys(built: SemanticMap, grid: int) -> list[Array]:
    """A picture of each storey of a map, with its views."""
    cameras = [observation.view.map_from_camera for observation in built.observations]
    pictures = []
    for storey in range(len(built.storeys)):
        own = [camera for camera in cameras if storey_of_camera(camera[2, 3], built.floors_z) == storey]
        pictures.append(draw_grid_picture(Bev.of_storey(built.geometry, built.floors_z, storey), grid, own))
    return pictures


def _draw_grid(picture: Array, grid: int) -> None:
    left = top = MARGIN_PX
    bottom, right = (side - MARGIN_PX for side in picture.shape[:2])
    xs = np.linspace(left, right, grid + 1).astype(int).tolist()
    ys = np.linspace(bottom, top, grid + 1).astype(int).tolist()
    # Dark lines on light ones show on any floor.
    for color, thickness in ((WHITE, 3), (BLACK, 1)):
        for x, y in zip(xs, ys, strict=True):
            cv2.line(picture, (x, top - 8), (x, bottom + 8), color, thickness)
            cv2.line(picture, (left - 8, y), (right + 8, y), color, thickness)
    scale = 0.8 if grid <= 16 else 0.45
    for i, (x, y) in enumerate(zip(xs, ys, strict=True)):
        for center in ((x, top - 22), (x, bottom + 22), (left - 24, y), (right + 24, y)):
            draw_tag(picture, str(i), center, scale, BLACK, None)
    draw_tag(picture, "x", (right + 50, bottom + 22), 0.9, _BLUE, None)
    draw_tag(picture, "y", (left - 24, top - 50), 0.9, _BLUE, None)


def _draw_directions(picture: Array) -> None:
    half = np.array(picture.shape[1::-1]) / 2
    for name, angle in DIRECTIONS.items():
        outward = np.round([math.cos(angle), -math.sin(angle)])
        tip = half + outward * (half - 8)
        _draw_arrow(picture, tip - 36 * outward, tip, _GREEN, 3, tip_share=0.4)
        draw_tag(picture, name, tip - 18 * outward + ((0, -26) if outward[0] else (46, 0)), 0.65, _GREEN, None)


def _draw_arrow(picture: Array, start: Array, end: Array, color: Color, thickness: int, tip_share: float) -> None:
    start_px, end_px = np.array([start, end], int).tolist()
    cv2.arrowedLine(picture, start_px, end_px, color, thickness, cv2.LINE_AA, tipLength=tip_share)
