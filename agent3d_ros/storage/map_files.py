"""The files of a stored map, as docs/map-format.md describes them."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import is_inside
from agent3d_ros.core.files.spill import SpillFile
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.streams.images import picture_size
from agent3d_ros.storage import format_1, records
from agent3d_ros.storage.archives import packed, unpacked
from agent3d_ros.storage.records import PLY_FIELDS, VERTEX, Json
from agent3d_ros.storage.shelf import Files, checksum_of
from agent3d_ros.storage.updates import apply_update
from agent3d_ros.storage.view_files import note_checksum, noted_checksum, stored_observation

FORMAT = 3
MANIFEST, REPORT = "manifest.json", "report.html"
VIEW_MEMORY_MB = 100
DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


class Put(Protocol):
    def __call__(self, name: str, encode: Callable[[], bytes], checksum: str | None = None) -> str:
        """Store a file, and give its checksum."""


def write_files(built: SemanticMap, put: Put) -> Files:
    manifest, checksums = {"format": FORMAT, **records.manifest_of(built)}, {}
    for i, (entry, observation) in enumerate(zip(manifest["views"], built.observations, strict=True)):
        view, image, arrays = observation.view, f"views/{i:03d}.jpg", f"views/{i:03d}.npz"
        entry |= {"image": image if view.has_photo else None, "arrays": arrays, "has_regions": bool(observation.stored)}
        if view.has_photo:
            checksums[image] = put(image, partial(getattr, view, "jpeg"), view.stored_jpeg.checksum)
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
        "vlm.json": _json(list(built.transcript)),
        **({"trajectory.txt": _trajectory_text(built)} if len(built.trajectory) else {}),
        **{_grid_name(storey): picture for storey, picture in enumerate(built.grid_pictures)},
        **{name: built.change_pictures[name] for name in built.history.pictures},
    }
    checksums |= {name: put(name, partial(bytes, content)) for name, content in contents.items()}
    return checksums | {MANIFEST: put(MANIFEST, lambda: json.dumps(manifest | {"checksums": checksums}).encode())}


def _view_archive(observation: Observation) -> bytes:
    return packed(records.view_arrays(observation))


def _ply(rows: Array) -> bytes:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [*(f"property {kind} {name}" for name, kind in PLY_FIELDS.items()), "end_header\n"]
    return b"".join(["\n".join(header).encode(), np.asarray(records.vertices_of(rows)).view(np.uint8).data])


def _map_archive(built: SemanticMap, rows: Array) -> bytes:
    """What an edit writes again is not compressed: that is quick, and its difference from the last one is small."""
    raw = records.point_arrays(rows) | records.embedding_arrays(built.embeddings)
    return packed(raw | records.grid_arrays(built) | records.trajectory_arrays(built.trajectory), raw)


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode()


def _lines(entries: Iterable[Any]) -> bytes:
    """A JSON list with an entry on each line, which is several times quicker to write than an indented one."""
    return ("[\n" + ",\n".join(map(records.as_json, entries)) + "\n]").encode()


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


def journal_of(files: Files) -> list[str]:
    return sorted(name for name in files if name.startswith("journal/"))


def files_in(folder: Path) -> Files:
    """Those of a map whose folder has no log."""
    manifest = read_manifest(folder)
    files = {name: checksum for name, checksum in manifest.get("checksums", {}).items() if is_inside(name)}
    others = [MANIFEST, *(f"journal/{path.name}" for path in folder.glob("journal/" + "[0-9]" * 6 + ".npz"))]
    if manifest["format"] == 1:
        others += ["map.ply", "arrays.npz", "objects.json", "vlm.json", "grid.jpg"]
        others += [f"views/{Path(entry[key]).name}" for entry in manifest["views"] for key in ("image", "arrays")]
    return files | {name: checksum_of((folder / name).read_bytes()) for name in others if (folder / name).exists()}


class MapReader:
    """`read` gives the content that has a checksum. Raises one of DAMAGE for a file that is not as it was written."""

    def __init__(self, files: Files, read: Callable[[str], bytes]) -> None:
        self._files, self._read, self._spill = files, read, SpillFile(VIEW_MEMORY_MB)
        self._manifest = json.loads(self._file(MANIFEST))
        self._format = self._manifest["format"]

    @property
    def has_rooms(self) -> bool:
        return "rooms.json" in self._files

    def read(self) -> SemanticMap:
        built = self._as_last_written_whole()
        for number, name in enumerate(journal_of(self._files)):
            if int(Path(name).stem) != number:
                raise ValueError(f"journal/{number:06d}.npz is missing")
            built = apply_update(built, self._file(name), self._spill)
        return built

    def _as_last_written_whole(self) -> SemanticMap:
        with ThreadPoolExecutor(1) as beside:
            points = beside.submit(self._file, "map.ply")
            manifest, arrays = self._manifest, unpacked(self._file("arrays.npz"))
        ply = points.result()
        body = memoryview(ply)[ply.index(b"end_header\n") + len(b"end_header\n") :]
        if len(body) != len(arrays["weights"]) * VERTEX.itemsize:
            raise ValueError("map.ply does not hold the map's points")
        vertices = np.frombuffer(body, VERTEX)
        if self._format == 1:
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
        return replace(
            built,
            grid_pictures=[self._jpeg(name) for name in names if name in self._files],
            change_pictures={name: self._file(name) for name in built.history.pictures},
            transcript=json.loads(self._file("vlm.json")),
        )

    def _file(self, name: str) -> bytes:
        if name not in self._files:
            raise ValueError(f"{name} is missing")
        return self._read(self._files[name])

    def _jpeg(self, name: str) -> bytes:
        # Compressed pixels hold no run of zeros as long as a disk's sector.
        if not (jpeg := self._file(name)).endswith(b"\xff\xd9") or (self._format == 1 and bytes(512) in jpeg):
            raise ValueError(f"{name} is not a whole picture")
        picture_size(jpeg)
        return jpeg

    def _observation(self, entry: Json) -> Observation:
        if self._format >= 3:
            return stored_observation(entry, self._files, self._read, self._spill)
        picture, numbers = (f"views/{Path(entry[key]).name}" for key in ("image", "arrays"))
        arrays = unpacked(self._file(numbers))
        arrays = format_1.upgraded_view(arrays) if self._format == 1 else arrays
        observation = records.observation_from(entry, np.frombuffer(self._jpeg(picture), np.uint8), arrays)
        self._spill.manage(*observation.arrays)
        return observation
