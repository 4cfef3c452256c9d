"""Telling the kind of a SOURCE from its path."""

from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.bags.reader import Bag, bag_files
from agent3d_ros.sources.bags.recording import BagRecording
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.folders.layouts import LAYOUTS
from agent3d_ros.sources.folders.listing import open_frame_folder, refuse_half_a_recording
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.scans.placing import with_placed
from agent3d_ros.sources.scans.scan import SUFFIXES, Scan, load_scan
from agent3d_ros.sources.unsupported_formats import refuse_by_name
from agent3d_ros.sources.worlds.gazebo_worlds import find_world, load_world


def open_source(source: str | Path, settings: ReadingSettings, needs_color: bool = False) -> Scan | Footage:
    """A scan comes with the models that the settings place in it."""
    opened = _open(source, settings, needs_color)
    return with_placed(opened, settings.place) if isinstance(opened, Scan) else opened


def _open(source: str | Path, settings: ReadingSettings, needs_color: bool) -> Scan | Footage:
    if source == "demo":
        return Scan(generate_flat(settings.seed).mesh, np.eye(4), is_simulated=True)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path, or try the built-in flat: agent3d map demo -o map")
    path = path.parent if path.name == "metadata.yaml" else path
    if path.is_file() and path.suffix.lower() in SUFFIXES:
        return load_scan(path, settings, needs_color)
    if path.is_dir() and (folder := open_frame_folder(path, settings)):
        return Footage(folder, settings)
    if bag_files(path):
        return Footage(BagRecording(Bag(path), settings).ready(), settings)
    if world := find_world(path):
        return Scan(load_world(world), np.eye(4), is_simulated=True)
    for file in [path] if path.is_file() else [*path.glob("*.xacro"), *path.glob("worlds/*.xacro")]:
        refuse_by_name(file)
    if path.is_dir():
        refuse_half_a_recording(path)
    inside = sorted(file.name for file in path.glob("*") if file.suffix.lower() in SUFFIXES)
    raise InputError(
        f"{path} is not a kind of source that can be mapped. "
        f"Give a scan ({', '.join(SUFFIXES)}), a bag, a folder of "
        f"frames ({', '.join(dict.fromkeys(layout.name for layout in LAYOUTS))}), a Gazebo world or 'demo'."
        + (f" Scans in it: {', '.join(inside[:5])}." if inside else "")
    )
