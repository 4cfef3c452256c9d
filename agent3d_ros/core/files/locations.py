"""Where shipped and cached files live."""

import os
from pathlib import Path

import platformdirs

CONFIG = Path(__file__).parents[2] / "config"


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("AGENT3D_CACHE") or platformdirs.user_cache_dir("agent3d")).expanduser() / name
