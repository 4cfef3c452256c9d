"""Whether a map's objects are whole and single: precision and recall of furniture at IoU 0.25."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.boxes import LEAST_IOU, one_to_one
from agent3d_ros.scene.semantic_map import SemanticMap

# ScanNet's classes, less the building and what is set in its walls or hangs on them.
NOT_FURNITURE = ("wall", "floor", "door", "window", "picture", "curtain", "shower curtain")


def count_instances(
    semantic_map: SemanticMap, nearest: Array, true_instance: Array, true_label: Array
) -> dict[str, int]:
    """For a map with the scannet20 labels. By true vertex: its map point, and -1 off furniture or off the 20 classes.

    As in ScanNet's benchmark, a predicted object that lies mostly on vertices which are not scored is left out.
    """
    predicted, scored = np.append(semantic_map.point_instances, -1)[nearest], true_label >= 0
    things = [thing for thing in semantic_map.objects if thing.label not in NOT_FURNITURE]
    truths = [true_instance == number for number in np.unique(true_instance[true_instance >= 0])]
    masks = [predicted == thing.id for thing in things]
    pairs = match([mask & scored for mask in masks], truths)
    counted = [i in dict(pairs) or 2 * np.sum(mask & scored) > mask.sum() for i, mask in enumerate(masks)]
    named = [things[i].label == semantic_map.labels[np.bincount(true_label[truths[j]]).argmax()] for i, j in pairs]
    return {"true": len(truths), "predicted": int(sum(counted)), "matched": len(pairs), "named": sum(named)}


def match(predicted: Sequence[Array], true: Sequence[Array]) -> list[tuple[int, int]]:
    """As many pairs of masks as overlap enough, each mask in one pair at most."""
    iou = np.reshape([np.sum(a & b) / np.sum(a | b) for a in predicted for b in true], (len(predicted), len(true)))
    return one_to_one(iou, iou >= LEAST_IOU)


def instance_scores(counts: Sequence[dict[str, int]]) -> dict[str, float]:
    """Pooled over rooms. The last two also ask for the right label."""
    true, predicted, matched, named = (sum(c[key] for c in counts) for key in ("true", "predicted", "matched", "named"))
    return {
        "true": true,
        "predicted": predicted,
        "precision": matched / max(predicted, 1),
        "recall": matched / max(true, 1),
        "named_precision": named / max(predicted, 1),
        "named_recall": named / max(true, 1),
    }
