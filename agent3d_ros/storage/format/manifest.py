"""Which files a stored map has: their names, their checksums, and the manifest that lists them."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import is_inside
from agent3d_ros.storage.format.records import Json

FORMAT = 3
MANIFEST = "manifest.json"
REPORT = "report.html"
VIEW_MEMORY_MB = 100  # a loaded map's views beyond this go to a temporary file
# What reading a file raises if it is not as it was written.
DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)
Files = Mapping[str, str]  # checksums by file name


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def grid_name(storey: int) -> str:
    return f"storeys/{storey}.jpg" if storey else "grid.jpg"


def read_manifest(folder: Path) -> Json:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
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
    """The files of a map whose folder has no log."""
    manifest = read_manifest(folder)
    files = {name: checksum for name, checksum in manifest.get("checksums", {}).items() if is_inside(name)}
    others = [MANIFEST, *(f"journal/{path.name}" for path in folder.glob("journal/" + "[0-9]" * 6 + ".npz"))]
    if manifest["format"] == 1:
        others += ["map.ply", "arrays.npz", "objects.json", "vlm.json", "grid.jpg"]
        others += [f"views/{Path(entry[key]).name}" for entry in manifest["views"] for key in ("image", "arrays")]
    return files | {name: checksum_of((folder / name).read_bytes()) for name in others if (folder / name).exists()}
