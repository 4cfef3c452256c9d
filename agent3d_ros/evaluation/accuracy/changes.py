"""Lasting ids and reported changes on a second visit: drives through demo flats, and rescans of real rooms."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.map import build_map, mapped
from agent3d_ros.app.update import registered, visited
from agent3d_ros.core.errors import InputError
from agent3d_ros.evaluation.metrics import one_to_one, proportion
from agent3d_ros.evaluation.running import Figures, over_flats
from agent3d_ros.evaluation.truth.flat_tours import FlatTour
from agent3d_ros.evaluation.truth.objects import same_kind
from agent3d_ros.evaluation.truth.rearranging import (
    TrueChange,
    one_room,
    rearranged,
    scanned_things,
    swapped,
    with_things,
)
from agent3d_ros.evaluation.truth.scannet import find_rooms
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Change
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import Flat, generate_flat
from agent3d_ros.sources.demo.things import DemoThing

REACH_M = 0.15  # a reported centre lies in the true box, grown by this
SAME_PLACE_M = 0.5  # an object that keeps its id has not moved farther
SMALL_M = 0.35  # a wrong report counts as one of a small thing if its object is no larger
GROUPS = {False: "furniture", True: "small things"}  # by whether a thing is small


def evaluate_changes(
    flats: int, settings: Settings, repeats: int = 1, scanned: Path | None = None, room: str = ""
) -> Figures:
    """With `scanned`, its things are put down and then swapped. Without, the flat's own are rearranged."""
    if room and not scanned:
        raise InputError("--only needs --scanned, since one room has too little furniture to rearrange.")
    things = scanned_things(scanned) if scanned else []
    if room:
        one_room(generate_flat(settings.seed), room)  # to refuse a wrong one before any drive
    outcomes = over_flats(partial(_drives, repeats, things, room), flats, settings)
    results = outcomes.results
    groups = ("put down", "swapped") if things else GROUPS.values()
    totals = {group: sum((Counter(flat[group]) for flat in results.values()), Counter[str]()) for group in groups}
    return {
        "unchanged": {name: flat["unchanged"] for name, flat in results.items()},
        "rearranged": {group: _scores(total) for group, total in totals.items()},
        "intervals": {
            f"{group}, {name}": proportion(total["right"], total[whole])
            for group, total in totals.items()
            for name, whole in (("precision", "reported"), ("recall", "true"))
        },
        "failed": outcomes.failed,
    }


def _scores(total: Counter[str]) -> Figures:
    counts = {name: total[name] for name in ("true", "reported", "right", "named")}
    right = total["right"]
    return counts | {"precision": right / max(total["reported"], 1), "recall": right / max(total["true"], 1)}


def _drives(repeats: int, things: Sequence[DemoThing], room: str, seed: int, settings: Settings) -> Figures:
    """The first makes the map. The unchanged drives and the changed ones each carry on from that."""

    def visit(start: SemanticMap, place: Flat, day: int) -> SemanticMap:
        return visited(start, FlatTour(place, seed, day, settings), f"day {day}", settings, align=False)

    flat = one_room(generate_flat(seed), room) if room else generate_flat(seed)
    rng = np.random.default_rng(seed)
    first = mapped(lambda: FlatTour(flat, seed, 0, settings), "day 0", settings)
    unchanged = {"unchanged": _unchanged(first, lambda start, day: visit(start, flat, day), repeats)}
    day = repeats + 1
    if not things:
        changed_flat, truth = rearranged(flat, rng)
        return unchanged | judge_changes(visit(first, changed_flat, day), truth)
    fuller_flat, arrivals = with_things(flat, things, rng)
    swapped_flat, moves = swapped(fuller_flat, [each.after for each in arrivals if each.after], rng)
    fuller = visit(first, fuller_flat, day)
    last = visit(fuller, swapped_flat, day + 1)
    stages = {"put down": judge_changes(fuller, arrivals, 1), "swapped": judge_changes(last, moves, 2)}
    return unchanged | {name: sum(counts.values(), Counter[str]()) for name, counts in stages.items()}


def _unchanged(first: SemanticMap, visit: Callable[[SemanticMap, int], SemanticMap], repeats: int) -> Figures:
    last = first
    for day in range(1, repeats + 1):
        last = visit(last, day)
    gained = {thing.id for thing in last.objects} - {thing.id for thing in first.objects}
    explained = last.history.first_seen.keys() | {change.object for change in last.history.changes}
    return {
        "objects": len(first.objects),
        "ids_kept": ids_kept(first, last),
        "changes": len(last.changes),
        "gained": len(gained),
        "unexplained": len(gained - explained),
    }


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


def judge_changes(built: SemanticMap, truth: Sequence[TrueChange], visit: int | None = None) -> dict[str, Counter[str]]:
    """A report is right if its kind and its places are. A move that is reported as gone and new is wrong twice."""
    reports = [change for change in built.changes if visit in (None, change.visit)]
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
