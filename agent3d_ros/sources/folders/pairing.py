"""Which picture, pose or calibration belongs to which depth picture: by time, by number, or else by order."""

import logging
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.sources.folders.series import Series

log = logging.getLogger(__name__)
T = TypeVar("T")
SAME_TIME_S = 0.002  # times in files are rounded


def paired(depths: Series[Any], others: Series[T], max_skew_s: float) -> list[T | None]:
    """One of `others` for each depth picture, or None. Raises InputError if nothing tells which belong together."""
    if depths.times_s and others.times_s:
        places = _by_time(depths, others, max_skew_s)
    elif depths.numbers and others.numbers:
        places = _by_number(depths, others)
    else:
        places = _by_row(depths, others)
    return [None if place is None else others.values[place] for place in places]


def _by_time(depths: Series[Any], others: Series[Any], max_skew_s: float) -> Sequence[int | None]:
    wanted_s = np.array(depths.times_s)
    order = np.argsort(others.times_s)
    times_s = np.array(others.times_s)[order]
    nearest = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, wanted_s)
    gaps_s = np.abs(times_s[nearest] - wanted_s)
    # Where nearly all share their times, one that has no partner must not take its neighbour's.
    slack_s = SAME_TIME_S if np.mean(gaps_s == 0) > 0.5 else max_skew_s
    if gaps_s.min() > slack_s:
        raise InputError(
            f"The times in {others.origin} and in {depths.origin} cannot be paired: the nearest are "
            f"{gaps_s.min():.3f} s apart. Stamp both by one clock, or raise --max-skew-s if they belong together."
        )
    return [int(order[place]) if gap_s <= slack_s else None for place, gap_s in zip(nearest, gaps_s, strict=True)]


def _by_number(depths: Series[Any], others: Series[Any]) -> Sequence[int | None]:
    places = {number: place for place, number in enumerate(others.numbers)}
    first = depths.numbers[0] - min(places)
    last = depths.numbers[-1] - max(places)
    shared = len(places.keys() & set(depths.numbers))
    is_mostly_shared = shared > min(len(places), len(depths.numbers)) / 2
    numbering = (
        f"The frames in {others.origin} are numbered {min(places)} to {max(places)}, "
        f"and those in {depths.origin} {depths.numbers[0]} to {depths.numbers[-1]}."
    )
    if len(places) == len(depths.numbers) and (first == last != 0 or not is_mostly_shared):
        log.warning(
            "%s Each seems to have a counter of its own, so they are paired in order. If equal numbers belong "
            "together, remove the frames that have no partner.",
            numbering,
        )
        return [places[number] for number in sorted(places)]
    if not shared:
        raise InputError(f"{numbering} They cannot be paired. Give the files of one frame the same number.")
    if first * last > 0:
        log.warning("%s Equal numbers are paired, which is wrong if each has a counter of its own.", numbering)
    return [places.get(number) for number in depths.numbers]


def _by_row(depths: Series[Any], rows: Series[Any]) -> Sequence[int | None]:
    count = len(rows.values)
    numbers = depths.numbers
    if count == len(depths.values):
        return range(count)
    if numbers and rows.times_s and (set(numbers) <= set(rows.times_s) or set(rows.times_s) <= set(numbers)):
        places = {time_s: place for place, time_s in enumerate(rows.times_s)}  # its first column is no time
        return [places.get(number) for number in numbers]
    if numbers and numbers[0] > 0 and numbers[-1] == count:
        return [number - 1 for number in numbers]
    counts = f"{rows.origin} has {count} entries, and {depths.origin} has {len(depths.values)} frames"
    fix = "Give one for each frame, or start each row with its frame's number."
    if not numbers or (numbers[0] > 0 and numbers[-1] > count):
        raise InputError(f"{counts}, so they cannot be paired. {fix}")
    if numbers[0] == 1 or numbers[-1] >= count:
        log.warning("%s. Row N, counted from 0, is taken to be frame N's, which may be wrong. %s", counts, fix)
    return [number if number < count else None for number in numbers]
