"""Print the weights of agent3d_ros/mapping/objects/confidence.py: python scripts/fit_confidence.py DATA OUT

DATA holds the data sets that docs/figures.md names, and OUT keeps the maps. Each curve is fitted on what the curves
before it give. It takes the measures that confidence.py lists for it.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from confidence_places import Place, places
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.evaluation.accuracy.named_objects import judge_names
from agent3d_ros.evaluation.accuracy.objects import bounds_of
from agent3d_ros.evaluation.metrics import LEAST_IOU, box_iou, one_to_one
from agent3d_ros.evaluation.truth.objects import same_kind
from agent3d_ros.mapping.geometry.storeys import find_floors
from agent3d_ros.mapping.instances.objectness import objectness_of
from agent3d_ros.mapping.objects import confidence
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.objects.confidence import LogisticModel
from agent3d_ros.mapping.objects.naming import GroupNames
from agent3d_ros.mapping.semantics.chunks import chunks_of
from agent3d_ros.mapping.semantics.label_fusion import Fusion, voted
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.objects import MapObject, shaped

RIDGE = 1.0  # on measures of unit spread
POOR_IOU, GOOD_IOU = 0.15, 0.55  # between these, a proposal is partly right


@dataclass(frozen=True, eq=False)
class Examples:
    """`evidence` has an array for each measure. `outcome` is from 0 to 1, or NaN where the truth does not tell."""

    evidence: dict[str, Array]
    outcome: Array
    place: Place


def fusions_of(place: Place) -> Iterator[tuple[Fusion, Array]]:
    """For each chunk, with the mask of its core's voxels."""
    built = place.built
    floors = find_floors(built.geometry, built.trajectory, built.floors_z)
    for chunk in chunks_of(built.geometry, set(built.geometry.blocks), built.floors_z):
        views = [each for each in built.observations if len(each.view.shows(chunk.part.points[::20])[0])]
        yield Fusion(chunk.part, views, built.label_set, floors[chunk.storey], voted), chunk.in_core()


def proposal_examples(place: Place, fusion: Fusion, are_named: bool) -> Examples:
    groups = fusion.proposed
    objectness = objectness_of(groups, fusion.regions.descriptors)
    names = GroupNames.of(groups, fusion.regions.probabilities, fusion.beliefs, fusion.labels)
    label = names.likeliest
    centers = poses.apply(place.aligned_from_map, groups.patches.centers)
    floors_z = centers[:, 2] - groups.patches.heights
    bounds = []
    for group, index in zip(groups.members, label, strict=True):
        bounds.append(np.percentile(centers[group], [1, 99], axis=0) + np.array([[-VOXEL_M], [VOXEL_M]]) / 2)
        if fusion.labels.labels[index].stands and groups.patches.heights[group].min() < 0.8:
            bounds[-1][0, 2] = floors_z[group].mean()
    iou = box_iou(bounds, [box.bounds for box in place.boxes])
    if not are_named:
        return Examples(objectness._asdict(), _graded(iou), place)
    is_kind = np.array([[same_kind(name, box.label) for box in place.boxes] for name in fusion.labels.names])[label]
    is_told = is_kind.any(axis=1) | (iou.max(axis=1) > LEAST_IOU) | place.is_complete
    evidence = names.evidence(label, confidence.PROPOSAL_IS_THING.chance(objectness), objectness)
    return Examples(evidence._asdict(), np.where(is_told, _graded(iou * is_kind), np.nan), place)


def _graded(iou: Array) -> Array:
    return np.clip((iou.max(axis=1) - POOR_IOU) / (GOOD_IOU - POOR_IOU), 0, 1)


