"""How much a mesh file holds, told without loading it."""

import json
import re
import struct
from pathlib import Path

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
    if count := {".ply": _ply, ".pcd": _pcd, ".obj": _obj, ".glb": _gltf, ".gltf": _gltf}.get(path.suffix.lower()):
        check_counts(path, *count(path))


def header_of(path: Path) -> bytes:
    """The header of a PLY or a PCD, without its last line."""
    with path.open("rb") as stream:
        return re.split(rb"^(?=end_header|DATA )", stream.read(100_000), maxsplit=1, flags=re.M)[0]


def ply_counts(header: bytes) -> dict[str, int]:
    return {name.decode(): int(count) for name, count in re.findall(rb"^element\s+(\w+)\s+(\d+)", header, re.M)}


def pcd_count(header: bytes) -> int:
    fields = {name: int(count) for name, count in re.findall(rb"^(POINTS|WIDTH|HEIGHT)\s+(\d+)", header, re.M)}
    return max(fields.get(b"POINTS", 0), fields.get(b"WIDTH", 0) * fields.get(b"HEIGHT", 1))


def gltf_document(path: Path) -> bytes:
    with path.open("rb") as stream:
        if path.suffix.lower() == ".gltf":
            return stream.read()
        magic, length = struct.unpack("<4s8xI4x", stream.read(20))
        if magic != b"glTF":
            raise ValueError("it does not start with glTF")
        return stream.read(length)


def _ply(path: Path) -> tuple[int, int]:
    counts = ply_counts(header_of(path))
    return counts.get("vertex", 0), counts.get("face", 0)


def _pcd(path: Path) -> tuple[int, int]:
    return pcd_count(header_of(path)), 0


def _obj(path: Path) -> tuple[int, int]:
    points = faces = 0
    with path.open("rb") as stream:
        while points <= MAX_POINTS and faces <= MAX_FACES and (block := stream.read(1 << 24)):
            points += block.count(b"\nv ")
            faces += block.count(b"\nf ")
    return points, faces


def _gltf(path: Path) -> tuple[int, int]:
    """An accessor needs no data behind it, so a small file can declare any number of points."""
    header = json.loads(gltf_document(path))
    counts = [int(accessor["count"]) for accessor in header.get("accessors", ())]
    primitives = [primitive for mesh in header.get("meshes", ()) for primitive in mesh["primitives"]]
    positions = {primitive["attributes"].get("POSITION") for primitive in primitives} - {None}
    indices = {primitive.get("indices") for primitive in primitives} - {None}
    others = sum(count for i, count in enumerate(counts) if i not in indices)
    # A point has few attributes: a normal, a tangent, a colour, texture coordinates.
    return max(sum(counts[i] for i in positions), others // 6), sum(counts[i] for i in indices) // 3
