"""The colours of a scan's points, under each of their usual names and in each usual range."""

import re
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array

_CHANNELS = (("red", "green", "blue"), ("r", "g", "b"))
_PREFIXES = ("", "diffuse_", "color_", "scalar_", "ambient_")
_WHITES = (1, 255, 1023, 4095, 65535)
OVERSHOOT = 1.5  # blending and exposure leave some floats brighter than white
_OBJ_COLOR = re.compile(rb"^(v(?:[ \t]+\S+){3})[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.MULTILINE)


def ply_columns(element: dict[str, Any]) -> dict[str, Array]:
    """An element of a PLY, as trimesh read it, by lower-case names. Lists, such as a face's corners, are left out."""
    names = [name for name, kind in element.get("properties", {}).items() if "," not in kind]
    return {name.lower(): np.ravel(element["data"][name]) for name in names if "data" in element}


def ply_colors(columns: dict[str, Array]) -> Array | None:
    """From 0 to 1."""
    for names in ([prefix + channel for channel in channels] for prefix in _PREFIXES for channels in _CHANNELS):
        if all(name in columns for name in names):
            colors = np.column_stack([columns[name] for name in names])
            colors = colors.view(np.uint8) if colors.dtype == np.int8 else colors
            return np.nan_to_num(colors / white_of(colors)).clip(0, 1)
    packed = columns.get("rgb", columns.get("rgba"))
    if packed is None or packed.itemsize != 4:
        return None
    as_bytes = np.ascontiguousarray(packed, packed.dtype.newbyteorder("<")).view(np.uint8)
    return as_bytes.reshape(-1, 4)[:, 2::-1] / 255


def white_of(colors: Array) -> int:
    """Only bytes have one range. Floats may run to 255, and 16 bits may hold bytes, so their values decide."""
    if colors.itemsize == 1:
        return 255
    some = colors[:: 1 + len(colors) // 100_000]
    finite = some[np.isfinite(some)]
    brightest = np.percentile(finite, 99) if len(finite) else 0
    return next((white for white in _WHITES if brightest <= OVERSHOOT * white), _WHITES[-1])


def obj_with_unit_colors(text: bytes) -> bytes:
    """trimesh takes an OBJ's vertex colours to run from 0 to 1, and makes all others white."""
    if not _OBJ_COLOR.search(text, 0, 100_000):
        return text
    found = _OBJ_COLOR.findall(text)
    try:
        white = white_of(np.array([vertex[1:] for vertex in found[:: 1 + len(found) // 10_000]], float))
    except ValueError:  # a comment follows the position
        return text

    def scaled(vertex: re.Match[bytes]) -> bytes:
        return vertex[1] + b"".join(b" %.4f" % (float(value) / white) for value in vertex.groups()[1:])

    return text if white == 1 else _OBJ_COLOR.sub(scaled, text)
