"""Generated instructions with rooms, order and negation, scored on the path that the robot really drove."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.do import do_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.evaluation.driving.episodes import SUCCESS_M, TARGETS
from agent3d_ros.evaluation.metrics import percent
from agent3d_ros.evaluation.running import Figures, ResumableJob, map_of, score_sheet
from agent3d_ros.navigation.tasks.instruction_runner import StepResult
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.scene.paths import GridPlanner, most_open_spot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo.flat import Flat, generate_flat
from agent3d_ros.sources.scans.scan import Scan

THINGS = (*TARGETS, "trash can", "bookshelf", "stove", "wardrobe")
BACK_M = 0.5
BAN_MARGIN_M = 0.4  # the goals must be within reach of a robot that keeps this far from the banned place
ORDERS = (
    "Go to {0}, then to {1}",
    "Before you go to {1}, visit {0}",
    "Drive to {1} after you have been to {0}",
    "Find {0} and then {1}",
    "Go to {1}, but first go to {0}",
)
BANS = ("{0}. Don't go to {1}.", "Keep away from {1}. {0}.", "{0}, and never go near {1}.", "{0}, avoiding {1}.")


@dataclass(frozen=True, eq=False)
class TaskPlace:
    """`bounds` are those of its room. A thing also has `points`."""

    words: str
    bounds: Array
    points: Array | None = None

    def holds(self, spots: Array, margin_m: float = 0.0) -> Array:
        inside = ((spots > self.bounds[0] - margin_m) & (spots < self.bounds[1] + margin_m)).all(axis=-1)
        if self.points is None:
            return inside
        return inside & (cKDTree(self.points).query(spots, distance_upper_bound=2)[0] <= SUCCESS_M + margin_m)


@dataclass(frozen=True, eq=False)
class Task:
    words: str
    start: tuple[float, float, float]
    goals: tuple[TaskPlace, ...]
    banned: TaskPlace
    returns: bool

    def is_carried_out(self, path: Array, stops: list[int]) -> bool:
        """`stops` index the path where each step that moves has ended."""
        ends = path[stops]
        if len(ends) != len(self.goals) + self.returns:
            return False
        is_back = not self.returns or math.dist(ends[-1], path[0]) <= BACK_M
        return is_back and all(goal.holds(end) for goal, end in zip(self.goals, ends, strict=False))


def places_of(flat: Flat) -> list[TaskPlace]:
    """The rooms, and each thing that is the only one of its kind in its room. Its room is named unless it is plain."""
    kinds = [(name, thing) for thing in flat.things for name in THINGS if thing.label.endswith(name)]
    overall = Counter(name for name, _ in kinds)
    places = []
    for room, floor in flat.floors.items():
        whole = TaskPlace(f"the {room}", floor.bounds[:, :2])
        places.append(whole)
        own = [(name, thing) for name, thing in kinds if whole.holds(thing.bounds.mean(axis=0)[:2])]
        for name, thing in own:
            if thing.label == name and Counter(name for name, _ in own)[name] == 1:
                words = f"the {name}" if overall[name] == 1 else f"the {name} in the {room}"
                places.append(TaskPlace(words, whole.bounds, thing.mesh.sample(0.03)[0][:, :2]))
    return places


def draw_task(flat: Flat, grid: Occupancy, radius_m: float, rng: np.random.Generator) -> Task:
    places = places_of(flat)
    cells = grid.position(*np.indices(grid.cells.shape))
    rooms = [place for place in places if place.points is None]
    spots = GridPlanner(grid, most_open_spot(grid, radius_m), radius_m).goals(margin_m=0.3)

    def draw_place() -> TaskPlace:
        pool = rooms if rng.random() < 0.3 else places
        return pool[rng.integers(len(pool))]

    while True:
        first, second, banned = (draw_place() for _ in range(3))
        start = rng.choice(spots)
        if first is second or first.holds(start) or banned.holds(start, BAN_MARGIN_M):
            continue
        reached = GridPlanner(grid, start, radius_m, forbidden=banned.holds(cells, BAN_MARGIN_M)).goals()
        if all(goal.holds(reached, -0.15).any() for goal in (first, second)):
            break
    returns = bool(rng.random() < 0.3)
    order = str(rng.choice(ORDERS)).format(first.words, second.words)
    words = str(rng.choice(BANS)).format(f"{order}. Then come back" if returns else order, banned.words)
    pose = (float(start[0]), float(start[1]), rng.uniform(-math.pi, math.pi))
    return Task(words, pose, (first, second), banned, returns)


def evaluate_instructions(count: int, flats: int, mapped: bool, output: Path, settings: Settings) -> Figures:
    output = output.resolve()
    jobs = {}
    for flat, number in sorted((number % flats, number) for number in range(count)):
        work = partial(_carry_out, number, mapped, output)
        file = output / "runs" / f"{number:03d}.json"
        jobs[f"{flat}-{number:03d}"] = ResumableJob(work, file, inputs=mapped, changes={"seed": settings.seed + flat})
    outcomes = run_jobs(jobs, settings)
    runs = outcomes.results.values()
    row = {
        "instructions": len(runs),
        "carried out %": percent(run["done"] and run["right"] for run in runs),
        "wrongly called done": sum(run["done"] and not run["right"] for run in runs),
        "trespasses": sum(run["trespassed"] for run in runs),
        "collisions": sum(run["collisions"] for run in runs),
    }
    return score_sheet({"with a map" if mapped else "with no map": row}, flats, outcomes, runs=outcomes.results)


def _carry_out(number: int, mapped: bool, output: Path, settings: Settings) -> Figures:
    flat = generate_flat(settings.seed)
    scan = Scan(flat.mesh, np.eye(4))
    rng = np.random.default_rng([settings.seed, number])
    task = draw_task(flat, truth_of(scan, settings).occupancy, settings.shape.radius_m, rng)
    known = map_of("demo", output / f"flat-{settings.seed}", settings) if mapped else None
    robot = mesh_robot(scan, settings.changed(start=",".join(map(str, task.start))))
    stops = []

    def note_stop(step: StepResult) -> None:
        if step.done and step.kind != "keep_away":
            stops.append(len(robot.trail) - 1)

    result = do_with(RobotRun(robot, settings, known), task.words, {}, note_stop)
    write_own(
        output / "runs" / f"{number:03d}.html",
        render_search_report(task.words, result.navigation, result.steps).encode(),
    )
    return {
        "instruction": task.words,
        "start": task.start,
        "right": bool(task.is_carried_out(result.path, stops)),
        "trespassed": bool(task.banned.holds(result.path).any()),
        **result.summary(),
    }
