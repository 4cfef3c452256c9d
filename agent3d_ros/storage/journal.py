"""The changes that a live mapper has added to a stored map since it last wrote the whole of it."""

from pathlib import Path

from agent3d_ros.core.files import replace_file
from agent3d_ros.core.spill import SpillFile
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.updates import apply_update, pack_update


def entries(folder: Path) -> list[Path]:
    return sorted((folder / "journal").glob("[0-9]" * 6 + ".npz"))


def append(folder: Path, stored: SemanticMap, current: SemanticMap) -> None:
    """`stored` is what the folder holds now. A kill leaves the new entry whole or absent."""
    replace_file(folder / "journal" / f"{len(entries(folder)):06d}.npz", pack_update(stored, current))


def replayed(folder: Path, base: SemanticMap, spill: SpillFile) -> SemanticMap:
    for number, entry in enumerate(entries(folder)):
        if int(entry.stem) != number:
            raise ValueError(f"journal/{number:06d}.npz is missing")
        base = apply_update(base, entry.read_bytes(), spill)
    return base
