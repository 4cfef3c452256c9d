"""A recording's objects by name and place. Its truth leaves out many real things, so not every stranger is wrong."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation import metrics
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.evaluation.truth.boxes import TrueBox
from agent3d_ros.evaluation.truth.objects import same_kind
from agent3d_ros.scene.objects import MapObject

NOT_SCORED = ("wall", "floor", "ceiling", "object")
LIKE_SIZE = 2.0  # a factor between longest sides
SURE = 0.8


def judge_names(things: Sequence[MapObject], boxes: Sequence[TrueBox], aligned_from_map: Array) -> list[bool | None]:
    """For each object, whether its likeliest label is right. None where the truth does not tell."""
    boxes = scored(boxes)
    shape = (len(things), len(boxes))
    centers = poses.apply(aligned_from_map, np.reshape([thing.center for thing in things], (-1, 3)))
    is_held = np.reshape([box.holds(centers) for box in boxes], shape[::-1]).T.astype(bool)
    is_kind = np.reshape([same_kind(thing.likeliest_label, box.label) for thing in things for box in boxes], shape)
    ratios = np.reshape(
        [max(thing.size) / np.ptp(box.bounds, axis=0).max() for thing in things for box in boxes], shape
    )
    is_like_size = (ratios < LIKE_SIZE) & (ratios > 1 / LIKE_SIZE)
    # Of two objects on one true thing, the surer one counts as right.
    confidences = np.array([thing.confidence for thing in things])[:, None]
    right = dict(metrics.one_to_one(confidences, is_held & is_kind.astype(bool)))
    is_told = is_kind.any(axis=1) | (is_held & is_like_size).any(axis=1)
    return [i in right if is_told[i] else None for i in range(len(things))]


def scored(boxes: Sequence[TrueBox]) -> list[TrueBox]:
    return [box for box in boxes if box.label not in NOT_SCORED]


def name_scores(true_count: int, verdicts: Sequence[tuple[float, bool]]) -> Figures:
    """From the confidence of each named object that the truth tells of, and whether it is right."""
    right = sum(is_right for _, is_right in verdicts)
    sure = [is_right for confidence, is_right in verdicts if confidence >= SURE]
    shares = {
        "precision": (right, len(verdicts)),
        "recall": (right, true_count),
        "right_when_sure": (sum(sure), len(sure)),
    }
    return {name: metrics.proportion(*counts) for name, counts in shares.items()}
