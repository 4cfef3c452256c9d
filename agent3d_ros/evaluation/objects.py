"""A map's objects against true boxes: precision, recall and calibration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.assembly.map_sources import open_as_scan
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import absolute, map_once
from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.boxes import (
    LEAST_IOU,
    TrueBox,
    bounds_of,
    box_iou,
    checked_alignment,
    one_to_one,
    read_boxes,
)
from agent3d_ros.evaluation.calibration import calibration_error, reliability
from agent3d_ros.evaluation.instances import instance_scores
from agent3d_ros.evaluation.truth import kind_of, scene_of, true_objects
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.placing import placed_models

BUILDING = ("wall", "floor", "ceiling")


@dataclass(frozen=True)
class BoxedScene:
    """`boxes` is a file of true boxes. Without one, the source knows its own objects."""

    source: str
    seed: int
    boxes: Path | None

    def truth(self) -> tuple[list[TrueBox], Array]:
        if self.boxes:
            boxes, aligned_from_source = read_boxes(self.boxes)
            return [replace(box, label=kind_of(box.label)) for box in boxes], aligned_from_source
        things = true_objects(self.source, self.seed)
        return [TrueBox.around(thing.label, thing.points) for thing in things], np.eye(4)


def placed_boxes(source: str, aligned_from_source: Array, settings: Settings) -> list[TrueBox]:
    """The truth of what --place adds. A mesh is named by its file, or else by its folder."""
    if not settings.place:
        return []
    scan, names = open_as_scan(source, settings.changed(place="")), load_labels("indoor").names
    aligned_from_map = aligned_from_source @ np.linalg.inv(scan.map_from_source)
    return [
        TrueBox.around(
            kind_of(path.stem) if kind_of(path.stem) in names else kind_of(path.parent.name),
            poses.apply(aligned_from_map, model.vertices),
        )
        for path, model in placed_models(scan, settings.place)
    ]


def same_kind(a: str, b: str) -> bool:
    """A coffee table is a table, and an armchair a chair."""
    short, long = sorted((a, b), key=len)
    return long in (short, f"arm{short}") or long.endswith(f" {short}")


def judge(
    things: Sequence[MapObject], boxes: Sequence[TrueBox], aligned_from_map: Array, left_out: Sequence[str] = ()
) -> dict[str, Any]:
    """Counts as `instance_scores` takes them, and a verdict on each named object: its confidence, and if it is right.

    An object that matches a true box with a label in `left_out` is not counted, and nor is one with such a label.
    """
    ignored = [box for box in boxes if box.label in left_out]
    boxes = [box for box in boxes if box.label not in (*BUILDING, *left_out)]
    things = [thing for thing in things if thing.label not in left_out]
    bounds = [bounds_of(thing, aligned_from_map) for thing in things]
    is_counted = box_iou(bounds, [box.bounds for box in ignored]).max(axis=1, initial=0) < LEAST_IOU
    things = [thing for thing, counted in zip(things, is_counted, strict=True) if counted]

    iou = box_iou(bounds, [box.bounds for box in boxes])[is_counted]
    is_named = np.reshape([same_kind(thing.label, box.label) for thing in things for box in boxes], iou.shape)
    right = dict(one_to_one(iou, (iou >= LEAST_IOU) & is_named.astype(bool)))
    return {
        "true": len(boxes),
        "predicted": len(things),
        "unnamed": sum(not thing.is_named for thing in things),
        "matched": len(one_to_one(iou, iou >= LEAST_IOU)),
        "named": len(right),
        "labels": dict(Counter(thing.label for thing in things).most_common()),
        "verdicts": [(thing.confidence, i in right) for i, thing in enumerate(things) if thing.is_named],
    }


def evaluate_objects(
    sources: Sequence[str],
    boxes: Path | None,
    flats: int,
    left_out: Sequence[str],
    output: Path | None,
    settings: Settings,
) -> dict[str, Any]:
    if boxes and len(sources) > 1:
        raise InputError("--boxes holds the truth of one source. Give one, or put a boxes.json in each one's folder.")
    places: dict[str, BoxedScene] = {}
    for source in map(absolute, sources):
        if source == "demo":
            places |= {
                f"flat-{seed}": BoxedScene(source, seed, None) for seed in range(settings.seed, settings.seed + flats)
            }
            continue
        own = Path(source) / "boxes.json"
        name = Path(source).stem if Path(source).stem not in places else f"{Path(source).stem}-{len(places)}"
        places[name] = BoxedScene(source, settings.seed, boxes.resolve() if boxes else own if own.exists() else None)
    jobs = {
        name: partial(_judge_place, place, left_out, output and output.resolve() / name)
        for name, place in places.items()
    }
    outcomes = run_jobs(jobs, settings)
    verdicts = [verdict for counts in outcomes.results.values() for verdict in counts["verdicts"]]
    return {
        "places": {name: _scores([counts]) | {"labels": counts["labels"]} for name, counts in outcomes.results.items()},
        "pooled": _scores(list(outcomes.results.values())),
        "reliability": reliability(verdicts),
        "failed": outcomes.failed,
    }


def _scores(counts: Sequence[dict[str, Any]]) -> dict[str, float]:
    verdicts = [verdict for own in counts for verdict in own["verdicts"]]
    unnamed = sum(own["unnamed"] for own in counts)
    return instance_scores(counts) | {"unnamed": unnamed, "calibration_error": calibration_error(verdicts)}


def _judge_place(place: BoxedScene, left_out: Sequence[str], folder: Path | None, settings: Settings) -> dict[str, Any]:
    source, settings = scene_of(place.source), settings.changed(seed=place.seed)
    boxes, aligned_from_source = place.truth()  # first, so that a source with no truth costs no mapping
    built = map_once(source, folder, settings) if folder else build_map(source, None, settings)
    source_from_map = np.linalg.inv(built.map_from_source)
    aligned_from_source = checked_alignment(boxes, aligned_from_source, poses.apply(source_from_map, built.points))
    boxes += placed_boxes(source, aligned_from_source, settings)
    aligned_from_map = aligned_from_source @ source_from_map
    return judge(built.objects, boxes, aligned_from_map, left_out)
