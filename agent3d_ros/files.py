"""Where shipped and cached files live, and reading the ones that people type."""

import os
import tempfile
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from agent3d_ros.errors import InputError

CONFIG = Path(__file__).parent / "config"


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("AGENT3D_CACHE") or platformdirs.user_cache_dir("agent3d")) / name


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML. Correct this and try again:\n{error}") from error


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder) / path.name
        draft.write_bytes(content)
        draft.replace(path)
