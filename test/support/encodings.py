"""Pictures as camera drivers and image_transport send them."""

import struct
from itertools import groupby

import cv2
import numpy as np

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"


def raw(pixels, encoding, padding=0, big_endian=False, height=None):
    rows = np.ascontiguousarray(pixels.byteswap() if big_endian else pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    size = {"height": height or len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return IMAGE, {**size, "encoding": encoding, "is_bigendian": int(big_endian), "data": rows.ravel()}


def packed(form, data):
    return COMPRESSED, {"format": form, "data": np.frombuffer(data, np.uint8)}


def as_file(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def bayer(rgb, pattern):
    mosaic = np.empty(rgb.shape[:2], np.uint8)
    for i, letter in enumerate(pattern):
        mosaic[i // 2 :: 2, i % 2 :: 2] = rgb[i // 2 :: 2, i % 2 :: 2, "rgb".index(letter)]
    return mosaic


def yuv(rgb):
    """BT.601 with video range."""
    weights = [[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]
    return np.moveaxis(np.round(rgb @ np.transpose(weights) + (16, 128, 128)).astype(np.uint8), 2, 0)


def yuv422(rgb, order):
    y, u, v = yuv(rgb)
    return np.dstack([y, np.where(np.arange(y.shape[1]) % 2, v, u)][::order])


def nv21(rgb):
    y, u, v = yuv(rgb)
    return raw(np.vstack([y, np.dstack([v, u])[::2, ::2].reshape(-1, y.shape[1])]), "nv21", height=len(y))


def rvl(values):
    """Written from the paper's description, one pixel at a time."""
    numbers = []
    last = 0
    for valid, run in groupby(values.ravel().tolist(), key=bool):
        run = list(run)
        if valid and not numbers:
            numbers.append(0)  # the code starts with a count of zeros
        numbers.append(len(run))
        for value in run if valid else ():
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    if values.ravel()[-1] == 0:
        numbers.append(0)  # and ends with a count of depths
    digits = []
    for number in numbers:
        while number > 7:
            digits.append(8 | number & 7)
            number >>= 3
        digits.append(number)
    text = "".join(f"{digit:x}" for digit in digits) + "0" * (-len(digits) % 8)
    return b"".join(bytes.fromhex(text[i : i + 8])[::-1] for i in range(0, len(text), 8))


def mm(depth_m, invalid=0):
    return np.where(depth_m > 0, np.round(depth_m * 1000), invalid).astype(np.uint16)


def compressed_depth(depth_m, encoding, codec):
    a, b = (10100.0, -1009.0) if encoding == "32FC1" else (0.0, 0.0)
    values = (
        np.where(depth_m > 0, np.round(a / np.maximum(depth_m, 0.2) + b), 0).astype(np.uint16) if a else mm(depth_m)
    )
    body = struct.pack("<II", *values.shape[::-1]) + rvl(values) if codec == "rvl" else as_file(".png", values)
    return packed(f"{encoding}; compressedDepth {codec}".strip(), struct.pack("<iff", 0, a, b) + body)


COLORS = {
    "rgb8": lambda rgb: raw(rgb, "rgb8"),
    "bgr8 padded": lambda rgb: raw(rgb[..., ::-1], "bgr8", padding=5),
    "rgba8": lambda rgb: raw(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), "rgba8"),
    "bgra8": lambda rgb: raw(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA), "bgra8"),
    "rgb16": lambda rgb: raw(rgb.astype(np.uint16) * 257, "rgb16"),
    **{p: lambda rgb, p=p: raw(bayer(rgb, p), f"bayer_{p}8") for p in ("rggb", "bggr", "gbrg", "grbg")},
    "uyvy": lambda rgb: raw(yuv422(rgb, -1), "yuv422"),
    "yuyv": lambda rgb: raw(yuv422(rgb, 1), "yuv422_yuy2", padding=8),
    "nv21": nv21,
    "jpg": lambda rgb: packed("jpg", as_file(".jpg", rgb[..., ::-1])),
    "jpeg": lambda rgb: packed("rgb8; jpeg compressed bgr8", as_file(".jpg", rgb[..., ::-1])),
    "png": lambda rgb: packed("bgr8; png compressed bgr8", as_file(".png", rgb[..., ::-1])),
    "bayer png": lambda rgb: packed("bayer_rggb8; png compressed ", as_file(".png", bayer(rgb, "rggb"))),
    "mono8": lambda rgb: raw(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), "mono8"),
}
DEPTHS = {
    "16UC1": lambda depth: raw(mm(depth), "16UC1"),
    "mono16 65535": lambda depth: raw(mm(depth, 65535), "mono16", padding=2),
    "big endian": lambda depth: raw(mm(depth), "16UC1", big_endian=True),
    **{
        f"32FC1 {bad}": lambda depth, bad=bad: raw(np.where(depth > 0, depth, np.float32(bad)), "32FC1")
        for bad in ("nan", "inf", "-inf")
    },
    **{
        f"{e} {c}": lambda depth, e=e, c=c: compressed_depth(depth, e, c)
        for e in ("16UC1", "32FC1")
        for c in ("png", "rvl", "")
    },
    "plain png": lambda depth: packed("16UC1; png compressed ", as_file(".png", mm(depth))),
}
