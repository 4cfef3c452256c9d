"""ScanNet's folder layout and its semantic segmentation score."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry.camera import Array

NYU40_IDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36, 39)  # in the order of scannet20.yaml
MATCH_M = 0.1
_INSTANCE_FILES = (".aggregation.json", "_vh_clean_2.*.segs.json")


@dataclass(frozen=True)
class ScanNetRoom:
    name: str
    scan: Path
    labelled: Path

    def true_labels(self) -> tuple[Array, Array]:
        """The vertices, and the class of each: an index into NYU40_IDS, or -1."""
        try:
            loaded = trimesh.load_scene(self.labelled, process=False).geometry.popitem()[1]
            ids = np.ravel(loaded.metadata["_ply_raw"]["vertex"]["data"]["label"])
        except (ValueError, LookupError) as error:
            raise InputError(
                f"{self.labelled} is damaged, or its vertices have no 'label'. Download it again."
            ) from error
        matches = ids[:, None] == np.array(NYU40_IDS)
        return np.asarray(loaded.vertices), np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    def true_instances(self) -> list[tuple[str, Array]]:
        """The name and the vertex mask of each object; none if the room lacks its aggregation or segs file."""
        groups, segments = (next(self.scan.parent.glob(f"{self.name}{end}"), None) for end in _INSTANCE_FILES)
        if not (groups and segments):
            return []
        try:
            segment = np.array(json.loads(read_text(segments))["segIndices"])
            return [(g["label"], np.isin(segment, g["segments"])) for g in json.loads(read_text(groups))["segGroups"]]
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{groups} or {segments.name} is damaged. Download them again.") from error

    def truth(self) -> tuple[Array, Array, Array | None]:
        """As `true_labels`, and each vertex's instance or -1 where the room has instances."""
        vertices, label = self.true_labels()
        instance = np.full(len(vertices), -1)
        for number, (_, own) in enumerate(self.true_instances()):
            instance[own] = number
        return vertices, label, instance if instance.max() >= 0 else None


def find_rooms(folder: Path) -> list[ScanNetRoom]:
    truths = sorted(folder.rglob("*.labels.ply"))
    if not truths:
        raise InputError(
            f"{folder} holds no ScanNet room. Each needs NAME_vh_clean_2.ply and NAME_vh_clean_2.labels.ply."
        )
    scans = [truth.with_name(truth.name.replace(".labels.ply", ".ply")) for truth in truths]
    return [
        ScanNetRoom(scan.stem.removesuffix("_vh_clean_2"), scan, truth)
        for scan, truth in zip(scans, truths, strict=True)
    ]


def nearest_within(points: Array, vertices: Array) -> Array:
    """For each vertex the nearest point within MATCH_M, or `len(points)`."""
    return cKDTree(points).query(vertices, distance_upper_bound=MATCH_M, workers=-1)[1]


def confusion(truth: Array, predicted: Array, classes: int = len(NYU40_IDS)) -> Array:
    """True classes × predicted ones, with a last column for misses. Vertices whose truth is -1 are skipped."""
    scored = truth >= 0
    cells = truth[scored] * (classes + 1) + np.where(predicted[scored] < 0, classes, predicted[scored])
    return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def class_iou(matrix: Array) -> Array:
    """In percent; NaN for a class that the ground truth lacks."""
    right, true = np.diag(matrix), matrix.sum(axis=1)
    return np.where(true > 0, 100 * right / np.maximum(true + matrix.sum(axis=0)[:-1] - right, 1), np.nan)


def mean_iou(matrix: Array) -> float:
    return float(np.nanmean(class_iou(matrix)))
