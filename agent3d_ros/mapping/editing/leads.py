"""Places that the views take for a thing, whether or not the map has an object there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.editing.clicks import misfit
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.objects import Crop

STRIDE = 2
LEAST_POINTS = 12  # at that stride
SAMPLES = 60
LEAST_CHANCE = 0.12  # of a mask's likeliest label
MOST_LABELS = 5
SAME_IOU = 0.3
UNDETECTED = 0.5  # what a mask is worth that no detector outlined, since most such are parts of things
HALF_SURE_VIEWS = 1.5  # a place that so many views outline keeps half of its chance
CUT_OFF = 0.6  # what a mask is worth that the photo's edge cuts


@dataclass(frozen=True, eq=False)
class Lead:
    """`points` are a sample of its surface, and `bounds` their corners. `labels` has the likeliest first."""

    crop: Crop
    points: Array
    bounds: Array
    labels: tuple[str, ...]
    chance: float
    is_detected: bool


def leads_in(observation: Observation, labels: LabelSet) -> list[Lead]:
    """From one view's masks: each region, each whole that SAM offered, and each detection. They name view 0."""
    count = observation.region_count
    if not (count and observation.view.has_photo):
        return []
    points, is_measured = observation.view.points(STRIDE)
    regions = observation.regions
    numbers = regions[::STRIDE, ::STRIDE][is_measured]
    sizes = np.bincount(numbers + 1, minlength=count + 1)[1:]
    detection = observation.detected["number"]
    detections = (detection == np.unique(detection[detection >= 0])[:, None]) & (sizes > 0)
    masks = np.unique(np.vstack([np.eye(count, dtype=bool), observation.wholes, detections]), axis=0) & (sizes > 0)
    masks = masks[masks @ sizes >= LEAST_POINTS]
    chances = (masks * sizes) @ observation.probabilities / (masks @ sizes)[:, None]
    chances[:, [bool(label.structure) for label in labels.labels[: chances.shape[1]]]] = 0
    windows = ndimage.find_objects(regions + 1, count)
    boxes = np.array([(w[1].start, w[0].start, w[1].stop, w[0].stop) if w else (0,) * 4 for w in windows])
    boxes = boxes / np.tile(regions.shape[::-1], 2)
    leads = []
    for i in np.flatnonzero(chances.max(axis=1) >= LEAST_CHANCE):
        own = points[np.append(masks[i], False)[numbers]]
        own = own[np.linspace(0, len(own) - 1, SAMPLES).astype(int)]
        bounds = np.sort(own, axis=0)[[1, -2]] + [[-VOXEL_M], [VOXEL_M]]
        likeliest = np.argsort(-chances[i])[:MOST_LABELS]
        box = np.concatenate([boxes[masks[i], :2].min(axis=0), boxes[masks[i], 2:].max(axis=0)])
        fit = np.exp(-2 * misfit(float(np.ptp(bounds, axis=0).max()), labels.labels[likeliest[0]]))
        chance = chances[i, likeliest].sum() * fit * (CUT_OFF if box.min() == 0 or box.max() == 1 else 1)
        is_detected = bool((detections == masks[i]).all(axis=1).any())
        chance = float(chance) * (1 if is_detected else UNDETECTED)
        names = tuple(labels.labels[label].name for label in likeliest)
        crop = Crop(0, tuple(box.round(4).tolist()))
        leads.append(Lead(crop, own.astype(np.float32), bounds, names, chance, is_detected))
    return leads


def agreed(by_view: Sequence[list[Lead]]) -> list[Lead]:
    """One lead for each place. Its chance grows with the number of other views that outline the same place."""
    leads = [lead for own in by_view for lead in own]
    if not leads:
        return []
    view = np.repeat(np.arange(len(by_view)), list(map(len, by_view)))
    bounds = np.array([lead.bounds for lead in leads])
    chances = np.array([lead.chance for lead in leads])
    centers = bounds.mean(axis=1)
    volumes = np.ptp(bounds, axis=1).prod(axis=1)
    near = cKDTree(centers).query_ball_point(centers, np.ptp(bounds, axis=1).max(axis=1) / 2)
    is_taken = np.zeros(len(leads), bool)
    kept = []
    for i in np.argsort(-chances, kind="stable").tolist():
        if is_taken[i]:
            continue
        others = np.array(near[i])
        sides = np.minimum(bounds[others, 1], bounds[i, 1]) - np.maximum(bounds[others, 0], bounds[i, 0])
        shared = sides.clip(0).prod(axis=1)
        same = others[shared > SAME_IOU * (volumes[others] + volumes[i] - shared)]
        is_taken[same] = True
        support = len(set(view[same].tolist()))
        crop = replace(leads[i].crop, view=int(view[i]))
        kept.append(replace(leads[i], crop=crop, chance=leads[i].chance * support / (support + HALF_SURE_VIEWS)))
    return kept
