"""Print the weights of agent3d_ros/mapping/objects/confidence.py: python scripts/fit_confidence.py DATA OUT

DATA holds the data sets that docs/figures.md names, and OUT keeps the maps. The places below are the tuning
set. Those that docs/figures.md calls held out must never be added.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from agent3d_ros import Settings, load_settings
from agent3d_ros.app.batch.scenes import map_once
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.objects import BUILDING, bounds_of
from agent3d_ros.evaluation.metrics import LEAST_IOU, box_iou, one_to_one
from agent3d_ros.evaluation.truth.boxes import BoxedScene, checked_alignment, placed_boxes, read_boxes
from agent3d_ros.evaluation.truth.objects import same_kind, scene_of
from agent3d_ros.mapping.geometry.storeys import find_floors
from agent3d_ros.mapping.objects.confidence import DetectedEvidence, Evidence, LargeEvidence, StandingEvidence
from agent3d_ros.mapping.semantics.chunks import chunks_of
from agent3d_ros.mapping.semantics.label_fusion import fuse_labels, voted
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.objects import MapObject, shaped
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.small_things import set_down
from agent3d_ros.sources.demo.things import DemoThing
from agent3d_ros.sources.scans.placing import load_model

SCANS = ("scene0000_00", "scene0470_00", "scene0001_00", "scene0003_00")
FLATS = (0, 1, 2)
PHOTOS = 60
RIDGE = 3.0  # on measures of unit spread; chosen by leaving out one place at a time
# These can only speak against a candidate, and the other measures only for it. Blur may do either.
AGAINST = ("misfit", "sprawl", "thickness", "missed", "pile", "furniture")


@dataclass(frozen=True)
class Example:
    """`is_thing` is None where the truth does not tell."""

    evidence: Evidence
    is_right: bool
    is_thing: bool | None


def places(data: Path) -> dict[str, BoxedScene]:
    return {
        "house": BoxedScene(str(data / "house"), 0, None),
        "office": BoxedScene(str(data / "office-rgbd"), 0, data / "office-boxes.json"),
        **{name: BoxedScene(str(data / "scannet" / name), 0, data / "scannet" / name / "boxes.json") for name in SCANS},
        **{f"flat-{seed}": BoxedScene("demo", seed, None) for seed in FLATS},
    }


def settings_for(name: str, place: BoxedScene, data: Path) -> Settings:
    """Two of the flats also get YCB's scanned things, since the flats' own all have sure names."""
    if name not in ("flat-1", "flat-2"):
        return load_settings(seed=place.seed)
    things = list(generate_flat(place.seed).things)
    rng = np.random.default_rng(place.seed)
    entries = []
    supports = cycle([thing for thing in things if thing.label in ("counter", "tv stand", "desk", "dresser", "table")])
    for folder, support in zip(sorted(data.glob("ycb/*/")), supports, strict=False):
        others = [thing for thing in things if thing is not support]
        put = set_down(DemoThing("", load_model(folder)), support, others, rng) if folder.is_dir() else None
        if put:
            things += put
            x, y, _ = put[0].bounds.mean(axis=0)
            entries.append(f"{folder}@{x},{y},{support.bounds[1, 2]},0")
    return load_settings(seed=place.seed, place=";".join(entries))


def candidates_of(built: SemanticMap) -> Iterator[tuple[Evidence, MapObject]]:
    floors = find_floors(built.geometry, built.trajectory, built.floors_z)
    for chunk in chunks_of(built.geometry, set(built.geometry.blocks), built.floors_z):
        in_core = chunk.in_core()
        labelling = fuse_labels(chunk.part, built.observations, built.label_set, floors[chunk.storey], voted)
        for each in labelling.candidates:
            points, spacing_m = (chunk.part.points[each.voxels], 0.04) if each.points is None else (each.points, 0.01)
            if in_core[each.voxels].mean() > 0.5:
                yield each.evidence, shaped(0, built.labels[each.label], 0, each.views, points, spacing_m, each.floor_z)


def examples_in_room(built: SemanticMap, place: BoxedScene, settings: Settings) -> Iterator[Example]:
    boxes, aligned_from_source = place.truth()
    boxes += placed_boxes(place.source, aligned_from_source, settings)
    source_from_map = np.linalg.inv(built.map_from_source)
    aligned_from_source = checked_alignment(boxes, aligned_from_source, poses.apply(source_from_map, built.points))
    boxes = [box for box in boxes if box.label not in BUILDING]
    found = list(candidates_of(built))
    for is_large in (True, False):  # one thing may rightly be a candidate of both kinds
        own = [(evidence, thing) for evidence, thing in found if isinstance(evidence, LargeEvidence) == is_large]
        bounds = [bounds_of(thing, aligned_from_source @ source_from_map) for _, thing in own]
        iou = box_iou(bounds, [box.bounds for box in boxes])
        is_there = iou >= LEAST_IOU
        if not is_large:  # as in the photos, since a centimetre decides the overlap of two mugs
            centers = np.reshape([each.mean(axis=0) for each in bounds], (-1, 3))
            is_there |= np.transpose(
                [box.holds(centers) & (np.ptp(box.bounds, axis=0).max() < SMALL_M) for box in boxes]
            )
        is_named = np.reshape([same_kind(thing.label, box.label) for _, thing in own for box in boxes], iou.shape)
        right = dict(one_to_one(iou, is_there & is_named.astype(bool)))
        matched = dict(one_to_one(iou, is_there))
        for i, (evidence, _) in enumerate(own):
            # People who label a real room leave out most of the small things that a detector has no class for.
            is_told = not (place.boxes and isinstance(evidence, StandingEvidence))
            yield Example(evidence, i in right, (i in right or i in matched) if is_told else None)


def examples_in_photos(built: SemanticMap, gallery: Path) -> Iterator[Example]:
    boxes = read_boxes(gallery / "small-things.json")[0]
    for evidence, thing in candidates_of(built):
        center = poses.apply(np.linalg.inv(built.map_from_source), np.array([thing.center]))[0]
        if own := [box for box in boxes if box.label == thing.label]:
            is_right = any(box.holds(center) for box in own)
            yield Example(evidence, is_right, is_right or None)


def fitted(examples: Sequence[tuple[Evidence, bool]], unused: Sequence[str]) -> dict[str, float]:
    """Logistic regression with a ridge. Gives the bias, and the weights that are not 0."""
    measures = np.array([(*evidence, 1) for evidence, _ in examples])
    signs = np.array([1 if outcome else -1 for _, outcome in examples])
    ranges = {"blur": (None, None)} | dict.fromkeys(AGAINST, (None, 0)) | dict.fromkeys(unused, (0, 0))
    names = examples[0][0]._fields
    bounds = [ranges.get(name, (0, None)) for name in names] + [(None, None)]

    def cost(weights: np.ndarray) -> float:
        return RIDGE * np.sum((weights * measures.std(axis=0)) ** 2) - log_expit(signs * (measures @ weights)).sum()

    *weights, bias = minimize(cost, np.zeros(measures.shape[1]), bounds=bounds).x.round(2).tolist()
    return {"bias": bias} | {name: weight for name, weight in zip(names, weights, strict=True) if weight}


def print_weights(examples: Sequence[Example]) -> None:
    """Whether something is a thing must not hang on how sure its name is."""
    for table, outcome, unused in (("NAMED", "is_right", ()), ("THING", "is_thing", ("belief",))):
        print(f"{table} = {{")
        for kind in (LargeEvidence, DetectedEvidence, StandingEvidence):
            pairs = [(each.evidence, getattr(each, outcome)) for each in examples if isinstance(each.evidence, kind)]
            weights = fitted([pair for pair in pairs if pair[1] is not None], unused)
            arguments = ", ".join(f"{name}={weight}" for name, weight in weights.items())
            print(f"    {kind.__name__}: LogisticModel({arguments}),")
        print("}")


def main(data: Path, output: Path) -> None:
    examples: list[Example] = []
    for name, place in places(data).items():
        settings = settings_for(name, place, data)
        examples += examples_in_room(map_once(scene_of(place.source), output / name, settings), place, settings)
    photos = map_once(data / "gallery", output / "photos", load_settings(views=PHOTOS, until_s=PHOTOS - 1))
    print_weights([*examples, *examples_in_photos(photos, data / "gallery")])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
