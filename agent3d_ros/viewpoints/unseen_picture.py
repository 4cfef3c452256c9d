"""The scene from above at a slant, from two opposite corners, with its unseen surfaces in red."""

import math

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import BLACK, draw_tag
from agent3d_ros.viewpoints.bev import Bev

SIDE_PX = 640
DOWN_RAD = math.radians(50)
NEAR_WALL_M = 1.1  # the half of the scene that is nearer the viewer is cut off at this height, so that it hides little
_RED = np.array([235, 40, 40])
_GREY = np.array([215, 215, 215])


def draw_unseen(bev: Bev, cells: Array, is_unseen: Array, cell_m: float, last_tick: int) -> Array:
    """Of the cells that lie in `bev`. Its corners have their grid coordinates."""
    shares = bev.to_pixels(cells) / bev.picture.shape[1::-1]
    inside = ((shares >= 0) & (shares <= 1)).all(axis=1)
    cells, is_unseen = cells[inside], is_unseen[inside]
    floor_z = float(np.percentile(cells[:, 2], 2)) if len(cells) else 0.0
    ticks = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.column_stack([bev.to_map(ticks), np.full(4, floor_z)])
    shade = 1 - 0.5 * np.clip((cells[:, 2] - floor_z) / 1.2, 0, 1)  # darker with height, so that things stand out
    colors = np.where(is_unseen[:, None], _RED * (0.4 + 0.6 * shade[:, None]), _GREY * shade[:, None]).tolist()
    pictures = []
    for yaw in bev.yaw + np.radians([65, 245]):
        camera_from_map = poses.invert(poses.look(corners.mean(axis=0), yaw, DOWN_RAD))
        own = poses.apply(camera_from_map, cells)
        outline = poses.apply(camera_from_map, corners)
        drawn = np.vstack([own, outline])[:, :2]
        low, high = drawn.min(axis=0), drawn.max(axis=0)
        scale = (SIDE_PX - 70) / (high - low).max()
        is_near = (cells[:, :2] - corners[:, :2].mean(axis=0)) @ (math.cos(yaw), math.sin(yaw)) < 0
        shown = np.flatnonzero(~is_near | (cells[:, 2] < floor_z + NEAR_WALL_M))
        picture = np.full((SIDE_PX, SIDE_PX, 3), 255, np.uint8)
        half = math.ceil(0.55 * cell_m * scale)
        pixels = ((own[:, :2] - (low + high) / 2) * scale + SIDE_PX / 2).astype(int)
        for i in shown[np.argsort(-own[shown, 2])].tolist():
            cv2.rectangle(picture, (pixels[i] - half).tolist(), (pixels[i] + half).tolist(), colors[i], -1)
        for (x, y), corner in zip(ticks * last_tick, outline, strict=True):
            draw_tag(picture, f"x={x} y={y}", (corner[:2] - (low + high) / 2) * scale + SIDE_PX / 2, 0.5, paper=BLACK)
        pictures.append(picture)
    return np.hstack(pictures)
