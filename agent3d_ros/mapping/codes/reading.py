"""Reading the codes in a view, and placing them by its depth."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.scene.codes import Code, CodeKind

# Not ITF or Codabar, where a part of a code, or a row of stripes, can pass for a whole one.
# As text: one of zxing's objects that is still alive when a node exits is reported as a leak, in 18 lines.
FORMATS = "QRCode,DataMatrix,Code128,Code93,Code39,EAN13,EAN8,UPCA"
KINDS: dict[zxingcpp.BarcodeFormat, CodeKind] = {
    zxingcpp.BarcodeFormat.QRCode: "qr",
    zxingcpp.BarcodeFormat.DataMatrix: "datamatrix",
}
TAG_FAMILY = cv2.aruco.DICT_APRILTAG_36h11  # the smaller families are often seen in plain patterns
ENLARGEMENT = 2
LEAST_DEPTH_PIXELS = 6
SAME_SURFACE = 0.25  # of a code's depth. What is nearer or farther by more lies before or behind it.
Quad = tuple[Code, Array]  # with its four corners, in pixels


@dataclass(frozen=True, eq=False)
class CodeReading:
    code: Code
    corners: Array  # in the camera's frame, so that they move with the view


def read_codes(view: View) -> tuple[CodeReading, ...]:
    """A code with no depth on it has no place, and is left out."""
    if not view.has_photo:
        return ()
    grey = cv2.cvtColor(view.color, cv2.COLOR_RGB2GRAY)
    quads = [*_printed_codes(grey), *_tags(grey)]
    placed = ((code, _in_camera(pixels, view)) for code, pixels in quads if code.text.strip())
    return tuple(CodeReading(code, corners) for code, corners in placed if corners is not None)


def _printed_codes(grey: Array) -> Iterator[Quad]:
    """From a larger and sharper copy, since a bar that is two pixels wide is grey and has no clear edge."""
    larger = cv2.resize(grey, None, fx=ENLARGEMENT, fy=ENLARGEMENT, interpolation=cv2.INTER_CUBIC)
    sharper = cv2.addWeighted(larger, 2, cv2.GaussianBlur(larger, (0, 0), ENLARGEMENT), -1, 0)
    for found in zxingcpp.read_barcodes(sharper, zxingcpp.barcode_formats_from_str(FORMATS)):
        place = found.position
        corners = (place.top_left, place.top_right, place.bottom_right, place.bottom_left)
        pixels = np.array([(each.x, each.y) for each in corners]) / ENLARGEMENT
        yield Code(KINDS.get(found.format, "barcode"), found.text), pixels


def _tags(grey: Array) -> Iterator[Quad]:
    quads, numbers, _ = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(TAG_FAMILY)).detectMarkers(grey)
    for quad, number in zip(quads, np.ravel(numbers) if quads else (), strict=True):
        yield Code("apriltag", str(number)), quad.reshape(4, 2)


def _in_camera(pixels: Array, view: View) -> Array | None:
    """On the plane through the depth in and around the code, since black print often has no depth."""
    depth_m = view.depth_mm / 1000
    mask = cv2.fillConvexPoly(np.zeros(depth_m.shape, np.uint8), np.rint(pixels / view.step).astype(np.int32), (1,))
    is_used = (cv2.dilate(mask, np.ones((3, 3), np.uint8)) > 0) & (depth_m > 0)
    if is_used.any():
        is_used &= np.abs(depth_m / np.median(depth_m[is_used]) - 1) < SAME_SURFACE
    if is_used.sum() < LEAST_DEPTH_PIXELS:
        return None
    rays = view.intrinsics.strided(view.step).rays()[is_used]
    plane = np.linalg.lstsq(rays.astype(float), 1 / depth_m[is_used], rcond=None)[0]
    corner_rays = np.column_stack([pixels, np.ones(4)]) @ np.linalg.inv(view.intrinsics.matrix).T
    inverse_depths = corner_rays @ plane
    return corner_rays / inverse_depths[:, None] if (inverse_depths > 0).all() else None
