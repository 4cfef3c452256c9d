"""Bringing colour and depth into one undistorted camera."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics, unproject
from agent3d_ros.sources.recording import Unusable

MAX_WIDTH_PX = 960
MAX_RANGE_M = 50.0
FOCAL_WIDTHS = (0.09, 20.0)  # a focal length, in picture widths: from a view of 160° to one of 3°
LEAST_UNDISTORTED = 0.5  # of a picture. A true lens loses only its corners.
_FISHEYE = re.compile("equidistant|fisheye$|kannala", re.IGNORECASE)
_OTHER_MODELS = re.compile(r"fov|f.?theta|omni|sphere|ucm|mei|equirect|fisheye\d", re.IGNORECASE)


@dataclass(frozen=True)
class Calibration:
    intrinsics: Intrinsics
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @classmethod
    def from_message(cls, info: Any, rectified: bool) -> "Calibration":
        """`rectified` says that the image topic is already undistorted, so that P describes it and not K and D."""
        # ROS 1 spells these fields in capitals.
        k, d, p = (np.asarray(getattr(info, name if hasattr(info, name) else name.upper()), float) for name in "kdp")
        matrix = p.reshape(3, 4) if p[0] > 0 and (rectified or not k[0] > 0) else k.reshape(3, 3)
        if fault := _fault_in(matrix, info.width, info.height):
            fix = "Calibrate the camera, and publish the result. For a recording, pass --intrinsics fx,fy,cx,cy."
            raise Unusable("camera not calibrated", f"Its camera info has {fault}. {fix}")
        matrix = matrix[:, :3] - [[0, 0, info.roi.x_offset], [0, 0, info.roi.y_offset], [0, 0, 0]]
        intrinsics = Intrinsics.from_matrix(matrix, info.roi.width or info.width, info.roi.height or info.height)
        return cls(intrinsics) if rectified else cls.of_lens(intrinsics, info.distortion_model, d)

    @classmethod
    def of_lens(cls, intrinsics: Intrinsics, model: str, coefficients: Array) -> "Calibration":
        """`coefficients` are in OpenCV's order for that model."""
        if not coefficients.any():
            return cls(intrinsics)
        fisheye = bool(_FISHEYE.search(model))
        used = _fisheye_terms(coefficients) if fisheye else coefficients
        if not np.isfinite(used).all():
            fix = "Its distortion has NaN or Inf. Calibrate the camera. For a recording, pass --intrinsics fx,fy,cx,cy."
            raise Unusable("camera not calibrated", fix)
        if _OTHER_MODELS.search(model) or len(used) not in ((4,) if fisheye else (4, 5, 8, 12, 14)):
            fix = f"'{model}' with these {len(coefficients)} numbers is not supported. Use rectified pictures."
            raise Unusable("unknown distortion", fix)
        return cls(intrinsics, tuple(used), fisheye)

    def at(self, image: Array) -> "Calibration":
        """For a picture that was binned or scaled after calibration."""
        own = self.intrinsics
        if not _same_aspect(image.shape, (own.height, own.width)):
            raise Unusable(
                "camera info does not fit the image",
                f"It is for {own.width}×{own.height} and the image is {image.shape[1]}×{image.shape[0]}. "
                "Use the info of that image.",
            )
        return Calibration(own.resized(image.shape[1], image.shape[0]), self.distortion, self.fisheye)

    def undistort(self, image: Array, interpolation: int) -> Array:
        if not self.distortion:
            return image
        # A black rim would be the strongest edge in a colour picture, and one that moves with the camera.
        border = cv2.BORDER_REPLICATE if image.ndim == 3 else cv2.BORDER_CONSTANT
        return cv2.remap(image, *_pixel_map(self), interpolation, borderMode=border)


def _fault_in(matrix: Array, width: int, height: int) -> str:
    if not np.isfinite(matrix).all():
        return "NaN or Inf in its matrix, as a camera with no stored calibration gives"
    if min(matrix[0, 0], matrix[1, 1]) < 0:
        return "a negative focal length, which ROS does not allow"
    return "" if min(matrix[0, 0], matrix[1, 1], width, height) > 0 else "no focal length or size"


def _fisheye_terms(coefficients: Array) -> Array:
    """RealSense adds a zero to k1 k2 k3 k4. Orbbec and RTAB-Map give them the places of a rational lens's."""
    for places in ([0, 1, 2, 3], [0, 1, 4, 5]):
        if len(coefficients) > places[-1] and not np.delete(coefficients, places).any():
            return coefficients[places]
    return coefficients


