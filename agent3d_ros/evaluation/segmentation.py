"""Semantic segmentation of ScanNet rooms."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.errors import Agent3DError, BudgetError
from agent3d_ros.evaluation.scannet import Room, class_iou, confusion, find_rooms, mean_iou, nearest_within
from agent3d_ros.geometry import poses
from agent3d_ros.geometry.camera import Array
from agent3d_ros.mapping.semantic_map import SemanticMap
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.pipeline import build_map
from agent3d_ros.progress import track
from agent3d_ros.settings import Settings

log = logging.getLogger(__name__)


def score_map(semantic_map: SemanticMap, room: Room) -> tuple[Array, float]:
    """The confusion matrix of a map with the scannet20 labels, and the percentage of vertices that it has a point near."""
    vertices, truth = room.true_labels()
    nearest = nearest_within(semantic_map.points, poses.apply(semantic_map.map_from_source, vertices))
    return confusion(truth, np.append(semantic_map.point_labels, -1)[nearest]), float(
        100 * np.mean(nearest < len(semantic_map.points))
    )


def evaluate_segmentation(folder: Path, settings: Settings) -> dict[str, Any]:
    settings = settings.model_copy(update={"labels": "scannet20"})
    rooms, matrices, scores = find_rooms(folder), [], {}
    failed: dict[str, str] = {}
    for room in track(rooms, "Rooms", len(rooms)):
        try:
            built = build_map(room.scan, settings=settings)
            matrix, mapped = score_map(built, room)
        except Agent3DError as error:
            if isinstance(error, BudgetError) or len(failed) == len(rooms) - 1:
                raise
            log.warning("%s is left out: %s", room.name, error)
            failed[room.name] = str(error)
            continue
        matrices.append(matrix)
        scores[room.name] = {
            "miou": mean_iou(matrix),
            "mapped": mapped,
            "seconds": sum(built.provenance.timings.values()),
        }
    pooled = np.sum(matrices, axis=0)
    classes = {
        name: float(iou)
        for name, iou in zip(load_labels("scannet20").names, class_iou(pooled), strict=True)
        if not np.isnan(iou)
    }
    return {"miou": mean_iou(pooled), "classes": classes, "rooms": scores, "failed": failed}
