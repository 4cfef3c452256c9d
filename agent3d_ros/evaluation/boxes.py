"""True boxes, and matching a map's objects with them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.objects import MapObject

log = logging.getLogger(__name__)
LEAST_IOU = 0.25
GROWN_M = 0.1
THINNEST_M = 0.04  # a rug or a poster has no volume to overlap


@dataclass(frozen=True, eq=False)
class TrueBox:
    """`bounds` are the lowest and the highest corner. `frame` and `pixels` are for the things in a photo."""

    label: str
    bounds: Array
    frame: int = 0
    pixels: int = 0
    id: int | None = None

    @classmethod
    def around(cls, label: str, points: Array) -> "TrueBox":
        return cls(label, np.array([points.min(axis=0), points.max(axis=0)]))

    def holds(self, points: Array) -> Array:
        return ((points >= self.bounds[0] - GROWN_M) & (points <= self.bounds[1] + GROWN_M)).all(axis=-1)


def read_boxes(path: Path) -> tuple[list[TrueBox], Array]:
    """The boxes, and `aligned_from_world`, which takes the source's points to the frame of the boxes."""
    try:
        document = json.loads(read_text(path))
        entries = document["objects"] if isinstance(document, dict) else document
        aligned_from_world = document.get("aligned_from_world", np.eye(4)) if isinstance(document, dict) else np.eye(4)
        return [_box(entry) for entry in entries], np.asarray_chkfinite(aligned_from_world, float).reshape(4, 4)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is no list of true boxes ({error!r}). Each needs label, center and size. See docs/evaluation.md."
        ) from error


def _box(entry: dict) -> TrueBox:
    center, size = np.asarray_chkfinite([entry["center"], entry["size"]], float).reshape(2, 3)
    bounds = np.array([center - size / 2, center + size / 2])
    if not isinstance(entry["label"], str) or not entry["label"].strip():
        raise ValueError("a label is empty or no text")
    frame, pixels = int(entry.get("frame", 0)), int(entry.get("pixels", 0))
    return TrueBox(entry["label"].strip(), bounds, frame, pixels, entry.get("id"))


def checked_alignment(boxes: Sequence[TrueBox], aligned_from_source: Array, points: Array) -> Array:
    """Some copies of ScanNet's scans have been aligned already, and come with the same boxes and matrix."""
    points = points[:: 1 + len(points) // 2000]

    def share_in_boxes(moved: Array) -> float:
        return float(np.any([box.holds(moved) for box in boxes], axis=0).mean())

    as_told, as_it_is = share_in_boxes(poses.apply(aligned_from_source, points)), share_in_boxes(points)
    if as_it_is > as_told + 0.2:
        log.warning("The source already lies in the frame of its boxes, so aligned_from_world is not applied.")
        return np.eye(4)
    if not as_told:
        raise InputError(
            "No true box holds any of the map. Check that they are of this source, and aligned_from_world."
        )
    return aligned_from_source


def bounds_of(thing: MapObject, aligned_from_map: Array) -> Array:
    """Around its oriented box, along the axes of the true boxes."""
    corners = poses.apply(aligned_from_map, thing.corners)
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def box_iou(a: Sequence[Array], b: Sequence[Array]) -> Array:
    """Each of the bounds `a` against each of `b`."""
    first, second = _thickened(a)[:, None], _thickened(b)[None]
    overlap = np.minimum(first[..., 1, :], second[..., 1, :]) - np.maximum(first[..., 0, :], second[..., 0, :])
    shared = overlap.clip(0).prod(axis=-1)
    volumes = np.ptp(first, axis=-2).prod(axis=-1) + np.ptp(second, axis=-2).prod(axis=-1)
    return shared / (volumes - shared)


def _thickened(bounds: Sequence[Array]) -> Array:
    boxes = np.reshape(bounds, (-1, 2, 3))
    lack = (THINNEST_M - (boxes[:, 1] - boxes[:, 0])).clip(0) / 2
    return np.stack([boxes[:, 0] - lack, boxes[:, 1] + lack], axis=1)


def one_to_one(iou: Array, allowed: Array) -> list[tuple[int, int]]:
    """As many allowed pairs as there can be, each row and column in one at most."""
    rows, columns = linear_sum_assignment(allowed * (1 + iou / 1000), maximize=True)
    return [(i, j) for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if allowed[i, j]]
