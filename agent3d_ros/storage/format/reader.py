"""From the contents of a map's files to the map, in any format that was released."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.core.files.spill import SpillFile
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.streams.images import picture_size
from agent3d_ros.storage.format import format_1, records
from agent3d_ros.storage.format.archives import unpacked
from agent3d_ros.storage.format.manifest import MANIFEST, VIEW_MEMORY_MB, Files, grid_name, journal_of
from agent3d_ros.storage.format.records import VERTEX, Json
from agent3d_ros.storage.format.view_files import stored_observation
from agent3d_ros.storage.updates import apply_update, layout_after


class MapReader:
    """`read` gives the content that has a checksum. Raises one of DAMAGE for a file that is not as it was written."""

    def __init__(self, files: Files, read: Callable[[str], bytes]) -> None:
        self._files = files
        self._read = read
        self._spill = SpillFile(VIEW_MEMORY_MB)
        self._manifest = json.loads(self._file(MANIFEST))
        self._format = self._manifest["format"]

    @property
    def has_rooms(self) -> bool:
        return "rooms.json" in self._files

    def read(self) -> SemanticMap:
        built = self._without_journal()
        for number, name in enumerate(journal_of(self._files)):
            if int(Path(name).stem) != number:
                raise ValueError(f"journal/{number:06d}.npz is missing")
            built = apply_update(built, self._file(name), self._spill)
        return built

    def read_layout(self) -> Layout:
        """Much quicker than `read`."""
        if journal := journal_of(self._files):
            return layout_after(self._file(journal[-1]))
        return records.layout_from(self._layout_entry()) if self.has_rooms else Layout()

    def _layout_entry(self) -> Json:
        return json.loads(self._file("layout.json")) | {"rooms": json.loads(self._file("rooms.json"))}

    def _without_journal(self) -> SemanticMap:
        with ThreadPoolExecutor(1) as pool:
            points = pool.submit(self._file, "map.ply")
            arrays = unpacked(self._file("arrays.npz"))
        manifest = self._manifest
        ply = points.result()
        body = memoryview(ply)[ply.index(b"end_header\n") + len(b"end_header\n") :]
        if len(body) != len(arrays["weights"]) * VERTEX.itemsize:
            raise ValueError("map.ply does not hold the map's points")
        vertices = np.frombuffer(body, VERTEX)
        if self._format == 1:
            format_1.check_points(vertices, arrays, len(manifest["labels"]))
            manifest = format_1.upgraded_manifest(manifest, arrays)
            arrays = format_1.upgraded_arrays(arrays)
        elif len(arrays["trajectory_time_s"]):
            self._file("trajectory.txt")  # only to check it

        built = records.map_from(
            manifest,
            arrays,
            VoxelMap.of(records.rows_from(vertices, arrays)),
            list(map(records.object_from, json.loads(self._file("objects.json")))),
            records.embeddings_from(arrays),
            records.descriptors_from(arrays),
            [self._observation(entry) for entry in manifest["views"]],
            records.trajectory_from(arrays),
        )
        if self.has_rooms:
            layout = self._layout_entry()
            built = records.with_scene(built, {"layout": layout, "history": json.loads(self._file("history.json"))})
        names = [grid_name(storey) for storey in range(len(built.storeys))]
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
        jpeg = self._file(name)
        # Format 1 has no checksums. Compressed pixels hold no run of zeros as long as a disk's sector.
        if not jpeg.endswith(b"\xff\xd9") or (self._format == 1 and bytes(512) in jpeg):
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
