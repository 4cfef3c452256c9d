"""The standard scores of labels and objects: IoU, one-to-one matching, precision and recall, and calibration."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.stats import binomtest

from agent3d_ros.core.geometry.camera import Array

MATCH_M = 0.1  # a true vertex takes the label of a map point that is this near
LEAST_IOU = 0.25
THINNEST_M = 0.04  # a rug or a poster has no volume to overlap
BINS = 5  # with the few hundred objects of a data set, finer bins measure mostly chance


def percent(values: Iterable[float]) -> float:
    """Their mean in percent, or 0 if there are none."""
    values = list(values)
    return 100 * sum(values) / max(len(values), 1)


def proportion(count: int, total: int) -> dict[str, float]:
    """With Wilson's 95% interval."""
    low, high = binomtest(count, total).proportion_ci(method="wilson") if total else (0.0, 1.0)
    return {"count": count, "of": total, "share": count / max(total, 1), "low": float(low), "high": float(high)}


def nearest_within(points: Array, vertices: Array, within_m: float = MATCH_M) -> Array:
    """For each vertex the index of the nearest point, or `len(points)` if none is near enough."""
    return cKDTree(points).query(vertices, distance_upper_bound=within_m, workers=-1)[1]


def percent_near(points: Array, reference: Array, within_m: float) -> float:
    return 100 * float(np.mean(nearest_within(reference, points, within_m) < len(reference)))


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """True classes × predicted ones, with a last column for misses. Vertices whose truth is -1 are skipped."""
    scored = truth >= 0
    cells = truth[scored] * (classes + 1) + np.where(predicted[scored] < 0, classes, predicted[scored])
    return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def class_iou(matrix: Array) -> Array:
    """In percent; NaN for a class that the ground truth lacks."""
    right = np.diag(matrix)
    true = matrix.sum(axis=1)
    return np.where(true > 0, 100 * right / np.maximum(true + matrix.sum(axis=0)[:-1] - right, 1), np.nan)


def mean_iou(matrix: Array) -> float:
    return float(np.nanmean(class_iou(matrix)))


def iou_by_name(matrix: Array, names: Sequence[str]) -> dict[str, float]:
    return {name: float(iou) for name, iou in zip(names, class_iou(matrix), strict=True) if not np.isnan(iou)}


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
    """As many allowed pairs as there can be, each row and column in one at most. The IoU only breaks ties."""
    rows, columns = linear_sum_assignment(allowed * (1 + iou / 1000), maximize=True)
    return [(i, j) for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if allowed[i, j]]


def match_masks(predicted: Sequence[Array], true: Sequence[Array]) -> list[tuple[int, int]]:
    iou = np.reshape([np.sum(a & b) / np.sum(a | b) for a in predicted for b in true], (len(predicted), len(true)))
    return one_to_one(iou, iou >= LEAST_IOU)


def instance_scores(counts: Sequence[dict[str, int]]) -> dict[str, float]:
    """Pooled over scenes. The last two also ask for the right label."""
    true, predicted, matched, named = (sum(c[key] for c in counts) for key in ("true", "predicted", "matched", "named"))
    return {
        "true": true,
        "predicted": predicted,
        "precision": matched / max(predicted, 1),
        "recall": matched / max(true, 1),
        "named_precision": named / max(predicted, 1),
        "named_recall": named / max(true, 1),
    }


def reliability(verdicts: Sequence[tuple[float, bool]]) -> list[dict[str, float]]:
    """From each object's confidence and whether it is right: a row for each bin of confidence that has objects."""
    confidence, right = np.reshape(verdicts, (-1, 2)).T
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return [
        {"objects": int(own.sum()), "confidence": float(confidence[own].mean()), "right": float(right[own].mean())}
        for own in (bins == number for number in np.unique(bins))
    ]


def calibration_error(verdicts: Sequence[tuple[float, bool]]) -> float:
    """The expected calibration error: how far, on average, a bin's confidence is from its share of right objects."""
    rows = reliability(verdicts)
    return sum(row["objects"] * abs(row["confidence"] - row["right"]) for row in rows) / max(len(verdicts), 1)
