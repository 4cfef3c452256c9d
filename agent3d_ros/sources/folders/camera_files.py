"""A camera's calibration, from a text matrix, or from JSON or YAML under any of its usual names."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_json, read_opencv_yaml
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.sources.folders.frame_lists import listed
from agent3d_ros.sources.folders.pose_files import is_camera, pose_from_matrix, read_camera
from agent3d_ros.sources.folders.series import Series
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.calibration import Calibration

CENTER_TOLERANCE = 0.12  # how far a principal point may lie from the picture's middle, as a share of its size
_SECTIONS = ("camera", "color", "rgb", "intrinsic", "intrinsics")  # that may hold the fields below
_NAMES = {
    "matrix": ("intrinsic_matrix", "camera_matrix", "k", "cam_k"),
    "projection": ("projection_matrix", "p"),
    "fx": ("fx", "fl_x"),
    "fy": ("fy", "fl_y"),
    "cx": ("cx", "ppx"),
    "cy": ("cy", "ppy"),
    "width": ("width", "w", "image_width"),
    "height": ("height", "h", "image_height"),
    "model": ("distortion_model", "camera_model", "model"),
    "distortion": ("distortion_coefficients", "dist_coeffs", "coeffs", "d"),
    "unit": ("depth_scale", "integer_depth_scale", "depth_unit_scale_factor"),
}
_NERFSTUDIO_TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")  # the order of its distortion_params
_OPENCV_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")


@dataclass(frozen=True, eq=False)
class StatedCamera:
    """What a file says. `size` is that of the pictures which the matrix is for, and `unit_m` is the depth's."""

    matrix: Array
    size: tuple[int, int] | None = None
    model: str = ""
    distortion: Array = field(default_factory=lambda: np.zeros(0))
    unit_m: float = 0.0
    base_from_camera: Array | None = None

    @property
    def is_left_handed(self) -> bool:
        """With a negative fy the camera's y axis points up, as in ICL-NUIM."""
        return bool(self.matrix[1, 1] < 0)

    def calibration(self, *pictures: Array) -> Calibration:
        matrix = np.abs(self.matrix)
        intrinsics = Intrinsics.from_matrix(matrix, *(self.size or _size_by_center(matrix, pictures)))
        return Calibration.of_lens(intrinsics, self.model, self.distortion)


def _size_by_center(matrix: Array, pictures: tuple[Array, ...]) -> tuple[int, int]:
    """A bare matrix does not say which picture size it is for; its centre does."""
    for height, width in (picture.shape[:2] for picture in pictures):
        if (np.abs(matrix[:2, 2] / (width, height) - 0.5) < CENTER_TOLERANCE).all():
            return width, height
    size = "×".join(map(str, pictures[0].shape[1::-1]))
    raise Unusable(
        "intrinsics do not fit the pictures", f"Their centre is far from that of {size}. Pass --intrinsics fx,fy,cx,cy."
    )


def read_cameras(path: Path, is_rectified: bool = False) -> StatedCamera | Series[StatedCamera]:
    """A file that lists frames gives a camera for each."""
    if path.suffix.lower() in (".txt", ".csv"):
        return StatedCamera(read_camera(path))
    document = read_json(path) if path.suffix.lower() == ".json" else read_opencv_yaml(path)
    if isinstance(document, dict) and isinstance(document.get("frames"), list):
        return listed(path, document, lambda frame, where: _camera_in(frame, where, is_rectified))
    return _camera_in(document, str(path), is_rectified)


def _camera_in(document: Any, where: str, is_rectified: bool) -> StatedCamera:
    try:
        fields = _fields_of(document)
        size = (int(float(fields["width"])), int(float(fields["height"]))) if fields.get("width") else (0, 0)
        camera = StatedCamera(_matrix(fields, is_rectified), size if min(size) > 0 else None, unit_m=_unit_m(fields))
        if not is_rectified:
            camera = replace(camera, model=str(fields.get("model", "")), distortion=_distortion(fields))
        if "local_transform" in fields:
            camera = replace(camera, base_from_camera=pose_from_matrix(_numbers(fields["local_transform"]), where))
        if "equirect" in camera.model.lower():
            raise InputError(f"{where} is a 360° camera, which is not read. Cut its pictures into pinhole views.")
        return camera
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise InputError(
            f"{where} is not a calibration ({cause}). It needs fx, fy, cx and cy in pixels, or a camera_matrix. "
            "Mend it, or pass --intrinsics fx,fy,cx,cy."
        ) from error


def _fields_of(document: dict[str, Any]) -> dict[str, Any]:
    """In lower case, and also by the first of their `_NAMES`."""
    fields = {str(name).lower(): value for name, value in document.items()}
    for section in _SECTIONS:
        if isinstance(fields.get(section), dict):
            fields |= {str(name).lower(): value for name, value in fields[section].items()}
    return fields | {ours: fields[name] for ours, names in _NAMES.items() for name in names[::-1] if name in fields}


def _numbers(value: Any) -> Array:
    """From a list, a list of rows, or OpenCV's rows, cols and data."""
    return np.array(value["data"] if isinstance(value, dict) else value, float).ravel()


def _matrix(fields: dict[str, Any], is_rectified: bool) -> Array:
    if is_rectified and _numbers(fields.get("projection", [])).any():
        matrix = _numbers(fields["projection"]).reshape(3, 4)[:, :3]
    elif "matrix" in fields:
        matrix = _numbers(fields["matrix"]).reshape(3, 3)
        matrix = matrix.T if matrix[2, 0] else matrix  # Open3D writes it column by column
    else:
        matrix = Intrinsics(0, 0, *(float(fields[name]) for name in ("fx", "fy", "cx", "cy"))).matrix
    if not is_camera(matrix):
        raise ValueError(f"its matrix is {matrix.ravel().tolist()}")
    return matrix


def _distortion(fields: dict[str, Any]) -> Array:
    """In OpenCV's order."""
    if fields.get("distortion"):
        return _numbers(fields["distortion"])
    terms = fields | dict(zip(_NERFSTUDIO_TERMS, fields.get("distortion_params", ()), strict=False))
    return np.array([terms.get(name, 0) for name in _OPENCV_TERMS], float)


def _unit_m(fields: dict[str, Any]) -> float:
    """Programs write metres in a unit, or units in a metre. Replica's is its `scale`, a name with other uses too."""
    scale = float(fields.get("unit", fields.get("scale", 1)))
    if not 0 < scale < np.inf:
        raise ValueError(f"its depth scale is {scale}")
    if scale >= 100:
        return 1 / scale
    return scale if "unit" in fields and scale <= 0.01 else 0.0
