"""How much a mesh file holds, told without loading it."""

import json
import re
import struct
from pathlib import Path
from typing import BinaryIO

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.limits import MAX_FACES, MAX_POINTS, MAX_SCAN_BYTES


def check_counts(path: Path, points: int, faces: int) -> None:
    for count, what, limit in ((points, "points", MAX_POINTS), (faces, "faces", MAX_FACES)):
        if count > limit:
            raise InputError(
                f"{path} has at least {count:,} {what}, and the limit is {limit:,}. "
                "Crop or thin it: a point every centimetre is plenty."
            )


def check_declared_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_SCAN_BYTES:
        raise InputError(f"{path} has {size / 1e9:.1f} GB, and the limit is {MAX_SCAN_BYTES / 1e9:g}. Crop or thin it.")
    if count := {".ply": _ply, ".obj": _obj, ".glb": _glb, ".gltf": _gltf}.get(path.suffix.lower()):
        with path.open("rb") as stream:
            check_counts(path, *count(stream))


def _ply(stream: BinaryIO) -> tuple[int, int]:
    header = stream.read(100_000).partition(b"end_header")[0]
    counts = dict(re.findall(rb"^element\s+(\w+)\s+(\d+)", header, re.M))
    return int(counts.get(b"vertex", 0)), int(counts.get(b"face", 0))


def _obj(stream: BinaryIO) -> tuple[int, int]:
    points = faces = 0
    while points <= MAX_POINTS and faces <= MAX_FACES and (block := stream.read(1 << 24)):
        points, faces = points + block.count(b"\nv "), faces + block.count(b"\nf ")
    return points, faces


def _glb(stream: BinaryIO) -> tuple[int, int]:
    magic, length = struct.unpack("<4s8xI4x", stream.read(20))
    if magic != b"glTF":
        raise ValueError("it does not start with glTF")
    return _accessors(stream.read(length))


def _gltf(stream: BinaryIO) -> tuple[int, int]:
    return _accessors(stream.read())


def _accessors(document: bytes) -> tuple[int, int]:
    """An accessor needs no data behind it, so a small file can declare any number of points."""
    header = json.loads(document)
    counts = [int(accessor["count"]) for accessor in header.get("accessors", ())]
    primitives = [primitive for mesh in header.get("meshes", ()) for primitive in mesh["primitives"]]
    positions = {primitive["attributes"].get("POSITION") for primitive in primitives} - {None}
    indices = {primitive.get("indices") for primitive in primitives} - {None}
    others = sum(count for i, count in enumerate(counts) if i not in indices)
    # A point has few attributes: a normal, a tangent, a colour, texture coordinates.
    return max(sum(counts[i] for i in positions), others // 6), sum(counts[i] for i in indices) // 3
