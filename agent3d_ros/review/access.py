"""The map under review: a stored one, or one that a running mapper keeps."""

import os
from pathlib import Path
from typing import Protocol

from agent3d_ros.app.map_editor import MapEditor
from agent3d_ros.core.errors import InputError
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.loading import revisions_of, version_of
from agent3d_ros.storage.locking import check_not_kept

FIND_MAPPER_S = 10.0


class ReviewedMap(Protocol):
    is_live: bool

    def current(self) -> SemanticMap: ...

    def edit(self, edit: Edit) -> str:
        """Gives the words for what was done. It is on disk, as a revision, when this returns."""

    def undo(self, revision: int) -> None: ...

    def flush(self) -> None: ...


class MapperLink(Protocol):
    """See MapInput, which needs ROS."""

    def fetch(self, find_mapper_s: float, with_new_labels: bool = True) -> SemanticMap: ...

    def send_edit(self, edit: Edit, find_mapper_s: float) -> str: ...

    def undo(self, find_mapper_s: float) -> None: ...

    def save(self, find_mapper_s: float) -> None: ...


def is_kept(folder: Path) -> bool:
    """Whether a running mapper keeps the map. Raises if there is no map."""
    revisions_of(folder)
    try:
        check_not_kept(folder)
    except InputError:
        return True
    return False


class StoredMap:
    is_live = False

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._editor = MapEditor(folder, settings)
        if not os.access(folder, os.W_OK):
            raise InputError(f"You may not write to {folder}. Review a copy of it, or open its report.html to look.")

    def current(self) -> SemanticMap:
        return self._editor.current()

    def edit(self, edit: Edit) -> str:
        return self._editor.edit(edit).words

    def undo(self, revision: int) -> None:
        self._editor.undo(revision)

    def flush(self) -> None:
        self._editor.flush()


class KeptMap:
    """The mapper is the folder's only writer, so all goes through its services."""

    is_live = True

    def __init__(self, folder: Path, mapper: MapperLink) -> None:
        self._mapper = mapper
        before = version_of(folder)
        mapper.save(FIND_MAPPER_S)  # paths differ between containers, so only a write shows whose folder it is
        if version_of(folder) == before:
            raise InputError(
                f"The mapper that answers is not the one that keeps {folder}. Use that one's ROS_DOMAIN_ID."
            )

    def current(self) -> SemanticMap:
        return self._mapper.fetch(FIND_MAPPER_S, with_new_labels=False)

    def edit(self, edit: Edit) -> str:
        return self._mapper.send_edit(edit, FIND_MAPPER_S)

    def undo(self, revision: int) -> None:
        self._mapper.undo(FIND_MAPPER_S)

    def flush(self) -> None:
        """The mapper writes all files with each edit."""
