"""Where a person would point at a true thing."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import box_of, depth_within
from agent3d_ros.evaluation.truth.boxes import TrueBox
from agent3d_ros.scene.semantic_map import SemanticMap

LEAST_PIXELS = 40
FLOOR_M = 0.06
CUT_OFF = 0.3  # what a photo is worth whose edge cuts the thing


def aligned_pictures(built: SemanticMap, aligned_from_map: Array) -> list[Array]:
    """The point of each pixel of each view, in the frame of the true boxes."""
    return [
        each.view.point_picture() @ aligned_from_map[:3, :3].T + aligned_from_map[:3, 3] for each in built.observations
    ]


def lie_on(true: TrueBox, points: Array) -> Array:
    return ((points >= true.bounds[0]) & (points <= true.bounds[1])).all(axis=-1) & (points[..., 2] > FLOOR_M)


def prompts_for(true: TrueBox, pictures: list[Array], count: int) -> list[tuple[int, dict[str, tuple[float, ...]]]]:
    """The views that show it best, each with a "box" round it and a "click" on it."""
    masks = [lie_on(true, each) for each in pictures]
    worths = [mask.sum() * (1 if mask[1:-1, 1:-1].sum() == mask.sum() else CUT_OFF) for mask in masks]
    prompts = []
    for view in sorted(range(len(masks)), key=lambda view: -worths[view])[:count]:
        mask = masks[view]
        if mask.sum() >= LEAST_PIXELS:
            middle = (np.array(np.unravel_index(depth_within(mask).argmax(), mask.shape)) + 0.5) / mask.shape
            prompts.append((view, {"box": tuple(map(float, box_of(mask))), "click": tuple(middle[::-1].tolist())}))
    return prompts
