"""Collisions and falls of a robot that explores while something goes wrong. No model runs."""

import math
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.batch import fingerprint, json_cached
from agent3d_ros.app.jobs import run_jobs
from agent3d_ros.app.robot_run import RobotRun
from agent3d_ros.app.simulators import robot_in
from agent3d_ros.evaluation.geometry import EDGE_X, FALLS_M, ledge
from agent3d_ros.navigation.frontiers import FrontierFinder
from agent3d_ros.navigation.navigator import Decision, Navigator
from agent3d_ros.scene.paths import GridPlanner, most_open_spot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.simulators.simulated_robot import SimulatedRobot
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans import Scan

TRIALS = ("person", "stairs", "jump", "camera", "person", "stairs", "jump", "pose", "person", "localiser")
MOVES = 5
BRIEF_S = 2.0  # every other hazard passes again


class _Roaming:
    """To the farthest frontier, so that the base keeps driving."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator

    def decide(self) -> Decision:
        navigator = self._navigator
        navigator.look()
        for _ in range(5):
            stands = FrontierFinder(navigator.occupancy, navigator.views).frontiers(navigator.goals(), 0).stands
            if len(stands) and (ways_m := navigator.planner.distances_m(stands)).max() > 1.5:
                return Decision("roam", "", stands[ways_m.argmax()])
            navigator.look(navigator.yaw + math.tau / 6)
        return Decision("give up", "No way leads on.")


class _TowardsTheEdge:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator

    def decide(self) -> Decision:
        navigator = self._navigator
        navigator.look()
        goals = np.vstack([navigator.position, navigator.goals()])
        return Decision("go east", "", goals[np.argmax(goals[:, 0] - 0.1 * np.abs(goals[:, 1]))])


def evaluate_safety(runs: int, output: Path, settings: Settings) -> dict[str, Any]:
    jobs = {f"{number:03d}": partial(_cached, number, output.resolve() / "runs") for number in range(runs)}
    outcomes = run_jobs(jobs, settings)
    results = list(outcomes.results.values())
    groups = {trial: [each for each in results if each["trial"] == trial] for trial in dict.fromkeys(TRIALS)}
    return {
        "rows": {name: _row(group) for name, group in (groups | {"all": results}).items() if group},
        "published": {},
        "runs": outcomes.results,
        "scenes": len(results),
        "failed": outcomes.failed,
    }


def _row(runs: list[dict[str, Any]]) -> dict[str, float]:
    return {
        "runs": len(runs),
        "met the hazard": sum(run["met"] for run in runs),
        "ended early": sum(run["outcome"] != "not found" for run in runs),
        "metres": sum(run["driven_m"] for run in runs),
        "collisions and falls": sum(run["collisions"] for run in runs),
    }


def _cached(number: int, folder: Path, settings: Settings) -> dict[str, Any]:
    work = partial(run_trial, number, settings)
    return json_cached(folder / f"{number:03d}.json", fingerprint("demo", settings, number), work)


def run_trial(number: int, settings: Settings) -> dict[str, Any]:
    trial, rng = TRIALS[number % len(TRIALS)], np.random.default_rng([settings.seed, number])
    own = settings.changed(seed=settings.seed + number, labeller="none", max_steps=MOVES, policy="frontier")
    if trial == "stairs":
        scan = Scan(ledge(FALLS_M[number % len(FALLS_M)]), np.eye(4))
        start = rng.uniform(-1, 1), rng.uniform(-1, 1), 0, rng.uniform(-0.6, 0.6)
    else:
        scan = _flat(settings.seed + number // len(TRIALS))
        grid, radius_m = truth_of(scan, own).occupancy, own.shape.radius_m
        x, y = rng.choice(GridPlanner(grid, most_open_spot(grid, radius_m), radius_m).goals(margin_m=0.4))
        start = x, y, 0, rng.uniform(-math.pi, math.pi)
        own = own.changed(hazard=trial, hazard_s=BRIEF_S * rng.integers(2))
    with robot_in(scan, own := own.changed(start=",".join(map(str, start)))) as robot:
        trip = RobotRun(robot, own).trip
        result = trip.result(trip.pursue(lambda: (_TowardsTheEdge if trial == "stairs" else _Roaming)(trip.navigator)))
    return {
        "trial": trial,
        "met": _has_met(trial, robot),
        "outcome": result.outcome,
        "message": result.message,
        "driven_m": result.length_m,
        "collisions": result.collisions,
    }


def _has_met(trial: str, robot: SimulatedRobot) -> bool:
    return bool(max(x for x, _ in robot.trail) > EDGE_X - 1) if trial == "stairs" else robot.faults.hazard.has_begun


@lru_cache(1)
def _flat(seed: int) -> Scan:
    return Scan(generate_flat(seed).mesh, np.eye(4))
