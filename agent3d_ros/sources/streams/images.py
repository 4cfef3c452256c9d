"""Decoding sensor_msgs Image and CompressedImage, from rclpy and from bags alike."""

import io
import struct
from typing import Any

import cv2
import numpy as np
from PIL import Image
from rosbags.image.image import ImageError, convert_color, to_cvtype

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.limits import MAX_PIXELS
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.rvl import decode_rvl

FEWEST_LEVELS = 30  # of depth in whole numbers. With fewer, each step is over 3% of the farthest depth.
SWAPPED_ROUGHNESS = 20  # the steps between neighbours grow up to 256 times when their bytes are swapped
_FAULTS = (ValueError, TypeError, ImageError, struct.error, cv2.error)
_NOT_WHOLE = "it is not a whole JPEG, PNG, TIFF, PGM, PPM or BMP"
_GENERIC = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16"}  # OpenCV's order


def encoding_of(message: Any) -> str:
    return message.format if hasattr(message, "format") else message.encoding


def decode_color(message: Any) -> Array:
    """RGB bytes."""
    try:
        if hasattr(message, "format"):
            pixels = decode_file(message.data)
            encoding = _encoding_after_decoding(message.format, pixels)
        else:
            pixels = _raw(message)
            encoding = _GENERIC.get(message.encoding, message.encoding)
        if encoding == "mono16":  # cameras seldom fill all 16 bits
            pixels = cv2.convertScaleAbs(pixels, alpha=255 / max(int(pixels.max()), 1))
            encoding = "mono8"
        rgb: Array = convert_color(pixels, encoding, "rgb8")
        if rgb.dtype != np.uint8 or rgb.shape != (*rgb.shape[:2], 3):
            raise ValueError("it is not a colour encoding")
        return np.ascontiguousarray(rgb)
    except _FAULTS as error:
        raise _malformed("colour", message, error) from error


def _encoding_after_decoding(form: str, pixels: Array) -> str:
    """`form` is a CompressedImage's format, such as 'rgb8; jpeg compressed bgr8'."""
    original, _, compressed = form.partition(";")
    if (original.startswith("bayer") and pixels.ndim == 2) or compressed.endswith(" rgb8"):
        return original if pixels.ndim == 2 else "rgb8"
    channels = np.atleast_3d(pixels).shape[2]
    return ("mono", "", "bgr", "bgra")[channels - 1] + str(8 * pixels.itemsize)


def decode_depth(message: Any) -> Array:
    """Float metres, with 0 where there is no measurement."""
    return to_metres(depth_values(message))


def depth_values(message: Any) -> Array:
    """In the source's own unit."""
    try:
        if not hasattr(message, "format"):
            return _raw(message)
        if "compressedDepth" in message.format:
            return _compressed_depth(message.format, bytes(message.data))
        return decode_file(message.data)
    except _FAULTS as error:
        raise _malformed("depth", message, error) from error


def _malformed(kind: str, message: Any, error: Exception) -> Unusable:
    fix = f"An image in '{encoding_of(message)}' cannot be read ({error}). Check its publisher."
    return Unusable(f"malformed {kind} image", fix)


def usual_unit_m(values: Array) -> float:
    """Integers are millimetres and floats are metres (REP 118)."""
    return 1.0 if values.dtype.kind == "f" else 0.001


def to_metres(values: Array, unit_m: float = 0.0) -> Array:
    if values.itemsize == 1 or values.ndim != 2:
        raise Unusable(
            "8-bit depth",
            "It is a picture of depth with 256 levels and no unit, as JPEG compression or a colour map leaves it. "
            "Record the raw 16UC1 or 32FC1 topic, or its compressedDepth form.",
        )
    floating = values.dtype.kind == "f"
    valid = (values > 0) & (np.isfinite(values) if floating else values != 65535)
    measured = np.where(valid, values, 0)
    if not floating and 0 < measured.max() < FEWEST_LEVELS:
        raise Unusable(
            "depth in whole metres",
            f"Its values are whole numbers up to {measured.max()}, as when float metres are cast to 16 bits. No unit "
            "brings the rest back. Record it as floats, or multiply by 1000 before the cast.",
        )
    if values.dtype == np.uint16 and _has_swapped_bytes(measured):
        raise Unusable(
            "depth with swapped bytes",
            "It is smooth only once the two bytes of each value are swapped. Write it again in the other byte order, "
            "or mend its publisher's is_bigendian.",
        )
    return measured.astype(np.float32) * np.float32(unit_m or usual_unit_m(values))


def _has_swapped_bytes(values: Array) -> bool:
    rows = values[::16]
    is_pair = (rows[:, 1:] > 0) & (rows[:, :-1] > 0)
    swapped = rows.byteswap()
    own, other = (np.abs(np.diff(each.astype(np.int32)))[is_pair].sum() for each in (rows, swapped))
    return bool(own > SWAPPED_ROUGHNESS * other and swapped.max() > 255)


def decode_file(data: Any) -> Array:
    """A picture file as stored, with colours in OpenCV's order."""
    picture_size(data)
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError(_NOT_WHOLE)
    return pixels


def picture_size(data: Any) -> tuple[int, int]:
    """Width and height by the header alone, since a small file can hold a vast picture."""
    try:
        width, height = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "PPM", "BMP")).size
    except Image.DecompressionBombError as error:
        raise ValueError(f"it is far past the limit of {MAX_PIXELS:,} pixels") from error
    except OSError as error:
        raise ValueError(_NOT_WHOLE) from error
    _check_size(width, height)
    return width, height


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"it claims {width}×{height} pixels, and the limit is {MAX_PIXELS:,}")


def _raw(message: Any) -> Array:
    _check_size(message.width, message.height)
    _, _, kind, channels = to_cvtype(message.encoding)
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    width = message.width
    rows = message.height * 3 // 2 if message.encoding in ("nv12", "nv21") else message.height
    row_bytes = width * channels * dtype.itemsize
    step = row_bytes if len(message.data) == rows * row_bytes else message.step
    if step < row_bytes or len(message.data) != rows * step:
        raise ValueError(
            f"{len(message.data)} bytes do not make {width}×{message.height} pixels with step {message.step}"
        )
    strides = step, channels * dtype.itemsize, dtype.itemsize
    pixels = np.ndarray((rows, width, channels), dtype, message.data, strides=strides)
    return np.ascontiguousarray(pixels[..., 0] if channels == 1 else pixels, kind)


def _compressed_depth(form: str, data: bytes) -> Array:
    _, quantum, offset = struct.unpack_from("<iff", data)
    if form.rstrip().endswith("rvl"):
        columns, rows = struct.unpack_from("<II", data, 12)
        _check_size(columns, rows)
        values = decode_rvl(data[20:], columns * rows).reshape(rows, columns)
    else:
        values = decode_file(data[12:])
    if not form.startswith("32FC1"):
        return values
    with np.errstate(all="ignore"):  # float depth is sent as quantised inverse depth
        depth_m = np.float32(quantum) / (values.astype(np.float32) - np.float32(offset))
    return np.where(values > 0, depth_m, np.float32(0))
