"""Real codes, drawn and stuck on things."""

import cv2
import numpy as np
import zxingcpp

from agent3d_ros.sources.demo import shapes


def picture_of(code):
    """A square with a pixel for each module, and a white margin."""
    if code.kind == "qr":
        grey = cv2.QRCodeEncoder.create().encode(code.text)
    elif code.kind != "apriltag":
        name = "DataMatrix" if code.kind == "datamatrix" else "EAN13" if code.is_of_a_product else "Code128"
        grey = np.array(zxingcpp.create_barcode(code.text, zxingcpp.barcode_format_from_str(name)).to_image())
        above = (grey.shape[1] - grey.shape[0]) // 2
        grey = np.pad(grey, ((above + 1, above + 1), (1, 1)), constant_values=255)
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
