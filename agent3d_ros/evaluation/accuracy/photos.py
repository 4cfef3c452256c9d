"""Labels and small things in a gallery: a frame folder of unrelated photos with true labels."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.evaluation.metrics import MATCH_M, calibration_error, confusion, iou_by_name, mean_iou
from agent3d_ros.evaluation.running import Figures, map_of
from agent3d_ros.evaluation.truth.boxes import TrueBox, read_boxes
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Capture, Drops
from agent3d_ros.sources.scans.scan import Scan

LEAST_PIXELS = 300  # a smaller true thing need not be found


def evaluate_photos(folder: Path, output: Path | None, settings: Settings) -> Figures:
    """Two maps are made: one with the gallery's classes, and one with the settings' labels for the small things."""
    classes = folder / "classes.txt"
    things_file = folder / "small-things.json"
    truths = sorted((folder / "label40").glob("*.png"))
    if not (classes.is_file() and truths):
        raise InputError(f"{folder} is no gallery: it needs classes.txt and label40/*.png. See docs/evaluation.md.")
    boxes = read_boxes(things_file)[0] if things_file.exists() else None
    photos = _photos(folder, len(truths), settings)
    settings = settings.changed(views=settings.views or len(photos))

    built = map_of(folder, output and output / "classes", settings.changed(labels=str(classes)))
    tree = cKDTree(built.points)
    matrix = np.zeros((len(built.labels), len(built.labels) + 1), int)
    for number, capture in photos.items():
        matrix += _confusion(built, tree, capture.frame(), truths[number])
    result = {"photos": len(photos), "miou": mean_iou(matrix), "classes": iou_by_name(matrix, built.labels)}
    if boxes is not None:
        built = map_of(folder, output and output / "things", settings)
        names = {box.label for box in boxes}
        things = [thing for thing in built.objects if thing.label in names]
        own = [box for box in boxes if box.frame in photos]
        result["small_things"] = score_small_things(things, own, np.linalg.inv(built.map_from_source))
    return result


def score_small_things(things: Sequence[MapObject], boxes: Sequence[TrueBox], source_from_map: Array) -> Figures:
    centers = poses.apply(source_from_map, np.reshape([thing.center for thing in things], (-1, 3)))
    labels = np.array([thing.label for thing in things], str)
    is_hit = np.zeros((len(things), len(boxes)), bool)
    for column, box in enumerate(boxes):
        is_hit[:, column] = (labels == box.label) & box.holds(centers)
    is_right = np.count_nonzero(is_hit, axis=1) > 0
    is_large = np.array([box.pixels >= LEAST_PIXELS for box in boxes], bool)
    verdicts = list(zip((thing.confidence for thing in things), is_right.tolist(), strict=True))
    return {
        "true": int(is_large.sum()),
        "predicted": len(things),
        "precision": float(is_right.sum() / max(len(things), 1)),
        "recall": float(is_hit[:, is_large].any(axis=0).sum() / max(is_large.sum(), 1)),
        "calibration_error": calibration_error(verdicts),
    }


def _photos(folder: Path, count: int, settings: Settings) -> dict[int, Capture]:
    """The photos between --from and --until, by their place in the folder."""
    recording = open_source(folder, settings, needs_color=True)
    captures = [] if isinstance(recording, Scan) else list(recording.captures(Drops()))
    if len(captures) != count:
        raise InputError(f"{folder} has {len(captures)} posed photos and {count} in label40. Give each photo one.")
    return {
        number: capture
        for number, capture in enumerate(captures)
        if settings.from_s <= capture.stamp_s - captures[0].stamp_s <= (settings.until_s or math.inf)
    }


def _confusion(built: SemanticMap, tree: cKDTree, frame: Frame, truth_file: Path) -> Array:
    ids = cv2.imread(str(truth_file), cv2.IMREAD_UNCHANGED)
    if ids is None or ids.shape != frame.depth_m.shape:
        raise InputError(f"{truth_file} must be a picture of class numbers, of its photo's size. Write it again.")
    points, is_measured = frame.points()
    nearest = tree.query(poses.apply(built.map_from_source, points), distance_upper_bound=MATCH_M, workers=-1)[1]
    predicted = np.full(ids.shape, -1)
    predicted[is_measured] = np.append(built.point_labels, -1)[nearest]
    truth = np.where(ids <= len(built.labels), ids.astype(int) - 1, -1)
    return confusion(truth.ravel(), predicted.ravel(), len(built.labels))
