"""Semantic and instance segmentation of ScanNet rooms and demo flats."""

from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.map import build_map, mapped
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation import metrics
from agent3d_ros.evaluation.running import Figures, ResumableJob, demo_flats
from agent3d_ros.evaluation.truth.oracle_vlm import TrueLabels
from agent3d_ros.evaluation.truth.scannet import NYU40_IDS, FlatRoom, ScanNetRoom, find_rooms
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.vlm.client import Vlm

# ScanNet's classes, less the building and what is set in its walls or hangs on them.
NOT_FURNITURE = ("wall", "floor", "door", "window", "picture", "curtain", "shower curtain")
LabelledRoom = ScanNetRoom | FlatRoom


def evaluate_segmentation(source: Path, flats: int, output: Path | None, ceiling: bool, settings: Settings) -> Figures:
    """`source` is a folder of ScanNet rooms, or `demo` for that many flats. With `ceiling`, the truth is the VLM."""
    rooms: list[LabelledRoom] = (
        [FlatRoom(name, seed) for name, seed in demo_flats(flats, settings).items()]
        if str(source) == "demo"
        else list(find_rooms(source.resolve()))
    )
    jobs = {room.name: partial(_ceiling_of, room) if ceiling else _job_of(room, output) for room in rooms}
    outcomes = run_jobs(jobs, settings.changed(labels="scannet20"))
    matrices = {name: np.array(room.pop("confusion")) for name, room in outcomes.results.items()}
    pooled = np.sum(list(matrices.values()), axis=0)
    counts = {name: room.pop("counts") for name, room in outcomes.results.items() if "counts" in room}
    instances = {name: metrics.instance_scores([own]) for name, own in counts.items()}
    if len(counts) > 1:
        instances["pooled"] = metrics.instance_scores(list(counts.values()))
    return {
        "miou": metrics.mean_iou(pooled),
        "classes": metrics.iou_by_name(pooled, load_labels("scannet20").names),
        "rooms": {name: {"miou": metrics.mean_iou(matrices[name]), **room} for name, room in outcomes.results.items()},
        "instances": instances,
        "failed": outcomes.failed,
        "ceiling": ceiling,
    }


def _job_of(room: LabelledRoom, output: Path | None) -> ResumableJob:
    folder = output and output.resolve() / room.name
    file = folder and folder.with_suffix(".json")
    if isinstance(room, FlatRoom):
        return ResumableJob(partial(_score_room, room, folder), file, changes={"seed": room.seed})
    return ResumableJob(partial(_score_room, room, folder), file, room.scan.parent)


def _score_room(room: LabelledRoom, folder: Path | None, settings: Settings) -> Figures:
    return score_map(build_map(room.scan, folder, settings), room)


def _ceiling_of(room: LabelledRoom, settings: Settings) -> Figures:
    labeller = "mixed" if settings.labeller == "mixed" else "vlm"
    settings = settings.changed(labeller=labeller, planner="coverage", vlm_cache=False, seed=getattr(room, "seed", 0))
    scan = open_for_mapping(room.scan, settings)
    assert isinstance(scan, Scan)
    vertices, labels, _ = room.truth()
    truth = TrueLabels(poses.apply(scan.map_from_source, vertices), labels, load_labels("scannet20").names)
    vlm = Vlm(truth, settings)
    built = mapped(lambda: scan, str(room.scan), settings, Parts(settings, vlm=vlm))
    return score_map(built, room) | {"tokens": vlm.usage.input_tokens + vlm.usage.output_tokens}


def score_map(built: SemanticMap, room: LabelledRoom) -> Figures:
    """For a map with the scannet20 labels. `mapped` is the percentage of the true vertices that it reaches."""
    vertices, label, instance = room.truth()
    nearest = metrics.nearest_within(built.points, poses.apply(built.map_from_source, vertices))
    predicted = np.append(built.point_labels, -1)[nearest]
    predicted[predicted >= len(NYU40_IDS)] = -1
    result = {
        "confusion": metrics.confusion(label, predicted, len(NYU40_IDS)).tolist(),
        "mapped": float(100 * np.mean(nearest < len(built.points))),
        "seconds": sum(built.provenance.timings.values()),
    }
    if instance.max() >= 0:
        is_furniture = np.append([name not in NOT_FURNITURE for name in built.labels], False)[label]
        result["counts"] = _count_instances(built, nearest, np.where(is_furniture, instance, -1), label)
    return result


def _count_instances(built: SemanticMap, nearest: Array, true_instance: Array, true_label: Array) -> dict[str, int]:
    """The arrays are by true vertex: its map point, and -1 off furniture or off the 20 classes.

    As in ScanNet's benchmark, a predicted object that lies mostly on vertices which are not scored is left out.
    """
    predicted = np.append(built.point_instances, -1)[nearest]
    scored = true_label >= 0
    things = [thing for thing in built.objects if thing.label not in NOT_FURNITURE]
    truths = [true_instance == number for number in np.unique(true_instance[true_instance >= 0])]
    masks = [predicted == thing.id for thing in things]
    pairs = metrics.match_masks([mask & scored for mask in masks], truths)
    counted = [i in dict(pairs) or 2 * np.sum(mask & scored) > mask.sum() for i, mask in enumerate(masks)]
    named = [things[i].label == built.labels[np.bincount(true_label[truths[j]]).argmax()] for i, j in pairs]
    return {"true": len(truths), "predicted": int(sum(counted)), "matched": len(pairs), "named": sum(named)}