@lru_cache(4)
def _pixel_map(calibration: Calibration) -> tuple[Array, Array]:
    camera = calibration.intrinsics
    size = camera.width, camera.height
    make = cv2.fisheye.initUndistortRectifyMap if calibration.fisheye else cv2.initUndistortRectifyMap
    columns, rows = make(camera.matrix, np.array(calibration.distortion), np.eye(3), camera.matrix, size, cv2.CV_32FC1)
    is_inside = (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
    is_unfolded = (np.gradient(columns, axis=1) > 0) & (np.gradient(rows, axis=0) > 0)
    if not np.mean(is_inside & is_unfolded) >= LEAST_UNDISTORTED:
        raise Unusable(
            "impossible distortion",
            f"No lens has the D of the camera info, [{', '.join(f'{k:.3g}' for k in calibration.distortion)}]. It may "
            "be of another model, or in another order. If the pictures are straight, set distortion to none.",
        )
    return columns, rows


def align(
    color: Array,
    depth_m: Array,
    color_camera: Calibration,
    depth_camera: Calibration | None = None,
    color_from_depth: Array | None = None,
) -> tuple[Array, Array, Intrinsics]:
    """Colour, depth and their common camera. With no `depth_camera`, depth is taken to be registered already."""
    if color.shape[1] > MAX_WIDTH_PX:
        width = min(MAX_WIDTH_PX, max(depth_m.shape[1], 640))
        color = cv2.resize(color, (width, round(color.shape[0] * width / color.shape[1])), interpolation=cv2.INTER_AREA)
    color_camera = color_camera.at(color)
    camera = color_camera.intrinsics
    _check_focal_length(camera)
    color_from_depth = np.eye(4) if color_from_depth is None else color_from_depth

    if depth_camera is not None:
        depth_camera = depth_camera.at(depth_m)
        _check_focal_length(depth_camera.intrinsics)
        depth_m = depth_camera.undistort(depth_m, cv2.INTER_NEAREST)
        own = depth_camera.intrinsics
        has_same_lens = np.allclose(own.resized(camera.width, camera.height).matrix, camera.matrix, atol=0.5)
        if not (has_same_lens and np.allclose(color_from_depth, np.eye(4), atol=1e-4)):
            depth_m = _register(depth_m, own, camera, color_from_depth)
    elif not _same_aspect(color.shape, depth_m.shape):
        raise not_aligned(
            f"Its {depth_m.shape[1]}×{depth_m.shape[0]} pixels are another shape than the colour image's."
        )
    depth_m = cv2.resize(depth_m, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
    if depth_camera is None:
        depth_m = color_camera.undistort(depth_m, cv2.INTER_NEAREST)
    return color_camera.undistort(color, cv2.INTER_LINEAR), depth_m, camera


def not_aligned(why: str) -> Unusable:
    return Unusable(
        "depth not aligned",
        f"{why} Use the driver's aligned depth topic, or provide the depth camera's info (depth_info_topic) and its "
        "transform.",
    )


def _same_aspect(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.015


def _check_focal_length(camera: Intrinsics) -> None:
    if not all(FOCAL_WIDTHS[0] < focal / camera.width < FOCAL_WIDTHS[1] for focal in (camera.fx, camera.fy)):
        raise Unusable(
            "impossible focal length",
            f"No camera that is {camera.width} pixels wide has an fx of {camera.fx:.4g} and an fy of {camera.fy:.4g}. "
            "They must be in pixels, and not in millimetres or as shares of the picture. Mend the calibration. For a "
            "recording, pass --intrinsics fx,fy,cx,cy.",
        )


def check_range(depth_m: Array) -> None:
    sample = depth_m[::8, ::8]
    if not sample.any():
        raise Unusable("no valid depth", "Every pixel is 0, NaN or out of range. Check that the sensor is not covered.")
    median = np.median(sample[sample > 0])
    if not 0.03 < median < MAX_RANGE_M:
        fix = f"The scene would be {median:.3g} m away. Set depth_unit_m to the metres in one unit."
        raise Unusable("depth in the wrong unit", fix)


def _register(depth_m: Array, depth_camera: Intrinsics, color_camera: Intrinsics, color_from_depth: Array) -> Array:
    """Depth as the colour camera sees it, at no finer a scale than it was measured."""
    scale = min(1.0, depth_camera.fx / color_camera.fx)
    target = color_camera.resized(max(1, round(color_camera.width * scale)), max(1, round(color_camera.height * scale)))
    points, _ = unproject(depth_m, depth_camera, np.eye(4, dtype=np.float32))
    points = poses.apply(color_from_depth.astype(np.float32), points)
    inside, row, column = target.project(points)
    nearest = np.full(target.height * target.width, np.inf, np.float32)
    np.minimum.at(nearest, row * target.width + column, points[inside, 2])
    image = nearest.reshape(target.height, target.width)
    # Rounding to whole pixels leaves cracks one pixel wide.
    image = np.where(np.isinf(image), cv2.erode(image, np.ones((2, 2), np.uint8)), image)
    return np.where(image < 1e6, image, np.float32(0))
