"""Rooms against the truth: in buildings that are raised from floor plans, and in demo flats."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.map import build_map, mapped
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.running import Figures, over_flats
from agent3d_ros.evaluation.truth.floor_plans import PIXEL_M, TruePlan, read_floor_plans
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.scan import Scan

LEAST_ROOM_M2 = 1.0
FOUND_IOU = 0.7
SUBPIXEL_BITS = 4


def evaluate_plans(path: Path, settings: Settings) -> Figures:
    jobs = {plan.name: partial(_judge_plan, plan) for plan in read_floor_plans(path)}
    outcomes = run_jobs(jobs, settings.changed(labeller="none"))
    scores = outcomes.results.values()
    mean = {name: float(np.mean([each[name] for each in scores])) for name in ("precision", "recall")}
    return {"places": outcomes.results, "summary": mean, "failed": outcomes.failed}


def evaluate_flat_rooms(flats: int, settings: Settings) -> Figures:
    outcomes = over_flats(_judge_flat, flats, settings)
    summary = {"flats": len(outcomes.results)}
    for name in ("found", "named"):
        summary[f"all_{name}"] = sum(flat[name] == flat["true"] == flat["rooms"] for flat in outcomes.results.values())
    return {"places": outcomes.results, "summary": summary, "failed": outcomes.failed}


def drawn(rooms: Sequence[Room], shape: tuple[int, ...]) -> Array:
    """Numbered from 1, on the pixels of a plan."""
    picture = np.zeros(shape, np.int32)
    for number, room in enumerate(rooms, 1):
        corners = np.rint((np.array(room.outline) / PIXEL_M - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(picture, [corners], number, shift=SUBPIXEL_BITS)
    return picture


def overlaps(found: Array, true: Array) -> Array:
    """Pixels, for each found room and each true one. Row and column 0 are for no room."""
    counts = np.zeros((found.max() + 1, true.max() + 1))
    np.add.at(counts, (found, true), 1)
    return counts


def precision_and_recall(found: Array, true: Array) -> tuple[float, float]:
    """As Bormann et al. do: the mean share of a room that its largest overlap with one of the other side has."""

    def mean_share(counts: Array) -> float:
        areas = counts[1:].sum(axis=1)
        is_room = areas * PIXEL_M**2 >= LEAST_ROOM_M2
        return float(np.mean(counts[1:, 1:].max(axis=1, initial=0)[is_room] / areas[is_room])) if is_room.any() else 0.0

    counts = overlaps(found, true)
    return mean_share(counts), mean_share(counts.T)


def _judge_plan(plan: TruePlan, settings: Settings) -> dict[str, float]:
    rooms = mapped(lambda: Scan(plan.raised(), np.eye(4)), plan.name, settings).rooms
    precision, recall = precision_and_recall(drawn(rooms, plan.rooms.shape), plan.rooms)
    true = int(np.sum(np.bincount(plan.rooms.ravel())[1:] * PIXEL_M**2 >= LEAST_ROOM_M2))
    return {"true": true, "rooms": len(rooms), "precision": precision, "recall": recall}


def _judge_flat(seed: int, settings: Settings) -> Figures:
    floors = generate_flat(seed).floors
    rooms = build_map("demo", None, settings.changed(seed=seed)).rooms
    corners = np.rint([floor.bounds[:, :2] / PIXEL_M for floor in floors.values()]).astype(int)
    true = np.zeros(corners.max(axis=(0, 1))[::-1], np.int32)
    for number, ((left, bottom), (right, top)) in enumerate(corners, 1):
        true[bottom:top, left:right] = number
    counts = overlaps(drawn(rooms, true.shape), true)
    iou = (counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True) - counts + 1e-9))[1:, 1:]
    pairs = [(rooms[i].label, list(floors)[j]) for i, j in np.argwhere(iou >= FOUND_IOU)]
    wrong = [f"{kind} as {label}" for label, kind in pairs if label != kind]
    counted = {"true": len(floors), "rooms": len(rooms), "found": len(pairs), "named": len(pairs) - len(wrong)}
    return counted | {"misnamed": ", ".join(wrong)}
