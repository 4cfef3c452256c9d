"""Writing a stored map with its report, and taking a write back."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from agent3d_ros.core.geometry.pictures import to_jpeg
from agent3d_ros.report.showing import show
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.loading import revisions_of
from agent3d_ros.storage.revisions.log import Revision
from agent3d_ros.storage.saving import MapStore, RevisionStep
from agent3d_ros.viewpoints.grid_picture import draw_storeys

NEW_MAP = RevisionStep("map")


def store_at(folder: str | Path, is_for_long: bool = False) -> AbstractContextManager[MapStore]:
    return MapStore.opened(Path(folder), show, is_for_long)


def stored_at(folder: str | Path) -> AbstractContextManager[MapStore]:
    """As `store_at`, for a folder that must hold a map."""
    revisions_of(Path(folder).expanduser())
    return store_at(folder)


def with_grids(built: SemanticMap, grid: int) -> SemanticMap:
    """With a picture of each storey from above, for the report."""
    return replace(built, grid_pictures=list(map(to_jpeg, draw_storeys(built, grid))))


def save_map(
    built: SemanticMap, folder: str | Path, step: RevisionStep = NEW_MAP, parent: int | None = None
) -> SemanticMap:
    """As `MapStore.commit`."""
    with store_at(folder) as store:
        return store.commit(built, step, parent)


def revise(folder: str | Path, change: Callable[[SemanticMap], SemanticMap], step: RevisionStep) -> SemanticMap:
    """If `change` raises, the folder is left as it is."""
    with stored_at(folder) as store:
        stored = store.folder.open()
        return store.commit(change(stored), step, stored.revision)


def undo_map(folder: str | Path, to: int | None = None) -> SemanticMap:
    """Take back the last write to the map in `folder`, or go `to` any revision that is kept."""
    with stored_at(folder) as store:
        return store.undo(to)[0]


def map_history(folder: str | Path) -> list[Revision]:
    """The kept revisions, oldest first."""
    return revisions_of(Path(folder).expanduser())[0]


def remove_photos(folder: str | Path) -> SemanticMap:
    """From the map, its report and all its revisions. This cannot be taken back."""
    with stored_at(folder) as store:
        return store.rewrite_all(SemanticMap.without_photos)
