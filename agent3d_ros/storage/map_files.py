"""The files of a stored map, as docs/map-format.md describes them."""

import json
import zipfile
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from agent3d_ros.core.camera import Array, Intrinsics
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.limits import MAX_EXPANSION, unpacked_limit
from agent3d_ros.core.pictures import from_jpeg, to_jpeg
from agent3d_ros.core.view import View
from agent3d_ros.core.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.mapping.label_fusion import Semantics
from agent3d_ros.mapping.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.sources.streams.images import picture_size

FORMAT = 1
OWN_FILES = (
    "manifest.json",
    "map.ply",
    "objects.json",
    "report.html",
    "views",
    "arrays.npz",
    "grid.jpg",
    "vlm.json",
    "answers.json",
    ".answers.lock",
)
_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)
_XYZ, _RGB = ["x", "y", "z"], ["red", "green", "blue"]
_PLY_FIELDS = [
    *((n, "float") for n in _XYZ),
    *((n, "uchar") for n in _RGB),
    ("label", "int"),
    ("instance", "int"),
    ("confidence", "float"),
]
_VERTEX = np.dtype([(name, {"float": "<f4", "uchar": "u1", "int": "<i4"}[kind]) for name, kind in _PLY_FIELDS])


def write_files(semantic_map: SemanticMap, folder: Path) -> None:
    geometry, semantics, occupancy = semantic_map.geometry, semantic_map.semantics, semantic_map.occupancy
    (folder / "views").mkdir()
    manifest = {
        "format": FORMAT,
        "labels": semantic_map.labels,
        "map_from_source": semantic_map.map_from_source.tolist(),
        "views": [
            _write_view(observation, folder, f"views/{i:03d}")
            for i, observation in enumerate(semantic_map.observations)
        ],
        "voxel_m": VOXEL_M,
        "occupancy": {"origin": occupancy.origin.tolist(), "resolution_m": RESOLUTION_M, "floor_z": occupancy.floor_z},
        "label_hints": [label.model_dump(exclude_defaults=True) for label in semantic_map.label_set.labels],
        **asdict(semantic_map.provenance),
    }
    _write_json(folder / "manifest.json", manifest)
    _write_json(folder / "objects.json", [asdict(thing) for thing in semantic_map.objects])
    _write_json(folder / "vlm.json", list(semantic_map.transcript))
    columns = [*geometry.points.T, *geometry.colors.T, semantics.label, semantics.instance, semantics.confidence]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(geometry)}"]
    header += [*(f"property {kind} {name}" for name, kind in _PLY_FIELDS), "end_header\n"]
    (folder / "map.ply").write_bytes("\n".join(header).encode() + np.rec.fromarrays(columns, dtype=_VERTEX).tobytes())
    np.savez_compressed(
        folder / "arrays.npz",
        keys=geometry.keys,
        weights=geometry.table[:, 6],
        seen_s=geometry.seen_s,
        trajectory=semantic_map.trajectory,
        embeddings=semantics.embeddings,
        occupancy=occupancy.cells,
    )
    if semantic_map.grid_picture is not None:
        (folder / "grid.jpg").write_bytes(to_jpeg(semantic_map.grid_picture))


def _write_view(observation: Observation, folder: Path, stem: str) -> dict[str, Any]:
    view = observation.view
    (folder / f"{stem}.jpg").write_bytes(view.jpeg)
    np.savez_compressed(
        folder / f"{stem}.npz",
        depth_mm=view.depth_mm,
        regions=observation.regions,
        embeddings=observation.embeddings.astype(np.float16),
        scores=observation.scores,
    )
    return {
        "image": f"{stem}.jpg",
        "pose": view.map_from_camera.tolist(),
        "intrinsics": asdict(view.intrinsics),
        "arrays": f"{stem}.npz",
        "step": view.step,
        "stamp_s": view.stamp_s,
    }


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")


def read_files(folder: Path) -> SemanticMap:
    manifest = read_manifest(folder)
    try:
        return _read(folder, manifest)
    except _DAMAGE as error:
        raise InputError(
            f"The map in {folder} is damaged ({error}). Copy it again, or run agent3d map again."
        ) from error


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        newer = manifest["format"] > FORMAT
        if not newer and not {"labels", "views", "map_from_source"} <= manifest.keys():
            raise KeyError
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a map: it has no readable manifest.json of ours. agent3d map SOURCE -o MAP makes one."
        ) from error
    if newer:
        raise InputError(
            f"{folder} is a map of format {manifest['format']}, and this release reads up to {FORMAT}. "
            "Upgrade agent3d_ros."
        )
    return manifest


def _read(folder: Path, manifest: dict[str, Any]) -> SemanticMap:
    arrays = _read_arrays(folder / "arrays.npz")
    body = (folder / "map.ply").read_bytes().partition(b"end_header\n")[2]
    if len(body) != len(arrays["keys"]) * _VERTEX.itemsize:
        raise ValueError("map.ply does not hold the map's points")
    vertex = np.frombuffer(body, _VERTEX)
    table = np.column_stack(
        [structured_to_unstructured(vertex[_XYZ + _RGB], np.float32), arrays["weights"], arrays["seen_s"]]
    )
    seen_in = {thing["id"]: tuple(thing["views"]) for thing in json.loads((folder / "objects.json").read_bytes())}
    views = tuple(seen_in.get(i, ()) for i in range(len(arrays["embeddings"])))
    grid = folder / "grid.jpg"
    return SemanticMap(
        VoxelMap(arrays["keys"], np.ascontiguousarray(table)),
        Semantics(
            arrays["keys"], vertex["label"], vertex["instance"], vertex["confidence"], arrays["embeddings"], views
        ),
        LabelSet(tuple(Label.model_validate(hints) for hints in manifest["label_hints"])),
        [_read_view(folder, entry) for entry in manifest["views"]],
        Occupancy(arrays["occupancy"], np.array(manifest["occupancy"]["origin"]), manifest["occupancy"]["floor_z"]),
        np.array(manifest["map_from_source"]),
        Provenance(**{field.name: manifest[field.name] for field in fields(Provenance)}),
        from_jpeg(_read_jpeg(grid)) if grid.exists() else None,
        json.loads((folder / "vlm.json").read_bytes()),
        arrays["trajectory"],
    )


def _read_view(folder: Path, entry: dict[str, Any]) -> Observation:
    picture, arrays_path = (folder / "views" / Path(entry[key]).name for key in ("image", "arrays"))
    arrays = _read_arrays(arrays_path)
    view = View(
        _read_jpeg(picture),
        Intrinsics(**entry["intrinsics"]),
        arrays["depth_mm"],
        entry["step"],
        np.array(entry["pose"]),
        entry["stamp_s"],
    )
    return Observation(view, arrays["regions"], arrays["embeddings"].astype(np.float32), arrays["scores"])


def _read_jpeg(path: Path) -> bytes:
    if not (jpeg := path.read_bytes()).endswith(b"\xff\xd9"):
        raise ValueError(f"{path.name} is cut off")
    picture_size(jpeg)
    return jpeg


def check_expansion(archive: zipfile.ZipFile, packed_bytes: int) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > unpacked_limit(packed_bytes):
        raise ValueError(f"an archive unpacks to more than {MAX_EXPANSION} times its size")


def _read_arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        check_expansion(archive, path.stat().st_size)
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)
