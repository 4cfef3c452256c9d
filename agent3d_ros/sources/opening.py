"""Telling the kind of a SOURCE from its path."""

from pathlib import Path

import numpy as np

from agent3d_ros.errors import InputError
from agent3d_ros.settings import Settings
from agent3d_ros.sources import scans
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans import Scan


def open_source(source: str | Path, settings: Settings) -> Scan:
    if source == "demo":
        return Scan(generate_flat(settings.seed).mesh, np.eye(4))
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path, or try the built-in flat: agent3d map demo -o map")
    if path.is_file() and path.suffix.lower() in scans.SUFFIXES:
        return scans.load_scan(path, settings)
    raise InputError(
        f"{path} is not a kind of source that can be mapped. Give a scan ({', '.join(scans.SUFFIXES)}) or 'demo'."
    )
