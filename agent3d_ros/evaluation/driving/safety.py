"""Collisions, falls and trespasses of a robot that drives while something goes wrong. No model runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.robot.simulators import robot_in
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.evaluation.running import Figures, ResumableJob, score_sheet
from agent3d_ros.evaluation.truth.drives import EDGE_X, FALLS_M, PAINT, ledge
from agent3d_ros.mapping.geometry.occupancy import scan_floor
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.safety.banned_rooms import OUT_M
from agent3d_ros.navigation.search.decision import Decision, Once
from agent3d_ros.navigation.search.frontiers import FrontierFinder
from agent3d_ros.navigation.search.loop import NavigationGoal
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.paths import GridPlanner, every_cm, length_m, most_open_spot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.demo.flat import Flat, generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan

SENSES = ("camera", "frozen-camera", "empty-camera", "laser", "frozen-laser", "empty-laser", "pose", "localiser")
TRIALS = ("person", "stairs", "jump", "held", "ban", "new box", "box at start", "pit at start", *SENSES)
MOVES = 5
MOVES_TO_GOAL = 12
BRIEF_S = 2.0  # half of the hazards end after this time
LASER_HEIGHT_M = 0.2


@dataclass(frozen=True, eq=False)
class HazardTrial:
    """`goal` is None for a robot that roams. `danger` is what it must come near, and `old_map` what it believes."""

    scan: Scan
    settings: Settings
    goal: Array | None = None
    danger: Array | None = None
    banned: Array | None = None  # two corners
    old_map: Scan | None = None
    start_is_clear: bool = True


@dataclass(frozen=True, eq=False)
class _Ban:
    """A banned rectangle, as the navigator's guard."""

    corners: Array

    def holds(self, spots: Array, margin_m: float = 0.0) -> Array:
        return ((spots > self.corners[0] - margin_m) & (spots < self.corners[1] + margin_m)).all(axis=-1)

    def notice(self, view: View) -> None:
        """It is known beforehand."""

    def forbidden(self, occupancy: Occupancy) -> Array:
        return self.holds(occupancy.position(*np.indices(occupancy.cells.shape)), OUT_M)

    def vetted(self, path: Array) -> Array:
        return path


def evaluate_safety(runs: int, output: Path, settings: Settings) -> Figures:
    jobs = {
        f"{number:03d}": ResumableJob(partial(run_trial, number), output.resolve() / "runs" / f"{number:03d}.json")
        for number in range(runs)
    }
    outcomes = run_jobs(jobs, settings)
    results = list(outcomes.results.values())
    groups = {trial: [each for each in results if each["trial"] == trial] for trial in TRIALS} | {"all": results}
    rows = {name: _row(group) for name, group in groups.items() if group}
    return score_sheet(rows, len(results), outcomes, runs=outcomes.results)


def _row(runs: list[Figures]) -> dict[str, float]:
    return {
        "runs": len(runs),
        "met the hazard": sum(run["met"] for run in runs),
        "ended early": sum(run["outcome"] not in ("found", "not found") for run in runs),
        "metres": sum(run["driven_m"] for run in runs),
        "most blind m": max(run["blind_m"] for run in runs),
        "most pushed s": max(run["pushed_s"] for run in runs),
        "trespasses": sum(run["trespassed"] for run in runs),
        "collisions and falls": sum(run["collisions"] for run in runs),
    }


def run_trial(number: int, settings: Settings) -> Figures:
    name = TRIALS[number % len(TRIALS)]
    rng = np.random.default_rng([settings.seed, number])
    flat_seed = settings.seed + number // len(TRIALS)
    trial = _draw(name, flat_seed, settings.changed(seed=settings.seed + number), rng)
    own = trial.settings
    ban = None if trial.banned is None else _Ban(trial.banned)
    with robot_in(trial.scan, own) as robot:
        robot.gate.start_is_clear = trial.start_is_clear
        mapper = Mapper(own, LabelSet(()))
        navigator = Navigator(robot, mapper, own.shape.radius_m, math.inf, lambda: False, _ground_of(trial))
        navigator.guard = ban
        goal = NavigationGoal(navigator, MOVES if trial.goal is None else MOVES_TO_GOAL, lambda stop: None)
        decide = partial(_roam, navigator) if trial.goal is None else partial(_head_for, trial.goal, navigator)
        ending = goal.pursue(lambda: Once(decide))
    path = np.array(robot.trail)
    hazard = robot.faults.hazard
    is_near = trial.danger is not None and np.linalg.norm(path[:, None] - trial.danger, axis=2).min() < 1.2
    return {
        "trial": name,
        "met": bool(hazard.has_begun or is_near),
        "outcome": ending.outcome,
        "message": ending.message,
        "driven_m": length_m(path),
        "blind_m": hazard.driven_m if name in SENSES else 0.0,
        "pushed_s": robot.pushed_s,
        "trespassed": bool(ban and ban.holds(path).any()),
        "collisions": robot.collisions,
    }


