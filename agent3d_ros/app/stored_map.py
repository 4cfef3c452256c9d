"""A stored map for a program that runs for long, while others may save over it."""

from pathlib import Path

from agent3d_ros.app.edit import edit_map
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.loading import load_map, version_of


class StoredMap:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser().resolve()
        self._version = version_of(self._folder)
        self._map = load_map(folder)

    def current(self) -> SemanticMap:
        version = version_of(self._folder)
        if version != self._version:
            self._map = load_map(self._folder)
            self._version = version
        return self._map

    def edit(self, edit: Edit) -> SemanticMap:
        edit_map(self._folder, edit)
        return self.current()
