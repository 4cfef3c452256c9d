"""Lasting ids and reported changes on a second visit: drives through demo flats, and rescans of real rooms."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.map import build_map, mapped
from agent3d_ros.app.update import registered, visited
from agent3d_ros.core.errors import InputError
from agent3d_ros.evaluation.metrics import one_to_one
from agent3d_ros.evaluation.running import Figures, over_flats
from agent3d_ros.evaluation.truth.flat_tours import FlatTour
from agent3d_ros.evaluation.truth.objects import same_kind
from agent3d_ros.evaluation.truth.rearranging import TrueChange, rearranged
from agent3d_ros.evaluation.truth.scannet import find_rooms
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Change
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.things import DemoThing

REACH_M = 0.15  # a reported centre lies in the true box, grown by this
SAME_PLACE_M = 0.5  # an object that keeps its id has not moved farther
SMALL_M = 0.35  # a wrong report counts as one of a small thing if its object is no larger
GROUPS = {False: "furniture", True: "small things"}  # by whether a thing is small


def evaluate_changes(flats: int, settings: Settings) -> Figures:
    outcomes = over_flats(_three_drives, flats, settings)
    results = outcomes.results
    return {
        "unchanged": {name: flat["unchanged"] for name, flat in results.items()},
        "rearranged": {group: _pooled([flat[group] for flat in results.values()]) for group in GROUPS.values()},
        "failed": outcomes.failed,
    }


def _pooled(counts: list[dict[str, int]]) -> Figures:
    total = {name: sum(own.get(name, 0) for own in counts) for name in ("true", "reported", "right", "named")}
    right = total["right"]
    return total | {"precision": right / max(total["reported"], 1), "recall": right / max(total["true"], 1)}


def _three_drives(seed: int, settings: Settings) -> Figures:
    """The first makes the map. It is updated once with the same flat, and once with a rearranged one."""
    flat = generate_flat(seed)
    changed_flat, truth = rearranged(flat, np.random.default_rng(seed))
    first = mapped(lambda: FlatTour(flat, seed, 0, settings), "day 0", settings)
    same = visited(first, FlatTour(flat, seed, 1, settings), "day 1", settings, align=False)
    changed = visited(first, FlatTour(changed_flat, seed, 2, settings), "day 2", settings, align=False)
    unchanged = {"objects": len(first.objects), "ids_kept": ids_kept(first, same), "changes": len(same.changes)}
    return {"unchanged": unchanged, **judge_changes(changed, truth)}


def evaluate_rescans(scannet: Path, rescans: Path, settings: Settings) -> Figures:
    """scene0000_01.ply is a rescan of scene0000_00, and each of the others is one that must be refused."""
    files = {file.stem.split("_")[0]: file for file in sorted(rescans.resolve().glob("*.ply"))}
    rooms = {room.scan.parent.name.split("_")[0]: room.scan.resolve() for room in find_rooms(scannet)}
    jobs = {name: partial(_judge_rescan, scan, name, files) for name, scan in rooms.items() if name in files}
    if not jobs:
        raise InputError(
            f"{rescans} has no rescan of a room in {scannet}. Name them as ScanNet does: scene0000_01.ply."
        )
    outcomes = run_jobs(jobs, settings)
    return {"rooms": outcomes.results, "failed": outcomes.failed}


def _judge_rescan(scan: Path, room: str, rescans: dict[str, Path], settings: Settings) -> Figures:
    first = build_map(scan, None, settings)
    figures = {"objects": len(first.objects), "others": len(rescans) - 1, "others_refused": 0}
    for other in (file for name, file in rescans.items() if name != room):
        try:
            registered(open_for_mapping(other, settings), first, settings)
        except DoesNotFit:
            figures["others_refused"] += 1
    try:
        second = visited(first, open_for_mapping(rescans[room], settings), rescans[room].name, settings, align=True)
    except DoesNotFit:
        return figures | {"aligned": False, "ids_kept": 0.0, "changes": 0}
    return figures | {"aligned": True, "ids_kept": ids_kept(first, second), "changes": len(second.changes)}


def ids_kept(earlier: SemanticMap, later: SemanticMap) -> float:
    """The share of the earlier objects that the later map has under the same id, and in the same place."""
    centers = {thing.id: thing.center for thing in later.objects}
    kept = sum(
        thing.id in centers and math.dist(centers[thing.id], thing.center) <= max(SAME_PLACE_M, max(thing.size) / 2)
        for thing in earlier.objects
    )
    return kept / max(len(earlier.objects), 1)


def judge_changes(built: SemanticMap, truth: Sequence[TrueChange]) -> dict[str, Counter[str]]:
    """A report is right if its kind and its places are. A move that is reported as gone and new is wrong twice."""
    reports = built.changes
    fits = np.reshape([_fits(report, true) for report in reports for true in truth], (len(reports), len(truth)))
    right = {i: truth[j] for i, j in one_to_one(fits.astype(float), fits.astype(bool))}
    sizes = {thing.id: max(thing.size) for thing in built.objects}
    sizes |= {number: max(gone.box.size) for number, gone in built.history.gone.items()}
    counts = {group: Counter[str]() for group in GROUPS.values()}
    for true in truth:
        counts[GROUPS[true.is_small]].update(true=1)
    for index, report in enumerate(reports):
        if own := right.get(index):
            counts[GROUPS[own.is_small]].update(reported=1, right=1, named=int(same_kind(report.label, own.label)))
        else:
            counts[GROUPS[sizes.get(report.object, math.inf) <= SMALL_M]].update(reported=1, right=0, named=0)
    return counts


def _fits(report: Change, true: TrueChange) -> bool:
    return report.kind == true.kind and _is_at(report.before, true.before) and _is_at(report.after, true.after)


def _is_at(center: Triple | None, thing: DemoThing | None) -> bool:
    if center is None or thing is None:
        return True
    return bool((np.abs(center - thing.bounds.mean(axis=0)) <= np.ptp(thing.bounds, axis=0) / 2 + REACH_M).all())
