"""The files of a stored map, as docs/map-format.md describes them."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.spill import SpillFile
from agent3d_ros.core.voxel_map import VoxelMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.streams.images import picture_size
from agent3d_ros.storage import format_1, records
from agent3d_ros.storage.archives import packed, unpacked
from agent3d_ros.storage.records import PLY_FIELDS, VERTEX, Json

FORMAT = 2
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
ADDED_IN_FORMAT_2 = ("trajectory.txt", "storeys", "journal", "rooms.json", "layout.json", "history.json")
DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def write_files(built: SemanticMap, folder: Path) -> None:
    manifest, checksums = {"format": FORMAT, **records.manifest_of(built)}, {}

    def write(name: str, *parts: Any) -> None:
        (folder / name).parent.mkdir(exist_ok=True)
        digest = hashlib.sha256()
        with (folder / name).open("wb") as stream:
            for part in parts:
                stream.write(part)
                digest.update(part)
        checksums[name] = digest.hexdigest()

    (folder / "views").mkdir()
    for i, (entry, observation) in enumerate(zip(manifest["views"], built.observations, strict=True)):
        entry |= {"image": f"views/{i:03d}.jpg", "arrays": f"views/{i:03d}.npz"}
        write(entry["image"], observation.view.jpeg)
        write(entry["arrays"], packed(records.view_arrays(observation)))

    rows = VoxelMap(built.geometry.blocks).rows  # a copy that does not outlive the save
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [*(f"property {kind} {name}" for name, kind in PLY_FIELDS.items()), "end_header\n"]
    write("map.ply", "\n".join(header).encode(), np.asarray(records.vertices_of(rows)).view(np.uint8))
    arrays = records.point_arrays(rows) | records.embedding_arrays(built.embeddings)
    write("arrays.npz", packed(arrays | records.grid_arrays(built) | records.trajectory_arrays(built.trajectory)))
    write("objects.json", _json([asdict(thing) for thing in built.objects]))
    scene = records.scene_of(built)
    write("rooms.json", _json(scene["layout"].pop("rooms")))
    write("layout.json", _json(scene["layout"]))
    write("history.json", json.dumps(scene["history"]).encode())
    write("vlm.json", _json(list(built.transcript)))
    if len(built.trajectory):
        write("trajectory.txt", _trajectory_text(built))
    for storey, picture in enumerate(built.grid_pictures):
        write(_grid_name(storey), picture)
    (folder / "manifest.json").write_bytes(_json(manifest | {"checksums": checksums}))


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode()


def _trajectory_text(built: SemanticMap) -> bytes:
    columns = np.column_stack([built.trajectory[name] for name in ("time_s", "position", "quaternion")])
    np.savetxt(content := io.BytesIO(), columns, "%.6f")
    return content.getvalue()


def _grid_name(storey: int) -> str:
    return f"storeys/{storey}.jpg" if storey else "grid.jpg"


def read_manifest(folder: Path) -> Json:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        newer = manifest["format"] > FORMAT
        if not newer and not {"labels", "views", "map_from_source"} <= manifest.keys():
            raise KeyError
    except (OSError, ValueError, KeyError, TypeError) as error:
        if all((folder / name).exists() for name in ("map.ply", "arrays.npz", "objects.json")):
            raise damaged(folder, ValueError("manifest.json cannot be read")) from error
        raise InputError(
            f"{folder} is not a map: it has no readable manifest.json of ours. agent3d map SOURCE -o MAP makes one."
        ) from error
    if newer:
        raise InputError(
            f"{folder} is a map of format {manifest['format']}, and this release reads up to {FORMAT}. "
            "Upgrade agent3d_ros."
        )
    return manifest


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"The map in {folder} is damaged ({error}). Copy it again, or run agent3d map again.")


class MapReader:
    """Raises one of DAMAGE for a file that is not as it was written."""

    def __init__(self, folder: Path, spill: SpillFile) -> None:
        self._folder, self._manifest, self._spill = folder, read_manifest(folder), spill
        self._is_format_1 = self._manifest["format"] == 1

    @property
    def has_rooms(self) -> bool:
        return "rooms.json" in self._manifest.get("checksums", ())

    def read(self) -> SemanticMap:
        manifest, arrays = self._manifest, unpacked(self._file("arrays.npz"))
        ply = self._file("map.ply")
        body = memoryview(ply)[ply.index(b"end_header\n") + len(b"end_header\n") :]
        if len(body) != len(arrays["weights"]) * VERTEX.itemsize:
            raise ValueError("map.ply does not hold the map's points")
        vertices = np.frombuffer(body, VERTEX)
        if self._is_format_1:
            format_1.check_points(vertices, arrays, len(manifest["labels"]))
            manifest, arrays = format_1.upgraded_manifest(manifest, arrays), format_1.upgraded_arrays(arrays)
        elif len(arrays["trajectory_time_s"]):
            self._file("trajectory.txt")

        built = records.map_from(
            manifest,
            arrays,
            VoxelMap.of(records.rows_from(vertices, arrays)),
            json.loads(self._file("objects.json")),
            records.embeddings_from(arrays),
            [self._observation(entry) for entry in manifest["views"]],
            records.trajectory_from(arrays),
        )
        if self.has_rooms:
            layout = json.loads(self._file("layout.json")) | {"rooms": json.loads(self._file("rooms.json"))}
            built = records.with_scene(built, {"layout": layout, "history": json.loads(self._file("history.json"))})
        names = [_grid_name(storey) for storey in range(len(built.storeys))]
        pictures = [self._jpeg(name) for name in names if (self._folder / name).exists()]
        return replace(built, grid_pictures=pictures, transcript=json.loads(self._file("vlm.json")))

    def _file(self, name: str) -> bytes:
        content = (self._folder / name).read_bytes()
        if not self._is_format_1 and hashlib.sha256(content).hexdigest() != self._manifest["checksums"].get(name):
            raise ValueError(f"{name} has changed since it was saved")
        return content

    def _jpeg(self, name: str) -> bytes:
        # Compressed pixels hold no run of zeros as long as a disk's sector.
        if not (jpeg := self._file(name)).endswith(b"\xff\xd9") or (self._is_format_1 and bytes(512) in jpeg):
            raise ValueError(f"{name} is not a whole picture")
        picture_size(jpeg)
        return jpeg

    def _observation(self, entry: Json) -> Observation:
        picture, numbers = (f"views/{Path(entry[key]).name}" for key in ("image", "arrays"))
        arrays = unpacked(self._file(numbers))
        arrays = format_1.upgraded_view(arrays) if self._is_format_1 else arrays
        observation = records.observation_from(entry, np.frombuffer(self._jpeg(picture), np.uint8), arrays)
        self._spill.manage(*observation.arrays)
        return observation
