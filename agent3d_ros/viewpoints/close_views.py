"""Further views of the places where small things stand."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.segmenters.supports import Supports
from agent3d_ros.sources.scans.renderer import Renderer

CLOSE_CAMERA = Intrinsics.from_fov(640, 480, 60)
CLOSE_SHARE = 0.4  # the most close views, as a share of the others
SPOT_M = 0.2
LEAST_SPOT_PIXELS = 8
GOOD_PX_PER_M = 400.0  # a mug is then 40 pixels high
REPEAT_WORTH = 0.5  # of a further look at a spot, against the one before
LEAST_GAIN = 0.3  # of one good first look
STAND_OFF_M = 1.2
DOWN_RAD = math.radians(30)
HEADINGS = 8


def small_spots(observations: Sequence[Observation]) -> Array:
    """Where the views show small things, or lumps on level surfaces that are too far off to tell."""
    spots = [np.zeros((0, 3))]
    for observation in observations:
        if not observation.region_count:
            continue
        supports = Supports(observation.view)
        regions = observation.regions
        masks = [regions == region for region in np.flatnonzero(observation.detected["is_small"])]
        spots += [supports.center_of(mask)[None] for mask in (*masks, *supports.blobs(LEAST_SPOT_PIXELS))]
    found = np.concatenate(spots)
    return found[voxels.thin(found, SPOT_M)]


def _detail(spots: Array, map_from_camera: Array, camera: Intrinsics) -> Array:
    """How finely a camera would show each spot if nothing hid it, from 0 to 1."""
    in_camera = poses.apply(poses.invert(map_from_camera), spots)
    inside, row, column = camera.project(in_camera)
    is_central = np.maximum(np.abs(row / camera.height - 0.5), np.abs(column / camera.width - 0.5)) < 0.42
    detail = np.zeros(len(spots))
    central = inside[is_central]
    detail[central] = np.minimum(camera.fx / in_camera[central, 2] / GOOD_PX_PER_M, 1) ** 2
    return detail


def detail_in(view: View, spots: Array) -> Array:
    is_shown = np.isin(np.arange(len(spots)), view.shows(spots)[0])
    return np.where(is_shown, _detail(spots, view.map_from_camera, view.intrinsics), 0)


def aimed_cameras(renderer: Renderer, spots: Array) -> tuple[list[Array], Array]:
    """Poses for CLOSE_CAMERA around the spots of a scan, and how finely each shows each spot."""
    back = poses.from_euler([0, 0, -STAND_OFF_M])
    aims = spots[voxels.thin(spots, 2 * SPOT_M)]
    cameras = [poses.look(aim, turn * math.tau / HEADINGS, DOWN_RAD) @ back for aim in aims for turn in range(HEADINGS)]
    eyes = np.reshape([camera[:3, 3] for camera in cameras], (-1, 3))
    cameras = [camera for camera, room_m in zip(cameras, renderer.clearance(eyes), strict=True) if room_m > 0.15]
    details = np.zeros((len(cameras), len(spots)))
    for detail, camera in zip(details, cameras, strict=True):
        detail[:] = _detail(spots, camera, CLOSE_CAMERA)
        inside = np.flatnonzero(detail)
        if len(inside):
            rays = spots[inside] - camera[:3, 3]
            hit_before_m = (1 - renderer.distances(camera[:3, 3], rays)) * np.linalg.norm(rays, axis=1)
            detail[inside] = np.where(hit_before_m < 0.12, detail[inside], 0)
    return cameras, details


def choose_close(details: Array, known_detail: Array, at_most: int) -> list[int]:
    """Greedy. `details` is cameras × spots, and `known_detail` sums the detail of the views so far."""
    chosen: list[int] = []
    while len(chosen) < min(at_most, len(details)):
        gains = details @ REPEAT_WORTH**known_detail
        gains[chosen] = 0
        if gains.max() < LEAST_GAIN:
            break
        chosen.append(int(gains.argmax()))
        known_detail = known_detail + details[chosen[-1]]
    return chosen
