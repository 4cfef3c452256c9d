"""Semantic segmentation of ScanNet rooms."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.batches import fingerprint, remembered
from agent3d_ros.evaluation.scannet import Room, class_iou, confusion, find_rooms, mean_iou, nearest_within
from agent3d_ros.geometry import poses
from agent3d_ros.geometry.camera import Array
from agent3d_ros.jobs import run_jobs
from agent3d_ros.mapping.semantic_map import SemanticMap
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.pipeline import build_map
from agent3d_ros.settings import Settings


def score_map(semantic_map: SemanticMap, room: Room) -> tuple[Array, float]:
    """The confusion matrix of a map with the scannet20 labels, and the percentage of vertices that it reaches."""
    vertices, truth = room.true_labels()
    nearest = nearest_within(semantic_map.points, poses.apply(semantic_map.map_from_source, vertices))
    return confusion(truth, np.append(semantic_map.point_labels, -1)[nearest]), float(
        100 * np.mean(nearest < len(semantic_map.points))
    )


def evaluate_segmentation(folder: Path, output: Path | None, settings: Settings) -> dict[str, Any]:
    jobs = {
        room.name: partial(_score_room, room, output and output.resolve() / room.name)
        for room in find_rooms(folder.resolve())
    }
    outcomes = run_jobs(jobs, settings.model_copy(update={"labels": "scannet20"}))
    matrices = {name: np.array(room.pop("confusion")) for name, room in outcomes.results.items()}
    pooled = np.sum(list(matrices.values()), axis=0)
    classes = {
        name: float(iou)
        for name, iou in zip(load_labels("scannet20").names, class_iou(pooled), strict=True)
        if not np.isnan(iou)
    }
    rooms = {name: {"miou": mean_iou(matrices[name]), **room} for name, room in outcomes.results.items()}
    return {"miou": mean_iou(pooled), "classes": classes, "rooms": rooms, "failed": outcomes.failed}


def _score_room(room: Room, folder: Path | None, settings: Settings) -> dict[str, Any]:
    def score() -> dict[str, Any]:
        built = build_map(room.scan, folder, settings)
        matrix, mapped = score_map(built, room)
        return {"confusion": matrix.tolist(), "mapped": mapped, "seconds": sum(built.provenance.timings.values())}

    return (
        remembered(folder.with_suffix(".json"), fingerprint(room.scan.parent, settings), score) if folder else score()
    )
