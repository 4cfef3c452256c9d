"""Whether a view shows the place of a small thing bare.

A depth test must allow for errors of pose that are larger than a banana is high. So this compares heights within one
view: those at the thing's place with those of the surface around it.
"""

from collections.abc import Iterable
from itertools import islice, product
from typing import NamedTuple

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View

AROUND_M = 0.09  # more than two visits' poses differ by
WITHIN_M = 0.02
SAME_LEVEL_M = 0.06
BLUR_M = 0.04  # heights are averaged over this, against noise
FARTHEST_M = 4.5
LEAST_MEASURED = 0.9  # of the place's pixels. Black and shiny things give no depth.
LEAST_LEVEL = 0.7  # of them. The rest may lie beyond a table's edge.
LEAST_SLOPE = 0.5  # of the measured depth, against that of a level surface
LEAST_PIXELS = 6
LEAST_RISE_M = 0.018
ROUGHEST_M = 0.02
BARE_SHARE = 0.5  # a place is bare if nothing in it rises by this share of what the thing does
OWN_VIEWS = 3
RESOLVED_PX = 8  # noise is averaged out of depth, and with it what is lower than this in the picture
FARTHER = 1.3  # such a thing is missed only by a view that is about as near as one that showed it


class Relief(NamedTuple):
    """Both are heights above the surface that the thing stands on."""

    rise_m: float  # of what is in its box
    roughness_m: float  # of the highest spot in or around its place
    px_per_m: float


def is_bare(bounds: Array, view: View, own_views: Iterable[View]) -> bool:
    """`bounds` are the corners of a thing's box, and `own_views` those that it was found in, best first."""
    relief = _relief(bounds, view)
    if not relief or relief.roughness_m > ROUGHEST_M:
        return False
    own = list(islice(filter(None, (_relief(bounds, each) for each in own_views)), OWN_VIEWS))
    rise_m = np.median([each.rise_m for each in own] or [0])
    if rise_m < LEAST_RISE_M or relief.roughness_m >= BARE_SHARE * rise_m:
        return False
    coarsest = min(each.px_per_m for each in own if each.rise_m >= rise_m)
    return bool(rise_m * relief.px_per_m >= RESOLVED_PX or FARTHER * relief.px_per_m >= coarsest)


def rises_in(bounds: Array, view: View) -> bool | None:
    """Whether the view shows something standing in the box. None if it cannot tell."""
    relief = _relief(bounds, view)
    return None if relief is None else relief.rise_m >= LEAST_RISE_M


def _relief(bounds: Array, view: View) -> Relief | None:
    """None unless the view looks down on all of the place."""
    foot_z = bounds[0, 2]
    camera = view.intrinsics.strided(view.step)
    eye = view.map_from_camera[:3, 3]
    camera_from_map = poses.invert(view.map_from_camera)
    foot, corners = (
        poses.apply(camera_from_map, np.array(list(product(*(bounds[:, :2] + [[-margin], [margin]]).T, [foot_z]))))
        for margin in (0, AROUND_M)
    )
    is_near = 0 < corners[:, 2].min() < FARTHEST_M and eye[2] > bounds[1, 2] + SAME_LEVEL_M
    if not is_near or len(camera.project(foot)[0]) < len(foot):
        return None
    pixels = np.rint(corners[:, :2] / corners[:, 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy)).astype(int)
    (left, top), (right, bottom) = np.clip([pixels.min(0), pixels.max(0) + 1], 0, (camera.width, camera.height))
    rows, columns = np.mgrid[top:bottom, left:right]
    rays = np.stack([(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(rows.shape)], axis=-1)
    rays = rays @ view.map_from_camera[:3, :3].T
    # Pixels are chosen by where their rays meet the foot's level, which no noise changes.
    levels_m = (foot_z - eye[2]) / np.minimum(rays[..., 2], -1e-6)
    on_level = eye[:2] + rays[..., :2] * levels_m[..., None]
    outside_m = np.maximum(bounds[0, :2] - on_level, on_level - bounds[1, :2]).max(axis=-1)
    depth_m = view.depth_mm[rows, columns] / 1000
    is_measured = depth_m > 0
    if is_measured.mean() < LEAST_MEASURED:
        return None

    side = max(round(BLUR_M * camera.fx / corners[:, 2].mean()), 3)
    sums = cv2.blur(np.dstack([(eye[2] + rays[..., 2] * depth_m - foot_z) * is_measured, is_measured]), (side, 3))
    heights_m = sums[..., 0] / np.maximum(sums[..., 1], 1e-6)
    is_place = is_measured & (outside_m <= AROUND_M)
    place_m = heights_m[is_place]
    is_level = np.abs(place_m) < SAME_LEVEL_M
    if is_level.sum() < LEAST_PIXELS:
        return None
    level_m = np.median(place_m[is_level])
    points = eye + rays * depth_m[..., None]
    is_on_it = is_measured & ((points > bounds[0] - WITHIN_M) & (points < bounds[1] + WITHIN_M)).all(axis=-1)
    rise_m = np.percentile(heights_m[is_on_it], 90) - level_m if is_on_it.sum() >= LEAST_PIXELS else 0
    # At a grazing angle a wall has nearly one height too, but it does not recede.
    level_depth_m = levels_m[is_place] - levels_m[is_place].mean()
    recedes = depth_m[is_place] @ level_depth_m > LEAST_SLOPE * level_depth_m @ level_depth_m
    is_surface = recedes and is_level.mean() >= LEAST_LEVEL
    roughness_m = np.percentile(place_m, 98) - level_m if is_surface else np.inf
    return Relief(float(rise_m), float(roughness_m), camera.fx / corners[:, 2].mean())
