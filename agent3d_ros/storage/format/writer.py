"""From a map to the contents of its files. Where they go is the caller's choice."""

import io
import json
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format import records
from agent3d_ros.storage.format.archives import packed, zipped
from agent3d_ros.storage.format.manifest import FORMAT, MANIFEST, Files, checksum_of, grid_name
from agent3d_ros.storage.format.records import PLY_FIELDS
from agent3d_ros.storage.format.view_files import note_checksum, noted_checksum


class Put(Protocol):
    def __call__(self, name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
        """Store a file, and give its checksum. Where that is known already, the file may not need to be encoded."""


def write_files(built: SemanticMap, put: Put) -> Files:
    manifest = {"format": FORMAT, **records.manifest_of(built)}
    checksums = {}
    for i, (entry, observation) in enumerate(zip(manifest["views"], built.observations, strict=True)):
        view = observation.view
        image = f"views/{i:03d}.jpg"
        arrays = f"views/{i:03d}.npz"
        entry |= {"image": image if view.has_photo else None, "arrays": arrays, "has_regions": bool(observation.stored)}
        if view.has_photo:
            checksums[image] = put(image, partial(_photo, view), view.stored_jpeg.checksum)
        checksums[arrays] = put(arrays, partial(_view_archive, observation), noted_checksum(observation))
        note_checksum(observation, checksums[arrays])

    rows = VoxelMap(built.geometry.blocks).rows  # a copy that does not outlive the save
    scene = records.scene_of(built)
    contents = {
        "map.ply": _ply(rows),
        "arrays.npz": _map_archive(built, rows),
        "objects.json": _lines(built.objects),
        "rooms.json": _lines(scene["layout"].pop("rooms")),
        "layout.json": records.as_json(scene["layout"]).encode(),
        "history.json": records.as_json(scene["history"]).encode(),
        "vlm.json": json.dumps(list(built.transcript), indent=1).encode(),
        **({"trajectory.txt": _trajectory_text(built)} if len(built.trajectory) else {}),
        **{grid_name(storey): picture for storey, picture in enumerate(built.grid_pictures)},
        **{name: built.change_pictures[name] for name in built.history.pictures},
    }
    checksums |= {name: put(name, partial(bytes, content)) for name, content in contents.items()}
    return checksums | {MANIFEST: put(MANIFEST, lambda: json.dumps(manifest | {"checksums": checksums}).encode())}


def pack_map(built: SemanticMap) -> bytes:
    """The map's files as one zip archive, to send to another process."""
    with tempfile.TemporaryDirectory() as place:

        def write(name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
            path = Path(place, name)
            path.parent.mkdir(exist_ok=True)
            content = encode()
            path.write_bytes(content)
            return checksum_of(content)

        write_files(as_stored(built, 0), write)
        return zipped(Path(place))


def as_stored(built: SemanticMap, revision: int) -> SemanticMap:
    return replace(built if built.provenance.has_photos else built.without_photos(), revision=revision)


def _photo(view: View) -> bytes:
    return view.jpeg


def _view_archive(observation: Observation) -> bytes:
    return packed(records.view_arrays(observation))


def _ply(rows: Array) -> bytes:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [*(f"property {kind} {name}" for name, kind in PLY_FIELDS.items()), "end_header\n"]
    return b"".join(["\n".join(header).encode(), np.asarray(records.vertices_of(rows)).view(np.uint8).data])


def _map_archive(built: SemanticMap, rows: Array) -> bytes:
    """What an edit writes again is not compressed: that is quick, and its difference from the last one is small."""
    raw = records.point_arrays(rows) | records.embedding_arrays(built.embeddings)
    raw |= records.descriptor_arrays(built.descriptors) | records.example_arrays(built.examples)
    return packed(raw | records.grid_arrays(built) | records.trajectory_arrays(built.trajectory), raw)


def _lines(entries: Iterable[Any]) -> bytes:
    """A JSON list with an entry on each line, which is several times quicker to write than an indented one."""
    return ("[\n" + ",\n".join(map(records.as_json, entries)) + "\n]").encode()


def _trajectory_text(built: SemanticMap) -> bytes:
    columns = np.column_stack([built.trajectory[name] for name in ("time_s", "position", "quaternion")])
    content = io.BytesIO()
    np.savetxt(content, columns, "%.6f")
    return content.getvalue()
