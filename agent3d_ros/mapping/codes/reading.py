"""Reading the codes in a view, and placing them by its depth."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.scene.codes import Code

TAG_FAMILY = cv2.aruco.DICT_APRILTAG_36h11  # the smaller families are often seen in plain patterns
LEAST_DEPTH_PIXELS = 6
SAME_SURFACE = 0.25  # of a code's depth. What is nearer or farther by more lies before or behind it.
COARSE_PX = 1000
CUT_OUT_PX = (200, 320)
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
    quads: list[Quad] = []
    for reader in (_qr_codes, _barcodes, _tags):
        with suppress(cv2.error, UnicodeDecodeError):  # OpenCV raises for some patterns that are nearly codes
            quads += reader(grey)
    placed = ((code, _in_camera(pixels, view)) for code, pixels in quads if code.text.strip())
    return tuple(CodeReading(code, corners) for code, corners in placed if corners is not None)


def _qr_codes(grey: Array) -> Iterator[Quad]:
    """The detector misses fine codes that an enlarged picture shows it, and some others only there."""
    for scale in (1, 2) if max(grey.shape) <= COARSE_PX else (1,):
        picture = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        is_found, quads = cv2.QRCodeDetectorAruco().detectMulti(picture)
        for quad in quads if is_found else ():
            yield Code("qr", next(filter(None, _qr_texts(picture, quad)), "")), (quad + 0.5) / scale - 0.5


def _qr_texts(grey: Array, quad: Array) -> Iterator[str]:
    """One for each try. Decoding needs exact corners, so they are sought again in cut-outs of some sizes."""
    with suppress(cv2.error, UnicodeDecodeError):  # one that holds no text must not hide the others
        yield cv2.QRCodeDetectorAruco().decode(grey, quad[None])[0]
        for side in CUT_OUT_PX:
            square = side * (np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * 0.7 + 0.15)
            warp = cv2.getPerspectiveTransform(quad, square)
            cut_out = cv2.warpPerspective(grey, warp, (side, side), flags=cv2.INTER_CUBIC)
            yield cv2.QRCodeDetector().detectAndDecode(cut_out)[0]
            yield cv2.QRCodeDetectorAruco().detectAndDecode(cut_out)[0]


def _barcodes(grey: Array) -> Iterator[Quad]:
    """Stripes pass a barcode's one check digit now and then, so both halves of the bars must say the same."""
    detector = cv2.barcode.BarcodeDetector()
    is_found, quads = detector.detectMulti(grey)
    for quad in quads if is_found else ():
        bottom_left, top_left, top_right, bottom_right = quad
        left, right = (bottom_left + top_left) / 2, (bottom_right + top_right) / 2
        halves = np.array([[left, top_left, top_right, right], [bottom_left, left, right, bottom_right]])
        upper, lower = (detector.decode(grey, half[None])[0] for half in halves)
        if upper == lower:
            yield Code("barcode", upper), quad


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