def candidate_examples(place: Place, found: Sequence[tuple[Candidate, VoxelMap]], are_named: bool) -> Examples:
    """The candidates are all small, or all large."""
    things = [_as_object(candidate, part, place) for candidate, part in found]
    bounds = [bounds_of(thing, place.aligned_from_map) for thing in things]
    iou = box_iou(bounds, [box.bounds for box in place.boxes])
    outcomes: Sequence[bool | None]
    is_small = found[0][0].is_small
    small = [box for box in place.boxes if np.ptp(box.bounds, axis=0).max() < 1.2 * SMALL_M]
    are_in_small_boxes = [any(box.holds(own.mean(axis=0)) for box in small) for own in bounds]
    if are_named and is_small and place.pixels:  # the photos' truth merges small things that touch
        kinds = [[box for box in place.boxes if same_kind(thing.label, box.label)] for thing in things]
        pairs = zip(kinds, bounds, strict=True)
        outcomes = [any(box.holds(own.mean(axis=0)) for box in boxes) if boxes else None for boxes, own in pairs]
    elif are_named:
        outcomes = judge_names(things, place.boxes, place.aligned_from_map)
        outcomes = [bool(each) for each in outcomes] if place.is_complete else outcomes
        if is_small:  # a lamp's shade has the lamp's name and place, but is no object
            are_whole = np.logical_or(are_in_small_boxes, iou.max(axis=1) >= LEAST_IOU)
            outcomes = [each and is_whole for each, is_whole in zip(outcomes, are_whole, strict=True)]
    elif not is_small:
        matched = dict(one_to_one(iou, iou >= LEAST_IOU))
        outcomes = [i in matched for i in range(len(things))]
    elif place.pixels:
        outcomes = [place.is_loose_thing(candidate.points) for candidate, _ in found]
    else:
        # People who label a real room leave out most of its small things. No truth has each book of a row.
        are_told = [place.is_complete and not candidate.evidence[1].pile for candidate, _ in found]
        outcomes = np.where(are_told, are_in_small_boxes, None).tolist()
    evidence: list[Any] = [candidate.evidence[are_named] for candidate, _ in found]
    measures = dict(zip(evidence[0]._fields, np.array(evidence).T, strict=True))
    return Examples(measures, np.array(outcomes, float), place)


def _as_object(candidate: Candidate, part: VoxelMap, place: Place) -> MapObject:
    points, spacing_m = (
        (part.points[candidate.voxels], VOXEL_M) if candidate.points is None else (candidate.points, 0.01)
    )
    label = place.built.labels[candidate.label]
    return shaped(0, label, candidate.named, candidate.views, points, spacing_m, candidate.floor_z)


def fit(model: LogisticModel, examples: Sequence[Examples]) -> None:
    """Logistic regression with a ridge. It changes the model."""
    names = list(model.weights)
    measures = np.vstack([np.column_stack([each.evidence[name] for name in names]) for each in examples])
    outcomes = np.concatenate([each.outcome for each in examples])
    weights = np.concatenate([np.full(len(each.outcome), each.place.weight) for each in examples])
    is_told = np.isfinite(outcomes)
    measures = np.column_stack([measures, np.ones(len(measures))])[is_told]
    outcomes, weights = outcomes[is_told], weights[is_told]
    ridge = RIDGE * measures.var(axis=0)

    def cost(fitted: Array) -> tuple[float, Array]:
        odds = measures @ fitted
        loss = -weights @ (outcomes * log_expit(odds) + (1 - outcomes) * log_expit(-odds))
        return loss + ridge @ fitted**2, (weights * (expit(odds) - outcomes)) @ measures + 2 * ridge * fitted

    *fitted, model.bias = minimize(cost, np.zeros(len(names) + 1), jac=True).x.round(2).tolist()
    model.weights = dict(zip(names, fitted, strict=True))


def examples_for(name: str, place: Place, fusions: Sequence[tuple[Fusion, Array]]) -> list[Examples]:
    stage, _, question = name.partition("_IS_")
    if stage == "PROPOSAL":
        return [proposal_examples(place, fusion, question == "NAMED") for fusion, _ in fusions]
    found = [
        (candidate, fusion.part)
        for fusion, in_core in fusions
        for candidate in (fusion.small_candidates() if stage == "SMALL" else fusion.large_candidates())
        if in_core[candidate.voxels].mean() > 0.5
    ]
    return [candidate_examples(place, found, question == "NAMED")] if found else []


def main(data: Path, output: Path) -> None:
    fusions = {place: list(fusions_of(place)) for place in places(data, output)}
    for name, model in vars(confidence).items():
        if isinstance(model, LogisticModel):
            fit(model, [each for place, own in fusions.items() for each in examples_for(name, place, own)])
            weights = ", ".join(f"{measure}={weight}" for measure, weight in model.weights.items())
            print(f"{name} = LogisticModel(bias={model.bias}, {weights})")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