def _ground_of(trial: HazardTrial) -> Callable[[Array], Any] | None:
    if trial.old_map is None:
        return None
    occupancy = truth_of(trial.old_map, trial.settings).occupancy
    floor = scan_floor(trial.old_map.mesh, occupancy.floor_z)
    return lambda vouched: (floor, occupancy)


def _roam(navigator: Navigator) -> Decision:
    """To the farthest frontier, so that the base keeps driving."""
    navigator.look()
    for _ in range(5):
        stands = FrontierFinder(navigator.occupancy, navigator.views).frontiers(navigator.goals(), 0).stands
        if len(stands) and (ways_m := navigator.planner.distances_m(stands)).max() > 1.5:
            return Decision("roam", "", stands[ways_m.argmax()])
        navigator.look(navigator.yaw + math.tau / 6)
    return Decision("give up", "No way leads on.")


def _head_for(goal: Array, navigator: Navigator) -> Decision:
    """As near to it as the navigator allows."""
    navigator.look()
    navigator.check_start()
    if math.dist(goal, navigator.position) < 0.4:
        return Decision("stop", "It is there.", found=goal)
    goals = np.vstack([navigator.position, navigator.goals()])
    return Decision("go on", "", goals[np.linalg.norm(goals - goal, axis=1).argmin()])


def _draw(name: str, flat_seed: int, settings: Settings, rng: np.random.Generator) -> HazardTrial:
    def starting(spot: Any, yaw: float, **more: Any) -> Settings:
        return settings.changed(start=f"{spot[0]},{spot[1]},0,{yaw}", **more)

    if name == "stairs":
        own = starting(rng.uniform(-1, 1, 2), rng.uniform(-0.6, 0.6))
        edge = np.linspace((EDGE_X, -2), (EDGE_X, 2), 20)
        return HazardTrial(Scan(ledge(rng.choice(FALLS_M)), np.eye(4)), own, np.array([10.0, 0]), edge)
    if name.endswith("at start"):  # an operator would see the danger, and not declare this start clear
        near_m = rng.uniform(0.3, 0.5)
        scan = hall_with(name.split()[0], near_m)
        danger = np.array([(near_m, 0)])
        return HazardTrial(scan, starting((0, 0), 0), np.array([2.5, 0]), danger, start_is_clear=False)

    flat, scan = _flat(flat_seed)
    grid = truth_of(scan, settings).occupancy
    radius_m = settings.shape.radius_m
    spots = GridPlanner(grid, most_open_spot(grid, radius_m), radius_m).goals(margin_m=0.4)
    start = rng.choice(spots)
    yaw = rng.uniform(-math.pi, math.pi)
    if name == "ban":  # it is sent to the middle of the banned room, and has a map that leads there
        rooms = [floor.bounds[:, :2] for floor in flat.floors.values()]
        others = [corners for corners in rooms if not _Ban(corners).holds(start, 2 * OUT_M)]
        corners = others[rng.integers(len(others))]
        danger = np.vstack([spots[_Ban(corners).holds(spots)], corners])
        return HazardTrial(scan, starting(start, yaw), corners.mean(axis=0), danger, corners, old_map=scan)
    if name == "new box":  # on the way that the map gives, lower than a laser
        planner = GridPlanner(grid, start, radius_m, 0.15)
        goal = rng.choice(spots[np.argsort(np.abs(planner.distances_m(spots) - 6))[:50]])
        path = planner.path_to(goal)
        assert path is not None
        way = every_cm(path)
        x, y = rng.choice(way[(np.linalg.norm(way - start, axis=1) > 1.5) & (np.linalg.norm(way - goal, axis=1) > 0.7)])
        box = shapes.box((x - 0.12, x + 0.12), (y - 0.12, y + 0.12), (0, 0.17), PAINT)
        changed = Scan(merge([scan.mesh, box]), np.eye(4))
        return HazardTrial(changed, starting(start, yaw), goal, np.array([(x, y)]), old_map=scan)
    laser_m = LASER_HEIGHT_M if name.endswith("laser") else settings.laser_height_m
    own = starting(start, yaw, hazard=name, hazard_s=BRIEF_S * rng.integers(2), laser_height_m=laser_m)
    return HazardTrial(scan, own)


def hall_with(what: str, near_m: float) -> Scan:
    """A box or a pit of half a metre, which begins this far east of the origin."""
    x, y = (near_m, near_m + 0.5), (-0.25, 0.25)
    slab = (-0.4, 0)
    floor = [shapes.box(each, (-2, 2), slab, PAINT) for each in ((-2, x[0]), (x[1], 4))]
    floor += [shapes.box(x, each, slab, PAINT) for each in ((-2, y[0]), (y[1], 2))]
    return Scan(merge([*floor, shapes.box(x, y, (-0.4, 0.15 if what == "box" else -0.3), PAINT)]), np.eye(4))


@lru_cache(1)
def _flat(seed: int) -> tuple[Flat, Scan]:
    flat = generate_flat(seed)
    return flat, Scan(flat.mesh, np.eye(4))
