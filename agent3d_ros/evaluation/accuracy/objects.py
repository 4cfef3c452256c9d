"""A map's objects against true boxes: precision, recall and calibration."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import absolute
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation import metrics
from agent3d_ros.evaluation.accuracy.named_objects import judge_names, name_scores, scored
from agent3d_ros.evaluation.running import Figures, demo_flats, map_of
from agent3d_ros.evaluation.truth.boxes import BoxedScene, TrueBox, alignment_of, bounds_around, placed_boxes
from agent3d_ros.evaluation.truth.objects import same_kind, scene_of
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.settings import Settings

BUILDING = ("wall", "floor", "ceiling")


def evaluate_objects(
    sources: list[str], boxes: Path | None, flats: int, left_out: list[str], output: Path | None, settings: Settings
) -> Figures:
    jobs = {
        name: partial(_judge_scene, scene, left_out, output and output.resolve() / name)
        for name, scene in boxed_scenes(sources, boxes, flats, settings).items()
    }
    outcomes = run_jobs(jobs, settings)
    by_name = {name: _by_name([counts]) for name, counts in outcomes.results.items()}
    return {
        "places": {name: _scores([counts]) | {"labels": counts["labels"]} for name, counts in outcomes.results.items()},
        "pooled": _scores(list(outcomes.results.values())),
        "by_name": by_name | {"pooled": _by_name(list(outcomes.results.values()))},
        "reliability": metrics.reliability([each for own in outcomes.results.values() for each in own["verdicts"]]),
        "failed": outcomes.failed,
    }


def boxed_scenes(sources: list[str], boxes: Path | None, flats: int, settings: Settings) -> dict[str, BoxedScene]:
    if boxes and len(sources) > 1:
        raise InputError("--boxes holds the truth of one source. Give one, or put a boxes.json in each one's folder.")
    scenes: dict[str, BoxedScene] = {}
    for source in map(absolute, sources):
        if source == "demo":
            scenes |= {name: BoxedScene(source, seed, None) for name, seed in demo_flats(flats, settings).items()}
            continue
        path = Path(source)
        name = f"{path.stem}-{len(scenes)}" if path.stem in scenes else path.stem
        file = boxes.resolve() if boxes else path / "boxes.json"
        scenes[name] = BoxedScene(source, settings.seed, file if boxes or file.exists() else None)
    return scenes


def _scores(counts: Sequence[Figures]) -> Figures:
    unnamed = sum(own["unnamed"] for own in counts)
    error = metrics.calibration_error([verdict for own in counts for verdict in own["verdicts"]])
    return metrics.instance_scores(counts) | {"unnamed": unnamed, "calibration_error": error}


def _by_name(counts: Sequence[Figures]) -> Figures:
    verdicts = [verdict for own in counts for verdict in own["name_verdicts"]]
    return name_scores(sum(own["true_by_name"] for own in counts), verdicts)


def _judge_scene(scene: BoxedScene, left_out: Sequence[str], folder: Path | None, settings: Settings) -> Figures:
    source = scene_of(scene.source)
    settings = settings.changed(seed=scene.seed)
    boxes, aligned_from_source = scene.truth()  # first, so that a source with no truth costs no mapping
    built = map_of(source, folder, settings)
    aligned_from_map = alignment_of(built, boxes, aligned_from_source)
    boxes += placed_boxes(source, aligned_from_map @ built.map_from_source, settings)
    counts = judge_objects(built.objects, boxes, aligned_from_map, left_out)
    named = [thing for thing in built.objects if thing.is_named and thing.label not in left_out]
    boxes = scored([box for box in boxes if box.label not in left_out])
    judged = zip(named, judge_names(named, boxes, aligned_from_map), strict=True)
    verdicts = [(thing.confidence, is_right) for thing, is_right in judged if is_right is not None]
    return counts | {"true_by_name": len(boxes), "name_verdicts": verdicts}


def judge_objects(
    things: Sequence[MapObject], boxes: Sequence[TrueBox], aligned_from_map: Array, left_out: Sequence[str]
) -> Figures:
    """Counts as `instance_scores` takes them, and a verdict on each named object: its confidence, and if it is right.

    An object that matches a true box with a label in `left_out` is not counted, and nor is one with such a label.
    """
    ignored = [box.bounds for box in boxes if box.label in left_out]
    boxes = [box for box in boxes if box.label not in (*BUILDING, *left_out)]
    things = [thing for thing in things if thing.label not in left_out]
    bounds = [bounds_of(thing, aligned_from_map) for thing in things]
    is_counted = metrics.box_iou(bounds, ignored).max(axis=1, initial=0) < metrics.LEAST_IOU
    things = [thing for thing, counted in zip(things, is_counted, strict=True) if counted]

    iou = metrics.box_iou(bounds, [box.bounds for box in boxes])[is_counted]
    overlaps = iou >= metrics.LEAST_IOU
    is_named = np.reshape([same_kind(thing.label, box.label) for thing in things for box in boxes], iou.shape)
    right = dict(metrics.one_to_one(iou, overlaps & is_named.astype(bool)))
    return {
        "true": len(boxes),
        "predicted": len(things),
        "unnamed": sum(not thing.is_named for thing in things),
        "matched": len(metrics.one_to_one(iou, overlaps)),
        "named": len(right),
        "labels": dict(Counter(thing.label for thing in things).most_common()),
        "verdicts": [(thing.confidence, i in right) for i, thing in enumerate(things) if thing.is_named],
    }


def bounds_of(thing: MapObject, aligned_from_map: Array) -> Array:
    """Around its oriented box, along the axes of the true boxes."""
    return bounds_around(poses.apply(aligned_from_map, thing.corners))
