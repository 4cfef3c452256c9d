"""Encoding and annotating RGB pictures."""

import base64
import colorsys
import math
from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array

Color = tuple[int, int, int]
Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of a picture
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def to_jpeg(rgb: Array, quality: int = 92) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(data: bytes) -> Array:
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if bgr is None:
        raise ValueError("a picture cannot be decoded")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def data_url(rgb: Array, quality: int = 92) -> str:
    return jpeg_url(to_jpeg(rgb, quality))


def jpeg_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def palette(count: int) -> Array:
    """Colours whose neighbours differ, and a last grey row, so that index -1 means none."""
    hues = (i * 0.618034 % 1 for i in range(count))  # steps of the golden ratio never repeat
    colors = [colorsys.hsv_to_rgb(hue, (0.45, 0.85, 0.65)[i % 3], (0.95, 0.75)[i % 2]) for i, hue in enumerate(hues)]
    return (np.array([*colors, (0.55, 0.55, 0.55)]) * 255).astype(np.uint8)


def draw_tag(
    rgb: Array,
    text: str,
    center: Sequence[float] | Array,
    scale: float = 0.55,
    ink: Color = WHITE,
    paper: Color | None = BLACK,
) -> None:
    """Write `text` around `center`, kept inside the picture."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    thickness = 2 if scale > 0.5 else 1
    (width, height), _ = cv2.getTextSize(text, font, scale, thickness)
    x = int(np.clip(center[0] - width / 2, 3, max(3, rgb.shape[1] - width - 3)))
    y = int(np.clip(center[1] + height / 2, height + 3, rgb.shape[0] - 5))
    if paper is not None:
        cv2.rectangle(rgb, (x - 3, y - height - 2), (x + width + 3, y + 4), paper, -1)
    cv2.putText(rgb, text, (x, y), font, scale, ink, thickness, cv2.LINE_AA)


def tile(pictures: Sequence[Array], first_number: int = 1, max_width: int = 2048) -> Array:
    """One sheet of numbered pictures, in reading order."""
    columns = math.ceil(math.sqrt(len(pictures)))
    height, width = pictures[0].shape[:2]
    shrink = min(1.0, max_width / (columns * width))
    height, width = int(height * shrink), int(width * shrink)
    sheet = np.zeros((math.ceil(len(pictures) / columns) * height, columns * width, 3), np.uint8)
    for i, picture in enumerate(pictures):
        cell = cv2.resize(picture, (width - 4, height - 4), interpolation=cv2.INTER_AREA)
        draw_tag(cell, f"picture {first_number + i}", (0, 0))
        top, left = i // columns * height + 2, i % columns * width + 2
        sheet[top : top + height - 4, left : left + width - 4] = cell
    return sheet


def box_of(mask: Array) -> Box:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    rows, columns = mask.shape
    return left / columns, top / rows, (left + width) / columns, (top + height) / rows


def window_of(mask: Array, margin: int = 0) -> tuple[slice, slice]:
    """The rows and the columns that hold a mask, with `margin` pixels around it as far as the picture reaches."""
    left, top, width, height = cv2.boundingRect(np.asarray(mask, np.uint8))
    return np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]


def depth_within(mask: Array) -> Array:
    """Each pixel's distance from the mask's outline, of which the picture's edge is a part."""
    return cv2.distanceTransform(np.pad(np.asarray(mask, np.uint8), 1), cv2.DIST_L2, 3)[1:-1, 1:-1]


def crop(rgb: Array, box: Box, margin: float = 1.25, least_share: float = 0.125) -> Array:
    """A square around a box, as far as the picture reaches."""
    size = np.array(rgb.shape[1::-1])
    low, high = np.reshape(box, (2, 2)) * size
    side = np.minimum(max(margin * (high - low).max(), least_share * size.max()), size)
    left, top = np.clip((low + high - side) / 2, 0, size - side).astype(int)
    return rgb[top : top + int(side[1]), left : left + int(side[0])]


def shrunk(rgb: Array, max_side: int) -> Array:
    scale = max_side / max(rgb.shape[:2])
    return rgb if scale >= 1 else cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def imagenet_pixels(rgb: Array) -> Array:
    """A batch of one picture, as models that were trained on ImageNet take it."""
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]
    return ((np.ascontiguousarray(rgb.transpose(2, 0, 1)) - 255 * mean) / (255 * deviation))[None]
