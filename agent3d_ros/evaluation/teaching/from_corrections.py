"""Corrections on the first half of a recording, and the names that they give on its second half."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.accuracy.named_objects import LIKE_SIZE, judge_names, name_scores, scored
from agent3d_ros.evaluation.running import Figures, map_of
from agent3d_ros.evaluation.truth.boxes import BoxedScene, TrueBox, alignment_of
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.teaching.renaming import recogniser_of_map
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import FusionSettings, Settings

LEAST_POINTS = 20  # of a half's map lie in a true box that it shows


def evaluate_corrections(source: Path, boxes: Path, output: Path | None, settings: Settings) -> Figures:
    """The second half is a map of its own, so it gains nothing from the first but the examples."""
    whole = map_of(source, output, settings)
    true_boxes, aligned_from_source = BoxedScene(str(source), 0, boxes).truth()
    aligned_from_map = alignment_of(whole, true_boxes, aligned_from_source)
    mapper = partial(Mapper, settings.only(FusionSettings), whole.model_labels, floors_z=whole.floors_z)
    first, second = halves_of(whole)
    corrected = corrected_by(true_boxes, aligned_from_map, fused(first, mapper()))
    examples = [replace(each, object=-1) for each in recogniser_of_map(corrected).examples]
    maps = {"untaught": fused(second, mapper()), "taught": fused(second, mapper(), examples)}
    points = poses.apply(aligned_from_map, maps["untaught"].points)
    shown = [box for box in scored(true_boxes) if np.sum(box.holds(points)) >= LEAST_POINTS]
    figures: Figures = {name: _scores(built, true_boxes, len(shown), aligned_from_map) for name, built in maps.items()}
    return figures | {"corrections": len(examples), "renamed": sum(each.is_taught for each in maps["taught"].objects)}


def halves_of(built: SemanticMap) -> tuple[list[Observation], list[Observation]]:
    in_order = sorted(built.observations, key=lambda each: each.view.stamp_s or 0.0)
    if len(in_order) < 2 or built.provenance.start_s is None:
        raise InputError("Give a recording with at least two views: a bag or a folder of frames.")
    return in_order[: len(in_order) // 2], in_order[len(in_order) // 2 :]


def fused(observations: Sequence[Observation], mapper: Mapper, examples: Sequence[Example] = ()) -> SemanticMap:
    """A map of these views alone."""
    mapper.teach(examples)
    for observation in observations:
        view = mapper.integrate(observation.view.whole_frame()).view
        mapper.take(replace(observation, view=view))
    mapper.fuse_labels()
    return mapper.snapshot()


def corrected_by(boxes: Sequence[TrueBox], aligned_from_map: Array, built: SemanticMap) -> SemanticMap:
    """As a person would who knows the truth: each object that fills a true box is confirmed or labelled."""
    verdicts = judge_names(built.objects, boxes, aligned_from_map)
    for thing, is_right in zip(list(built.objects), verdicts, strict=True):
        box = box_filled_by(thing, boxes, aligned_from_map)
        if is_right or box:
            with suppress(InputError):  # the truth's word is one for a part of the building
                label = box.label if box and not is_right else thing.likeliest_label
                built = edited(built, [Edit("label", thing.id, label)])
    return built


def box_filled_by(thing: MapObject, boxes: Sequence[TrueBox], aligned_from_map: Array) -> TrueBox | None:
    center = poses.apply(aligned_from_map, np.array(thing.center))
    misfits = {
        box: abs(np.log(max(thing.size) / np.ptp(box.bounds, axis=0).max()))
        for box in scored(boxes)
        if box.holds(center)
    }
    best = min(misfits, key=misfits.__getitem__, default=None)
    return best if best and misfits[best] < np.log(LIKE_SIZE) else None


def _scores(built: SemanticMap, boxes: Sequence[TrueBox], shown: int, aligned_from_map: Array) -> Figures:
    named = [thing for thing in built.objects if thing.is_named]
    verdicts = zip(named, judge_names(named, boxes, aligned_from_map), strict=True)
    return name_scores(
        shown, [(thing.confidence, bool(is_right)) for thing, is_right in verdicts if is_right is not None]
    )
