"""The report's photos: which views it holds, their regions' outlines, and a thumbnail of each object."""

import hashlib
import json
from collections import Counter
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import crop, data_url, shrunk
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import blocks_of
from agent3d_ros.perception.labellers.marks import commonest_labels, draw_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.report.earlier_page import EarlierPage
from agent3d_ros.scene.objects import Crop, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

PHOTO_PX = 640
THUMBNAIL_PX = 96
LABEL_STRIDE = 3  # of the depth picture's pixels, when a region's label is looked up


def crops_of(built: SemanticMap, thing: MapObject) -> list[Crop]:
    """The best first. Maps of format 1 store none."""
    if thing.crops:
        return list(thing.crops)
    points = built.points_of(thing)
    boxes = ((index, built.observations[index].view.box_around(points)) for index in thing.views[:3])
    return [Crop(index, box) for index, box in boxes if box]


def chosen_views(count: int, crops: dict[int, list[Crop]], at_most: int) -> list[int]:
    """Those that are the best of most objects, and then others from all of the run."""
    best = Counter(own[0].view for own in crops.values() if own)
    chosen = [index for index, _ in best.most_common(at_most)]
    others = [index for index in range(count) if index not in best]
    places = np.linspace(0, len(others) - 1, min(len(others), at_most - len(chosen))).round().astype(int)
    return sorted(chosen + [others[place] for place in places])


def photo_of(built: SemanticMap, index: int, drawn: EarlierPage) -> dict[str, Any]:
    """Its regions take their labels from the map's `blocks` that it shows. `labelling` is a hash of those labels."""
    observation = built.observations[index]
    view = observation.view
    key = _key(view, view.map_from_camera.round(4).tolist(), bool(observation.stored))
    earlier = drawn.photos.get(key)
    if earlier and earlier["labelling"] == _labelling(built, earlier["blocks"]):
        return earlier
    picture = shrunk(view.color, PHOTO_PX)
    cells = blocks_of(view.points(LABEL_STRIDE)[0])
    blocks = cells[np.unique(voxels.pack(cells), return_index=True)[1]].tolist()
    return {
        "url": data_url(picture, 75),
        "size": picture.shape[1::-1],
        "time": _time_of(view, built),
        "regions": json.dumps(_regions(built, observation, picture.shape[1])),  # as text, it is quick to pass on
        "key": key,
        "blocks": blocks,
        "labelling": _labelling(built, blocks),
    }


def _key(view: View, *more: object) -> str:
    return hashlib.sha256(json.dumps([view.stored_jpeg.checksum, *more]).encode()).hexdigest()[:16]


def _labelling(built: SemanticMap, blocks: list[list[int]]) -> str:
    part = built.geometry.part((x, y, z) for x, y, z in blocks)
    return hex(sum(block.labelling for block in part.blocks.values()))


def _time_of(view: View, built: SemanticMap) -> float | None:
    """When the camera had the view's pose. The stamp only breaks ties: the map's clock skips the time between runs."""
    path = built.trajectory
    if view.stamp_s is None or not len(path):
        return None
    quaternion = Rotation.from_matrix(view.map_from_camera[:3, :3]).as_quat()
    apart_m = np.linalg.norm(path["position"] - view.map_from_camera[:3, 3], axis=1)
    turn_rad = 2 * np.arccos(np.abs(path["quaternion"] @ quaternion).clip(max=1))
    late_s = np.abs(path["time_s"] - (view.stamp_s - (built.provenance.start_s or 0)))
    return round(float(path["time_s"][np.argmin(apart_m + turn_rad + 0.01 * late_s.clip(max=5))]), 3)


def _regions(built: SemanticMap, observation: Observation, width: int) -> list[dict[str, Any]]:
    """Each region's outlines and innermost point, in the photo's pixels, and its label in the map."""
    if not observation.region_count:
        return []
    points, is_measured = observation.view.points(LABEL_STRIDE)
    regions = observation.regions
    sampled = regions[::LABEL_STRIDE, ::LABEL_STRIDE][is_measured]
    point_labels = built.geometry.values_at(points, "label")
    labels = commonest_labels(sampled, point_labels, observation.region_count, len(built.labels))
    return [
        {"label": int(labels[number]), **_shape_of(regions == number, width / regions.shape[1])}
        for number in np.unique(sampled[sampled >= 0])
    ]


def _shape_of(is_inside: Array, scale: float) -> dict[str, Any]:
    mask = is_inside.astype(np.uint8)
    left, top, columns, rows = cv2.boundingRect(mask)
    mask = np.pad(mask[top : top + rows, left : left + columns], 1)
    corner = np.array([left - 0.5, top - 0.5])
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outlines = [cv2.approxPolyDP(each, 1.2, True)[:, 0] for each in contours if cv2.contourArea(each) > 12]
    innermost = cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))[3]
    return {
        "outlines": [((outline + corner) * scale).astype(int).ravel().tolist() for outline in outlines],
        "center": ((innermost + corner) * scale).astype(int).tolist(),
    }


def thumbnails(built: SemanticMap, crops: dict[int, list[Crop]], drawn: EarlierPage) -> dict[int, tuple[str, str]]:
    """The key and the URL of each object's best crop, by its id. They go by view, to decode each photo only once."""
    color_of = lru_cache(1)(lambda index: built.observations[index].view.color)
    found = {}
    for index, number, box in sorted((own[0].view, number, own[0].box) for number, own in crops.items() if own):
        view = built.observations[index].view
        if view.has_photo:
            key = _key(view, np.round(box, 4).tolist())
            url = drawn.thumbnails.get(key)
            if not url:
                url = data_url(shrunk(crop(color_of(index), box, least_share=0.06), THUMBNAIL_PX), 75)
            found[number] = key, url
    return found


def labelled_view(built: SemanticMap, observation: Observation) -> Array:
    """A view with each region tagged as the map labels it."""
    points, valid = observation.view.points()
    label = built.geometry.values_at(points, "label")
    return draw_labels(shrunk(observation.view.color, PHOTO_PX), observation.regions, valid, label, built.labels)
