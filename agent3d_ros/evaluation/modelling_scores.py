"""Agentic3D's objects, metrics and published figures."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

Row = dict[str, float]
MATCH = 5
LEVELS = {
    "low": ("chair", "table", "pyramid", "bowl", "bottle"),
    "medium": ("vase", "candle", "mug", "desk lamp", "wine glass"),
    "high": ("car", "cathedral", "eyeglasses", "wristwatch", "spiral staircase"),
}
OBJECTS = [name for names in LEVELS.values() for name in names]
METRICS = ("first", "last", "best", "MIS", "MFM", "MQS")
PUBLISHED = {
    name: dict(zip(METRICS, row, strict=True))
    for name, row in {
        "published: GPT-4o": (4.689, 5.533, 7.000, 3.533, 3.600, 5.398),
        "published: GPT-4o mini": (3.533, 3.467, 5.133, 3.089, 4.978, 3.567),
        "published: GPT-4o mini, no description": (2.733, 2.999, 4.444, 2.711, 6.178, 2.942),
    }.items()
}


def run_metrics(scores: Sequence[int]) -> Row:
    """From the judge's score of each round. With no match, MFM is the number of rounds."""
    match = next((number for number, score in enumerate(scores, 1) if score >= MATCH), len(scores))
    values = (scores[0], scores[-1], max(scores), max(scores) - scores[0], match, fmean(scores))
    return dict(zip(METRICS, values, strict=True))


def summarise(runs: Mapping[str, Sequence[Row]]) -> dict[str, Any]:
    """Each object's runs are averaged first, so that one with a failed run weighs as much as the others."""
    objects = {name: _mean(rows) for name, rows in runs.items()}
    levels = {
        level: _mean(rows) for level, names in LEVELS.items() if (rows := [objects[n] for n in names if n in objects])
    }
    return {"overall": _mean(objects.values()), "levels": levels, "objects": objects}


def _mean(rows: Iterable[Row]) -> Row:
    rows = list(rows)
    return {metric: fmean(row[metric] for row in rows) for metric in rows[0]}
