"""Something for each frame, such as a picture or a pose, with the number or the time that says whose it is."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from agent3d_ros.core.errors import InputError

T = TypeVar("T")
UNIX_YEARS_S = (1e9, 2.5e9)
LEAST_CLOCK = 1e8  # no frame's number is this large
LEAST_TICKS = 5000  # between two names. No counter of frames takes such steps.
LONGEST_STEP_S = 5.0  # between frames, which tells the unit of a clock that started anywhere
LONGEST_UNIX_STEP_S = 100.0
_DATE = re.compile(
    r"(?<!\d)(20\d\d)[-_]?(0[1-9]|1[0-2])[-_]?([0-3]\d)[T_ -](\d\d)[-_:.]?(\d\d)[-_:.]?(\d\d)(?:[._-]?(\d+))?", re.ASCII
)
_DECIMAL = re.compile(r"(?<![A-Za-z\d])\d+\.\d+|\d{9,}\.\d+", re.ASCII)
_SECONDS_AND_NANOSECONDS = re.compile(r"(?<!\d)(\d{10})[_-](\d{1,9})\D*$", re.ASCII)


@dataclass(frozen=True, eq=False)
class Series(Generic[T]):
    """`origin` names its file or folder. With neither numbers nor times, only their order places the values."""

    origin: Path
    values: Sequence[T]
    numbers: Sequence[int] = ()
    times_s: Sequence[float] = ()


def named_series(origin: Path, files: Sequence[Path], values: Sequence[T], ticks_per_s: float = 0.0) -> Series[T]:
    """In the order of the time, or else of the last number, in the name of each value's file."""
    stems = [file.stem for file in files]
    times = _written_times(stems)
    keys = times or [int(found[-1]) for stem in stems if (found := re.findall(r"\d+", stem, re.ASCII))]
    if len(set(keys)) < len(files):
        raise InputError(
            f"The files in {origin} must each have a frame number or a time of their own in their name, such as "
            "12.png or 1700000000.25.png. Remove the others."
        )
    order = sorted(range(len(keys)), key=keys.__getitem__)
    values = [values[i] for i in order]
    keys = sorted(keys)
    step = float(np.median(np.diff(np.array(keys, float)))) if len(keys) > 1 else 0.0
    if not (times or ticks_per_s or keys[-1] >= LEAST_CLOCK or step >= LEAST_TICKS):
        return Series(origin, values, numbers=list(map(int, keys)))
    ticks_per_s = ticks_per_s or _ticks_per_s(keys[0], step)
    return Series(origin, values, times_s=[key / ticks_per_s for key in keys])


def _written_times(stems: list[str]) -> list[float]:
    """Those of names that are all dates or decimals, or else none."""
    dates = [date for stem in stems if (date := _DATE.search(stem)) and int(date[3])]
    if len(dates) == len(stems):
        return [calendar.timegm(tuple(map(int, date.groups()[:6]))) + float(f"0.{date[7] or 0}") for date in dates]
    decimals = [float(found[-1]) for stem in stems if (found := _DECIMAL.findall(stem))]
    if len(decimals) == len(stems):
        return decimals
    parts = [both for stem in stems if (both := _SECONDS_AND_NANOSECONDS.search(stem))]
    if len(parts) == len(stems) and len({both[1] for both in parts}) > 1:  # or else it is a prefix and a counter
        digits = max(len(both[2]) for both in parts)
        return [int(both[1]) + int(both[2]) / 10**digits for both in parts]
    return []


def _ticks_per_s(first: float, step: float) -> float:
    units = (1.0, 1e3, 1e6, 1e9)
    for ticks in units:
        if UNIX_YEARS_S[0] < first / ticks < UNIX_YEARS_S[1] and step / ticks < LONGEST_UNIX_STEP_S:
            return ticks
    return next((ticks for ticks in units if step / ticks < LONGEST_STEP_S), units[-1])


def seconds(stamp: float) -> float:
    """A Unix stamp in ms, µs or ns would lie thousands of years ahead as seconds."""
    return next((stamp / per_s for per_s in (1e9, 1e6, 1e3) if stamp > 1e8 * per_s), stamp)
