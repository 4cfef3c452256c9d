"""Saving a map whole or not at all, and opening one."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.folders import recover, replacing
from agent3d_ros.core.spill import SpillFile
from agent3d_ros.scene.placement import Placement
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage import journal
from agent3d_ros.storage.archives import zipped
from agent3d_ros.storage.map_files import (
    ADDED_IN_FORMAT_2,
    DAMAGE,
    OWN_FILES,
    MapReader,
    damaged,
    read_manifest,
    write_files,
)

VIEW_MEMORY_MB = 100


def check_destination(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy something that is not a map."""
    folder = folder.resolve()
    recover(folder)
    if Path.cwd().is_relative_to(folder):
        raise InputError(
            "A map replaces its whole folder, so it cannot be or hold the current one. Name a new one, such as -o map."
        )
    if os.path.ismount(folder):
        raise InputError(f"{folder} is a mount point, which cannot be replaced. Name a folder in it: {folder / 'map'}")
    existing = next(parent for parent in folder.parents if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write {folder}: {existing} is not a folder that you may write to. Choose another place."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        try:
            is_format_1 = read_manifest(folder)["format"] == 1
        except InputError as error:
            raise InputError(f"{folder} exists and is left as it is. Name a new or empty folder. ({error})") from error
        if is_format_1 and (taken := [name for name in ADDED_IN_FORMAT_2 if (folder / name).exists()]):
            raise InputError(f"{folder / taken[0]} is yours, and a map now has a file of that name. Rename it first.")


def save_map(semantic_map: SemanticMap, folder: Path, report_html: str, answers_json: bytes = b"") -> None:
    check_destination(folder)
    try:
        with replacing(folder.resolve(), (*OWN_FILES, *ADDED_IN_FORMAT_2)) as draft:
            write_files(semantic_map, draft)
            (draft / "report.html").write_text(report_html, encoding="utf-8", errors="replace")
            if answers_json:
                (draft / "answers.json").write_bytes(answers_json)
    except OSError as error:
        raise Agent3DError(
            f"Cannot save the map in {folder}: {error.strerror or error}. Any earlier map there is unchanged."
        ) from error


def pack_map(semantic_map: SemanticMap) -> bytes:
    """The map's files as one zip archive, to send to another process."""
    with tempfile.TemporaryDirectory() as place:
        (folder := Path(place) / "map").mkdir()
        write_files(semantic_map, folder)
        return zipped(folder)


def load_map(folder: str | Path) -> SemanticMap:
    """Open a folder that `map` wrote."""
    folder = Path(folder)
    if not folder.exists():
        recover(folder.resolve())
    while True:  # a save may swap the folder between two of its files
        version = version_of(folder)
        try:
            loaded = _read(folder)
        except InputError:
            if version_of(folder) == version:
                raise
        else:
            if version_of(folder) == version:
                return loaded


def _read(folder: Path) -> SemanticMap:
    spill = SpillFile(VIEW_MEMORY_MB)
    try:
        reader = MapReader(folder, spill)
        stored = journal.replayed(folder, reader.read(), spill)
    except DAMAGE as error:
        raise damaged(folder, error) from error
    return stored if reader.has_rooms or stored.rooms else _with_relations(stored)


def _with_relations(stored: SemanticMap) -> SemanticMap:
    """For a map from a release that knew none."""
    from agent3d_ros.scene.layout import find_layout  # Numba is slow to import, and other maps need none

    placed = replace(stored, objects=Placement().placed(stored.objects, stored.label_set, stored.points_of))
    return placed.with_layout(find_layout(placed))


def version_of(folder: Path) -> tuple[int, int] | None:
    """Changes when the whole map is written again."""
    try:
        status = (folder / "manifest.json").stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
