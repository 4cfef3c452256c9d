"""True boxes: from a file, from a source that knows its objects, or of the models that --place adds."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.truth.objects import kind_of, true_objects
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.placing import placed_models

log = logging.getLogger(__name__)
GROWN_M = 0.1


@dataclass(frozen=True, eq=False)
class TrueBox:
    """`bounds` are the lowest and the highest corner. `frame` and `pixels` are for the things in a photo."""

    label: str
    bounds: Array
    frame: int = 0
    pixels: int = 0
    id: int | None = None

    def holds(self, points: Array) -> Array:
        return ((points >= self.bounds[0] - GROWN_M) & (points <= self.bounds[1] + GROWN_M)).all(axis=-1)


@dataclass(frozen=True)
class BoxedScene:
    """`boxes` is a file of true boxes. Without one, the source knows its own objects."""

    source: str
    seed: int
    boxes: Path | None

    def truth(self) -> tuple[list[TrueBox], Array]:
        """The boxes, and `aligned_from_source`."""
        if self.boxes:
            boxes, aligned_from_source = read_boxes(self.boxes)
            return [replace(box, label=kind_of(box.label)) for box in boxes], aligned_from_source
        things = true_objects(self.source, self.seed)
        return [TrueBox(thing.label, bounds_around(thing.points)) for thing in things], np.eye(4)


def bounds_around(points: Array) -> Array:
    return np.array([points.min(axis=0), points.max(axis=0)])


def read_boxes(path: Path) -> tuple[list[TrueBox], Array]:
    """The boxes, and `aligned_from_world`, which takes the source's points to the frame of the boxes."""
    try:
        document = json.loads(read_text(path))
        document = document if isinstance(document, dict) else {"objects": document}
        boxes = [_box(entry) for entry in document["objects"]]
        return boxes, np.asarray_chkfinite(document.get("aligned_from_world", np.eye(4)), float).reshape(4, 4)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is no list of true boxes ({error!r}). Each needs label, center and size. See docs/evaluation.md."
        ) from error


def _box(entry: dict) -> TrueBox:
    center, size = np.asarray_chkfinite([entry["center"], entry["size"]], float).reshape(2, 3)
    bounds = np.array([center - size / 2, center + size / 2])
    label = entry["label"]
    if not isinstance(label, str) or not label.strip():
        raise ValueError("a label is empty or no text")
    return TrueBox(label.strip(), bounds, int(entry.get("frame", 0)), int(entry.get("pixels", 0)), entry.get("id"))


def placed_boxes(source: str, aligned_from_source: Array, settings: Settings) -> list[TrueBox]:
    """The truth of what --place adds. A mesh is named by its file, or else by its folder."""
    if not settings.place:
        return []
    scan = open_as_scan(source, settings.changed(place=""))
    aligned_from_map = aligned_from_source @ np.linalg.inv(scan.map_from_source)
    boxes = []
    for path, model in placed_models(scan, settings.place):
        name = path.stem if kind_of(path.stem) in load_labels("indoor").names else path.parent.name
        boxes.append(TrueBox(kind_of(name), bounds_around(poses.apply(aligned_from_map, model.vertices))))
    return boxes


def alignment_of(built: SemanticMap, boxes: Sequence[TrueBox], aligned_from_source: Array) -> Array:
    """`aligned_from_map`, which takes a map to the frame of its true boxes."""
    source_from_map = np.linalg.inv(built.map_from_source)
    return checked_alignment(boxes, aligned_from_source, poses.apply(source_from_map, built.points)) @ source_from_map


def checked_alignment(boxes: Sequence[TrueBox], aligned_from_source: Array, points: Array) -> Array:
    """Some copies of ScanNet's scans have been aligned already, and come with the same boxes and matrix."""
    points = points[:: 1 + len(points) // 2000]

    def share_in_boxes(moved: Array) -> float:
        return float(np.any([box.holds(moved) for box in boxes], axis=0).mean())

    share_if_aligned = share_in_boxes(poses.apply(aligned_from_source, points))
    if share_in_boxes(points) > share_if_aligned + 0.2:
        log.warning("The source already lies in the frame of its boxes, so aligned_from_world is not applied.")
        return np.eye(4)
    if not share_if_aligned:
        raise InputError(
            "No true box holds any of the map. Check that they are of this source, and aligned_from_world."
        )
    return aligned_from_source
