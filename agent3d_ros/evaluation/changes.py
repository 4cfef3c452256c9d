"""Lasting ids and reported changes, on second drives through demo flats: one unchanged, and one rearranged."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.map import mapped
from agent3d_ros.app.update import visited
from agent3d_ros.evaluation.boxes import one_to_one
from agent3d_ros.evaluation.flat_tours import FlatTour
from agent3d_ros.evaluation.objects import same_kind
from agent3d_ros.evaluation.rearranging import TrueChange, rearranged
from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Change
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.things import DemoThing

REACH_M = 0.15  # a reported centre lies in the true box, grown by this
SAME_PLACE_M = 0.5  # an object that keeps its id has not moved farther
SMALL_M = 0.35  # a wrong report counts as one of a small thing if its object is no larger
GROUPS = ("furniture", "small things")


def evaluate_changes(seeds: Sequence[int], settings: Settings) -> dict[str, Any]:
    outcomes = run_jobs({f"flat-{seed}": partial(_three_drives, seed) for seed in seeds}, settings)
    flats = outcomes.results
    totals = {group: sum((Counter(flat[group]) for flat in flats.values()), Counter()) for group in GROUPS}
    return {
        "unchanged": {name: flat["unchanged"] for name, flat in flats.items()},
        "rearranged": {group: _scores(counts) for group, counts in totals.items()},
        "failed": outcomes.failed,
    }


def _scores(counts: Counter[str]) -> dict[str, float]:
    return {
        **{name: counts[name] for name in ("true", "reported", "right", "named")},
        "precision": counts["right"] / max(counts["reported"], 1),
        "recall": counts["right"] / max(counts["true"], 1),
    }


def _three_drives(seed: int, settings: Settings) -> dict[str, Any]:
    flat = generate_flat(seed)
    changed_flat, truth = rearranged(flat, np.random.default_rng(seed))
    first = mapped(lambda: FlatTour(flat, seed, 0, settings), "day 0", settings)
    same = visited(first, FlatTour(flat, seed, 1, settings), "day 1", settings, align=False)
    changed = visited(first, FlatTour(changed_flat, seed, 2, settings), "day 2", settings, align=False)
    unchanged = {"objects": len(first.objects), "ids_kept": ids_kept(first, same), "changes": len(same.changes)}
    return {"unchanged": unchanged, **judge_changes(changed, truth)}


def ids_kept(earlier: SemanticMap, later: SemanticMap) -> float:
    """The share of the earlier objects that the later map has under the same id, and in the same place."""
    centers = {thing.id: np.array(thing.center) for thing in later.objects}
    kept = [
        thing.id in centers
        and np.linalg.norm(centers[thing.id] - thing.center) <= max(SAME_PLACE_M, max(thing.size) / 2)
        for thing in earlier.objects
    ]
    return sum(map(bool, kept)) / max(len(kept), 1)


def judge_changes(built: SemanticMap, truth: Sequence[TrueChange]) -> dict[str, dict[str, int]]:
    """A report is right if its kind and its places are. A move that is reported as gone and new is wrong twice."""
    reports = built.changes
    fits = np.reshape([_fits(report, true) for report in reports for true in truth], (len(reports), len(truth)))
    right = dict(one_to_one(fits.astype(float), fits.astype(bool)))
    sizes = {thing.id: max(thing.size) for thing in built.objects}
    sizes |= {number: max(gone.box.size) for number, gone in built.history.gone.items()}
    counts: dict[str, Counter[str]] = {group: Counter() for group in GROUPS}
    for true in truth:
        counts[GROUPS[true.is_small]]["true"] += 1
    for index, report in enumerate(reports):
        own = truth[right[index]] if index in right else None
        group = counts[GROUPS[own.is_small if own else sizes.get(report.object, np.inf) <= SMALL_M]]
        group.update(reported=1, right=int(bool(own)), named=int(bool(own and same_kind(report.label, own.label))))
    return {group: dict(each) for group, each in counts.items()}


def _fits(report: Change, true: TrueChange) -> bool:
    return report.kind == true.kind and _is_at(report.before, true.before) and _is_at(report.after, true.after)


def _is_at(center: Triple | None, thing: DemoThing | None) -> bool:
    if center is None or thing is None:
        return True
    return bool((np.abs(center - thing.bounds.mean(axis=0)) <= np.ptp(thing.bounds, axis=0) / 2 + REACH_M).all())
