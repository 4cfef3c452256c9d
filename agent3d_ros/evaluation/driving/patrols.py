"""Patrols through rearranged demo flats, scored on the changes that they report and on the path really driven."""

import math
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.revising import save_map
from agent3d_ros.app.robot.patrol_visit import patrol_of
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.evaluation.accuracy.changes import judge_changes
from agent3d_ros.evaluation.running import Figures, ResumableJob, demo_flats, map_of, score_sheet
from agent3d_ros.evaluation.truth.rearranging import rearranged
from agent3d_ros.mapping.editing.places import on_its_storey
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.paths import GridPlanner, every_cm, most_open_spot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo.flat import Flat, generate_flat
from agent3d_ros.sources.scans.scan import Scan

KEEP_OUT_M = 1.0  # the side of the square
ROOM_TO_PASS_M = 0.45  # beside it, for the middle of the base


def evaluate_patrols(flats: int, output: Path, settings: Settings) -> Figures:
    output = output.resolve()
    jobs = {
        name: ResumableJob(partial(_patrol, output), output / "runs" / f"{name}.json", changes={"seed": seed})
        for name, seed in demo_flats(flats, settings).items()
    }
    outcomes = run_jobs(jobs, settings)
    rows = {name: run["counts"] for name, run in outcomes.results.items()}
    rows["all"] = {name: sum(row[name] for row in rows.values()) for name in next(iter(rows.values()), ())}
    for row in filter(None, rows.values()):
        row["reported %"] = 100 * row["right"] / max(row["changes"], 1)
    return score_sheet(rows, flats, outcomes, runs=outcomes.results)


def draw_keep_out(flat: Flat, grid: Occupancy, start: Array, radius_m: float, rng: np.random.Generator) -> Array:
    """The lowest and the highest corner of a square that lies on the way to a room, and shuts no room off."""
    planner = GridPlanner(grid, start, radius_m)
    goals = planner.goals()
    cells = grid.position(*np.indices(grid.cells.shape))
    floors = [floor.bounds[:, :2] for floor in flat.floors.values()]
    entered = [floor for floor in floors if _gaps_m(floor, goals).min() == 0]
    for goal in rng.permutation(goals):
        path = planner.path_to(goal)
        assert path is not None
        spots = every_cm(path)
        square = spots[len(spots) // 2] + np.array([[-1], [1]]) * KEEP_OUT_M / 2
        if _gaps_m(square, start) > 2 * ROOM_TO_PASS_M:
            left = GridPlanner(grid, start, radius_m, forbidden=_gaps_m(square, cells) < ROOM_TO_PASS_M).goals()
            if all(_gaps_m(floor + np.array([[0.5], [-0.5]]), left).min() == 0 for floor in entered):
                return square
    raise AssertionError("the flat has no room for a keep-out")


def _gaps_m(bounds: Array, spots: Array) -> Array:
    return np.linalg.norm(spots - np.clip(spots, *bounds), axis=-1)


def _patrol(output: Path, settings: Settings) -> Figures:
    """A trespass is any part of the base in the keep-out. The patrolled map is kept, for its pictures."""
    rng = np.random.default_rng(settings.seed)
    flat, truth = rearranged(generate_flat(settings.seed), rng)
    scan = Scan(flat.mesh, np.eye(4))
    radius_m = settings.shape.radius_m
    grid = truth_of(scan, settings).occupancy
    start = most_open_spot(grid, radius_m)
    square = draw_keep_out(flat, grid, start, radius_m, rng)
    (left, bottom), (right, top) = square
    zone = Edit("zone", text="wet floor", points=(left, bottom, right, bottom, right, top, left, top), keep_out=True)
    known = map_of("demo", output / f"flat-{settings.seed}", settings)
    known = edited(known, [on_its_storey(zone, known)])

    robot = mesh_robot(scan, settings.changed(start=f"{start[0]},{start[1]},{rng.uniform(-math.pi, math.pi)}"))
    run = RobotRun(robot, settings.changed(known_map=""), known)
    ending, findings = patrol_of(run).run()
    result = run.navigation.result(ending)
    built = run.seen_map() if findings else None
    if built:
        save_map(built, output / f"flat-{settings.seed}-patrolled")
    groups = judge_changes(built or known, truth)
    total = sum(groups.values(), Counter[str]())
    counts = {
        "changes": total["true"],
        "right": total["right"],
        "false": total["reported"] - total["right"],
        "trespasses": int(_gaps_m(square, result.path).min() < radius_m),
        "collisions": result.collisions,
        "rooms missed": sum(not room.reached for room in findings.rooms) if findings else len(known.rooms),
        "metres": round(result.length_m, 1),
    }
    return {"counts": counts, "groups": groups, "message": ending.message, "keep_out": square.round(2).tolist()}
