"""A wider picture than the camera takes, put together from the views of one turn on the spot."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.view import View

WIDTH_PX = 640
FOV_DEG = 110  # so that neighbours share 20°
POINTED_PX = 5  # around where a model points, since it is never exact
LEAST_HEIGHT_M = 0.04


@dataclass(frozen=True, eq=False)
class Panorama:
    """`points` has each pixel's place in the map, or NaN."""

    color: Array
    points: Array

    @classmethod
    def of(cls, views: Sequence[View], yaw: float) -> "Panorama":
        """Each pixel comes from the view that has it nearest its middle."""
        own = views[0].intrinsics
        focal = Intrinsics.from_fov(WIDTH_PX, 1, FOV_DEG).fx
        camera = Intrinsics.from_fov(WIDTH_PX, min(round(1.3 * focal * own.height / own.fy), WIDTH_PX), FOV_DEG)
        down = -float(np.arcsin(views[0].map_from_camera[2, 2]))
        rays = camera.rays() @ poses.look((0, 0, 0), yaw, down)[:3, :3].T
        color = np.zeros(rays.shape, np.uint8)
        points = np.full(rays.shape, np.nan, np.float32)
        best = np.zeros(rays.shape[:2])
        for view in views:
            in_view = rays @ view.map_from_camera[:3, :3]
            lens = view.intrinsics
            pixels = in_view[..., :2] / np.maximum(in_view[..., 2:], 1e-3) * (lens.fx, lens.fy) + (lens.cx, lens.cy)
            is_inside = ((pixels >= 0) & (pixels <= (lens.width - 1, lens.height - 1))).all(axis=2)
            centrality = is_inside * in_view[..., 2] / np.linalg.norm(in_view, axis=2)
            is_taken = centrality > best
            best = np.maximum(best, centrality)
            pixels = pixels.astype(np.float32)
            color[is_taken] = cv2.remap(view.color, pixels, None, cv2.INTER_LINEAR)[is_taken]
            own_points = view.point_picture().astype(np.float32)
            points[is_taken] = cv2.remap(
                own_points, pixels / view.step, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
            )[is_taken]
        return cls(color, points)

    def point_at(self, x_share: float, y_share: float, floor_z: float) -> Array | None:
        """The middle of what is around that pixel and rises above the floor. None if too little does."""
        height, width, _ = self.points.shape
        pixel = round(y_share * (height - 1)), round(x_share * (width - 1))
        rows, columns = (slice(max(middle - POINTED_PX, 0), middle + POINTED_PX + 1) for middle in pixel)
        around = self.points[rows, columns].reshape(-1, 3)
        raised = around[around[:, 2] > floor_z + LEAST_HEIGHT_M]
        if len(raised) < 0.2 * len(around):
            return None
        return raised[np.linalg.norm(raised - np.median(raised, axis=0), axis=1).argmin()].astype(float)
