"""Files that list a folder's frames: TUM's lines of a time and a name, and nerfstudio's JSON."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.sources.folders.series import Series, named_series, seconds

T = TypeVar("T")
PICTURES = (".jpg", ".jpeg", ".bmp", ".ppm", ".png", ".pgm", ".tif", ".tiff", ".npy")  # the most exact last
_TIMED_FILE = re.compile(r'(\d+(?:\.\d*)?)[\s,;"]+(?!\d+[\s,;"])(.+)')


def timed_files(path: Path) -> Series[Path]:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if found := _TIMED_FILE.fullmatch(line.partition(" #")[0].strip(' \t",;')):
            rows.append((seconds(float(found[1])), _beside(path, found[2])))
        elif line.partition("#")[0].strip(' \t",;'):
            raise InputError(
                f"{path}, line {number}: expected a time, with a decimal point, and a file name. "
                "Start other lines with #."
            )
    if not rows:
        raise InputError(f"{path} lists no picture. Each line needs a time and a file name.")
    rows.sort()
    return Series(path, [file for _, file in rows], times_s=[time_s for time_s, _ in rows])


def listed_files(path: Path, document: Any, field: str) -> Series[Path] | None:
    """None if no frame has that field."""
    files = listed(path, document, lambda frame, _: _beside(path, str(frame[field])) if frame.get(field) else None)
    places = [place for place, file in enumerate(files.values) if file]
    if not places:
        return None
    numbers = [files.numbers[place] for place in places if files.numbers]
    times_s = [files.times_s[place] for place in places if files.times_s]
    return Series(path, [file for file in files.values if file], numbers, times_s)


def listed(path: Path, document: Any, read: Callable[[dict[str, Any], str], T]) -> Series[T]:
    """What `read` makes of each of the `frames` and its name. A frame inherits the fields at the top of the file."""
    frames = document.get("frames") if isinstance(document, dict) else None
    if not (frames and isinstance(frames, list) and all(isinstance(f, dict) and "file_path" in f for f in frames)):
        raise InputError(f"{path} needs a list of 'frames', each with a 'file_path'. Export it again.")
    frames = sorted(frames, key=lambda frame: str(frame["file_path"]))
    files = [_beside(path, str(frame["file_path"])) for frame in frames]
    values = [read(document | frame, f"{path}, frame {frame['file_path']}") for frame in frames]
    with suppress(InputError):  # the list itself says what belongs together, so any names will do
        return named_series(path, files, values)
    return Series(path, values, numbers=range(len(values)))


def _beside(listing: Path, name: str) -> Path:
    """Some programs leave out the suffix."""
    path = listing.parent / name.replace("\\", "/")
    if path.suffix.lower() in PICTURES:
        return path
    return next((whole for suffix in PICTURES if os.path.isfile(whole := Path(f"{path}{suffix}"))), path)
