"""Semantic and instance segmentation of ScanNet rooms and demo flats."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.assembly.map_sources import open_for_mapping
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import fingerprint, json_cached
from agent3d_ros.app.map import build_map, mapped
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.ceiling import TrueLabels
from agent3d_ros.evaluation.instances import NOT_FURNITURE, count_instances, instance_scores
from agent3d_ros.evaluation.scannet import (
    NYU40_IDS,
    ScanNetRoom,
    class_iou,
    confusion,
    find_rooms,
    mean_iou,
    nearest_within,
)
from agent3d_ros.evaluation.truth import true_objects
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.vlm.client import Vlm

# Where ScanNet's own table of names differs from what scannet20.yaml calls a thing.
_FLAT_CLASSES = {"wardrobe": "otherfurniture", "tv stand": "otherfurniture"}


@dataclass(frozen=True)
class FlatRoom:
    """A demo flat with its truth in ScanNet's form."""

    seed: int

    def truth(self) -> tuple[Array, Array, Array | None]:
        things, labels = true_objects("demo", self.seed), load_labels("scannet20")
        classes = [labels.index_of(_FLAT_CLASSES.get(thing.label, thing.label)) for thing in things]
        instance = np.repeat(np.arange(len(things)), [len(thing.points) for thing in things])
        points = np.concatenate([thing.points for thing in things])
        # A scan has no vertices on backs, insides and undersides, so only what is open to the room at large is kept.
        rays = np.array([(x, y, 0.6) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1), (0, 0))], np.float32)
        renderer = Renderer(generate_flat(self.seed).mesh)
        gaps = renderer.distances(points[:, None] + 0.005 * rays, rays)
        kept = (np.isfinite(gaps) & (gaps > 0.3)).any(axis=1)
        return points[kept], np.array([-1 if c is None else c for c in classes])[instance[kept]], instance[kept]


def score_map(semantic_map: SemanticMap, room: ScanNetRoom | FlatRoom) -> dict[str, Any]:
    """For a map with the scannet20 labels. `mapped` is the percentage of the true vertices that it reaches."""
    vertices, label, instance = room.truth()
    nearest = nearest_within(semantic_map.points, poses.apply(semantic_map.map_from_source, vertices))
    predicted = np.append(semantic_map.point_labels, -1)[nearest]
    result = {
        "confusion": confusion(label, np.where(predicted < len(NYU40_IDS), predicted, -1)).tolist(),
        "mapped": float(100 * np.mean(nearest < len(semantic_map.points))),
    }
    if instance is not None:
        furniture = np.append([name not in NOT_FURNITURE for name in semantic_map.labels], False)[label]
        result["counts"] = count_instances(semantic_map, nearest, np.where(furniture, instance, -1), label)
    return result


def evaluate_segmentation(
    source: Path, flats: int, output: Path | None, settings: Settings, ceiling: bool = False
) -> dict[str, Any]:
    """`source` is a folder of ScanNet rooms, or `demo` for that many flats. With `ceiling`, the truth is the VLM."""
    rooms: dict[str, ScanNetRoom | FlatRoom] = (
        {f"flat-{seed}": FlatRoom(seed) for seed in range(settings.seed, settings.seed + flats)}
        if str(source) == "demo"
        else {room.name: room for room in find_rooms(source.resolve())}
    )
    jobs = {
        name: partial(_ceiling_of, room) if ceiling else partial(_score_room, room, output and output.resolve() / name)
        for name, room in rooms.items()
    }
    outcomes = run_jobs(jobs, settings.changed(labels="scannet20"))
    matrices = {name: np.array(room.pop("confusion")) for name, room in outcomes.results.items()}
    counts = {name: room.pop("counts") for name, room in outcomes.results.items() if "counts" in room}
    pooled, names = np.sum(list(matrices.values()), axis=0), load_labels("scannet20").names
    return {
        "miou": mean_iou(pooled),
        "classes": {name: float(iou) for name, iou in zip(names, class_iou(pooled), strict=True) if not np.isnan(iou)},
        "rooms": {name: {"miou": mean_iou(matrices[name]), **room} for name, room in outcomes.results.items()},
        "instances": {name: instance_scores([own]) for name, own in counts.items()}
        | ({"pooled": instance_scores(list(counts.values()))} if len(counts) > 1 else {}),
        "failed": outcomes.failed,
        "ceiling": ceiling,
    }


def _score_room(room: ScanNetRoom | FlatRoom, folder: Path | None, settings: Settings) -> dict[str, Any]:
    source: str | Path = room.scan if isinstance(room, ScanNetRoom) else "demo"
    settings = settings if isinstance(room, ScanNetRoom) else settings.changed(seed=room.seed)

    def score() -> dict[str, Any]:
        built = build_map(source, folder, settings)
        return score_map(built, room) | {"seconds": sum(built.provenance.timings.values())}

    key = fingerprint(room.scan.parent if isinstance(room, ScanNetRoom) else source, settings)
    return json_cached(folder.with_suffix(".json"), key, score) if folder else score()


def _ceiling_of(room: ScanNetRoom | FlatRoom, settings: Settings) -> dict[str, Any]:
    source: str | Path = room.scan if isinstance(room, ScanNetRoom) else "demo"
    labeller = "mixed" if settings.labeller == "mixed" else "vlm"
    settings = settings.changed(labeller=labeller, planner="coverage", vlm_cache=False, seed=getattr(room, "seed", 0))
    scan, (vertices, labels, _) = open_for_mapping(source, settings), room.truth()
    assert isinstance(scan, Scan)
    truth = TrueLabels(poses.apply(scan.map_from_source, vertices), labels, load_labels("scannet20").names)
    built = mapped(lambda: scan, str(source), settings, parts := Parts(settings, vlm=Vlm(truth, settings)))
    tokens = parts.vlm.usage.input_tokens + parts.vlm.usage.output_tokens
    return score_map(built, room) | {"seconds": sum(built.provenance.timings.values()), "tokens": tokens}
