"""Real codes, drawn and stuck on things."""

import cv2
import numpy as np

from agent3d_ros.sources.demo import shapes

_LEFT_DIGITS = "0001101 0011001 0010011 0111101 0100011 0110001 0101111 0111011 0110111 0001011".split()
_PARITIES = "LLLLLL LLGLGG LLGGLG LLGGGL LGLLGG LGGLLG LGGGLL LGLGLG LGLGGL LGGLGL".split()


def ean_13(digits):
    first, *rest = map(int, digits)
    right = [each.translate(str.maketrans("01", "10")) for each in _LEFT_DIGITS]
    pairs = zip(rest[:6], _PARITIES[first], strict=True)
    left = "".join(_LEFT_DIGITS[digit] if parity == "L" else right[digit][::-1] for digit, parity in pairs)
    bars = f"101{left}01010{''.join(right[digit] for digit in rest[6:])}101"
    return np.pad(np.tile([255 * (bar == "0") for bar in bars], (55, 1)), ((30, 30), (10, 10)), constant_values=255)


def picture_of(code):
    """A square with a pixel for each module, and a white margin."""
    if code.kind == "qr":
        grey = cv2.QRCodeEncoder.create().encode(code.text)
    elif code.kind == "barcode":
        grey = ean_13(code.text)
    else:
        family = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
        grey = np.pad(cv2.aruco.generateImageMarker(family, int(code.text), 8), 1, constant_values=255)
    return np.dstack([grey.astype(np.uint8)] * 3)


def sticker(code, center, side_m, right=(1, 0, 0), up=(0, 0, 1)):
    """By default it faces towards -y. `side_m` includes its margin."""
    offsets = (np.indices((2, 2)).transpose(1, 2, 0) - 0.5) @ np.array([right, up])
    return shapes.sheet(center + side_m * offsets, (1, 1, 1), shapes.WHOLE_PICTURE, picture_of(code))


def photo_of(renderer, pose, camera, finer=2):
    """Each pixel is a mean of several rays, as a sensor's is of its area."""
    frame = renderer.render(pose, camera.resized(finer * camera.width, finer * camera.height))
    size = (camera.width, camera.height)
    color = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA)
    return type(frame)(color, cv2.resize(frame.depth_m, size, interpolation=cv2.INTER_NEAREST), camera, pose)
